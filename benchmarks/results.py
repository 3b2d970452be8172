"""The runs as a table and a plot."""

import platform
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.tools import TOOLS

AGREEMENT_LIMIT = 4.5  # Monte Carlo errors; the largest of some dozens of gaps seldom passes 3.5 by chance
COLUMNS = {
    "case": ("Case", "{}"),
    "draws": ("Draws per chain", "{:,}"),
    "tool": ("Tool", "{}"),
    "seeds": ("Seeds", "{:.0f}"),
    "speed": ("ESS/s", "{:,.1f}"),
    "lead": ("ratepool's lead", "{:,.1f}x"),
    "fit_seconds": ("Fit (s)", "{:,.2f}"),
    "compile_seconds": ("Compile (CPU s)", "{:,.0f}"),
    "peak_mb": ("Peak (MB)", "{:,.0f}"),
    "rhat": ("R-hat", "{:.3f}"),
    "gap": ("Largest gap (MCSE)", "{:.1f}"),
    "note": ("Note", "{}"),
}


def write_results(runs_file: Path) -> str:
    """Write speed.csv, speed.md and speed.png beside the runs, and return the markdown."""
    runs = pd.read_json(runs_file, lines=True, dtype={"case": str}, precise_float=True)
    table = summarise(runs)
    table.to_csv(runs_file.with_name("speed.csv"), index=False)
    _plot(table[table.best]).savefig(runs_file.with_name("speed.png"), dpi=150)
    lines = ["| " + " | ".join(title for title, _ in COLUMNS.values()) + " |", "|---" * len(COLUMNS) + "|"]
    for row in table.to_dict("records"):
        cells = ["" if pd.isna(row[key]) else style.format(row[key]) for key, (_, style) in COLUMNS.items()]
        lines.append(f"| {' | '.join(cells)} |")
    lines.append("")
    for family, leads in table[table.best].dropna(subset="lead").groupby("family").lead:
        lines.append(
            f"- Against {family}: at least {leads.min():.1f}x, and {geometric_mean(leads):.1f}x "
            f"as a geometric mean ({len(leads)} of {table.case.nunique()} cases)."
        )
    versions = "; ".join(runs.get("versions", pd.Series()).dropna().unique())
    lines.append(f"\n{runs.cores.max()} cores, {platform.system()} {platform.machine()}. {versions}.\n")
    runs_file.with_name("speed.md").write_text(text := "\n".join(lines))
    return text


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A row per case and tool, with medians over seeds. `best` marks the better of a tool's forms."""
    measured = ["ess", "fit_seconds", "compile_seconds", "peak_mb", "rhat", "quantiles", "mcse"]
    runs = runs.reindex(columns=["case", "draws", "tool", "seed", "trouble", *measured])
    runs = runs.drop_duplicates(["case", "draws", "tool", "seed"], keep="last")
    rows = []
    for (case, draws), of_case in runs.groupby(["case", "draws"], sort=False):
        finished = of_case[of_case.trouble.isna()]
        ours = finished[finished.tool == "ratepool"]
        for tool in (name for name in TOOLS if name in set(of_case.tool)):
            done = finished[finished.tool == tool]
            is_compared = tool != "ratepool" and len(ours) and len(done)
            gap = _largest_gap(ours, done) if is_compared else np.nan
            notes = list(of_case[of_case.tool == tool].trouble.dropna().unique())
            if is_compared:
                notes.append("agrees" if gap < AGREEMENT_LIMIT else "DISAGREES")
            rows.append(
                {"case": case, "draws": draws, "tool": tool, "family": TOOLS[tool].family, "seeds": len(done)}
                | {"speed": _speed(done), "lead": _speed(ours) / _speed(done) if is_compared else np.nan}
                | done[["fit_seconds", "compile_seconds"]].median().to_dict()
                | done[["peak_mb", "rhat"]].max().to_dict()
                | {"gap": gap, "note": "; ".join(notes)}
            )
    table = pd.DataFrame(rows)
    return table.assign(best=table.speed == table.groupby(["case", "draws", "family"]).speed.transform("max"))


def _speed(runs: pd.DataFrame) -> float:
    return (runs.ess / runs.fit_seconds).median()


def _largest_gap(ours: pd.DataFrame, theirs: pd.DataFrame) -> float:
    """How far two tools' quantiles differ, averaged over seeds, in units of their joint Monte Carlo error."""
    means = [np.mean(runs.quantiles.tolist(), axis=0) for runs in (ours, theirs)]
    variance = sum(np.square(runs.mcse.tolist()).sum(axis=0) / len(runs) ** 2 for runs in (ours, theirs))
    return float(np.max(np.abs(means[0] - means[1]) / np.sqrt(variance)))


def _plot(table: pd.DataFrame) -> Figure:
    several = table.groupby("case").draws.transform("nunique") > 1
    labels = table.case.mask(several, table.case + ", " + table.draws.astype(str) + " draws")
    rows = {label: row for row, label in enumerate(labels.unique())}
    figure = Figure(figsize=(7, 1.4 + 0.4 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for family, marker, colour in (
        ("ratepool", "o", "#0072B2"),
        ("bambi", "s", "#E69F00"),
        ("brms", "^", "#555555"),
    ):
        shown = table.family == family
        axes.plot(table.speed[shown], labels[shown].map(rows), marker, color=colour, label=family)
    axes.set_yticks(list(rows.values()), list(rows), parse_math=False)
    axes.set(xlabel="Lowest bulk or tail ESS per second", ylim=(max(len(rows), 1) - 0.5, -0.5))
    if rows:
        axes.set_xscale("log")
    axes.grid(color="0.9")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
