import numpy as np
import pandas as pd
import pytest

from ratepool.designs.meta.reporting.population import Population

COUNTS = ["control_events", "control_total", "treated_events", "treated_total"]
TRIALS = {
    # Aspirin after myocardial infarction: Fleiss 1993.
    "aspirin": [
        (67, 624, 49, 615),
        (64, 771, 44, 758),
        (126, 850, 102, 832),
        (38, 309, 32, 317),
        (52, 406, 85, 810),
        (219, 2257, 246, 2267),
        (1720, 8600, 1570, 8587),
    ],
    # BCG vaccine against tuberculosis: Colditz et al. 1994.
    "bcg": [
        (11, 139, 4, 123),
        (29, 303, 6, 306),
        (11, 220, 3, 231),
        (248, 12867, 62, 13598),
        (47, 5808, 33, 5069),
        (372, 1451, 180, 1541),
        (10, 629, 8, 2545),
        (499, 88391, 505, 88391),
        (45, 7277, 29, 7499),
        (65, 1665, 17, 1716),
        (141, 27338, 186, 50634),
        (3, 2341, 5, 2498),
        (29, 17854, 27, 16913),
    ],
    # Made up, with a zero in each kind of cell, a study with no events and one with nothing else.
    "sparse": [
        (0, 20, 2, 22),
        (3, 40, 0, 41),
        (0, 15, 0, 15),
        (12, 60, 4, 58),
        (8, 8, 6, 9),
        (9, 50, 15, 48),
        (5, 5, 6, 6),
    ],
}
BCG_LATITUDES = [44, 55, 42, 52, 13, 44, 19, 13, 27, 42, 18, 33, 33]


@pytest.fixture(scope="session")
def published():
    """Tables of counts, by name."""
    tables = {name: pd.DataFrame(rows, columns=COUNTS) for name, rows in TRIALS.items()}
    tables["bcg"]["latitude"] = BCG_LATITUDES
    return tables


@pytest.fixture(scope="session")
def known_population():
    """Makes a population whose draws all agree: both means, both SDs and the correlation."""
    return lambda *values, draws=1000: Population(*(np.full((2, draws), float(value)) for value in values))


@pytest.fixture(scope="session")
def simulate_studies():
    """Both arms' log odds in many new studies for each draw, as studies x arms."""

    def simulate(population, each, rng):
        p = population
        first, second = rng.standard_normal((2, each, *p.cor.shape))
        control = p.control + p.sd_control * first
        treated = p.treated + p.sd_treated * (p.cor * first + np.sqrt(1 - p.cor**2) * second)
        return np.column_stack([control.ravel(), treated.ravel()])

    return simulate
