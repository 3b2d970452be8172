"""Do the sources of evidence agree? Direct against indirect for each comparison, and all designs together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import chdtrc, ndtr, softmax

from ratepool.arrays import Floats, Mask
from ratepool.designs.network.network import Network, components, together
from ratepool.designs.network.reporting.approximation import ContrastAtTau, NormalArms, Sums
from ratepool.model.densities import as_normals, log_density
from ratepool.model.glmm import Model

FALSE_ALARM = 0.05  # at most, for all the tests of a network together
MOVED = 0.05  # in an arm's log variance, or in SDs of its estimate
FLAT = 1e-6  # a prior's precision, per squared unit


class Mixture(NamedTuple):
    """A posterior that is normal at each tau."""

    shares: Floats
    mean: Floats
    variance: Floats

    def below(self, value: float) -> float:
        return float(self.shares @ ndtr((value - self.mean) / np.sqrt(self.variance)))

    def quantile(self, share: float) -> float:
        reach = 10 * np.sqrt(self.variance)
        low, high = (self.mean - reach).min(), (self.mean + reach).max()
        return brentq(lambda value: self.below(value) - share, low, high, xtol=1e-6 * reach.min())

    @property
    def tail_probability(self) -> float:
        return 2 * min(self.below(0), self._replace(mean=-self.mean).below(0))


class NodeSplit(NamedTuple):
    """The evidence on the second treatment against the first."""

    first: int
    second: int
    studies: int
    direct: Mixture
    indirect: Mixture
    difference: Mixture


@dataclass(frozen=True)
class Evidence:
    """The studies that compare anything. Any moderators' slopes are held at their estimates."""

    network: Network
    arms: NormalArms
    prior_precision: Floats  # of each treatment's effect
    unit: float
    taus: Floats
    log_prior: Floats  # of each stretch of tau
    sums: Sums

    @classmethod
    def of(cls, network: Network, model: Model, b: Floats, tau: Floats | None) -> Self:
        """`b` is the posterior's mean, and `tau` its draws."""
        count, link = len(network.treatments), model.family.link
        is_used = network.informative[network.study]
        arms = NormalArms(
            model.family,
            model.events,
            model.trials,
            model.offset + model.design[:, count:] @ b[count:],
            network.study,
            np.eye(count)[network.treatment],
            link.observed(model.events, model.trials),
            link.observed_variance(model.events, model.trials),
        ).only(is_used)
        precision = as_normals(model.priors_on("b")[:count], b[:count])[1]
        taus, log_prior = (np.zeros(1), np.zeros(1)) if tau is None else _grid(tau, model)
        arms = arms.refined(0 if tau is None else float(np.median(tau)), precision)
        return cls(network.only(is_used), arms, precision, model.unit, taus, log_prior, arms.sums(taus))

    def splits(self) -> Iterator[NodeSplit]:
        """Direct evidence is the two arms in the studies that have both. Indirect is all other studies."""
        network, has = self.network, self.network.has
        links = together(has)
        for first, second in np.argwhere(np.triu(links, 1)).tolist():
            is_direct = has[:, first] & has[:, second]
            part = components(links - together(has[is_direct]))
            if part[first] != part[second]:
                continue
            is_pair = is_direct[network.study] & np.isin(network.treatment, [first, second])
            is_pair[is_pair] = network.only(is_pair).informative.repeat(2)
            if is_pair.any():
                yield self._split(first, second, is_direct[network.study], is_pair)

    def designs(self) -> tuple[int, float]:
        """The design-by-treatment interaction: its degrees of freedom and tail probability.

        Given tau, the misfit that goes when each design has its own effects is chi-squared. Tau comes from
        within the designs, where inconsistency cannot raise it.
        """
        has, flat = self.network.has, np.full(len(self.prior_precision), FLAT / self.unit**2)
        designs, design = np.unique(has, axis=0, return_inverse=True)
        parts = len(np.unique(components(together(has))))
        df = int(designs.sum() - len(designs) - (has.shape[1] - parts))
        if not df:
            return 0, np.nan
        fits = [
            self.arms.only(design[self.network.study] == at, np.flatnonzero(own))
            .sums(self.taus)
            .fit(flat[own])
            for at, own in enumerate(designs)
        ]
        between = self.sums.fit(flat).misfit - sum(fit.misfit for fit in fits)
        return df, float(self._shares(*fits) @ chdtrc(df, np.maximum(between, 0)))

    def _split(self, first: int, second: int, is_direct: Mask, is_pair: Mask) -> NodeSplit:
        pair, rows = np.array([first, second]), np.eye(len(self.prior_precision))
        contrast, precision = rows[second] - rows[first], self.prior_precision[pair]
        arms, rest = self.arms.only(is_pair, pair), self.sums.less(self.arms.only(is_direct).sums(self.taus))
        indirect = rest.fit(self.prior_precision, contrast)
        shares = self._shares(indirect)
        for _ in range(2):  # the two share tau
            arms = arms.refined(float(shares @ self.taus), precision)
            direct = arms.sums(self.taus).fit(precision, np.array([-1, 1]))
            shares = self._shares(direct, indirect)
        stale = self._stale(self.arms.only(~is_direct), float(shares @ self.taus))
        indirect = rest.less(stale).fit(self.prior_precision, contrast)
        shares = self._shares(direct, indirect)
        return NodeSplit(
            first,
            second,
            int(is_pair.sum()) // 2,
            Mixture(shares, direct.mean, direct.variance),
            Mixture(shares, indirect.mean, indirect.variance),
            Mixture(shares, direct.mean - indirect.mean, direct.variance + indirect.variance),
        )

    def _stale(self, arms: NormalArms, tau: float) -> Sums:
        """By how much these arms' sums are off, since their normals were matched beside other studies."""
        new = arms.refined(tau, self.prior_precision)
        moves = [
            np.log(new.variance / arms.variance),
            (new.estimate - arms.estimate) / np.sqrt(arms.variance),
        ]
        has_moved = np.isin(arms.study, arms.study[np.abs(moves).max(axis=0) > MOVED])
        return arms.only(has_moved).sums(self.taus).less(new.only(has_moved).sums(self.taus))

    def _shares(self, *fits: ContrastAtTau) -> Floats:
        """The posterior of tau, given these independent parts."""
        return softmax(self.log_prior + sum(fit.log_evidence for fit in fits))


