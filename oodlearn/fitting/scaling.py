"""Scale each feature by the mean and spread of some rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from oodlearn.fitting.hypotheses import Hypothesis, Transformed, transformed
from oodlearn.fitting.rules import LinearRule
from oodlearn.kernels import kernel
from oodlearn.sampling.features import as_matrix
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array


def mean_and_variance(rows: Rows) -> tuple[Array, Array]:
    if rows.form == "sparse":
        return mean_variance_axis(rows.X.astype(float, copy=False), 0, rows.weight)
    return _mean_and_variance(rows.X if rows.form == "matrix" else as_matrix(rows.X), rows.weights)


@dataclass
class Scaler:
    """Sparse rows are not centred, and images keep their shape, in single precision."""

    mean: Array
    unit: Array  # One over the standard deviation, or 1 for a constant feature.

    @classmethod
    def of(cls, rows: Rows) -> Scaler:
        mean, variance = mean_and_variance(rows)
        unit = np.where(variance > (1e-14 * mean) ** 2, variance, 1.0) ** -0.5
        return cls(0 * mean if rows.form == "sparse" else mean, unit)

    def __call__(self, X: Any) -> Any:
        if sparse.issparse(X):
            if not self.mean.any():
                return X.multiply(self.unit).tocsr()
            X = X.toarray()
        scaled = X.reshape(len(X), len(self.mean)) - self.mean
        scaled *= self.unit
        return scaled.reshape(X.shape).astype(
            float if X.ndim == 2 and X.dtype != np.float32 else np.float32, copy=False
        )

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


@kernel
def _mean_and_variance(X: Array, w: Array) -> tuple[Array, Array]:
    rows, d = X.shape
    mean, variance, total = np.zeros(d), np.zeros(d), 0.0
    for i in range(rows):
        total += w[i]
        for a in range(d):  # Measured from the first row, a constant column has no rounding.
            mean[a] += w[i] * (X[i, a] - X[0, a])
    for a in range(d):
        mean[a] = X[0, a] + mean[a] / total
    for i in range(rows):
        for a in range(d):
            variance[a] += w[i] / total * (X[i, a] - mean[a]) ** 2
    return mean, variance
