"""Rank-normalised R-hat and effective sample sizes (Vehtari et al. 2021), for many quantities at once.

The values are ArviZ's. It takes one quantity at a time, which is too slow for thousands of groups.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import fft
from scipy.special import ndtri

from ratepool.arrays import Floats

CHUNK = 100_000  # values at a time


def convergence(draws: Floats, threads: int = 1) -> tuple[Floats, Floats, Floats]:
    """R-hat, bulk ESS and tail ESS of draws (chain, draw, ...). A constant has R-hat 1 and full ESS."""
    chains, length, *shape = draws.shape
    columns = draws.reshape(chains, length, -1)
    results = np.empty((3, columns.shape[-1]))
    width = max(1, CHUNK // (chains * length))

    def fill(start: int) -> None:
        chunk = np.ascontiguousarray(np.moveaxis(columns[..., start : start + width], -1, 0), dtype=float)
        with np.errstate(invalid="ignore", divide="ignore"):
            results[:, start : start + width] = _diagnose(chunk)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(0, columns.shape[-1], width)))
    results[:, np.isnan(columns).any(axis=(0, 1))] = np.nan
    rhat, bulk, tail = results.reshape(3, *shape)
    return rhat, bulk, tail


def _diagnose(draws: Floats) -> tuple[Floats, Floats, Floats]:
    """For draws (quantity, chain, draw)."""
    half = draws.shape[-1] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    scores, ordered = _normal_scores(split)
    size = ordered.shape[1]
    median = ordered[:, [(size - 1) // 2, size // 2]].mean(axis=1)
    folded, _ = _normal_scores(np.abs(split - median[:, None, None]))
    tails = [split <= ordered[:, int(share * (size - 1)), None, None] for share in (0.05, 0.95)]
    return (
        np.maximum(_rhat(scores), _rhat(folded)),
        effective_size(scores),
        np.minimum(*(effective_size(tail.astype(np.float32)) for tail in tails)),
    )


def _normal_scores(draws: Floats) -> tuple[Floats, Floats]:
    """Each draw's rank as a normal quantile, with ties at their mean rank; and the draws in order."""
    values = draws.reshape(len(draws), -1)
    size = values.shape[1]
    order = (values.argsort(axis=1) + size * np.arange(len(values))[:, None]).ravel()
    ordered = values.ravel()[order]
    repeats = np.append(False, ordered[1:] == ordered[:-1])
    repeats[::size] = False
    tied = np.flatnonzero(repeats | np.roll(repeats, -1))
    tie = np.cumsum(~repeats[tied]) - 1
    twice_mean_rank = 2 * np.bincount(tie, tied % size).astype(int) // np.bincount(tie)
    by_half_rank = ndtri((np.arange(2 * size - 1) / 2 + 1 - 3 / 8) / (size + 1 / 4))
    scores = np.empty(values.size)
    scores[order] = np.tile(by_half_rank[::2], len(values))
    scores[order[tied]] = by_half_rank[twice_mean_rank[tie]]
    return scores.reshape(draws.shape), ordered.reshape(values.shape)


def _rhat(draws: Floats) -> Floats:
    length = draws.shape[-1]
    ratio = draws.mean(axis=2).var(axis=1, ddof=1) / draws.var(axis=2, ddof=1).mean(axis=1)
    return np.where(np.ptp(draws, axis=(1, 2)) > 0, np.sqrt(ratio + (length - 1) / length), 1.0)


def effective_size(draws: Floats) -> Floats:
    """The ESS of each mean, for draws (quantity, chain, draw), by Geyer's initial monotone sequence."""
    _, chains, length = draws.shape
    size = chains * length
    means = draws.mean(axis=2, keepdims=True)
    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(draws - means, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = fft.irfft(power, padded)[:, :length].astype(float) / length
    variance = covariance[:, :1] + means.var(axis=1, ddof=1)
    correlation = 1 - (covariance[:, :1] * length / (length - 1) - covariance) / variance
    correlation[:, 0] = 1

    count = (length - 1) // 2
    pairs = correlation[:, : 2 * count].reshape(len(draws), count, 2).sum(axis=2)
    kept = np.logical_and.accumulate(pairs[:, :-1] > 0, axis=1)
    total = np.minimum.accumulate(pairs[:, :-1], axis=1).sum(axis=1, where=kept)
    following = correlation[np.arange(len(draws)), 2 * kept.sum(axis=1)]
    time = np.maximum(2 * total - 1 + following.clip(0), 1 / np.log10(size))
    return np.where(np.ptp(draws, axis=(1, 2)) > 0, size / time, size)
