"""What a network's report estimates: each treatment against the reference, and at a baseline."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from ratepool.arrays import Floats
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.scale import natural, round_risk
from ratepool.designs.network.data import Data
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.summary import ratio

LEVELS = {"counts": "risk", "rates": "rate", "means": "mean"}


@dataclass(frozen=True)
class Estimands:
    data: Data
    measure: Measure
    weights: Floats  # treatments x coefficients: their effects at the report's values of the moderators
    baseline: float | None  # the risk, rate or mean under the reference

    @property
    def others(self) -> list[int]:
        return [at for at in range(len(self.data.names)) if at != self.data.reference]

    @property
    def level(self) -> str:
        return LEVELS[self.data.network.outcome]

    def every(self) -> dict[str, Estimand]:
        found = [self.relative(at) for at in self.others]
        if self.data.model_input.names["sd"]:
            label = f"SD of the {self.measure.additive}s between studies (tau)"
            found.append(Estimand("tau", label, lambda posterior: posterior["sd"].values[..., 0]))
        if self.baseline is not None:
            found += [each for at in self.others for each in self.absolute(at)]
        return {each.name: each for each in [*found, *self.slopes()]}

    def relative(self, at: int) -> Estimand:
        measure = self.measure
        return Estimand(
            f"{measure.name}{self._key(at)}",
            f"{measure.label} of {self._words(at)}",
            lambda posterior: natural(measure, self._against(posterior, at)),
            measure.scale,
            measure.null,
        )

    def absolute(self, at: int) -> list[Estimand]:
        """Under a treatment; and for counts, less the baseline."""
        level, baseline, data = self.level, self.baseline or 0.0, self.data

        def under(posterior: xr.Dataset) -> Floats:
            effect = self._against(posterior, at)
            if level == "risk":
                return expit(logit(baseline) + effect)
            return baseline * ratio(effect) if level == "rate" else baseline + effect

        name, label = (
            f"{level}[{data.network.treatments[at]}]",
            f"{level.capitalize()} under {data.names[at]}",
        )
        own = Estimand(name, label, under, "rate" if level == "risk" else "plain")
        name, label = (
            f"{level}_difference{self._key(at)}",
            f"{level.capitalize()} difference of {self._words(at)}",
        )
        difference = Estimand(name, label, lambda posterior: under(posterior) - baseline, own.scale, 0)
        return [own] if level == "mean" else [own, difference]

    def slopes(self) -> Iterator[Estimand]:
        """How a comparison changes with one unit of each moderator term."""
        measure = self.measure
        what = f"Ratio of {measure.words}s" if measure.is_ratio else f"Change in the {measure.words}"
        for name, label, weights in self.slope_weights():
            yield Estimand(
                f"{'ratio_of' if measure.is_ratio else 'change_in'}_{measure.name}_{name}",
                f"{what} of {label}",
                lambda posterior, weights=weights: natural(measure, posterior["b"].values @ weights),  # type: ignore[misc]
                measure.scale,
                measure.null,
            )

    def slope_weights(self) -> Iterator[tuple[str, str, Floats]]:
        """Each slope's name, its words, and its weights on the coefficients."""
        data, effects = self.data, self.data.effects
        count = len(data.names)
        for step, term, label in zip(
            np.eye(len(effects.terms)), effects.terms, data.encoder.labels[1:], strict=True
        ):
            change = np.hstack([np.zeros((count, count)), np.kron(step, effects.sharing)])
            if data.controls:
                controls = " or ".join(data.names[at] for at in data.controls)
                weights = change[effects.sharing.argmax()] - change[data.controls[0]]
                yield term, f"any other treatment vs {controls}, for {label}", weights
            else:
                for at in self.others:
                    weights = change[at] - change[data.reference]
                    yield f"{term}{self._key(at)}", f"{self._words(at)}, for {label}", weights

    def parameters(self, posterior: xr.Dataset) -> Iterator[tuple[str, str, Floats]]:
        """The coefficients as differences from the reference, since only those are told by the data."""
        b, scale = posterior["b"].values, self.measure.additive
        for at in self.others:
            difference = b[..., at] - b[..., self.data.reference]
            yield f"effect{self._key(at)}", f"{scale.capitalize()} of {self._words(at)}", difference
        for name, label, weights in self.slope_weights():
            yield f"b_{name}", f"Slope of the {scale} of {label}", b @ weights

    def _against(self, posterior: xr.Dataset, at: int) -> Floats:
        return posterior["b"].values @ (self.weights[at] - self.weights[self.data.reference])

    def _key(self, at: int) -> str:
        treatments = self.data.network.treatments
        return f"[{treatments[at]} vs {treatments[self.data.reference]}]"

    def _words(self, at: int) -> str:
        return f"{self.data.names[at]} vs {self.data.names[self.data.reference]}"


def typical_baseline(data: Data) -> float | None:
    """That of the reference's arms together, rounded. None if they have no events, or nothing else."""
    network = data.network
    own = network.treatment == data.reference
    if network.outcome == "means":
        mean = np.average(network.values["mean"][own], weights=network.sizes[own])
        return round(float(mean), 2 - int(np.floor(np.log10(data.model_input.unit))))
    rate = network.values["events"][own].sum() / network.sizes[own].sum()
    if network.outcome == "counts":
        return round_risk(rate) if 0 < rate < 1 else None
    return float(f"{rate:.2g}") or None
