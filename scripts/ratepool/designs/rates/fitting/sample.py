"""From checked counts to labelled draws."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from ratepool.arrays import Floats
from ratepool.designs.rates.counts import Counts
from ratepool.designs.rates.fitting import integrated
from ratepool.designs.rates.fitting.pilot import Pilot, fit_pilot
from ratepool.designs.rates.fitting.rows import Rows, merge_rows
from ratepool.fitting.nuts import Effort, Variables
from ratepool.fitting.posterior import SAMPLE, assemble, effect_stride, flat
from ratepool.fitting.toolchain import compiled
from ratepool.settings import Sampler


def sample(counts: Counts, sampler: Sampler, seed: int, threads: int) -> xr.DataTree:
    """Integrates the group effects out where that is quicker and proves accurate, and else samples them."""
    effort = Effort(sampler, seed, threads)
    with effort.timed():
        rows = merge_rows(counts)
        pilot = fit_pilot(rows)
    if integrated.can_integrate(rows) and (tree := _integrate(counts, rows, pilot, effort)) is not None:
        return tree
    label = partial(_label_sampled, counts, rows)
    return effort.sample(compiled("rates"), stan_data(rows, pilot), label, len(pilot.terms))


def _integrate(counts: Counts, rows: Rows, pilot: Pilot, effort: Effort) -> xr.DataTree | None:
    """The fit by the quickest rule that is accurate both before sampling and at its own draws."""
    rng = np.random.default_rng(effort.seed)
    label = partial(_label_integrated, counts, rows, rng, effort.threads)
    with effort.timed():
        integral = integrated.integral(rows, pilot)
        b, sd = integral.pilot_draws(rng)
    for rule in integral.affordable_rules():
        with effort.timed():
            if not integral.is_accurate(rule, b, sd):
                continue
            data = integral.stan_data(rule)
        tree = effort.sample(compiled(rule.program), data, label, len(counts.coefficients))
        with effort.timed():
            b, sd = (flat(tree["posterior"].dataset[name]) for name in ("b", "sd"))
            points = rng.integers(len(sd), size=integrated.POINTS)
            b, sd = b[points] @ np.linalg.inv(rows.uncentre).T, sd[points, 0]
            accurate = integral.is_accurate(rule, b, sd)
        if accurate:
            tree.attrs |= {"fit_seconds": effort.seconds, "quadrature_nodes": rule.nodes}
            return tree
        effort.attempts[-1]["trouble"] = f"Quadrature with {rule.nodes} nodes was too coarse."
    return None


def stan_data(rows: Rows, pilot: Pilot) -> dict[str, Any]:
    width, groupings = rows.design.shape[1], len(rows.sizes)
    return rows.stan_data() | {
        "K": groupings,
        "D": len(pilot.terms),
        "term": rows.levels + np.cumsum([width, *rows.sizes])[:-1, None] + 1,
        "in_grouping": np.eye(groupings + 1)[:, 1:].repeat([width, *rows.sizes], axis=0),
        "sd_unit": pilot.sd_unit,
        "sd_centre": pilot.sd_centre,
        "sd_scale": pilot.sd_scale,
        "weight": pilot.weight,
        "pull": pilot.pull,
        **_sparse_data("axes", pilot.axes),
        **_sparse_data("shift", pilot.shift),
    }


def _sparse_data(name: str, matrix: sparse.csr_array) -> dict[str, Any]:
    return {
        f"n_{name}": matrix.nnz,
        f"{name}_w": matrix.data,
        f"{name}_v": matrix.indices + 1,
        f"{name}_u": matrix.indptr + 1,
    }


def _label_integrated(
    counts: Counts, rows: Rows, rng: np.random.Generator, threads: int, variables: Variables
) -> xr.DataTree:
    sd = np.abs(variables("signed_sd"))
    b = variables("b") if counts.coefficients else sd[..., :0]
    stride = effect_stride(rows.sizes[0], *sd.shape[:2])
    effects = integrated.draw_effects(
        rows, np.concatenate(b[:, ::stride]), sd[:, ::stride].ravel(), rng, threads
    )
    return _label(counts, rows, b, sd, effects.reshape(len(sd), -1, rows.sizes[0]))


def _label_sampled(counts: Counts, rows: Rows, variables: Variables) -> xr.DataTree:
    terms, width = variables("standard"), len(counts.coefficients)
    sd = variables("signed_sd") if rows.sizes else terms[..., :0]
    stride = effect_stride(sum(rows.sizes), *sd.shape[:2])
    effects = terms[:, ::stride, width:] * sd[:, ::stride].repeat(rows.sizes, axis=-1)
    return _label(counts, rows, terms[..., :width], np.abs(sd), effects)


def _label(counts: Counts, rows: Rows, b: Floats, sd: Floats, effects: Floats) -> xr.DataTree:
    names, width = list(counts.priors), len(counts.coefficients)
    posterior = xr.Dataset(
        {"b": ((*SAMPLE, "coefficient"), b, {"brms_names": names[:width]})},
        {"coefficient": np.array(counts.coefficients, dtype=str)},
    )
    labelled = None
    if counts.groupings:
        posterior["sd"] = ((*SAMPLE, "grouping"), sd, {"brms_names": names[width:]})
        posterior.coords["grouping"] = [each.name for each in counts.groupings]
        units = [f"{each.name}[{level}]" for each in counts.groupings for level in each.levels]
        labelled = xr.DataArray(effects, {"unit": np.array(units, dtype=object)}, (*SAMPLE, "unit"))
    return assemble(posterior, labelled, list(counts.priors.values()), rows.uncentre)
