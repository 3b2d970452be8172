import pytest

from ratepool.designs.rates.data import load
from ratepool.designs.rates.settings import Settings
from ratepool.problems import InputError


@pytest.fixture
def notes(tmp_path):
    rows = [
        f"r{i},w{i // 4},{2019 + i % 4},{41 + 3 * (i % 4)},{i // 4 % 2},{3 + i * i % 7},40" for i in range(24)
    ]
    (tmp_path / "d.csv").write_text("\n".join(["id,ward,year,age,big,y,n", *rows]))

    def of(terms, **given):
        formula = f"y | trials(n) ~ {terms}"
        return " ".join(
            load(Settings(name="a", model="rates", data=tmp_path / "d.csv", formula=formula, **given)).notes
        )

    return of


def test_a_slope_far_from_zero_is_noted_or_refused_with_its_centring(notes):
    assert notes("I(year - 2020) + (1 + I(year - 2020) | ward)") == notes("(1 | ward) + year") == ""
    assert "(1 + I(age - 46) | ward)" in notes("age + (age | ward)")
    with pytest.raises(InputError, match=r"\(1 \+ I\(year - 2020\) \| ward\)"):
        notes("year + (1 + year | ward)")


def test_spreads_that_only_priors_tell_apart_are_noted(notes):
    assert "'big' does not vary within any 'ward'" in notes("big + (1 + big | ward)")
    assert "With family: binomial" in notes("(1 | id)", family="beta_binomial")
    assert notes("(1 | ward)", family="beta_binomial") == ""


@pytest.mark.parametrize(
    ("terms", "said"),
    [
        ("(1 | ward) + (1 | ward/id)", "'ward' has the effect 'Intercept' twice"),
        ("(1 | ward) + (big | ward)", "unless it is written"),
        ("(id | ward)", "has 24 effects, and the limit is 10"),
    ],
)
def test_effects_that_cannot_be_fitted_are_refused(notes, terms, said):
    with pytest.raises(InputError, match=said):
        notes(terms)
