"""The sections on the size of the effect, on a new trial, and on the model's parameters."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from ratepool.designs.meta.reporting.answer import beside
from ratepool.designs.meta.reporting.figures import heat_map
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.words import capitalised, chance, side, span
from ratepool.reporting import numbers
from ratepool.reporting.report import Listing, Plot, Section


def effect_section(results: Results, warnings: Mapping[str, str]) -> Section:
    words, baseline = results.words, f"{results.words.risk} of {numbers.level(results.baseline)}"
    scopes = {
        "": "Typical study",
        "_averaged": "Averaged over studies",
        "_at_baseline": f"Control {baseline}",
    }
    explanation = (
        "A typical study lies at the centre of the population of studies. The averages first take each "
        f"arm's mean {words.risk} over that population, with every study counting alike, and then compare "
        f"the arms. The third column applies the typical odds ratio to a control {baseline}, as a "
        "summary-of-findings table does."
    )
    if "odds_ratio_given_baseline" in results.draws:
        scopes["_given_baseline"] = f"Study with that control {words.risk}"
        explanation += f" The last lets the odds ratio move with the control {words.risk}, as in the model."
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
    blocks: list[str | Plot | Listing] = [explanation, listing]
    if results.tables["numbers_needed"]["through_infinity"].any():
        blocks.append(
            "Where the interval of a risk difference includes zero, that of the number needed to treat "
            "passes through infinity, which stands for no effect. It then holds every number larger than "
            "its limits, in both directions."
        )
    return Section("The size of the effect", [*blocks, *_probabilities(results, warnings)])


def _effects(results: Results, scope: str) -> list[str]:
    def worded(name: str, as_percent: bool = False) -> str:
        return numbers.estimate(results.estimate(name), as_percent=as_percent)

    fixed = scope.endswith("_baseline")
    return [
        numbers.level(results.baseline) if fixed else worded(f"risk_control{scope}", True),
        worded(f"risk_treated{scope}", True),
        worded("odds_ratio" + scope.replace("_at_baseline", "")),
        worded(f"risk_ratio{scope}"),
        worded(f"risk_difference{scope}", True).replace("%", ""),
        results.words.needed(results.tables["numbers_needed"].set_index("name").loc[f"nnt{scope}"]),
    ]


def _probabilities(results: Results, warnings: Mapping[str, str]) -> list[str]:
    """The probability of an effect in the likelier direction, and of one beyond each threshold."""
    table, words = results.tables["probabilities"], results.words
    pooled = table[table["effect"] == "pooled"]
    asked = pooled.drop(pooled["probability"].iloc[:2].idxmin())
    sentences = []
    for position, row in asked.iterrows():
        subject = f"the odds ratio in a typical study{words.at}"
        limit = f"{row['value']:.10g}"
        if row["measure"] != "odds_ratio":
            measure = row["measure"].replace("_", " ")
            subject = f"the {measure} at a control {words.risk} of {numbers.level(results.baseline)}"
        if row["measure"] == "risk_difference":
            limit = f"{100 * row['value']:.10g} percentage points".replace("-", numbers.MINUS)
        sentence = f"The probability that {subject} is {row['side']} {limit} is {_chance(row)}"
        if row["measure"] == "odds_ratio" and row["value"] != 1:
            sentence += f"; for the true odds ratio in a new study it is {_chance(table.loc[position + 1])}"
        sentences.append(f"{sentence}.")
    return [beside(" ".join(sentences), warnings, "odds_ratio")]


def _chance(row: pd.Series) -> str:
    return numbers.probability(row["probability"], row["mcse"])


def new_trial_section(results: Results, warnings: Mapping[str, str]) -> Section:
    words, prediction = results.words, results.row("prediction_interval")
    size = f"{numbers.count(results.trial_size)} {words.participants} per arm"
    higher, more, fewer = (
        chance(results.estimate(f"p_{name}_treated"))
        for name in ("higher_risk", "more_events", "fewer_events")
    )
    variation = (
        "Tau, the SD of the true log odds ratio between "
        f"studies{' that the moderators leave' if words.at else ''}, is "
        f"{numbers.estimate(results.estimate('tau'), results.interval)}. Together with the uncertainty in "
        f"the pooled effect, it gives a new trial's true odds ratio{words.at} a {words.level} prediction "
        f"interval of {span(prediction)}, which "
        f"{'includes' if side(prediction) == 'unclear' else 'excludes'} 1."
    )
    true_risk = (
        f"The new trial's true {words.risk}: the probability is {higher} that the underlying {words.risk} "
        f"in that one trial is higher in {words.treated_arm} than in {words.control_arm}. The trial's size "
        "plays no part in this."
    )
    count = (
        f"The new trial's count: the probability is {more} that, with {size}, it records more "
        f"{words.events} in {words.treated_arm}. This adds the luck of who happens to have an event."
    )
    fixed = results.row("fixed_risks")
    luck = (
        f"Luck alone can do this much: if the true {words.risk}s were known to be "
        f"{numbers.level(fixed['control_risk'])} in {words.control_arm} and "
        f"{numbers.level(fixed['treated_risk'])} in {words.treated_arm}, a trial with {size} would record "
        f"more {words.events} in {words.treated_arm} with probability "
        f"{_exact(fixed['p_more_events_treated'])}, as many with probability "
        f"{_exact(fixed['p_equal_events'])}, and fewer with probability "
        f"{_exact(fixed['p_fewer_events_treated'])}."
    )
    plot = Plot(
        "new_trial",
        partial(heat_map, results.tables["new_trial"], results.trial_size, words),
        f"Heat map of the predicted {words.events} in the two arms of a new trial, with the diagonal of "
        "equal counts.",
        f"The {words.events} predicted in a new trial with {size}. Above the diagonal, {words.treated_arm} "
        f"has more (probability {more}); below it, fewer ({fewer}); on it, the arms tie. The axes leave out "
        "the tails.",
    )
    lead = "Two questions about one new trial have different answers, and neither is about the pooled effect."
    return Section("A new trial", [beside(variation, warnings, "tau"), lead, true_risk, count, plot, luck])


def _exact(probability: float) -> str:
    """A probability with no Monte Carlo error earns another digit."""
    return numbers.percent(probability) if 0.01 < probability < 0.99 else numbers.probability(probability)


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
