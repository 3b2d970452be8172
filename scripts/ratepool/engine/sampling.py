"""From a model to labelled draws."""

from functools import partial

import numpy as np
import xarray as xr

from ratepool.arrays import Floats
from ratepool.engine import integrated
from ratepool.engine.conditional import draw_effects
from ratepool.engine.pilot import Pilot, fit_pilot
from ratepool.engine.rows import merged
from ratepool.engine.stan_data import effect_places, sampled_data
from ratepool.engine.subsample import has_many_rows, subsample
from ratepool.engine.tolerance import POINTS, pilot_terms, posterior_terms
from ratepool.fitting.nuts import FEW_DIGITS, Effort, Variables
from ratepool.fitting.posterior import SAMPLE, assemble, effect_stride, flat
from ratepool.fitting.toolchain import compiled
from ratepool.model.densities import log_density
from ratepool.model.glmm import Model
from ratepool.model.terms import INTERCEPT
from ratepool.priors import POSITIVE_CLASSES
from ratepool.settings import Sampler

LITTLE_DATA = 100_000  # events or trials. With fewer, Stan can save time by printing fewer digits


def sample(model: Model, sampler: Sampler, seed: int, threads: int) -> xr.DataTree:
    """From a few weighted rows, where there are a great many and those prove accurate."""
    effort = Effort(sampler, seed, threads)
    with effort.timed():
        rows, uncentre = sampler_rows(model)
        pilot = fit_pilot(rows)
    if max(rows.trials.sum(), np.abs(rows.events).sum()) < LITTLE_DATA:
        effort.digits = FEW_DIGITS
    if has_many_rows(rows) and (tree := _fit_fewer_rows(rows, uncentre, pilot, effort)):
        return tree
    return _fit(rows, uncentre, pilot, effort, integrated.can_integrate(rows, pilot))


def _fit_fewer_rows(rows: Model, uncentre: Floats, pilot: Pilot, effort: Effort) -> xr.DataTree | None:
    """The fit of a subsample that is accurate at its own draws. A second is chosen at those of the first."""
    terms, width = pilot_terms(pilot), len(uncentre)
    for _ in range(2):
        with effort.timed():
            if not (fewer := subsample(rows, terms)):
                return None
        tree = _fit(fewer.rows, uncentre, pilot, effort, integrated.can_integrate(rows, pilot))
        terms = posterior_terms(tree)
        terms[:, :width] = terms[:, :width] @ np.linalg.inv(uncentre).T
        if fewer.is_accurate(terms):
            tree.attrs["weighted_rows"] = len(fewer.kept)
            return tree
        effort.attempts[-1]["trouble"] = [{"kind": "subsample", "rows": len(fewer.kept)}]
    return None


def _fit(rows: Model, uncentre: Floats, pilot: Pilot, effort: Effort, may_integrate: bool) -> xr.DataTree:
    """Integrates the group effects out where that is quicker and proves accurate, and else samples them."""
    if may_integrate and (tree := _integrate(rows, uncentre, pilot, effort)):
        return tree
    with effort.timed():
        data = sampled_data(rows, pilot)
    return effort.sample(compiled("glmm"), data, partial(_label_sampled, rows, uncentre), len(pilot.terms))


def sampler_rows(model: Model) -> tuple[Model, Floats]:
    """The model standardised, centred and merged, and the matrix that uncentres its coefficients."""
    centred, uncentre = model.standardised().centred()
    return merged(centred)[0], uncentre


