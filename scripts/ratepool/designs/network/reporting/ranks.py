"""The treatments' ranks, with their uncertainty and the evidence behind each."""

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.reporting.summary import end_shares, mcse_mean

FEWEST_STUDIES, FEWEST_PARTICIPANTS = 2, 100  # with less, a treatment is never put ahead of the others


def rank_tables(merit: Floats, treatments: pd.DataFrame, interval: float) -> dict[str, pd.DataFrame]:
    """`merit` is chain x draw x treatment, and the highest ranks first. Rows go by SUCRA."""
    count = merit.shape[-1]
    ranks = (-merit).argsort(axis=-1).argsort(axis=-1) + 1
    shares = list(end_shares(interval).values())
    median, lower, upper = np.quantile(ranks, shares, axis=(0, 1), method="inverted_cdf")
    by_treatment = np.moveaxis(ranks, -1, 0)
    chances = np.array([np.bincount(own.ravel(), minlength=count + 1)[1:] / own.size for own in by_treatment])

    def share_beaten(rank: Floats) -> Floats:
        return (count - rank) / (count - 1)

    is_small = treatments.get("participants", np.inf) < FEWEST_PARTICIPANTS
    table = treatments.assign(
        sucra=share_beaten(ranks.mean(axis=(0, 1))),
        sucra_lower=share_beaten(upper),
        sucra_upper=share_beaten(lower),
        mcse_sucra=[mcse_mean(share_beaten(own)) for own in by_treatment],
        rank_median=median,
        rank_lower=lower,
        rank_upper=upper,
        p_first=chances[:, 0],
        little_evidence=(treatments["studies"] < FEWEST_STUDIES) | is_small,
    ).sort_values("sucra", ascending=False, kind="stable")
    each = pd.DataFrame(chances, columns=[f"rank_{rank}" for rank in range(1, count + 1)])
    return {"ranks": table, "rank_probabilities": table[["treatment", "label"]].join(each)}
