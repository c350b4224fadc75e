"""Give the source's rows less weight than the target's: none, a fixed one, or one for each row."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import NON_NEGATIVE
from oodlearn.fitting.hypotheses import Hypothesis, Stacked
from oodlearn.fitting.training import prepare, train, train_nest
from oodlearn.learners import LogisticRegression, Standardized
from oodlearn.sampling.rows import Nest, Rows
from oodlearn.transfer.base import Transfer
from oodlearn.typing import Array


class _FixedWeight(Transfer):
    _passes_features = True
    source_weight: float

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.source_weight not in (0, 1):
            self._require_weights()

    def _weigh(self, rows: Rows) -> Rows:
        return rows.weighted(np.where(rows.is_target, 1.0, self.source_weight))

    def _train(self, rows: Rows, seed: int, start: Any) -> Hypothesis:
        # Without the source, not even a warm start may depend on it.
        return train(self._inner, self._weigh(rows), seed, start if self.source_weight else None)

    def _train_nest(self, nest: Nest, standardize: bool = False) -> Stacked | None:
        if standardize:  # A scaler around this learner sees the rows unweighted.
            return None
        m = nest.m if self.source_weight else np.zeros(1, np.int64)
        stacked = train_nest(self._inner, replace(nest, rows=self._weigh(nest.rows), m=m))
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
    """Learn from the target's rows alone. Its efficiency is exactly 1."""

    source_weight = 0.0

    def __init__(self, learner: Any) -> None:
        self.learner = learner


class Weighted(_FixedWeight):
    """Each target row has weight 1, and each source row `source_weight`."""

    _rules: ClassVar = {"source_weight": NON_NEGATIVE}

    def __init__(self, learner: Any, source_weight: float = 0.5) -> None:
        self.learner = learner
        self.source_weight = source_weight


class ImportanceWeighted(Transfer):
    """For covariate shift: weight a source row by how much likelier its x is in the target.

    The ratio is the odds of a `classifier` of the two sides, by default standardised logistic
    regression. It is cut off at √m, so that no one row decides the fit.
    """

    def __init__(self, learner: Any, classifier: Any = None) -> None:
        self.learner = learner
        self.classifier = classifier

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_weights()
        if not (self.classifier is None or hasattr(self.classifier, "predict_proba")):
            raise ValueError(f"classifier needs predict_proba, which {self.classifier!r} lacks.")

    def _train(self, rows: Rows, seed: int, start: Any) -> Hypothesis:
        is_target = rows.is_target
        if is_target.all() or not is_target.any():
            return train(self._inner, rows, seed)
        sides = Rows(rows.X, is_target.astype(np.intp), np.arange(2), rows.weight)
        classifier = _DEFAULT if self.classifier is None else prepare(self.classifier)
        shares = train(classifier, sides, seed).probabilities(rows.X)
        source, target = np.bincount(sides.y, rows.weight)
        odds = shares[:, 1] / np.maximum(shares[:, 0], 1e-12) * source / target
        weights = np.where(is_target, 1.0, np.minimum(odds, np.sqrt((~is_target).sum())))
        return train(self._inner, rows.weighted(weights), seed, start)


_DEFAULT = Standardized(LogisticRegression())
