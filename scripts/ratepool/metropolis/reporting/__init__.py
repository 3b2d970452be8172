"""The lesson as a page: the runs in order, then the tuned run and the sweep of step sizes."""

import platform
from functools import partial
from importlib.metadata import version

import pandas as pd
import xarray as xr

from ratepool.metropolis.data import Data
from ratepool.metropolis.fitting.tuning import BEST_SCALE, sweep_runs, tuned_run
from ratepool.metropolis.reporting import figures, results, wording
from ratepool.metropolis.reporting.results import LABELS, LIMITS, Result
from ratepool.metropolis.settings import PARAMETERS, Settings
from ratepool.reporting.numbers import count, estimate, listed, number
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Cell, Headline, Listing, Plot, Report, Section, Verdict

PROSE = Prose(__file__, "lesson")
REFERENCES = [
    "Metropolis N, Rosenbluth AW, Rosenbluth MN, Teller AH, Teller E (1953). Equation of state calculations "
    "by fast computing machines. Journal of Chemical Physics 21, 1087–1092.",
    "Hastings WK (1970). Monte Carlo sampling methods using Markov chains and their applications. "
    "Biometrika 57, 97–109.",
    "Roberts GO, Gelman A, Gilks WR (1997). Weak convergence and optimal scaling of random walk Metropolis "
    "algorithms. Annals of Applied Probability 7, 110–120.",
    "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner P-C (2021). Rank-normalization, folding, and "
    "localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16, 667–718.",
]


def report(data: Data, tree: xr.DataTree, settings: Settings) -> Report:
    line, lesson = data.line, data.model_input
    runs = [*lesson.runs, tuned_run(line, lesson.priors)]
    *shown, tuned = every = [
        results.result(run, tree[f"runs/{position}"].to_dataset(), line, settings.interval)
        for position, run in enumerate(runs)
    ]
    swept = sweep_runs(line, tuned.run)
    overall = pd.DataFrame([item.overall for item in every])
    verdict = _verdict(shown, tuned)
    tables = {
        "parameters": _stacked(every, "parameters"),
        "estimates": results.line_estimates(tree["posterior"].to_dataset(), data.rows, settings.interval),
        "runs": overall,
        "diagnostics": overall[["run", "quality", "ess", "rhat", "cdf_gap"]].assign(verdict=verdict.level),
        "exact": _stacked(every, "exact"),
        "least_squares": results.least_squares_table(line),
        "sweep": results.sweep_table(swept, [tree[f"sweep/{i}"].to_dataset() for i in range(len(swept))]),
        **{name: _stacked(every, name) for name in ("traces", "histograms", "densities")},
        "points": data.rows,
    }
    sections = [_introduction(data, every)]
    for position, item in enumerate(shown):
        plot = _plot(f"run_{position + 1}", item, data)
        paragraphs = wording.explanation(item, shown[:position], line.correlation)
        sections.append(
            Section(f"Run {position + 1}: {item.run.name}", [wording.set_up(item), plot, *paragraphs])
        )
    sections += [_tuned_section(tuned, shown, data), _sweep_section(tables["sweep"]), _methods(settings)]
    exact = tuned.exact
    return Report(
        verdict,
        tables,
        _answer(data, shown, tuned, settings.interval),
        sections,
        [Headline(name, LABELS[name], row["median"], 0.0, estimate(row)) for name, row in exact.iterrows()],
        {f"How well does the run “{item.run.name}” sample?": item.overall["quality"] for item in every},
    )


def _verdict(shown: list[Result], tuned: Result) -> Verdict:
    """Only the tuned run is judged. The others are there to be learnt from, bad or not."""
    bad = sum(item.overall["quality"] == "bad" for item in shown)
    is_good = tuned.overall["quality"] == "good"
    return Verdict("pass" if is_good else "caution", PROSE.verdict(is_good, bad))


def _answer(data: Data, shown: list[Result], tuned: Result, interval: float) -> list[str]:
    (x, y), exact = data.rows.columns, tuned.exact
    qualities = [item.overall["quality"] for item in shown]
    tally = listed(f"{qualities.count(word)} {word}" for word in (*LIMITS, "bad") if word in qualities)
    moved = [wording.NOUNS[name] for name in exact.index[exact["from_least_squares_in_ses"].abs() >= 1]]
    return [
        PROSE.slope(x, y, exact.loc["slope"], interval, moved),
        PROSE.scatter(exact.loc["intercept"], exact.loc["error"]),
        PROSE.marks(len(shown), tally, tuned.overall["quality"]),
    ]


