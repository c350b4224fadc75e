"""Least squares and ridge regression, solved from the moments of the rows."""

from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import FLAG, NON_NEGATIVE
from oodlearn.fitting.hypotheses import Stacked
from oodlearn.fitting.learner import Regressor
from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import solve_min_norm
from oodlearn.learners.linear.moments import Moments, worth_stacking
from oodlearn.learners.linear.rules import LinearLearner, LinearRule, in_row_space, is_wide
from oodlearn.sampling.rows import Nest, Rows
from oodlearn.typing import Array

DEPENDENT = 1e-12  # A column is dependent if the others explain all but this share of it.


class _LeastSquares(LinearLearner, Regressor):
    alpha: float
    fit_intercept: bool

    def _train(self, rows: Rows, seed: int, start: Any) -> LinearRule:
        return in_row_space(rows, self._solve) if is_wide(rows) else self._solve(rows)

    def _solve(self, rows: Rows) -> LinearRule:
        coef, intercept = self._rules_from(Moments.of(rows), False)
        return LinearRule(coef[0], intercept[0], False)

    def _train_nest(self, nest: Nest, standardize: bool = False) -> Stacked | None:
        if not worth_stacking(nest):
            return None
        coef, intercept = self._rules_from(Moments.of_nest(nest), standardize)
        return Stacked(LinearRule(coef, intercept, False), nest.complete())

    def _rules_from(self, moments: Moments, standardize: bool) -> tuple[Array, Array]:
        return _ridge(*moments, float(self.alpha), bool(self.fit_intercept), standardize)


class LinearRegression(_LeastSquares):
    """Minimises Σ wᵢ (yᵢ − xᵢ·β − b)². Of several solutions it takes the shortest β."""

    _rules: ClassVar = {"fit_intercept": FLAG}
    alpha = 0.0

    def __init__(self, *, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept


class Ridge(_LeastSquares):
    """Minimises Σ wᵢ (yᵢ − xᵢ·β − b)² + alpha·‖β‖²."""

    _rules: ClassVar = {"alpha": NON_NEGATIVE, "fit_intercept": FLAG}

    def __init__(self, alpha: float = 1.0, *, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept


@kernel
def _ridge(
    weight: Array, mean: Array, scatter: Array, alpha: float, intercept: bool, standardize: bool
) -> tuple[Array, Array]:
    cells, d = len(weight), mean.shape[1] - 1
    coef, offset = np.zeros((cells, 1, d)), np.zeros((cells, 1))
    A, unit = np.empty((d, d)), np.empty(d)
    for cell in range(cells):
        S, centre, beta = scatter[cell], mean[cell], coef[cell]
        uncentred = 0.0 if intercept or standardize else weight[cell]
        for a in range(d):
            varies = S[a, a] > weight[cell] * (1e-14 * centre[a]) ** 2
            unit[a] = np.sqrt(weight[cell] / S[a, a]) if standardize and varies else 1.0
        for a in range(d):
            for b in range(d):
                A[a, b] = (S[a, b] + uncentred * centre[a] * centre[b]) * unit[a] * unit[b]
            A[a, a] += alpha
            beta[0, a] = (S[a, d] + uncentred * centre[a] * centre[d]) * unit[a]
        solve_min_norm(A, beta, DEPENDENT)
        offset[cell, 0] = centre[d] if intercept else 0.0
        for a in range(d):
            beta[0, a] *= unit[a]
            offset[cell, 0] -= 0.0 if uncentred else beta[0, a] * centre[a]
    return coef, offset
