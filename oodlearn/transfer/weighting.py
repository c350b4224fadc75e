"""Give the source's rows less weight than the target's: none, a fixed one, or one for each row."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import NON_NEGATIVE
from oodlearn.fitting import Trainer, prepare
from oodlearn.fitting.estimators import seeds_itself
from oodlearn.fitting.hypotheses import Hypothesis, Stacked
from oodlearn.fitting.protocol import Capabilities
from oodlearn.learners import LogisticRegression, Standardized
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.transfer.base import Transfer
from oodlearn.typing import Array, Estimator


class _FixedWeight(Transfer):
    source_weight: float

    def check(self) -> None:
        super().check()
        if self.source_weight not in (0, 1):
            self._require_weights()

    def _weigh(self, rows: Rows) -> Rows:
        return rows.weighted(np.where(rows.is_target, 1.0, self.source_weight))

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        # Without the source, not even a warm start may depend on it.
        return self._inner.train(self._weigh(rows), seed, start if self.source_weight else None)

    def train_nest(self, nest: Nest) -> Stacked | None:
        m = nest.m if self.source_weight else np.zeros(1, np.int64)
        stacked = self._inner.train_nest(replace(nest, rows=self._weigh(nest.rows), m=m))
        if stacked is None or self.source_weight:
            return stacked
        repeats = len(nest.m)
        return Stacked(
            _Repeated(stacked.hypothesis, repeats), stacked.holds.repeat(repeats, axis=1)
        )


@dataclass
class _Repeated(Hypothesis):
    """The same fit for every m."""

    inner: Hypothesis
    repeats: int

    def outputs(self, X: Any, needs: Collection[str]) -> dict[str, Array]:
        return {k: v.repeat(self.repeats, axis=0) for k, v in self.inner.outputs(X, needs).items()}


class TargetOnly(_FixedWeight):
    """Learn from the target's rows alone. Its efficiency is exactly 1.

    Args:
        learner: Any learner.
    """

    source_weight = 0.0

    def __init__(self, learner: Estimator) -> None:
        self.learner = learner


class SourceOnly(Transfer):
    """Learn from the source's rows alone: the baseline for methods that use no target labels.

    With no source rows it learns from the target's, so that its efficiency compares the two.

    Args:
        learner: Any learner.
    """

    def __init__(self, learner: Estimator) -> None:
        self.learner = learner

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        source = ~rows.is_target
        return self._inner.train(rows.where(source) if source.any() else rows, seed)


class Weighted(_FixedWeight):
    """Each target row has weight 1, and each source row `source_weight`.

    Args:
        learner: Any learner that takes `sample_weight`.
        source_weight: At least 0.
    """

    _rules: ClassVar = {"source_weight": NON_NEGATIVE}

    def __init__(self, learner: Estimator, source_weight: float = 0.5) -> None:
        self.learner = learner
        self.source_weight = source_weight


class ImportanceWeighted(Transfer):
    """For covariate shift: weight a source row by how much likelier its x is in the target.

    The ratio is the odds of a `classifier` of the two sides, by default standardised logistic
    regression. It is cut off at √m, so that no one row decides the fit.

    Args:
        learner: Any learner that takes `sample_weight`.
        classifier: A classifier with `predict_proba`, or None.
    """

    def __init__(self, learner: Estimator, classifier: Estimator | None = None) -> None:
        self.learner = learner
        self.classifier = classifier

    @property
    def capabilities(self) -> Capabilities:
        can = super().capabilities
        return replace(can, seeded=can.seeded and seeds_itself(self.classifier))

    @cached_property
    def _classifier(self) -> Trainer:
        given = self.classifier
        return prepare(Standardized(LogisticRegression()) if given is None else given)

    def check(self) -> None:
        super().check()
        self._require_weights()
        if not (self.classifier is None or hasattr(self.classifier, "predict_proba")):
            raise ValueError(f"classifier needs predict_proba, which {self.classifier!r} lacks.")

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        is_target = rows.is_target
        if is_target.all() or not is_target.any():
            return self._inner.train(rows, seed)
        sides = Rows(rows.X, is_target.astype(np.intp), np.arange(2), rows.weight, form=rows.form)
        shares = self._classifier.train(sides, seed).probabilities(rows.X)
        source, target = np.bincount(sides.y, rows.weight)
        odds = shares[:, 1] / np.maximum(shares[:, 0], 1e-12) * source / target
        weights = np.where(is_target, 1.0, np.minimum(odds, np.sqrt((~is_target).sum())))
        return self._inner.train(rows.weighted(weights), seed, start)
