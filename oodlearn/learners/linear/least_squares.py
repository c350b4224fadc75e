"""Least squares and ridge regression, solved from the moments of the rows."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from oodlearn.arguments import FLAG, NON_NEGATIVE
from oodlearn.fitting.hypotheses import Hypothesis, Stacked
from oodlearn.fitting.protocol import Capabilities
from oodlearn.fitting.rules import LinearRule
from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import solve_min_norm
from oodlearn.kernels.scatter import of_cell
from oodlearn.learners.linear.leave_out import by_newton_step
from oodlearn.learners.linear.linear_learner import (
    LINEAR_REGRESSOR,
    LinearLearner,
    in_row_space,
    is_wide,
)
from oodlearn.learners.linear.moments import Moments, worth_stacking
from oodlearn.learners.linear.sparse import sparse_ridge
from oodlearn.learners.linear.wide_ridge import wide_ridge
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

DEPENDENT = 1e-12  # A column is dependent if the others explain all but this share of it.
WIDE = 100  # Features, from which one scatter matrix for each cell costs too much.


class _LeastSquares(LinearLearner):
    alpha: float
    fit_intercept: bool

    @property
    def capabilities(self) -> Capabilities:
        return replace(LINEAR_REGRESSOR, rotation_invariant=True, leaves_out=self.fit_intercept)

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> LinearRule:
        if rows.form == "sparse":
            return sparse_ridge(rows, self.alpha, self.fit_intercept, start)
        return in_row_space(rows, self._solve) if is_wide(rows) else self._solve(rows)

    def train_nest(self, nest: Nest) -> Stacked | None:
        rows = nest.rows
        wide = (
            rows.form == "matrix" and rows.X.shape[1] >= WIDE and nest.n[-1] <= 2 * rows.X.shape[1]
        )
        found = wide_ridge(nest, float(self.alpha), self.fit_intercept) if wide else None
        return found or self._stack(nest, False)

    def train_scaled_nest(self, nest: Nest) -> Stacked | None:
        return self._stack(nest, True)

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        return by_newton_step(hypothesis, rows, rows.is_target)

    def _solve(self, rows: Rows) -> LinearRule:
        coef, intercept = self._rules_from(Moments.of(rows), False)
        return LinearRule(coef[0], intercept[0], False, penalty=self.alpha)

    def _stack(self, nest: Nest, standardize: bool) -> Stacked | None:
        if not worth_stacking(nest):
            return None
        coef, intercept = self._rules_from(Moments.of_nest(nest), standardize)
        return Stacked(LinearRule(coef, intercept, False), nest.complete())

    def _rules_from(self, moments: Moments, standardize: bool) -> tuple[Array, Array]:
        return _ridge(*moments, float(self.alpha), bool(self.fit_intercept), standardize)


class LinearRegression(_LeastSquares):
    """Minimises Σ wᵢ (yᵢ − xᵢ·β − b)². Of several solutions it takes the shortest β.

    Args:
        fit_intercept: Whether to fit an intercept.
    """

    _rules: ClassVar = {"fit_intercept": FLAG}
    alpha = 0.0

    def __init__(self, *, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept


class Ridge(_LeastSquares):
    """Minimises Σ wᵢ (yᵢ − xᵢ·β − b)² + alpha·‖β‖².

    Args:
        alpha: The strength of the penalty.
        fit_intercept: Whether to fit an intercept.
    """

    _rules: ClassVar = {"alpha": NON_NEGATIVE, "fit_intercept": FLAG}

    def __init__(self, alpha: float = 1.0, *, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept


@kernel
def _ridge(
    weight: Array,
    mean: Array,
    scatter: Array,
    sizes: int,
    alpha: float,
    intercept: bool,
    standardize: bool,
) -> tuple[Array, Array]:
    cells, d = sizes * (len(weight) - sizes), mean.shape[1] - 1
    coef, offset = np.zeros((cells, 1, d)), np.zeros((cells, 1))
    A, unit = np.empty((d, d)), np.empty(d)
    for cell in range(cells):
        (total, centre, S), beta = of_cell(weight, mean, scatter, sizes, cell), coef[cell]
        uncentred = 0.0 if intercept or standardize else total
        for a in range(d):
            varies = S[a, a] > total * (1e-14 * centre[a]) ** 2
            unit[a] = np.sqrt(total / S[a, a]) if standardize and varies else 1.0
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
