import io

import pandas as pd
import pytest

from ratepool.designs.accuracy.data import load
from ratepool.designs.accuracy.settings import Settings

# Telomerase in urine, for bladder cancer: Glas et al. 2003.
TELOMERASE = """study,tp,fp,fn,tn
Ito 1998,25,1,8,25
Rahat 1999,17,3,4,11
Kavaler 1998,88,16,16,31
Yoshida 1997,16,3,10,80
Ramakumar 1999,40,1,17,137
Landman 1998,38,6,9,24
Kinoshita 1997,23,0,19,12
Gelmini 2000,27,2,6,18
Cheng 2000,14,3,3,29
Cassel 2001,37,22,7,7
"""


@pytest.fixture(scope="session")
def telomerase():
    return pd.read_csv(io.StringIO(TELOMERASE))


@pytest.fixture(scope="session")
def settings_of(tmp_path_factory):
    """From a table, or from its lines with slashes between them."""

    def settings(table, **keys):
        path = tmp_path_factory.mktemp("accuracy") / "studies.csv"
        path.write_text(table.replace(" / ", "\n") if isinstance(table, str) else table.to_csv(index=False))
        given = {"name": "a", "model": "accuracy", "data": path, "seed": 1, "study": "study"}
        given |= {"cells": {key: key for key in ("tp", "fp", "fn", "tn")}, "sampler": {"draws": 600}}
        return Settings(**given | keys)

    return settings


@pytest.fixture(scope="session")
def loaded(settings_of):
    return lambda table, **keys: load(settings_of(table, **keys))
