"""Let the training rows say how much each source is worth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from oodlearn.fitting import Capabilities, Hypothesis, Nest, Rows, Stacked, Trainer
from oodlearn.fitting.validation import held_out_likelihood, likelihood
from oodlearn.learners import LogisticRegression, Ridge, Standardized
from oodlearn.learners.linear.leave_out import own_outputs
from oodlearn.transfer.base import Mixture, Transfer
from oodlearn.transfer.intercepts import OwnIntercept
from oodlearn.transfer.partial_pooling import MOST_AXES, PartialPooling, PooledRule
from oodlearn.typing import Array, Estimator

# Held-out rows overlap in what they were trained on, so their likelihood overstates the evidence.
TEMPER = 0.7
NEGLIGIBLE = 1e-3  # A fit with less than this share is dropped.

# The prior odds of each candidate. Slight weights have none: a few rows cannot tell them from no
# weight, yet they do harm.
USELESS, MODEST, ALIKE, SHIFTED, PARTIAL = 1.0, 1.0, 4.0, 3.0, 8.0
FEW_SOURCES = 5  # For a learner that is not linear, more are judged by a linear mixed model.
MODEST_SIZE, MODEST_AT_MOST = 4, 0.3  # The source counts as that many targets, at that weight.


class _Fit(NamedTuple):
    hypothesis: Hypothesis
    weight: float
    prior: float
    evidence: float


@dataclass
class _Average(Mixture):
    source_weights: dict[int, float]


class Adaptive(Transfer):
    """Fit a few candidate uses of the source, and average the fits by how well they predict.

    The source is useless, or worth a few times the target's rows, or as good as the target; for a
    linear learner, it may be partially pooled. A fit's share grows with its likelihood of target
    rows that it has not seen. Several sources are first judged one by one. After `fit`,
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

    @cached_property
    def _shifted(self) -> Trainer:
        return Trainer(OwnIntercept(self.learner))

    @cached_property
    def _partial(self) -> Trainer:
        return Trainer(PartialPooling(self.learner))

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        return self._train(rows, seed, partial(_fit, self._inner, rows, seed, 0.0, USELESS))

    def train_nest(self, nest: Nest) -> Stacked | None:
        """The target alone is fitted once for each n, whatever m is."""
        if not self._inner.capabilities.seeded or nest.rows.target_classes:
            return None
        alone = cache(lambda n: _fit(self._inner, nest.cell(0, n), nest.seed, 1.0, USELESS))

        def fit(j: int, i: int) -> Hypothesis:
            m, n = nest.m[j], nest.n[i]
            if not m and nest.m[-1]:
                return self._average([alone(n)], nest.rows.n_predicted, {})
            return self._train(nest.cell(m, n), nest.seed, lambda: alone(n)._replace(weight=0.0))

        return Stacked.of(nest, nest.complete(), fit)

    def _train(self, rows: Rows, seed: int, alone: Callable[[], _Fit]) -> Hypothesis:
        can, target, sources = self._inner.capabilities, rows.is_target, rows.sources().tolist()
        if not sources or not target.any():
            only, weights = [self._inner.train(rows, seed)], dict.fromkeys(sources, 1.0)
            return _Average(only, np.ones(1), rows.n_predicted, self._output, weights)
        fits = [alone()]
        # A source with classes of its own has its own intercepts already.
        shifts = can.linear and rows.form != "frame" and not rows.target_classes
        pools = shifts and rows.form != "sparse" and self._output != "scores"
        # Partial pooling spans a modest weight, and on few features an intercept of the source's.
        spans_shift = pools and rows.X[0].size <= MOST_AXES
        if pools:
            fits.append(_fit(self._partial, rows, seed, 1.0, PARTIAL + SHIFTED * spans_shift))
        trust = np.ones(len(sources))
        if len(sources) > 1:
            odds = self._judge(rows, sources, seed, fits, shifts)
            trust = log_expit(odds + np.log((ALIKE + SHIFTED) / USELESS))
            trust = np.exp(trust - trust.max()).round(3 if can.weights else 0)
            rows = rows.weighted(rows.by_source(trust, 1.0))
        if can.weights and not pools:
            ratio = rows.weights @ rows.is_target / (rows.weights @ ~rows.is_target)
            weight = min(MODEST_SIZE * ratio, MODEST_AT_MOST)
            fits.append(_fit(self._inner, rows, seed, weight, MODEST))
        fits.append(_fit(self._inner, rows, seed, 1.0, ALIKE))
        if shifts and not spans_shift:
            fits.append(_fit(self._shifted, rows, seed, 1.0, SHIFTED))
        return self._average(
            fits, rows.n_predicted, dict(zip(sources, trust.tolist(), strict=True))
        )

    def _judge(
        self, rows: Rows, sources: list[int], seed: int, fits: list[_Fit], shifts: bool
    ) -> Array:
        """The log of the odds that each source serves the target better than none does."""
        target, mixed = rows.is_target, fits[-1].hypothesis
        if len(fits) == 1 and len(sources) > FEW_SOURCES and rows.form == "matrix":
            linear = LogisticRegression() if rows.n_classes else Ridge()
            mixed = Trainer(PartialPooling(Standardized(linear))).train(rows, seed)
        if isinstance(mixed, PooledRule) and mixed.sources and rows.form == "matrix":
            # Each source's own rule is at hand.
            y, raws = rows.y[target], mixed.sources.raw(rows.X[target])
            side_by_side = raws.swapaxes(0, 1).reshape(raws.shape[1], -1)
            outputs = own_outputs(side_by_side, np.tile(y, len(raws)), mixed.classifies)
            odds = TEMPER * likelihood(outputs.reshape(len(raws), -1), rows, target)
            return odds - max(fits[0].evidence, median(odds.tolist()))
        pooling = self._shifted if shifts else self._inner
        parts = (rows.where(target | (rows.domain == source)) for source in sources)
        return (
            np.array([_fit(pooling, own, seed, 1.0, 1.0).evidence for own in parts])
            - fits[0].evidence
        )

    def _average(self, fits: list[_Fit], n_classes: int, trust: dict[int, float]) -> _Average:
        hypotheses, weights, priors, evidence = zip(*fits, strict=True)
        shares = np.exp(np.array(evidence) - max(evidence)) * priors
        shares[shares < NEGLIGIBLE] = 0
        shares /= shares.sum()
        members = [each for each, share in zip(hypotheses, shares, strict=True) if share]
        weight = float(shares @ weights)
        by_source = {source: own * weight for source, own in trust.items()}
        return _Average(members, shares[shares > 0], n_classes, self._output, by_source)


def _fit(trainer: Trainer, rows: Rows, seed: int, weight: float, prior: float) -> _Fit:
    if weight != 1:
        rows = rows.weighted(np.where(rows.is_target, 1.0, weight))
    fitted = trainer.train(rows, seed)
    return _Fit(fitted, weight, prior, TEMPER * held_out_likelihood(trainer, fitted, rows, seed))
