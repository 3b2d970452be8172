"""The quadrature's nodes as glmm_integrated.stan places them: its data, and the likelihood that it finds."""

from typing import Any

import numpy as np

from ratepool.arrays import Floats
from ratepool.engine.conditional import intercepts
from ratepool.engine.distinct import DistinctGroups
from ratepool.engine.groups import Groups, hermite_rule


def node_data(distinct: DistinctGroups, nodes: int, tabulated: bool) -> dict[str, Any]:
    points, log_weights = hermite_rule(nodes, 1)
    middle, count = len(points) // 2, len(distinct.copies)
    node, log_mass = _table(distinct, points, log_weights) if tabulated else (points[:0], points[:0])
    return {
        "J": count,
        "group": distinct.group + 1,
        "first_row": np.searchsorted(distinct.group, np.arange(count + 1)) + 1,
        "copies": distinct.copies,
        "Q": middle,
        "node": points[middle + 1 :, 0],
        "log_weight": log_weights[middle + 1 :] - log_weights[middle],
        "weight": distinct.weight,
        "pull": distinct.pull,
        "shift": distinct.shift,
        "n_table": len(node),
        "table_node": node,
        "table_log_mass": log_mass,
    }


def as_in_stan(distinct: DistinctGroups, nodes: int, tabulated: bool, b: Floats, sd: Floats) -> Floats:
    """The log likelihood at each draw."""
    layout = _layout(_at_pilot(distinct)) if tabulated else None

    def at(b: Floats, sd: float) -> float:
        groups = intercepts(distinct.rows, b[None], np.array([sd]))
        if layout:
            eta, width = layout
            centre, root = (eta - groups.fixed) / sd, sd / width
        else:
            root = np.sqrt(1 + sd**2 * distinct.weight)
            centre = sd * (distinct.pull - distinct.shift @ b) / root**2
        return distinct.copies @ groups.integrate(centre[None], root[None, None], nodes)

    return np.array(list(map(at, b, sd, strict=True)))


def _table(distinct: DistinctGroups, points: Floats, log_weights: Floats) -> tuple[Floats, Floats]:
    """Each one-row group's linear predictor at each node, and the node's log weight and likelihood."""
    groups = _at_pilot(distinct)
    middle, width = _layout(groups)
    node = middle + width * points
    log_mass = log_weights[:, None] + np.array([groups.log_kernel(each) for each in node])
    # A constant for each group brings its terms near one, where they cannot underflow.
    return node, log_mass - groups.log_density((middle - groups.fixed) / groups.loadings)


def _layout(groups: Groups) -> tuple[Floats, Floats]:
    """The mode and width of each one-row group's linear predictor."""
    mode, factor = groups.mode()
    return groups.fixed + groups.moved(mode), groups.loadings[0] / factor[0, 0]


def _at_pilot(distinct: DistinctGroups) -> Groups:
    rows, pilot = distinct.rows, distinct.pilot
    return intercepts(rows, pilot.terms[None, : len(rows.coefficients)], pilot.covariances[0].sd().ravel())
