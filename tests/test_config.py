from pathlib import Path

import jsonschema
import pytest
import yaml

from ratepool.config import json_schema, load_config, read_config
from ratepool.problems import InputError

RATES = "model: rates, data: d.csv, formula: 'y ~ x'"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(text, encoding="utf-8"):
    Path("config.yaml").write_text(text, encoding=encoding)
    return load_config()


def problems(text):
    with pytest.raises(InputError) as caught:
        load(text)
    return caught.value.problems


def one(settings="", name="a"):
    return f"analyses:\n  - {{name: {name}, {RATES}, {settings}}}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_scalars_stay_as_typed(encoding):
    labels = ["007", "1.10", "NO", "NA", "null", "1e3", "2024-01-01", "12:30", "é"]
    [settings] = load(one(f"factors: {{1.0: [{', '.join(labels)}]}}, prior_only: yes", "010"), encoding)
    assert (settings.name, settings.factors, settings.prior_only) == ("010", {"1.0": labels}, True)


def test_anchors_and_merges_follow_yaml():
    text = (
        f"analyses:\n  - &a {{name: a, {RATES}, title: A, sampler: &s {{draws: 50}}}}\n"
        "  - &b {<<: *a, name: b, title: B}\n"
        "  - {title: C, <<: [*b, *a], name: c}\n  - {<<: [*b, *a], name: d}\n"
    )
    expected = [(entry["name"], entry["title"], 50) for entry in yaml.safe_load(text)["analyses"]]
    assert [(each.name, each.title, each.sampler.draws) for each in load(text)] == expected


def test_a_seed_is_the_analysis_own_or_the_configs():
    text = f"seed: 7\nanalyses: [{{name: a, {RATES}}}, {{name: b, seed: 0, {RATES}}}, {{name: c, {RATES}}}]"
    assert [settings.seed for settings in load(text)] == [7, 0, 7]


def test_a_later_file_replaces_keys_and_its_paths_are_its_own():
    Path("config.yaml").write_text(f"seed: 5\n{one()}")
    Path("sub").mkdir()
    Path("sub/other.yaml").write_text(one("predict: new.csv", "b"))
    [entry] = read_config([Path("config.yaml"), Path("sub/other.yaml")]).entries
    settings = entry.settings()
    assert (settings.seed, settings.data, settings.other_files()) == (
        5,
        Path("sub/d.csv"),
        [Path("sub/new.csv")],
    )


def test_all_problems_come_at_once_each_on_its_line():
    found = problems(
        """\
sed: 1
analyses:
  - name: a
    model: rates
    data: d.csv
    formla: y ~ x
    sampler:
      draws: many
      chans: 2
    data: e.csv
  - name: A
    model: mta
  - name: c
    model: metropolis
    data: d.csv
    runs:
      - name: short
        stepsize: 2
    priors: {slope: "beta(1, 1)"}
"""
    )
    assert list(found) == [
        "config.yaml, line 10: 'data' is already set on line 5.",
        "config.yaml, line 1: 'sed' is not a setting. Did you mean 'seed'?",
        "config.yaml, line 8, analysis 'a': sampler.draws: should be a whole number, not 'many'.",
        "config.yaml, line 9, analysis 'a': 'sampler.chans' is not a setting. Did you mean 'chains'?",
        "config.yaml, line 3, analysis 'a': 'formula' is missing.",
        "config.yaml, line 6, analysis 'a': 'formla' is not a setting. Did you mean 'formula'?",
        "config.yaml, line 11, analysis 'A': another analysis has this name, ignoring case. "
        "Each needs its own folder under results/.",
        "config.yaml, line 12, analysis 'A': 'mta' is not a model. Did you mean 'meta'?",
        found[-2],
        "config.yaml, line 18, analysis 'c': 'runs.1.stepsize' is not a setting. Did you mean 'step_size'?",
    ]
    assert found[-2].startswith("config.yaml, line 19, analysis 'c': priors.slope: 'beta' is not a supported")


@pytest.mark.parametrize(
    "name", ["../up", "/tmp/x", "a/b", "a\\b", "..", ".hidden", "", "end ", "a{b}", "a\tb", "x" * 200]
)
def test_a_name_must_be_one_folder(name):
    [problem] = problems(one(name=f"'{name}'"))
    assert "one folder inside results/" in problem


@pytest.mark.parametrize("name", ["index.html", "Changes.md", "history", "logs", "README.md"])
def test_a_name_may_not_clash_with_our_files(name):
    [problem] = problems(one(name=name))
    assert "has another use" in problem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "should hold"),
        ("- a", "should hold"),
        ("seed: 1", "'analyses' is missing"),
        ("analyses:", "'analyses' has no value"),
        ("analyses: []", "at least 1 item"),
        ("analyses: {name: a}", "should be a list"),
        ("analyses: [a]", "analysis 1: it should be a block"),
        ("analyses: [{name: [a], model: [b]}]", "is not a model"),
        ("analyses:\n\t- a", "line 2: this is not valid YAML"),
        ("analyses: *nowhere", "undefined alias"),
        ("a: 1\n---\nb: 2", "not valid YAML"),
        ("a: \x00", "not plain text"),
        ("analyses: &a [*a]", "hold itself"),
        ("analyses: " + "[" * 5000, "too deeply"),
        ("? [a]\n: b", "plain text"),
        ("<<: a", "alias of a block"),
        (one("title: !!python/name:os.system x"), "starts with '!'"),
        (one("priors: {sd: normal(0, 1)}"), "quote"),
        (one("interval: 95"), "interval: should be less than 1, not '95'"),
        (one("interval: nan"), "finite"),
        (one("select: {year: {a: b}}"), "'select.year.a' is not a setting"),
        (one("labels: {units: {g: [a]}}"), "labels.units.g"),
        (f"seed: -1\n{one()}", "seed: should be greater than or equal to 0"),
    ],
)
def test_a_mistake_gets_a_message(text, expected):
    assert expected in "\n".join(problems(text))


def test_an_entry_with_a_mistake_is_kept_only_if_its_data_can_be_read_as_meant():
    Path("config.yaml").write_text(
        f"analyses: [{{name: a, {RATES}, selct: {{year: 1}}, interval: 2}}, {{name: b, {RATES}, select: 1}}]"
    )
    config = read_config([Path("config.yaml")])
    assert len(config.problems) == 3
    assert [entry.settings().select for entry in config.entries] == [{"year": "1"}]


def test_the_schema_takes_the_worked_config_and_refuses_an_unknown_key():
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.check_schema(validator.schema)
    config = yaml.safe_load((Path(__file__).parents[1] / "config.yaml").read_bytes())
    validator.validate(config)
    config["analyses"][0]["formla"] = "y ~ x"
    assert not validator.is_valid(config)