def judgement(splits: list[NodeSplit], df: int, of_designs: float) -> tuple[Floats, pd.DataFrame]:
    """Each split's adjusted tail probability, and a row of tests.

    By Bonferroni's rule, the designs' test has half the false alarms, and the splits share the rest.
    """
    tails = np.array([split.difference.tail_probability for split in splits])
    kinds = bool(df) + bool(splits)
    adjusted = np.minimum(kinds * len(splits) * tails, 1)
    overall, verdict = np.nan, "not_testable"
    if kinds:
        overall = min([1.0, *adjusted, *([kinds * of_designs] if df else [])])
        verdict = "inconsistent" if overall < FALSE_ALARM else "none_found"
    row = {
        "judgement": verdict,
        "tail_probability": overall,
        "comparisons": len(splits),
        "smallest_tail_probability": min(tails, default=np.nan),
        "designs_df": df,
        "designs_tail_probability": of_designs,
    }
    return adjusted, pd.DataFrame([row])


def _grid(tau: Floats, model: Model) -> tuple[Floats, Floats]:
    """Dense over the posterior, and reaching far below it, where tau falls once a conflict is allowed for."""
    own = np.quantile(tau, ndtr(np.linspace(-3, 3, 20)))
    taus = np.unique([*own, *np.geomspace(own[10] / 200, 3 * own[-1], 44)])
    stretches = np.diff([0, *(taus[1:] + taus[:-1]) / 2, taus[-1]])
    return taus, log_density(model.priors_on("sd")[0], taus, 0) + np.log(stretches)
