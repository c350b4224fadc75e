"""What the linear learners share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, qr, solve_triangular

from oodlearn.fitting.learner import CLASSIFIER, REGRESSOR, Learner
from oodlearn.fitting.rules import LinearRule
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

DISTINCT = 1e-12  # Of the longest row's square. A row that adds less to the span adds nothing.
SAFE = 1e-3  # Of the longest row. If each row adds more, their inner products keep ten digits.
LINEAR_REGRESSOR = replace(REGRESSOR, linear=True, accepts=frozenset({"matrix", "sparse"}))
LINEAR_CLASSIFIER = replace(
    CLASSIFIER, linear=True, decisions=True, accepts=LINEAR_REGRESSOR.accepts
)


class LinearLearner(Learner):
    @property
    def coef_(self) -> Array:
        rule = self._fitted()
        return rule.coef if rule.classifies else rule.coef[0]

    @property
    def intercept_(self) -> Array:
        rule = self._fitted()
        return rule.intercept if rule.classifies else rule.intercept[0]


def penalty_of(X: Array, strength: Array | float) -> Array:
    """For each feature, and then for the intercept, which has none."""
    penalty = np.zeros(X.shape[1] + 1)
    penalty[:-1] = strength
    return penalty


def is_wide(rows: Rows) -> bool:
    return rows.X.shape[1] > max(32, 1.5 * len(rows))


def in_row_space(rows: Rows, fit: Callable[[Rows], LinearRule]) -> LinearRule:
    """Fit on the span of the rows, where a rule that no rotation changes has its coefficients."""
    used: Any = np.unique(rows.X.indices) if rows.form == "sparse" else slice(None)
    coordinates, to_features = row_space(rows.X[:, used].astype(float, copy=False))
    rule = fit(rows.with_features(np.ascontiguousarray(coordinates)))
    coef = np.zeros((len(rule.coef), rows.X.shape[1]))
    coef[:, used] = to_features(rule.coef)
    return replace(rule, coef=coef)


def row_space(X: Any) -> tuple[Array, Callable[[Array], Array]]:
    """The rows in an orthonormal basis of their span, and the way back from there to features."""
    products = _dense(X @ X.T)
    factor, order, rank, _ = lapack.dpstrf(products, DISTINCT * products.max(), lower=True)
    factor, order = np.tril(factor[:, : max(rank, 1)]), order - 1
    coordinates, kept, square = factor[order.argsort()], order[:rank], factor[:rank]

    def to_features(coef: Array) -> Array:
        shares = np.zeros((len(coef), len(order)))
        shares[:, kept] = solve_triangular(square, coef.T, "T", True, check_finite=False).T
        return shares @ X

    if not rank:
        return np.zeros((len(order), 1)), lambda coef: np.zeros((len(coef), X.shape[1]))
    rest = order[rank:]  # Usually copies. But inner products cannot see a feature of tiny scale.
    if square[-1, -1] > SAFE * square[0, 0] and np.allclose(
        to_features(coordinates[rest]), _dense(X[rest]), 1e-9, 1e-12 * square[0, 0]
    ):
        return coordinates, to_features
    basis, triangle = qr(_dense(X).T, mode="economic", check_finite=False)
    return triangle.T, lambda coef: coef @ basis.T


def _dense(X: Any) -> Array:
    return X.toarray() if sparse.issparse(X) else X
