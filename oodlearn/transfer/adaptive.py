"""Let the training rows say how much each source is worth."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from oodlearn.fitting.hypotheses import Hypothesis, transformed
from oodlearn.fitting.protocol import Capabilities
from oodlearn.sampling.rows import Rows
from oodlearn.transfer.base import Mixture, Transfer
from oodlearn.transfer.evidence import held_out_likelihood
from oodlearn.typing import Array, Estimator

# Held-out rows overlap in what they were trained on, so their likelihood overstates the evidence.
TEMPER = 0.7
NEGLIGIBLE = 1e-3  # A fit with less than this share is dropped.


# Prior odds of each candidate. Slight weights have none: a few rows cannot tell them
# from no weight, yet they do harm.
USELESS, MODEST, ALIKE, SHIFTED = 1.0, 1.0, 4.0, 3.0
MODEST_SIZE, MODEST_AT_MOST = 4, 0.3  # The source counts as that many targets, at that weight.


class _Fit(NamedTuple):
    hypothesis: Hypothesis
    weight: float
    evidence: float


@dataclass
class _Average(Mixture):
    source_weights: dict[int, float]


class Adaptive(Transfer):
    """Fit a few candidate uses of the source, and average the fits by how well they predict.

    The source is useless, or worth a few times the target's rows, or as good as the target; for a
    linear learner, also as good but for its intercept. A fit's share grows with its likelihood of
    target rows that it has not seen. Several sources are first judged one by one. After `fit`,
    `source_weights_` holds each source's mean weight.

    Args:
        learner: Any learner.
    """

    def __init__(self, learner: Estimator) -> None:
        self.learner = learner

    @property
    def source_weights_(self) -> dict[int, float]:
        return getattr(self._fitted(), "source_weights", {})

    @property
    def capabilities(self) -> Capabilities:
        can = super().capabilities
        decisions = can.decisions and not can.probabilities
        return replace(can, linear=False, decisions=decisions, uses_groups=True)

    @property
    def _output(self) -> str:
        can = self._inner.capabilities
        return "probabilities" if can.probabilities else "scores" if can.decisions else "predict"

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        target, sources = rows.is_target, rows.sources().tolist()
        if not sources or not target.any():
            only = [self._inner.train(rows, seed)]
            return _Average(
                only, np.ones(1), rows.n_classes, self._output, dict.fromkeys(sources, 1.0)
            )
        can = self._inner.capabilities
        shifts = can.linear and rows.form == "matrix"
        fits, priors = [self._fit(rows, 0.0, seed)], [USELESS]
        trust = np.ones(len(sources))
        if len(sources) > 1:
            each = [
                self._fit(rows.where(target | (rows.domain == s)), 1.0, seed, shifts)
                for s in sources
            ]
            odds = np.array([fit.evidence for fit in each]) - fits[0].evidence
            trust = log_expit(odds + np.log((ALIKE + SHIFTED) / USELESS))
            trust = np.exp(trust - trust.max()).round(3 if can.weights else 0)
            rows = rows.weighted(rows.by_source(trust, 1.0))
        if can.weights:
            ratio = rows.weights @ rows.is_target / (rows.weights @ ~rows.is_target)
            fits.append(self._fit(rows, min(MODEST_SIZE * ratio, MODEST_AT_MOST), seed))
            priors.append(MODEST)
        for own_intercept, prior in [(False, ALIKE), (True, SHIFTED)][: 1 + shifts]:
            fits.append(self._fit(rows, 1.0, seed, own_intercept))
            priors.append(prior)
        return self._average(
            fits, priors, rows.n_classes, dict(zip(sources, trust.tolist(), strict=True))
        )

    def _fit(self, rows: Rows, weight: float, seed: int, own_intercept: bool = False) -> _Fit:
        if weight != 1:
            rows = rows.weighted(np.where(rows.is_target, 1.0, weight))
        if own_intercept:
            rows = rows.with_features(_marked(rows.X, ~rows.is_target))
        fitted = self._inner.train(rows, seed)
        likelihood = held_out_likelihood(self._inner, fitted, rows, seed)
        return _Fit(
            transformed(fitted, _marked) if own_intercept else fitted, weight, TEMPER * likelihood
        )

    def _average(
        self, fits: list[_Fit], priors: list[float], n_classes: int, trust: dict[int, float]
    ) -> _Average:
        hypotheses, weights, evidence = zip(*fits, strict=True)
        shares = np.exp(np.array(evidence) - max(evidence)) * priors
        shares[shares < NEGLIGIBLE] = 0
        shares /= shares.sum()
        members = [each for each, share in zip(hypotheses, shares, strict=True) if share]
        by_source = {source: own * float(shares @ weights) for source, own in trust.items()}
        return _Average(members, shares[shares > 0], n_classes, self._output, by_source)


def _marked(X: Array, is_source: Array | bool = False) -> Array:
    """X with a last column that is 1 on source rows."""
    marked = np.empty((len(X), X.shape[1] + 1))
    marked[:, :-1], marked[:, -1] = X, is_source
    return marked
