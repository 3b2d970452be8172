import pandas as pd
import pytest

from ratepool.formula.design import encode
from ratepool.formula.parse import parse_terms
from ratepool.reading.screening import screen
from ratepool.reading.table import read_table
from ratepool.settings import Source


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    """Encode terms on columns that pass through a real file. Gives the design, its encoder and the table."""
    path = tmp_path_factory.mktemp("formula") / "data.csv"

    def run(text, columns, factors=None):
        pd.DataFrame(columns).assign(filler=1).to_csv(path, index=False)
        terms = parse_terms(text)
        table = read_table(Source(data=path), terms.predictors)
        screen(table, terms.predictors)
        predictors, encoder = encode(terms, table, factors or {})
        table.raise_problems()
        return pd.DataFrame(encoder.matrix(predictors), columns=encoder.coefficients), encoder, table

    return run
