"""The sections on the size of the effect, on a new trial, and on the model's parameters."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.answer import beside
from ratepool.designs.meta.reporting.figures import heat_map
from ratepool.designs.meta.reporting.phrases import prose
from ratepool.designs.meta.reporting.results import Results
from ratepool.reporting import numbers
from ratepool.reporting.numbers import capital
from ratepool.reporting.report import Listing, Plot, Section

PROSE = prose(__file__, "effects")


def effect_section(results: Results, warnings: Mapping[str, str]) -> Section:
    blocks = _risks(results) if results.words.scale.baseline else []
    if "probabilities" in results.tables:
        blocks.append(beside(_probabilities(results), warnings, results.name))
    return Section("The size of the effect", blocks)


def _risks(results: Results) -> list[str | Plot | Listing]:
    words, is_arms = results.words, results.settings.pooling == "arms"
    scopes = {
        "": "Typical study",
        "_at_baseline": f"Control {words.risk} of {numbers.level(words.scale.baseline or 0)}",
        "_averaged": "Averaged over studies",
        "_given_baseline": f"Study with that control {words.risk}",
    }
    order = ["", "_averaged", "_at_baseline", "_given_baseline"] if is_arms else ["_at_baseline", "_averaged"]
    shown = [scope for scope in order if f"risk_difference{scope}" in results.estimands]
    caption = (
        f"{capital(words.treated_arm)} against {words.control_arm}{words.at}: medians and {words.level} "
        "intervals."
    )
    table = pd.DataFrame({scopes[scope]: _effects(results, scope) for scope in shown})
    listing = Listing(table.rename_axis("Measure").reset_index(), caption, "estimates")
    blocks: list[str | Plot | Listing] = [PROSE.scopes(results, is_arms, shown), listing]
    if results.tables["numbers_needed"]["through_infinity"].any():
        blocks.append(PROSE.through_infinity())
    return blocks


def _effects(results: Results, scope: str) -> dict[str, str]:
    words, worded = results.words, results.worded
    control = worded(f"risk_control{scope}")
    if scope.endswith("_baseline"):
        control = numbers.level(words.scale.baseline or 0)
    elif results.settings.pooling != "arms":  # the model takes the control risks as given
        control = numbers.percent(results.estimate(f"risk_control{scope}")["median"], digits=2)
    cells = {
        capital(f"{words.risk}, {words.control} arm"): control,
        capital(f"{words.risk}, {words.treated} arm"): worded(f"risk_treated{scope}"),
    }
    if "odds_ratio" in results.estimands:
        cells["Odds ratio"] = worded("odds_ratio" + scope.replace("_at_baseline", ""))
    return cells | {
        "Risk ratio": worded(f"risk_ratio{scope}"),
        "Risk difference, percentage points": worded(f"risk_difference{scope}").replace("%", ""),
        "Number needed to treat": results.tables["numbers_needed"].set_index("name")["text"][f"nnt{scope}"],
    }


def _probabilities(results: Results) -> str:
    """The probability of an effect in the likelier direction, and of one beyond each threshold."""
    table, null = results.tables["probabilities"], results.words.measure.null
    asked = table[table["effect"] == "pooled"]
    if null is not None:
        asked = asked.drop(asked["probability"].iloc[:2].idxmin())
    sentences = []
    for position, row in asked.iterrows():
        has_new_study = table["effect"].get(position + 1) == "new_study"
        new_study = table.loc[position + 1] if has_new_study else None
        sentences.append(PROSE.probability(results, Measure(row["measure"]), row, new_study))
    return " ".join(sentences)


def new_trial_section(results: Results, warnings: Mapping[str, str]) -> Section:
    words, variation = results.words, beside(PROSE.variation(results), warnings, "tau")
    if "new_trial" not in results.tables:
        return Section("A new study", [variation])
    plot = Plot(
        "new_trial",
        partial(heat_map, results.tables["new_trial"], results.wanted.trial_size or 0, words),
        f"Heat map of the predicted {words.events} in the two arms of a new trial, with the diagonal of "
        "equal counts.",
        PROSE.heat_map(results),
    )
    blocks = [variation, PROSE.two_questions(), PROSE.true_risk(results), PROSE.count(results)]
    return Section("A new trial", [*blocks, plot, PROSE.luck(results)])


def parameter_section(results: Results) -> Section:
    table = results.tables["parameters"]
    cells = pd.DataFrame(
        {
            "Parameter": table["label"],
            f"Median ({results.words.level} interval)": [
                numbers.estimate(row) for _, row in table.iterrows()
            ],
            "Mean": map(numbers.number, table["mean"], table["mcse_mean"], strict=True),
            "SD": map(partial(numbers.number, digits=2), table["sd"], table["mcse_mean"], strict=True),
            "Name": table["name"],
        }
    )
    scale = "log odds" if results.settings.pooling == "arms" else f"the {results.words.scale.fitted.additive}"
    references = results.moderators.encoder.reference_levels
    caption = f"The model's parameters, on the scale of {scale}." + "".join(
        f" The reference level of {name} is {level}." for name, level in references.items()
    )
    return Section("Parameters", [Listing(cells, caption, "parameters")], folded=True)
