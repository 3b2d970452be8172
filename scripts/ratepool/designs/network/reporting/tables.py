"""A network's tables, beyond its estimates. A treatment has the file's name, and its label beside that."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from ratepool.arrays import Floats
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.omnibus import tail_probability
from ratepool.designs.meta.reporting.scale import Fixed, natural
from ratepool.designs.network.data import Data
from ratepool.designs.network.network import together
from ratepool.designs.network.reporting.consistency import FALSE_ALARM, Evidence, judgement
from ratepool.engine.chunks import affordable
from ratepool.engine.pilot import effects_design
from ratepool.fitting.posterior import flat, with_effects
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.summary import end_shares, quantiles

TURNED = {  # the columns that change places when a comparison is turned round
    "lower": "upper",
    "upper": "lower",
    "prediction_lower": "prediction_upper",
    "prediction_upper": "prediction_lower",
}


def treatments(data: Data) -> pd.DataFrame:
    network = data.network
    table = pd.DataFrame(
        {"treatment": network.treatments, "label": data.names, "studies": network.has.sum(axis=0)}
    )
    if network.outcome == "rates":
        table["time"] = network.by_treatment(network.sizes)
    else:
        table["participants"] = network.by_treatment(network.sizes).astype(int)
    if network.outcome != "means":
        table["events"] = network.by_treatment(network.values["events"]).astype(int)
    return table


def arms(data: Data, tree: xr.DataTree) -> pd.DataFrame:
    """Each arm's data, and its posterior mean residual deviance, which is about one where the model fits."""
    model, network, table = data.model_input, data.network, data.rows.reset_index(drop=True)
    draws = affordable(with_effects(tree), len(table))
    eta = model.fixed({"b": flat(draws["b"])}) + (effects_design(model) @ flat(draws["r"]).T).T
    best, fitted = (
        model.family.log_kernel(model.events, model.trials, at, np.ones(1))
        for at in (model.family.link.saturated(model.events, model.trials), eta)
    )
    table.insert(0, "study", np.array(network.studies)[network.study], allow_duplicates=True)
    table.insert(1, "treatment", np.array(network.treatments)[network.treatment], allow_duplicates=True)
    return table.assign(residual_deviance=2 * (best - fitted.mean(axis=0)))


def comparisons(
    data: Data, effects: Floats, tau: Floats | None, measure: Measure, interval: float
) -> pd.DataFrame:
    """Every treatment against every other, indexed by their numbers. `effects` is draws x treatments."""
    count, names = effects.shape[1], np.array(data.network.treatments)
    first, second = np.triu_indices(count, 1)
    # Evenly spread noise, in opposite pairs, so that turning a comparison round turns its prediction round.
    noise = np.random.default_rng(0).permutation(ndtri((np.arange(len(effects)) + 0.5) / len(effects)))
    rows = []
    for one, other in zip(first, second, strict=True):
        difference = effects[:, other] - effects[:, one]
        row = {**quantiles(difference, interval), "p_higher": np.mean(difference > 0)}
        if tau is not None:
            new = quantiles(np.concatenate([difference + tau * noise, difference - tau * noise]), interval)
            row |= {"prediction_lower": new["lower"], "prediction_upper": new["upper"]}
        rows.append(row)
    ahead = pd.DataFrame(rows, pd.MultiIndex.from_arrays([second, first]), dtype=float)
    back = (-ahead).rename(columns=TURNED).assign(p_higher=1 - ahead["p_higher"]).swaplevel()
    table = pd.concat([ahead, back]).sort_index()
    sizes = table.columns.drop("p_higher")
    table[sizes] = natural(measure, table[sizes])
    own, versus = (table.index.get_level_values(level) for level in (0, 1))
    about = {
        "treatment": names[own],
        "versus": names[versus],
        "direct_studies": together(data.network.has)[own, versus],
    }
    return pd.DataFrame(about, table.index).join(table)


def league(compared: pd.DataFrame, order: list[int], names: list[str], fixed: Fixed) -> pd.DataFrame:
    """In words: the row's treatment against the column's."""
    texts = dict(zip(compared.index, map(fixed.estimate, compared.to_dict("records")), strict=True))
    cells = [[names[row], *(texts.get((row, column), "") for column in order)] for row in order]
    return pd.DataFrame(cells, columns=["Treatment", *(names[at] for at in order)])


def consistency(
    data: Data,
    posterior: xr.Dataset,
    weights: Floats,
    compared: pd.DataFrame,
    measure: Measure,
    interval: float,
) -> dict[str, pd.DataFrame]:
    """`weights` give the treatments' effects at the report's values of the moderators."""
    b, count = flat(posterior["b"]).mean(axis=0), len(data.names)
    tau = posterior["sd"].values if "sd" in posterior else None
    evidence, moved = Evidence.of(data.network, data.model_input, b, tau), weights[:, count:] @ b[count:]
    splits = list(evidence.splits())
    adjusted, overall = judgement(splits, *evidence.designs())
    shares, rows = end_shares(interval), {}
    for split, tail in zip(splits, adjusted, strict=True):
        pair, sign = (split.second, split.first), 1
        if split.second == data.reference:
            pair, sign = (split.first, split.second), -1
        row = {**compared.loc[pair, ["treatment", "versus"]], "direct_studies": split.studies}
        for source in ("direct", "indirect", "difference"):
            mixture = getattr(split, source)
            shift = 0 if source == "difference" else moved[pair[0]] - moved[pair[1]]
            mixture = mixture._replace(mean=sign * mixture.mean + shift)
            row |= {
                f"{source}_{end}": natural(measure, mixture.quantile(share)) for end, share in shares.items()
            }
        rows[pair] = row | {
            **{f"network_{end}": compared.at[pair, end] for end in ENDS},
            "direct_share": split.direct.shares @ (split.indirect.variance / split.difference.variance),
            "tail_probability": split.difference.tail_probability,
            "adjusted_tail_probability": tail,
            "conflict": tail < FALSE_ALARM,
        }
    split_tables = {"direct_indirect": pd.DataFrame.from_dict(rows, orient="index")} if rows else {}
    return {"consistency": overall} | split_tables


def moderator_tests(data: Data, b: Floats) -> pd.DataFrame:
    """Whether any comparison changes with each moderator. `b` is draws x coefficients."""
    slopes = b[:, len(data.names) :].reshape(len(b), len(data.effects.terms), -1)
    if not data.controls:
        slopes = np.diff(slopes)
    rows = []
    for name in data.predictors:
        is_own = [any(name in part.variable.columns() for part in parts) for parts in data.encoder.parts[1:]]
        own = slopes[:, is_own].reshape(len(b), -1)
        rows.append({"moderator": name, "df": own.shape[1], "tail_probability": tail_probability(own)})
    return pd.DataFrame(rows)
