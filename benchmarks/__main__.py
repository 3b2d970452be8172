"""Times ratepool and its peers on a config's analyses and some simulated ones, one after another.

The measure is the lowest bulk or tail ESS over coefficients, SDs and correlations, per second of fitting.
Each run is added to runs.jsonl as it ends. A later run of the same case, tool and seed takes its place in
the table, so the work can be done in parts.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.cases import load_cases
from benchmarks.measure import measure
from benchmarks.results import write_results
from benchmarks.tools import TOOLS
from ratepool.problems import InputError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("config", nargs="?", type=Path, default="config.yaml", help="default: %(default)s")
    add("--cases", nargs="+", metavar="NAME", help="default: all")
    add("--tools", nargs="+", choices=TOOLS, default=list(TOOLS), help="default: all")
    add("--seeds", nargs="*", type=int, default=[1, 2, 3], help="default: 1 2 3. With none, only compile")
    add("--draws", type=int, help="per chain, for every tool (default: as the config sets for ratepool)")
    add("--time-limit", type=float, default=3600, metavar="SECONDS", help="for one fit (default: 3600)")
    add("--output", type=Path, default="benchmarks/results", metavar="DIR", help="default: %(default)s")
    options = parser.parse_args()

    options.output.mkdir(parents=True, exist_ok=True)
    runs = options.output / "runs.jsonl"
    try:
        for case in load_cases(options.config, options.output / "simulated", options.cases, options.draws):
            for name in options.tools:
                if not TOOLS[name].suits(case.description):
                    continue
                log = options.output / "logs" / f"{case.settings.name}.{name}.log"
                with tempfile.TemporaryDirectory() as folder:
                    case.write(Path(folder))
                    for run in measure(case, name, Path(folder), options.seeds, options.time_limit, log):
                        with runs.open("a") as file:
                            print(json.dumps(run), file=file)
                        outcome = run["trouble"] or f"ESS {run['ess']:.0f} in {run['fit_seconds']:.2f} s"
                        print(f"{run['case']}, {name}, seed {run['seed']}: {outcome}", flush=True)
    finally:
        if runs.exists():
            print(write_results(runs))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
