import pytest

from ratepool.problems import InputError


def test_defaults_come_from_the_data(visits, made_up):
    fit = made_up(visits, "falls | trials(n) ~ sex + urban + age + (1 | doctor) + (1 | clinic)")
    sizes = visits.query("n > 0").groupby("clinic")["n"].sum()
    assert fit.choices.at == {"sex": "F", "urban": 0, "age": sorted(visits["age"])[16]}
    assert fit.choices.main == 1
    assert fit.choices.panels == ["urban", "sex"]  # the one that is constant within a clinic comes first
    assert fit.choices.new_trials == round(sizes.median(), -2)


def test_a_number_inside_factor_is_a_factor(visits, made_up):
    choices = made_up(visits, "falls | trials(n) ~ factor(years)").choices
    assert list(map(float, choices.factors["years"])) == [0.5, 1, 2] and float(choices.at["years"]) == 0.5


def test_lone_trials_do_not_set_the_size_of_a_prediction(visits, made_up):
    assert made_up(visits, "urban ~ age").choices.new_trials == 100


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"at": {"sx": "M"}}, "Did you mean 'sex'"),
        ({"at": {"sex": "X"}}, "'X' is not a level of 'sex'"),
        ({"at": {"age": "old"}}, "'old' is not a number"),
        ({"panels": ["clinic"]}, "'clinic' is not a predictor"),
        ({"labels": {"units": {"sex": "a"}}}, "'sex' is not a grouping"),
        ({"labels": {"levels": {"sex": {"W": "women"}}}}, "'W' is not a level of 'sex'"),
        ({"unit": "clinc"}, "Did you mean 'clinic'"),
        ({"target": 3}, "For 3%, write 0.03"),
        ({"time": "week"}, "no column 'week'"),
    ],
)
def test_report_settings_must_name_what_the_model_has(visits, configured, keys, message):
    with pytest.raises(InputError, match=message):
        configured(visits, "falls | trials(n) ~ sex + age + (1 | clinic)", **keys)


@pytest.mark.parametrize(
    ("given", "plural"),
    [("county", "counties"), ("church", "churches"), (["person", "people"], "people"), ("病院", "病院")],
)
def test_plurals_of_units(visits, made_up, given, plural):
    words = made_up(visits, "falls | trials(n) ~ (1 | clinic)", labels={"units": {"clinic": given}}).words
    assert words.units("clinic") == plural


def test_default_words(visits, made_up):
    words = made_up(visits, "falls | trials(n) ~ (1 | clinic/doctor)", event_is="good").words
    assert (words.events, words.trials, words.units("clinic:doctor")) == ("falls", "trials", "doctors")
    assert (words.side(True), words.side(False)) == ("better", "worse")
    assert (
        words.members("clinic", ["1", "B"]) == "clinics 1 and B" and words.member("clinic", "Zeta") == "Zeta"
    )


@pytest.mark.parametrize(
    ("events", "grouping", "worded"),
    [
        ("died", "hospital_id", "deaths in hospitals"),
        ("n_deaths", "icu", "deaths in ICUs"),
        ("y", "arm", "events in arms"),
        ("wound_infection", "care_homes", "wound infections in care homes"),
        ("not_died", "g2", "events in “g2” groups"),
        ("status", "child", "events in children"),
    ],
)
def test_default_words_are_english(visits, made_up, events, grouping, worded):
    rows = visits.rename(columns={"falls": events, "clinic": grouping})
    words = made_up(rows, f"{events} | trials(n) ~ (1 | {grouping})").words
    assert f"{words.events} in {words.units(grouping)}" == worded


def test_rare_rates_are_per_100_000(visits, made_up):
    words = made_up(visits.assign(n=visits["n"] * 10_000), "falls | trials(n) ~ 1").words
    assert words.rate(2.5e-5) == "2.50 per 100,000"
