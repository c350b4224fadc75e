"""Scale each feature by the training rows' mean and spread, without leaving the fast path."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import FLAG
from oodlearn.fitting import LinearRule, capabilities_of
from oodlearn.fitting.hypotheses import Hypothesis, Stacked, Transformed, transformed
from oodlearn.fitting.protocol import Capabilities
from oodlearn.kernels import kernel
from oodlearn.learners.wrappers.wrapper import Wrapper
from oodlearn.sampling.features import MATRIX
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array, Estimator


@dataclass
class Scaler:
    mean: Array
    unit: Array  # One over the standard deviation, or 1 for a constant feature.

    @classmethod
    def of(cls, rows: Rows) -> "Scaler":
        return cls(*_mean_and_unit(rows.X, rows.weights))

    def __call__(self, X: Array) -> Array:
        return _scale(X, self.mean, self.unit)

    def absorbed(self, hypothesis: Hypothesis) -> Hypothesis:
        """A hypothesis on scaled features, as one on the features themselves."""
        if not isinstance(hypothesis, LinearRule):
            return transformed(hypothesis, self)
        coef, penalty = hypothesis.coef * self.unit, hypothesis.penalty
        return replace(
            hypothesis,
            coef=coef,
            intercept=hypothesis.intercept - coef @ self.mean,
            penalty=None if penalty is None else penalty / self.unit**2,
        )

    def extracted(self, hypothesis: Hypothesis | None) -> Hypothesis | None:
        """The inverse of `absorbed`."""
        if isinstance(hypothesis, LinearRule):
            return Scaler(-self.mean * self.unit, 1 / self.unit).absorbed(hypothesis)
        return hypothesis.inner if isinstance(hypothesis, Transformed) else None


@dataclass
class _Rescaled(Hypothesis):
    inner: Hypothesis
    labels: Scaler

    def predict(self, X: Any) -> Array:
        return self.inner.predict(X) / self.labels.unit + self.labels.mean


class Standardized(Wrapper):
    """`make_pipeline(StandardScaler(), learner)`, with sample weights reaching both steps.

    Args:
        learner: Any learner.
        labels: Scale a regression's labels too, as a network needs, and scale predictions back.
    """

    _rules: ClassVar = {"labels": FLAG}

    def __init__(self, learner: Estimator, *, labels: bool = False) -> None:
        self.learner = learner
        self.labels = labels

    @property
    def capabilities(self) -> Capabilities:
        can = capabilities_of(self.learner)
        if self.labels:
            can = replace(can, continues=False, leaves_out=False)
        return replace(can, missing_classes=True, rotation_invariant=False, accepts=MATRIX)

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        scaler = Scaler.of(rows)
        scaled = rows.transform(scaler, rows.form)
        if self.labels and rows.classes is None:
            labels = Scaler.of(rows.with_features(rows.y[:, None].copy()))
            scaled.y = (rows.y - labels.mean) * labels.unit
            return _Rescaled(scaler.absorbed(self._inner.train(scaled, seed)), labels)
        return scaler.absorbed(self._inner.train(scaled, seed, scaler.extracted(start)))

    def train_nest(self, nest: Nest) -> Stacked | None:
        return None if self.labels else self._inner.train_nest(nest, scaled=True)

    def resume(
        self, hypothesis: Hypothesis | None, rows: Rows, seed: int, epochs: int | None
    ) -> Hypothesis:
        """The scaling stays that of the first rows."""
        begun = hypothesis if isinstance(hypothesis, Transformed) else None
        scaler = begun.transform if begun else Scaler.of(rows)
        scaled = rows.transform(scaler, rows.form)
        return Transformed(self._inner.resume(begun and begun.inner, scaled, seed, epochs), scaler)

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        scaler = Scaler.of(rows)
        own = scaler.extracted(hypothesis)
        return (
            None if own is None else self._inner.leave_out(own, rows.transform(scaler, rows.form))
        )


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
