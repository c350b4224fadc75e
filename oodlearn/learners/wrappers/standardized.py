"""Scale each feature by the training rows' mean and spread, without leaving the fast path."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oodlearn.fitting.hypotheses import Hypothesis, Stacked, Transformed, transformed
from oodlearn.fitting.training import is_built_in, train
from oodlearn.kernels import kernel
from oodlearn.learners.wrappers.wrapper import Wrapper
from oodlearn.sampling.rows import Nest, Rows
from oodlearn.typing import Array


@dataclass
class Scaler:
    mean: Array
    unit: Array  # One over the standard deviation, or 1 for a constant feature.

    @classmethod
    def of(cls, rows: Rows) -> "Scaler":
        return cls(*_mean_and_unit(rows.X, rows.weights))

    def __call__(self, X: Array) -> Array:
        return _scale(X, self.mean, self.unit)


class Standardized(Wrapper):
    """`make_pipeline(StandardScaler(), learner)`, with sample weights reaching both steps."""

    def __init__(self, learner: Any) -> None:
        self.learner = learner

    def _train(self, rows: Rows, seed: int, start: Any) -> Hypothesis:
        scaler = Scaler.of(rows)
        start = start.inner if isinstance(start, Transformed) else None
        return transformed(
            train(self._inner, rows.with_features(scaler(rows.X)), seed, start), scaler
        )

    def _train_nest(self, nest: Nest, standardize: bool = False) -> Stacked | None:
        return self._inner._train_nest(nest, True) if is_built_in(self._inner) else None


@kernel
def _mean_and_unit(X: Array, w: Array) -> tuple[Array, Array]:
    rows, d = X.shape
    mean, unit, total = np.zeros(d), np.zeros(d), 0.0
    for i in range(rows):
        total += w[i]
        for a in range(d):  # Measured from the first row, a constant column has no rounding.
            mean[a] += w[i] * (X[i, a] - X[0, a])
    for a in range(d):
        mean[a] = X[0, a] + mean[a] / total
    for i in range(rows):
        for a in range(d):
            unit[a] += w[i] * (X[i, a] - mean[a]) ** 2
    for a in range(d):
        varies = unit[a] > total * (1e-14 * mean[a]) ** 2
        unit[a] = np.sqrt(total / unit[a]) if varies else 1.0
    return mean, unit


@kernel
def _scale(X: Array, mean: Array, unit: Array) -> Array:
    scaled = np.empty(X.shape)
    for i in range(len(X)):
        for a in range(len(mean)):
            scaled[i, a] = (X[i, a] - mean[a]) * unit[a]
    return scaled
