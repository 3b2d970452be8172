"""The first release's fits have no checksum. Only their layout can show that a user added to one."""

import re
from pathlib import Path
from typing import Any

NUTS = "diverging tree_depth n_steps energy step_size acceptance_rate"
LESSON = "slope intercept error log_prior log_likelihood log_posterior"
VARIABLES = {  # by group, beside the dimensions
    "": "",
    "posterior": "b sd cor r slope intercept error",
    "group_effects": "r",
    "log_prior": "lprior",
    "sample_stats": f"{NUTS} lp log_prior log_likelihood",
    "observed_data": "events y",
    "constant_data": "trials x",
    "posterior_predictive": "events",
    "log_likelihood": "events",
    "predictive_checks": "observed replicated label",
    "calibration": "observed replicated rows trials",
    "leave_one_out": "elpd method p_as_high p_as_low pareto_k",
    "leave_one_out_weights": "log_weight",
    "leave_one_out_refits": "b sd cor r",
    "runs": LESSON,
    "sweep": LESSON,
}
ATTRIBUTES = (
    "fit_key format_version attempts fit_seconds verdict quadrature_nodes brms_names note grouping others "
    "pareto_limit methods run burn_in coordinates dtype CLASS NAME DIMENSION_LIST REFERENCE_LIST"
)


def has_first_layout(path: Path) -> bool:
    """Whether this is a fit with no group, variable or attribute but those that the first release wrote."""
    import h5py  # slow to import

    try:
        with h5py.File(path, locking=False) as file:
            return "fit_key" in file.attrs and _is_known(file, "")
    except OSError, KeyError, RuntimeError, ValueError:  # h5py's errors for a damaged file
        return False


def _is_known(node: Any, group: str) -> bool:
    if any(name not in ATTRIBUTES.split() and not name.startswith("_") for name in node.attrs):
        return False
    if not hasattr(node, "values"):
        return node.is_scale or Path(node.name).name in VARIABLES[group].split()
    group = re.sub(r"^/|/\d+$", "", node.name)  # the lesson's runs are numbered
    return group in VARIABLES and all(_is_known(child, group) for child in node.values())