def _integrate(rows: Model, uncentre: Floats, pilot: Pilot, effort: Effort) -> xr.DataTree | None:
    """The fit by the quickest rule that is accurate both before sampling and at its own draws."""
    rng = np.random.default_rng(effort.seed)
    label = partial(_label_integrated, rows, uncentre, rng, effort.threads)
    with effort.timed():
        integral = integrated.integral(rows, pilot, effort.threads)
    rules = integral.rules(rng)
    while True:
        with effort.timed():
            if not (rule := next(rules, None)):
                return None
            data = integral.stan_data(rule)
        tree = effort.sample(compiled("glmm_integrated"), data, label, len(rows.coefficients))
        with effort.timed():
            b, sd = (flat(tree["posterior"].dataset[name]) for name in ("b", "sd"))
            points = rng.integers(len(sd), size=POINTS)
            b, sd = b[points] @ np.linalg.inv(uncentre).T, sd[points, 0]
            accurate = integral.is_accurate(rule, b, sd)
        if accurate:
            tree.attrs |= {"fit_seconds": effort.seconds, "quadrature_nodes": rule.nodes}
            tree.attrs["polynomial_degree"] = data["degree"]
            return tree
        effort.attempts[-1]["trouble"] = [{"kind": "quadrature", "nodes": rule.nodes}]


def _label_integrated(
    rows: Model, uncentre: Floats, rng: np.random.Generator, threads: int, variables: Variables
) -> xr.DataTree:
    b, sd, size = variables["b"], variables["sd"], rows.groupings[0].size
    stride = effect_stride(size, *sd.shape[:2])
    effects = draw_effects(rows, np.concatenate(b[:, ::stride]), sd[:, ::stride].ravel(), rng, threads)
    return _label(rows, uncentre, {"b": b, "sd": sd, "cor": sd[..., :0]}, effects.reshape(len(sd), -1, size))


def _label_sampled(rows: Model, uncentre: Floats, variables: Variables) -> xr.DataTree:
    draws, places = {name: variables[name] for name in ("b", "sd", "cor")}, effect_places(rows)
    if rows.family.parameter:
        draws[rows.family.parameter] = variables["shape"]
    stride = effect_stride(len(places), *draws["b"].shape[:2])
    return _label(rows, uncentre, draws, variables["r"][:, ::stride][..., places])


def _label(model: Model, uncentre: Floats, draws: dict[str, Floats], effects: Floats) -> xr.DataTree:
    """`draws` are Stan's: of the centred coefficients, and of partial correlations."""
    terms, names = model.groupings, model.names
    log_prior = _log_prior(model, draws)
    variables: dict[str, tuple[tuple[str, ...], Floats]] = {
        "b": ((*SAMPLE, "coefficient"), model.unit * draws["b"] @ uncentre.T)
    }
    coords = {"coefficient": np.array(model.coefficients, dtype=str)}
    labelled = None
    if names["sd"]:
        variables["sd"] = ((*SAMPLE, "grouping"), model.unit * draws["sd"])
        coords["grouping"] = np.array([name[3:].removesuffix(f"__{INTERCEPT}") for name in names["sd"]])
    if terms:
        units = np.array([name for term in terms for name in term.effect_names], dtype=object)
        labelled = xr.DataArray(model.unit * effects, {"unit": units}, (*SAMPLE, "unit"))
    if names["cor"]:
        parts = zip(terms, model.by_grouping("cor", draws["cor"]), strict=True)
        variables["cor"] = (
            (*SAMPLE, "pair"),
            np.concatenate([it.correlations(part) for it, part in parts], -1),
        )
        coords["pair"] = np.array([name.removeprefix("cor_") for name in names["cor"]])
    if own := model.family.parameter:
        variables[own] = (SAMPLE, draws[own][..., 0])
    named = {name: (*variable, {"brms_names": names[name]}) for name, variable in variables.items()}
    return assemble(xr.Dataset(named, coords), labelled, log_prior)


def _log_prior(model: Model, draws: dict[str, Floats]) -> Floats:
    total = np.zeros(draws["b"].shape[:2])
    for variable, values in draws.items():
        for at, prior in enumerate(model.priors_on(variable)):
            total += log_density(prior, values[..., at], 0 if variable in POSITIVE_CLASSES else -np.inf)
    return total
