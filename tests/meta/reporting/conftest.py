import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from ratepool.designs.meta.data import load
from ratepool.designs.meta.reporting import report
from ratepool.designs.meta.reporting.population import StudyPopulation
from ratepool.designs.meta.settings import Settings
from ratepool.engine import fit
from ratepool.engine.sampling import sample
from ratepool.reporting.report import Listing, Plot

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
BCG_YEARS = [1948, 1949, 1960, 1977, 1973, 1953, 1973, 1980, 1968, 1961, 1974, 1969, 1976]
BCG_ALLOCATION = ["random"] * 4 + ["alternate"] * 2 + ["random"] * 3 + ["systematic"] * 4
# Warfarin in atrial fibrillation, as strokes and person-years: Hart et al. 1999.
WARFARIN = [
    (19, 398, 9, 413),
    (19, 245, 8, 263),
    (13, 435, 3, 487),
    (9, 241, 6, 237),
    (23, 483, 7, 489),
    (50, 405, 20, 507),
]
# Days in hospital after a stroke, with and without specialist care: Normand 1999.
STAY = [
    (75, 64, 156, 55, 47, 155),
    (29, 4, 32, 27, 7, 31),
    (119, 29, 71, 64, 17, 75),
    (137, 48, 18, 66, 20, 18),
    (18, 11, 13, 14, 8, 8),
    (18, 4, 52, 19, 7, 57),
    (41, 34, 33, 52, 45, 34),
    (31, 27, 183, 21, 16, 110),
    (23, 20, 52, 30, 27, 60),
]
ARMS = ("control", "treated")


@pytest.fixture(scope="session")
def published():
    """Tables of studies, by name."""
    tables = {name: pd.DataFrame(rows, columns=COUNTS) for name, rows in TRIALS.items()}
    tables["bcg"] = tables["bcg"].assign(latitude=BCG_LATITUDES, year=BCG_YEARS, allocation=BCG_ALLOCATION)
    for name, rows, keys in [
        ("warfarin", WARFARIN, ["events", "time"]),
        ("stay", STAY, ["mean", "sd", "total"]),
    ]:
        tables[name] = pd.DataFrame(rows, columns=[f"{arm}_{key}" for arm in ARMS for key in keys])
    return tables


class Page:
    """A report as its reader meets it."""

    def __init__(self, made):
        self.made, self.answer, self.tables = made, made.answer, made.tables
        blocks = [block for section in made.sections for block in section.blocks]
        self.plots = {block.name: block for block in blocks if isinstance(block, Plot)}
        self.cells = {block.source: block.cells for block in blocks if isinstance(block, Listing)}
        parts = [getattr(block, "finding", block) for block in blocks]
        self.prose = " ".join([*made.answer, *(part for part in parts if isinstance(part, str))])

    def estimate(self, name):
        return self.tables["estimates"].set_index("name").loc[name]

    def legible(self, name):
        """A figure's texts, of which none leaves it or covers another."""
        figure = self.plots[name].draw()
        figure.draw_without_rendering()
        undrawn = set()
        for axis in [axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)]:
            low, high = sorted(axis.get_view_interval())
            ticks = [tick for tick in axis.majorTicks if not low <= tick.get_loc() <= high]
            undrawn |= {label for tick in ticks for label in (tick.label1, tick.label2)}
        texts = [t for t in figure.findobj(Text) if t.get_visible() and t.get_text() and t not in undrawn]
        boxes = [(text.get_text(), text.get_window_extent()) for text in dict.fromkeys(texts)]
        for text, box in boxes:
            assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), (name, text)
        low, high = np.array([(box.min, box.max) for _, box in boxes]).swapaxes(0, 1)
        reaches = (low[:, None] <= high).all(axis=2)
        overlapping = np.argwhere(np.triu(reaches & reaches.T, 1))
        assert not [(boxes[first][0], boxes[second][0]) for first, second in overlapping], name
        return [text for text, _ in boxes]


def fitted_tree(model, settings, checks):
    """Without `checks`, there is no cross-validation, whose refits take most of a small fit's time."""
    return fit(model, settings, 1) if checks else sample(model, settings.sampler, settings.seed, 1)


class Analysis:
    """One fit, which can be reported under further settings."""

    def __init__(self, settings, checks=True):
        self.settings, self.tree = settings, fitted_tree(load(settings).model_input, settings, checks)

    def page(self, **more):
        settings = Settings(**self.settings.model_dump(exclude_unset=True) | more)
        return Page(report(load(settings), self.tree, settings))


@pytest.fixture(scope="session")
def analysis_of():
    return Analysis


@pytest.fixture(scope="session")
def analyse(tmp_path_factory):
    """Fits a table whose columns are named for their keys, as control_events is."""

    def fitted(table, checks=True, **keys):
        path = tmp_path_factory.mktemp("meta") / "trials.csv"
        names = table.get("study", [f"Trial {number}" for number in range(len(table))])
        table.assign(study=names).to_csv(path, index=False)
        arms = {arm: {name.removeprefix(f"{arm}_"): name for name in table.filter(like=arm)} for arm in ARMS}
        given = {"name": "a", "model": "meta", "data": path, "seed": 1, "study": "study"}
        given |= {"sampler": {"draws": 600}} | (arms if arms["control"] else {})
        return Analysis(Settings(**given | keys), checks)

    return fitted


@pytest.fixture(scope="session")
def known_population():
    """Makes a population whose draws all agree: both means, both SDs and the correlation."""
    return lambda *values, draws=1000: StudyPopulation(
        *(np.full((2, draws), float(value)) for value in values)
    )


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
