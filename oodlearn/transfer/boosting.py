"""Boosting for transfer, after Dai et al. (2007) and, for regression, Pardoe and Stone (2010)."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import whole
from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.protocol import Capabilities
from oodlearn.sampling.rows import Rows
from oodlearn.transfer.base import Mixture, Transfer
from oodlearn.typing import Array, Estimator


class TrAdaBoost(Transfer):
    """Each round, missed target rows gain weight and missed source rows lose it.

    The later half of the rounds vote; in regression they give their weighted median. With no
    source this is AdaBoost, and with no target rows it is one fit.

    Args:
        learner: Any learner that takes `sample_weight`.
        n_estimators: The number of rounds.
    """

    _rules: ClassVar = {"n_estimators": whole(1)}

    def __init__(self, learner: Estimator, n_estimators: int = 10) -> None:
        self.learner = learner
        self.n_estimators = n_estimators

    @property
    def capabilities(self) -> Capabilities:
        can = super().capabilities
        return replace(can, linear=False, decisions=False, probabilities=can.kind == "classifier")

    def check(self) -> None:
        super().check()
        self._require_weights()

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        target, weights = rows.is_target, rows.weights
        n, rivals = int(target.sum()), max(rows.n_classes - 1, 1)
        total = weights.sum()
        shrink = -np.log(1 + np.sqrt(2 * np.log(max(len(rows) - n, 1)) / self.n_estimators))
        boost, members, says = np.ones(len(rows)), [], []
        for turn in range(self.n_estimators if n else 1):
            members.append(self._inner.train(rows.weighted(boost), seed + turn))
            misses = _misses(members[-1], rows)
            own = boost * weights * target
            error = float(misses @ own) / max(own.sum(), 1e-300)
            # A perfect round has a finite say, and one that is no better than chance almost none.
            error = min(max(error, 1 / (2 * n + 4)), rivals / (rivals + 1) - 1e-3)
            says.append(np.log(rivals * (1 - error) / error))
            boost = boost * np.exp(misses * np.where(target, says[-1], shrink))
            boost = np.maximum(boost * (total / (boost @ weights)), 1e-100)
        first = len(members) // 2
        shares = np.array(says[first:]) / sum(says[first:])
        if rows.n_classes:
            return Mixture(members[first:], shares, rows.n_predicted, "predict")
        return _Median(members[first:], shares)


def _misses(hypothesis: Hypothesis, rows: Rows) -> Array:
    """From 0 to 1: whether the class is wrong, or the error as a share of the largest."""
    predicted = hypothesis.predict(rows.X)
    if rows.n_classes:
        return (predicted != rows.y).astype(float)
    errors = np.abs(predicted - rows.y)
    return errors / max(errors.max(), 1e-9 * np.abs(rows.y).max(), 1e-300)


@dataclass
class _Median(Hypothesis):
    members: list[Hypothesis]
    shares: Array

    def predict(self, X: Any) -> Array:
        predicted = np.array([member.predict(X) for member in self.members])
        order = predicted.argsort(axis=0)
        middle = (self.shares[order].cumsum(axis=0) < 0.5 - 1e-9).sum(axis=0)
        columns = np.arange(X.shape[0])
        return predicted[order[middle, columns], columns]