def _introduction(data: Data, every: list[Result]) -> Section:
    (x, y), line = data.rows.columns, data.line
    slope, intercept, error = map(wording.to_sd, line.estimates, line.standard_errors, strict=True)
    cells = pd.DataFrame(
        {
            "Run": Cell(item.run.name, link=f"#section-{section}"),
            "Sample": item.overall["quality"],
            "Steps": count(item.run.steps * len(item.run.starts)),
            "Accepted": wording.rate(item),
            "ESS": wording.ess(item),
            "R-hat": wording.rhat(item.overall["rhat"]),
        }
        for section, item in enumerate(every, 2)  # each has one, straight after this
    )
    return Section(
        "How the sampler works",
        [
            PROSE.model(x, y, line.n, slope, intercept, error),
            PROSE.algorithm(),
            PROSE.grading(LIMITS),
            PROSE.exact(),
            Listing(cells, PROSE.runs_caption(), "runs"),
        ],
    )


def _plot(name: str, item: Result, data: Data) -> Plot:
    alt = (
        f"Eight panels for the run “{item.run.name}”, a {item.overall['quality']} sample: traces of the "
        "slope, intercept and error SD, their histograms under the exact densities, the path of slope "
        "against intercept, and the data with sampled lines."
    )
    best = pd.Series(data.line.estimates, index=PARAMETERS)
    finding = wording.finding(item)
    if figures.has_arrows(item, best):
        finding += f" {PROSE.arrows()}"
    return Plot(name, partial(figures.run_figure, item, best, data.rows), alt, finding)


def _tuned_section(tuned: Result, shown: list[Result], data: Data) -> Section:
    run = tuned.run
    cells = pd.DataFrame(
        {
            "Parameter": row["label"],
            "Sampled mean": number(row["mean"], row["mcse_mean"], 12),
            "Exact mean": wording.to_sd(row["exact_mean"], row["exact_sd"]),
            "Sampled SD": number(row["sd"], row["mcse_mean"]),
            "Exact SD": number(row["exact_sd"]),
            "ESS": number(row["ess_bulk"], digits=2),
            "R-hat": wording.rhat(row["rhat"]),
        }
        for _, row in tuned.parameters.iterrows()
    )
    steps = listed(
        f"{number(size, digits=2)} for the {noun}"
        for size, noun in zip(run.step_size, wording.NOUNS.values(), strict=True)
    )
    explained = any(item.run.priors == run.priors and not item.run.prior_only for item in shown)
    return Section(
        "A tuned run with several chains",
        [
            PROSE.tuning(BEST_SCALE, steps, data.rows.columns[0], run.pivot),
            PROSE.chains(run, wording.priors_text(run.priors)),
            _plot("tuned", tuned, data),
            Listing(cells, "The tuned chains against the exact posterior.", "parameters"),
            *([] if explained else [wording.prior_effect(tuned)]),
        ],
    )


def _sweep_section(sweep: pd.DataFrame) -> Section:
    alt = "Acceptance rate and effective sample size against step size, on a log axis."
    return Section(
        "How large should a step be?",
        [
            PROSE.sweep(sweep["steps"].iloc[0]),
            Plot("sweep", partial(figures.sweep_figure, sweep), alt, wording.sweep_finding(sweep)),
        ],
    )


def _methods(settings: Settings) -> Section:
    text = PROSE.methods(settings, results.MOST_SUMMARISED, version("ratepool"), platform.python_version())
    return Section("Methods", [text, *REFERENCES])


def _stacked(every: list[Result], table: str) -> pd.DataFrame:
    """One of each run's tables, end to end, with `run` and any `name` first."""
    parts = [getattr(item, table).assign(run=item.run.name) for item in every]
    stacked = pd.concat(parts).reset_index(drop=parts[0].index.name is None)
    return stacked[sorted(stacked, key=lambda column: (column != "run", column != "name"))]
