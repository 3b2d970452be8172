"""Draws of a lone random intercept's effects, given the coefficients and the SD that Stan sampled."""

import numpy as np

from ratepool.arrays import Floats
from ratepool.engine.bands import BandedRows
from ratepool.engine.chunks import in_threads, slices
from ratepool.engine.groups import Groups
from ratepool.model.glmm import Model

MOST_MOVED = 0.002  # any effect's mode by the use of bands, in its SDs
CHECKED_DRAWS = 6
DRAWN_AT_ONCE = 200_000  # rows x draws. The last rounds of rejection are short, and hold up other threads


def draw_effects(rows: Model, b: Floats, sd: Floats, rng: np.random.Generator, threads: int) -> Floats:
    """The group effects (draws x groups) that go with these draws of the coefficients and SD."""
    bands, size = _accurate_bands(rows, b, sd), rows.groupings[0].size
    weight, pull, shift = _as_normals(rows, b.mean(axis=0), np.sqrt(np.mean(sd**2)))
    effects = np.empty((len(sd), size), dtype=np.float32)

    def draw(some: slice, own_rng: np.random.Generator) -> None:
        own_sd = sd[some, None]
        root = np.sqrt(1 + own_sd**2 * weight)
        guess = own_sd * (pull - b[some] @ shift) / root**2
        groups = intercepts(bands or rows, b[some], sd[some])
        drawn = _by_rejection(groups, guess.ravel(), root.ravel(), own_rng)
        effects[some] = own_sd * drawn.reshape(-1, size)

    chunks = slices(len(sd), max(len((bands.rows if bands else rows).events), size), DRAWN_AT_ONCE)
    in_threads(threads, draw, chunks, rng.spawn(len(chunks)))
    return effects


def intercepts(source: Model | BandedRows, b: Floats, sd: Floats) -> Groups:
    """The groups of the model's one grouping, under each of these draws."""
    rows = source.rows if isinstance(source, BandedRows) else source
    term, fixed = rows.groupings[0], source.fixed({"b": b})
    return Groups.by_draws(rows, term.index, term.size, fixed, sd[None, :, None], np.ones(1))


def _as_normals(rows: Model, b: Floats, sd: float) -> tuple[Floats, Floats, Floats]:
    """Near each effect's mode, its likelihood has this precision, and the mean (pull - b @ shift) / that."""
    groups = intercepts(rows, b[None], np.array([sd]))
    moved = groups.moved(groups.mode()[0])
    score, weight = groups.score_and_weight(groups.fixed + moved)
    pull = score + weight * (moved + rows.design @ b)
    return groups.total(weight), groups.total(pull), groups.total(rows.design.T * weight)


def _by_rejection(groups: Groups, centre: Floats, root: Floats, rng: np.random.Generator) -> Floats:
    """Exactly, under a tangent on each side of the mode. `centre` and 1 / `root` guess it and the SD."""
    assert groups.family.merges, "the likelihood must be log-concave"
    left, right = centre - 1 / root, centre + 1 / root
    rise, fall = _slope(groups, left), -_slope(groups, right)
    is_near = (np.minimum(rise, fall) > root / 4) & (np.maximum(rise, fall) < 4 * root)
    if (is_off := ~is_near).any():
        some = groups.subset(is_off)
        (mode,), ((root,),) = some.mode()
        left[is_off], right[is_off] = mode - 1 / root, mode + 1 / root
        rise[is_off], fall[is_off] = _slope(some, left[is_off]), -_slope(some, right[is_off])
    at_left = groups.log_density(left[None])
    peak = left + (groups.log_density(right[None]) - at_left + fall * (right - left)) / (rise + fall)
    height = at_left + rise * (peak - left)
    drawn, pending = np.empty_like(centre), np.arange(len(centre))
    while len(pending):
        drop, slack = rng.standard_exponential((2, len(pending)))
        g = peak + drop / np.where(rng.random(len(pending)) * (rise + fall) < rise, fall, -rise)
        drawn[pending] = g
        rejected = groups.log_density(g[None]) < height - drop - slack
        again = np.flatnonzero(rejected)
        pending, peak, height, rise, fall = (each[again] for each in (pending, peak, height, rise, fall))
        groups = groups.subset(rejected)
    return drawn


def _slope(groups: Groups, g: Floats) -> Floats:
    score = groups.score_and_weight(groups.fixed + groups.moved(g[None]))[0]
    return groups.total(groups.loadings[0] * score) - g


def _accurate_bands(rows: Model, b: Floats, sd: Floats) -> BandedRows | None:
    """If they save much, and move no effect's mode at draws that span the posterior."""
    if not (bands := BandedRows.of(rows, b.mean(axis=0))):
        return None
    for at in np.linspace(0, len(sd) - 1, CHECKED_DRAWS, dtype=int):
        exact, root = intercepts(rows, b[[at]], sd[[at]]).mode()
        near, _ = intercepts(bands, b[[at]], sd[[at]]).mode()
        if np.max(np.abs(exact - near) * root[0]) > MOST_MOVED:
            return None
    return bands
