"""From checked trials to labelled draws."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ratepool.designs.meta.fitting.pilot import fit_pilot
from ratepool.designs.meta.trials import ARMS, Trials
from ratepool.fitting.densities import stan_priors
from ratepool.fitting.nuts import Effort, Variables
from ratepool.fitting.pilot import centred
from ratepool.fitting.posterior import SAMPLE, assemble, effect_stride
from ratepool.fitting.toolchain import compiled
from ratepool.settings import Sampler


def sample(trials: Trials, sampler: Sampler, seed: int, threads: int) -> xr.DataTree:
    effort = Effort(sampler, seed, threads)
    with effort.timed():
        data = stan_data(trials)
    return effort.sample(compiled("meta"), data, partial(_label, trials), trials.events.size)


def stan_data(trials: Trials) -> dict[str, Any]:
    design, _ = centred(trials.design, has_intercept=True)
    priors, width = list(trials.priors.values()), design.shape[1]
    return {
        "J": design.shape[0],
        "P": width,
        "events_c": trials.events[:, 0],
        "events_t": trials.events[:, 1],
        "total_c": trials.totals[:, 0],
        "total_t": trials.totals[:, 1],
        "X": design,
        "b_prior_c": stan_priors(priors[:width]),
        "b_prior_t": stan_priors(priors[width:-3]),
        "sd_prior": stan_priors(priors[-3:-1]),
        "lkj_shape": priors[-1].arguments[0],
    } | fit_pilot(trials.events, trials.totals, design, priors)


def _label(trials: Trials, variables: Variables) -> xr.DataTree:
    names = list(trials.priors)
    b, sd = np.stack([variables("b_c"), variables("b_t")], axis=2), variables("sds")
    posterior = xr.Dataset(
        {
            "b": ((*SAMPLE, "arm", "coefficient"), b, {"brms_names": names[:-3]}),
            "sd": ((*SAMPLE, "arm"), sd, {"brms_names": names[-3:-1]}),
            "cor": (SAMPLE, variables("cor"), {"brms_names": names[-1:]}),
        },
        {"arm": list(ARMS), "coefficient": trials.coefficients},
    )
    stride = effect_stride(trials.events.size, *sd.shape[:2])
    sd_c, sd_t = np.split(sd[:, ::stride], 2, axis=-1)
    cor, sd_own = (variables(name)[:, ::stride, None] for name in ("cor", "sd_own"))
    shared, own = variables("shared")[:, ::stride], variables("own")[:, ::stride]
    effects = xr.DataArray(
        np.stack([sd_c * shared, sd_t * cor * shared + sd_own * own], axis=-1),
        {"study": trials.studies, "arm": list(ARMS)},
        (*SAMPLE, "study", "arm"),
    )
    _, uncentre = centred(trials.design, has_intercept=True)
    return assemble(posterior, effects, list(trials.priors.values()), uncentre)
