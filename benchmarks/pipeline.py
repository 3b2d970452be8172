"""Times whole runs of `ratepool run`, for this checkout and then for any other command, task by task."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from benchmarks import simulated
from benchmarks.measure import stop, tree_bytes
from ratepool.fitting import cmdstan, toolchain
from ratepool.kinds import KINDS
from ratepool.shipped import workflow_root

TASKS = {
    "entries": "twenty small meta-analyses, as twenty entries",
    "each": "the same, as one entry with `each`",
    "edit": "one count edited in the bicycle data",
    "cold": "the worked analyses, from an empty cache of programs",
    "rows": "a million yes/no rows in 200 hospitals, with a continuous predictor",
    "groups": "200,000 groups",
}
THIS = [sys.executable, "-c", "import sys; from ratepool.cli import main; sys.exit(main())"]


def write_project(task: str, folder: Path, scale: float, has_pooling: bool) -> None:
    """The task's config and data. `scale` multiplies the number of simulated analyses, rows or groups."""
    analyses: list[dict[str, Any]]
    if task in ("edit", "cold"):
        shutil.copytree(workflow_root() / "data", folder / "data")
        analyses = yaml.safe_load((workflow_root() / "config.yaml").read_text())["analyses"]
        if task == "edit":
            analyses = [entry for entry in analyses if entry["name"] == "bicycles"]
        if not has_pooling:  # the first release had only the arm-based model
            analyses = [{key: entry[key] for key in entry if key != "pooling"} for entry in analyses]
    else:
        analyses = []
        tables, settings = _simulate(task, scale)
        for name, table in tables.items():
            table.to_csv(folder / f"{name}.csv", index=False)
            analyses.append({"name": name, "data": f"{name}.csv", **settings})
    (folder / "config.yaml").write_text(yaml.safe_dump({"seed": 1, "analyses": analyses}, sort_keys=False))


def _simulate(task: str, scale: float) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    if task == "rows":
        return {task: simulated.yes_no_rows(round(1_000_000 * scale), {200: 0.5})}, simulated.YES_NO
    if task == "groups":
        return {task: simulated.groups(round(200_000 * scale), mean_size=50)}, simulated.GROUPS
    outcomes = {f"outcome_{at}": simulated.trials(5 + at % 8, at) for at in range(max(2, round(20 * scale)))}
    if task == "entries":
        return outcomes, simulated.TRIALS
    stacked = pd.concat(outcomes, names=["outcome"]).reset_index("outcome")
    return {task: stacked}, simulated.TRIALS | {"each": "outcome"}


def time_task(task: str, command: list[str], folder: Path, limit: float, log: Path) -> dict[str, Any]:
    """Of the project in `folder`, which has not been run."""
    variables = {}
    if task == "cold":  # CmdStan stays installed
        (cache := folder / "cache").mkdir()
        for installed in cmdstan.cache().glob("cmdstan-*/"):
            (cache / installed.name).symlink_to(installed)
        variables["RATEPOOL_CACHE"] = str(cache)
    if task == "edit":
        if (first := time_run(command, folder, limit, log, variables))["note"]:
            return {"note": f"before the edit, {first['note']}"}
        table = pd.read_csv(data := folder / "data" / "bicycles.csv")
        table.loc[0, ["bikes", "total"]] += 1
        table.to_csv(data, index=False)
    programs = set(cmdstan.cache().glob("programs/*"))
    run = time_run(command, folder, limit, log, variables)
    if not run["note"] and set(cmdstan.cache().glob("programs/*")) - programs:
        run["note"] = "includes a compile: run it again"
    return run


def time_run(
    command: list[str], folder: Path, limit: float, log: Path, variables: dict[str, str]
) -> dict[str, Any]:
    peak, start = 0, time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "run"], cwd=folder, env=os.environ | variables, stdout=output, stderr=output, text=True
        )
    try:
        while process.returncode is None and time.perf_counter() - start < limit:
            peak = max(peak, tree_bytes(process, shared_once=True))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
        seconds, code = time.perf_counter() - start, process.returncode
    finally:
        stop(process)
    stored = sum(path.stat().st_size for path in (folder / "results").rglob("*") if path.is_file())
    run = {"seconds": seconds, "peak_mb": peak / 1e6}
    if code is None:
        return run | {"note": "stopped"}
    note = f"exit code {code}: see {log}" if code else ""
    return run | {"results_mb": stored / 1e6, "note": note}


def main() -> None:
    tasks = "\n".join(f"  {name:9}{meaning}" for name, meaning in TASKS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.pipeline",
        description=__doc__,
        epilog=f"tasks:\n{tasks}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("tasks", nargs="+", choices=TASKS, metavar="TASK")
    add("--against", action="append", default=[], metavar="COMMAND", help="such as /path/to/bin/ratepool")
    add("--scale", type=float, default=1, help="of the simulated tasks' sizes (default: 1)")
    add("--time-limit", type=float, default=3600, metavar="SECONDS", help="for one run (default: 3600)")
    add("--output", type=Path, default="benchmarks/results", metavar="DIR", help="default: %(default)s")
    options = parser.parse_args()

    (logs := options.output / "logs").mkdir(parents=True, exist_ok=True)
    toolchain.prepare(program for kind in KINDS.values() for program in kind.programs)
    commands = {"this checkout": THIS} | {text: shlex.split(text) for text in options.against}
    schemas = {name: subprocess.check_output([*it, "schema"], text=True) for name, it in commands.items()}
    runs = []
    for task in options.tasks:
        for number, (name, command) in enumerate(commands.items()):
            if task == "each" and '"each"' not in schemas[name]:
                continue
            with tempfile.TemporaryDirectory() as folder:
                write_project(task, Path(folder), options.scale, '"pooling"' in schemas[name])
                run = time_task(
                    task, command, Path(folder), options.time_limit, logs / f"{task}.{number}.log"
                )
            runs.append({"task": task, "scale": options.scale, "command": name} | run)
            print(f"{task}, {name}: {run['note'] or f'{run["seconds"]:.1f} s'}", flush=True)
            pd.DataFrame(runs[-1:]).to_json(
                options.output / "pipeline.jsonl", orient="records", lines=True, mode="a"
            )
    print(pd.DataFrame(runs).round(1).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main()
