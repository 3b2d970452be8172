"""A model and its pilot fit, as the Stan programs read them. stan/include/*data.stan explain each entry."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from ratepool.arrays import Floats, Integers
from ratepool.engine.blocks import Block, Matrix, dense
from ratepool.engine.hyper import partial_priors
from ratepool.engine.pilot import Pilot, effects_design
from ratepool.engine.walls import from_walls, wall_sides
from ratepool.model import small
from ratepool.model.densities import stan_priors
from ratepool.model.glmm import Model
from ratepool.priors import Prior

HUGE = 1e12  # in all
# These have longer tails than the pilot sees, which longer steps reach.
WIDER = {"S": 1.2, "C": 1.6, "A": 1.2}  # SDs, correlations and the family's parameter


def shared_data(model: Model, pilot: Pilot) -> dict[str, Any]:
    """What every program is given."""
    names, guesses = model.names, [*pilot.covariances, *filter(None, [pilot.dispersion])]
    # The pilot has each grouping's SDs and correlations together. Stan has all the SDs first.
    ranks = [rank for term in model.groupings for rank in [0] * len(term.sd_names) + [1] * len(term.pairs)]
    order = np.argsort([*ranks, *[2] * bool(pilot.dispersion)], kind="stable")
    axes, pull, _ = coefficient_block(pilot, len(names["b"]))
    return {
        "family": model.family.code,
        "N": len(model.events),
        "Y": model.events if model.family.counts else model.events / model.trials,
        "trials": model.trials,
        "offsets": model.offset,
        "P": len(names["b"]),
        "S": len(names["sd"]),
        "C": len(names["cor"]),
        "A": int(pilot.dispersion is not None),
        "X": model.design,
        "b_prior": stan_priors(model.priors_on("b")),
        **_prior_data("sd", model.priors_on("sd")),
        "sd_unit": [unit for each in pilot.covariances for unit in each.unit],
        "hyper_centre": np.concatenate([[], *(each.centre for each in guesses)])[order],
        "hyper_scale": linalg.block_diag(np.eye(0), *(each.scale for each in guesses))[order][:, order],
        "b_centre": axes @ pull,
        "b_scale": axes,
    }


def sampled_data(model: Model, pilot: Pilot) -> dict[str, Any]:
    """For glmm.stan."""
    shared = shared_data(model, pilot)
    shared["hyper_scale"] *= np.repeat(list(WIDER.values()), [shared[count] for count in WIDER])
    return (
        shared
        | _family_data(model)
        | _effects_data(model)
        | _coordinates(model, from_walls(model, pilot))
        | _walls(model)
        | _extra_spread(model, pilot)
    )


def coefficient_block(pilot: Pilot, width: int) -> tuple[Floats, Floats, Floats]:
    """Its axes, pull and shift, as dense arrays."""
    for block in pilot.blocks:
        if block.grouping is None:
            return dense(block.axes), block.pull, dense(block.shift)
    return np.zeros((0, 0)), np.zeros(0), np.zeros((width, len(pilot.terms)))


def effect_places(model: Model) -> Integers:
    """Where each of the model's effects is in Stan's r, which gives every grouping the same width."""
    starts = np.cumsum([0, *(len(term.levels) for term in model.groupings)])
    places = [
        effect * starts[-1] + start + np.arange(len(term.levels))
        for term, start in zip(model.groupings, starts, strict=False)
        for effect in range(term.width)
    ]
    return np.concatenate([np.zeros(0, np.intp), *places])


def is_huge(model: Model) -> bool:
    """Whether the log density has too few digits for the sampler, unless it is measured from near by."""
    return model.family.counts and np.sum(model.trials if model.family.link.bounded else model.events) > HUGE


def _prior_data(name: str, priors: list[Prior]) -> dict[str, Any]:
    rows = stan_priors(priors)
    return {f"n_{name}_prior": len(rows), f"{name}_prior": rows}


def _family_data(model: Model) -> dict[str, Any]:
    family, scale = model.family, model.trials if model.scales_shape else np.ones(len(model.events))
    anchor = family.link.observed(model.events, model.trials) if is_huge(model) else np.zeros(0)
    pairs = np.column_stack([model.events, scale]) if family.parameter else np.zeros((0, 2))
    distinct, copies = np.unique(pairs, axis=0, return_counts=True)
    pieces = model.contrasts.curves.pieces[model.contrast_of] if model.contrasts else np.zeros((0, 0, 5))
    return {
        **_prior_data("shape", model.priors_on(family.parameter)),
        "n_pieces": pieces.shape[1],
        "pieces": pieces.swapaxes(0, 1),
        "n_anchors": len(anchor),
        "anchor": anchor,
        "shape_scale": scale,
        "n_distinct": len(copies),
        "distinct": [*distinct.T, copies],
    }


def _effects_data(model: Model) -> dict[str, Any]:
    terms, places = model.groupings, effect_places(model)
    (groups, width), sizes = _shape(model), [len(term.levels) for term in terms]
    sampled, is_sampled = np.ones(width * groups, int), np.zeros(width * groups)
    sampled[places], is_sampled[places] = np.arange(len(places)) + 1, 1
    sds = model.by_grouping("sd", np.arange(len(model.names["sd"])) + 1)
    cors = model.by_grouping("cor", np.arange(len(model.names["cor"])))
    sd_of, correlated = np.ones((width, len(terms)), int), []
    cor_of = np.zeros((width, width, len(terms), len(model.names["cor"])), int)
    for at, (term, own_sds, own_cors) in enumerate(zip(terms, sds, cors, strict=True)):
        sd_of[: len(own_sds), at] = own_sds
        for (j, i), cor in zip(term.pairs, own_cors, strict=True):
            cor_of[i, j, at, cor] = 1
            correlated.append(own_sds[[j, i]])
    return {
        "K": len(terms),
        "G": groups,
        "in_grouping": np.eye(len(terms), dtype=int).repeat(sizes, axis=0),
        "groups": sizes,
        "W": width,
        "T": width * (width + 1) // 2,
        "D": len(places),
        "sampled": sampled,
        "is_sampled": is_sampled,
        "sd_of": sd_of,
        "n_baselines": int(model.baselines is not None),
        "baseline_sd": [model.baselines.sd] if model.baselines else [],
        "cor_of": cor_of[np.tril_indices(width, -1)],
        "correlated": np.array(correlated, int).reshape(-1, 2).T,
        "lkj_shape": [prior.arguments[0] for term in terms for prior in partial_priors(model, term)],
        **_sparse_data(
            "Z", [(effects_design(model), np.arange(len(model.events)), places)], len(model.events)
        ),
    }


def _coordinates(model: Model, pilot: Pilot) -> dict[str, Any]:
    (groups, width), coefficients, places = _shape(model), len(model.coefficients), effect_places(model)
    blocks = [block for block in pilot.blocks if block.grouping is not None]
    own = [places[block.terms - coefficients] for block in blocks]
    pull, pull_by_b = np.zeros(width * groups), np.zeros((width * groups, coefficients))
    root_weight = np.zeros((width, width, groups))
    for block, at in zip(blocks, own, strict=True):
        pull[at], pull_by_b[at] = block.pull, dense(block.shift[:, :coefficients])
        effects, _, levels = block.weight.shape
        root_weight[:effects, :effects, at[:levels]] = small.lower_root(block.weight)
    axes, _, shift = coefficient_block(pilot, coefficients)
    b_by_r = np.zeros((coefficients, width * groups))
    b_by_r[:, places] = axes @ shift[:, coefficients:]
    rotations = [(block.axes, at, at) for block, at in zip(blocks, own, strict=True)]
    shifts = [(block.shift[:, coefficients:], at, places) for block, at in zip(blocks, own, strict=True)]
    return {
        "blocks": len(blocks),
        "blocks_before_b": [*(block.grouping for block in pilot.blocks), None].index(None),
        "root_weight": root_weight[np.tril_indices(width)].T,
        "pull": pull,
        "pull_by_b": pull_by_b,
        "b_by_r": b_by_r,
        **_sparse_data("axes", rotations if any(map(_is_rotated, blocks)) else [], width * groups),
        **_sparse_data("shift", shifts, width * groups),
    }


def _walls(model: Model) -> dict[str, Any]:
    sides = wall_sides(model)
    walled = np.flatnonzero(sides)
    return {"n_walled": len(walled), "walled": walled + 1, "wall_side": sides[walled]}


def _extra_spread(model: Model, pilot: Pilot) -> dict[str, Any]:
    """How the family's parameter is scaled, and how it changes the pilot's weights."""
    (groups, width), guess = _shape(model), pilot.dispersion
    excess = np.zeros(width * groups)  # of the variance, at the pilot's value
    if guess:
        design, places, coefficients = effects_design(model), effect_places(model), len(model.coefficients)
        eta = model.fixed({"b": pilot.terms[:coefficients]}) + design @ pilot.terms[coefficients:]
        given = model.trials, model.family.link.inverse(eta), guess.values(model)
        weight, squares = model.family.information(*given), design.T**2
        by_effect = squares @ (weight * (model.family.inflation(*given) - 1)) / (squares @ weight + 1e-300)
        for block in pilot.blocks:
            if block.grouping is not None:
                own = block.terms - coefficients
                excess[places[own]] = (block.axes.T**2) @ by_effect[own].clip(0)
    return {
        "shape_offset": guess.offset if guess else 0,
        "shape_power": guess.power if guess else 1,
        "crowding": np.outer(excess[:groups], guess.at(guess.centre) if guess else []),
        "inflation_at_pilot": 1 + excess[:groups],
        "group_of": np.tile(np.arange(groups) + 1, width),
    }


def _shape(model: Model) -> tuple[int, int]:
    """The number of groups, and the most effects that any has."""
    terms = model.groupings
    return sum(len(term.levels) for term in terms), max((term.width for term in terms), default=1)


def _is_rotated(block: Block) -> bool:
    return bool((block.axes.diagonal() != 1).any())


def _sparse_data(name: str, parts: list[tuple[Matrix, Integers, Integers]], height: int) -> dict[str, Any]:
    """Stan's sparse rows, from matrices with the rows and columns that each one fills."""
    entries = [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
    for matrix, rows, columns in parts:
        part = sparse.coo_array(matrix)
        entries.append((part.data, rows[part.row], columns[part.col]))
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    kept = np.flatnonzero(values)
    order = kept[np.lexsort([columns[kept], rows[kept]])]
    return {
        f"n_{name}": len(order),
        f"{name}_w": values[order],
        f"{name}_v": columns[order] + 1,
        f"{name}_u": np.searchsorted(rows[order], np.arange(height + 1)) + 1,
    }
