"""Published data through the command, against long runs of brms 2.23 at its default priors.

Each band spans the neighbouring quantiles of that posterior, wide enough for Monte Carlo error at an ESS of
4,000. The hospitals are from the BUGS examples, vol. 1; the BCG trials from Colditz et al. (1994); and the
three trials from Crins et al. (2014). data/README.md credits the others.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

HERE = Path(__file__).parent
BANDS = pd.read_csv(HERE / "bands.csv")
PUBLISHED = {
    "surgical": {
        "deaths": [0, 18, 8, 46, 8, 13, 9, 31, 14, 8, 29, 24],
        "operations": [47, 148, 119, 810, 211, 196, 148, 215, 207, 97, 256, 360],
    },
    "bcg": {
        "ec": [11, 29, 11, 248, 47, 372, 10, 499, 45, 65, 141, 3, 29],
        "nc": [139, 303, 220, 12867, 5808, 1451, 629, 88391, 7277, 1665, 27338, 2341, 17854],
        "et": [4, 6, 3, 62, 33, 180, 8, 505, 29, 17, 186, 5, 27],
        "nt": [123, 306, 231, 13598, 5069, 1541, 2545, 88391, 7499, 1716, 50634, 2498, 16913],
        "latitude": [44, 55, 42, 52, 13, 44, 19, 13, 27, 42, 18, 33, 33],
    },
    "three_trials": {"ec": [0, 0, 1], "nc": [12, 54, 36], "et": [0, 1, 1], "nt": [18, 54, 36]},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    shutil.copytree(HERE.parents[1] / "data", folder / "data")
    shutil.copy(HERE / "config.yaml", folder)
    for name, columns in PUBLISHED.items():
        pd.DataFrame(columns).to_csv(
            folder / f"{name}.csv", index_label="hospital" if name == "surgical" else "study"
        )
    command = [Path(sys.executable).with_name("ratepool"), "run"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return folder / "results"


@pytest.mark.parametrize("analysis", BANDS["analysis"].unique())
def test_the_posterior_is_that_of_brms(results, analysis):
    tables = [pd.read_csv(results / analysis / f"tables/{name}.csv") for name in ("parameters", "estimates")]
    found, bands = pd.concat(tables).set_index("name"), BANDS[BANDS["analysis"] == analysis].set_index("name")
    for column in ("median", "lower", "upper"):
        inside = found[column][bands.index].between(bands[f"{column}_min"], bands[f"{column}_max"])
        assert inside.all(), found.loc[bands.index[~inside], column]
