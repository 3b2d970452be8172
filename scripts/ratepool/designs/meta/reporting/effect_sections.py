"""The sections on the size of the effect, on a new trial, and on the model's parameters."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from ratepool.designs.meta.reporting.answer import beside
from ratepool.designs.meta.reporting.figures import heat_map
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.templates import prose
from ratepool.designs.meta.reporting.words import capitalised
from ratepool.reporting import numbers
from ratepool.reporting.report import Listing, Plot, Section

PROSE = prose("effects")


def effect_section(results: Results, warnings: Mapping[str, str]) -> Section:
    words, baseline = results.words, f"{results.words.risk} of {numbers.level(results.baseline)}"
    scopes = {
        "": "Typical study",
        "_averaged": "Averaged over studies",
        "_at_baseline": f"Control {baseline}",
    }
    follows_baseline = "odds_ratio_given_baseline" in results.estimands
    if follows_baseline:
        scopes["_given_baseline"] = f"Study with that control {words.risk}"
    caption = (
        f"{capitalised(words.treated_arm)} against {words.control_arm}{words.at}: medians and {words.level} "
        "intervals. Numbers needed to treat are in numbers_needed.csv."
    )
    measures = [
        *(capitalised(f"{words.risk}, {arm} arm") for arm in (words.control, words.treated)),
        *("Odds ratio", "Risk ratio", "Risk difference, percentage points", "Number needed to treat"),
    ]
    columns = {heading: _effects(results, scope) for scope, heading in scopes.items()}
    listing = Listing(pd.DataFrame({"Measure": measures} | columns), caption, "estimates")
    blocks: list[str | Plot | Listing] = [PROSE.scopes(results, follows_baseline), listing]
    if results.tables["numbers_needed"]["through_infinity"].any():
        blocks.append(PROSE.through_infinity())
    return Section("The size of the effect", [*blocks, *_probabilities(results, warnings)])


def _effects(results: Results, scope: str) -> list[str]:
    worded = results.worded
    fixed = scope.endswith("_baseline")
    return [
        numbers.level(results.baseline) if fixed else worded(f"risk_control{scope}"),
        worded(f"risk_treated{scope}"),
        worded("odds_ratio" + scope.replace("_at_baseline", "")),
        worded(f"risk_ratio{scope}"),
        worded(f"risk_difference{scope}").replace("%", ""),
        results.words.needed(results.tables["numbers_needed"].set_index("name").loc[f"nnt{scope}"]),
    ]


def _probabilities(results: Results, warnings: Mapping[str, str]) -> list[str]:
    """The probability of an effect in the likelier direction, and of one beyond each threshold."""
    table = results.tables["probabilities"]
    pooled = table[table["effect"] == "pooled"]
    asked = pooled.drop(pooled["probability"].iloc[:2].idxmin())
    sentences = []
    for position, row in asked.iterrows():
        is_threshold = row["measure"] == "odds_ratio" and row["value"] != 1
        sentences.append(PROSE.probability(results, row, table.loc[position + 1] if is_threshold else None))
    return [beside(" ".join(sentences), warnings, "odds_ratio")]


def new_trial_section(results: Results, warnings: Mapping[str, str]) -> Section:
    words = results.words
    plot = Plot(
        "new_trial",
        partial(heat_map, results.tables["new_trial"], results.trial_size, words),
        f"Heat map of the predicted {words.events} in the two arms of a new trial, with the diagonal of "
        "equal counts.",
        PROSE.heat_map(results),
    )
    blocks = [
        beside(PROSE.variation(results), warnings, "tau"),
        PROSE.two_questions(),
        PROSE.true_risk(results),
        PROSE.count(results),
    ]
    return Section("A new trial", [*blocks, plot, PROSE.luck(results)])


def parameter_section(results: Results) -> Section:
    table = results.tables["parameters"]
    cells = pd.DataFrame(
        {
            "Parameter": table["label"],
            f"Median ({results.words.level} interval)": [
                numbers.estimate(row) for _, row in table.iterrows()
            ],
            "Mean": map(numbers.number, table["mean"], table["mcse_mean"]),
            "SD": map(partial(numbers.number, digits=2), table["sd"], table["mcse_mean"]),
            "Name": table["name"],
        }
    )
    references = results.moderators.encoder.reference_levels
    caption = "The model's parameters, on the scale of log odds." + "".join(
        f" The reference level of {name} is {level}." for name, level in references.items()
    )
    return Section("Parameters", [Listing(cells, caption, "parameters")])
