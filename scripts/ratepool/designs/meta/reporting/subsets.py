"""The contrast-based estimate from some of the studies: each subgroup, and those up to each year."""

from functools import cached_property

import numpy as np
import pandas as pd

from ratepool.arrays import Mask
from ratepool.designs.meta import contrasts
from ratepool.designs.meta.data import Data
from ratepool.designs.meta.reporting.classical import typical_variance
from ratepool.designs.meta.reporting.grid import Grid, GridDensity
from ratepool.designs.meta.reporting.omnibus import tail_probability
from ratepool.designs.meta.reporting.scale import EffectScale
from ratepool.designs.meta.reporting.studies import totals
from ratepool.designs.meta.settings import Settings
from ratepool.priors import Prior

MOST_STEPS = 30  # of the cumulative analysis
DRAWS = 20_000


class Subsets:
    """They have no moderators. Beside the arm-based model they have the default priors."""

    def __init__(self, data: Data, settings: Settings, scale: EffectScale) -> None:
        self.data, self.scale, self.interval = data, scale, settings.interval
        self.compared = ~data.trials.has_empty_arm
        self.is_common = settings.pooling == "common"
        given = {key: prior for key, prior in settings.priors.items() if key in ("effect", "tau")}
        self.design = np.ones((self.compared.sum(), 1))
        self.priors = contrasts.choose(data.trials.take(self.compared), self.design, ["Intercept"], given)

    @cached_property
    def grid(self) -> Grid:
        trials = self.data.trials.take(self.compared)
        return Grid(
            contrasts.contrast_model(trials, self.design, ["Intercept"], self.priors, is_common=False)
        )

    def posterior(self, studies: Mask, tau: Prior | None) -> tuple[GridDensity, GridDensity]:
        return self.grid.posterior(studies[self.compared], self.priors["effect"], tau)

    def estimate(self, studies: Mask, tau_prior: Prior | None = None) -> dict[str, float]:
        """The effect, with tau and I² where there are several studies. Empty if none has an estimate."""
        trials = self.data.trials.take(studies & self.compared)
        if not np.isfinite(trials.observed(trials.fitted)[0]).any():
            return {}
        varies = len(trials.studies) > 1 and not self.is_common
        effect, tau = self.posterior(studies, (tau_prior or self.priors["tau"]) if varies else None)
        row = {key: float(self.scale.of(value)) for key, value in effect.summary(self.interval).items()}
        if varies:
            row |= {f"tau_{key}": value for key, value in tau.summary(self.interval).items()}
            within = typical_variance(trials, np.ones((len(trials.studies), 1)))
            row["i_squared"] = row["tau_median"] ** 2 / (row["tau_median"] ** 2 + within)
        return row

    def subgroups(self, weights: pd.Series) -> dict[str, pd.DataFrame]:
        groups = self.data.descriptors.subgroups
        assert groups is not None
        rows, draws, rng = [], [], np.random.default_rng(0)
        for level in groups.categories:
            studies = np.asarray(groups == level)
            estimate = self.estimate(studies)
            about = totals(self.data.trials.take(studies)) | {"weight": weights[studies].sum()}
            rows.append({"subgroup": level, **about, **estimate})
            if estimate:  # one study is not taken to speak for its whole subgroup, so tau has its prior here
                effect, _ = self.posterior(studies, None if self.is_common else self.priors["tau"])
                draws.append(effect.quantile(rng.permutation(np.arange(0.5, DRAWS)) / DRAWS))
        tables = {"subgroups": pd.DataFrame(rows)}
        if len(draws) > 1:
            differences = np.transpose(draws[1:]) - draws[0][:, None]
            test = {"df": len(draws) - 1, "tail_probability": tail_probability(differences)}
            tables["subgroup_test"] = pd.DataFrame([test])
        return tables

    def cumulative(self) -> pd.DataFrame:
        """A row for each year that adds a study, or for some of them where there are many."""
        years = self.data.descriptors.years
        assert years is not None
        distinct = np.unique(years)
        chosen = distinct[np.unique(np.linspace(0, len(distinct) - 1, MOST_STEPS).round().astype(int))]
        rows = []
        for year in chosen:
            about = totals(self.data.trials.take(years <= year))
            row: dict[str, float] = {"year": int(year)}
            row |= {key: about[key] for key in ("studies", "participants") if key in about}
            rows.append(row | self.estimate(years <= year))
        return pd.DataFrame(rows)
