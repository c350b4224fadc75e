"""Ridge regression for every cell of a nest of wide rows, from a few matrix products.

Given m source rows, the target's rows are normal with some mean and covariance. One Cholesky factor
of that covariance then serves every n. Solving for a column of ones beside y gives the intercept.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, lapack

from oodlearn.fitting import LinearRule, Nest, Stacked
from oodlearn.typing import Array

LEAST_ALPHA = 1e-7  # Over the rows' summed squares. Below it a factor would lose too many digits.


def wide_ridge(nest: Nest, alpha: float) -> Stacked | None:
    rows, first = nest.rows, nest.n[-1]
    centre, level = rows.X[0], rows.y[0]
    X, Y = rows.X - centre, np.column_stack([rows.y - level, np.ones(len(rows))])
    if rows.weight is not None:
        X, Y = (each * np.sqrt(rows.weight)[:, None] for each in (X, Y))
    if alpha <= LEAST_ALPHA * np.vdot(X, X):
        return None
    target, aims = X[:first], Y[:first]
    coef, intercept = (
        np.zeros((len(nest.n), len(nest.m), X.shape[1])),
        np.zeros((len(nest.n), len(nest.m))),
    )
    for j, (slopes, squares, across) in enumerate(
        _given_source(X[first:], Y[first:], target, nest.m, alpha)
    ):
        factor = _cholesky(target @ across, 1.0)
        white = _solve(factor, aims - target @ slopes)
        each_n = white[:, None] * (np.arange(first)[:, None] < nest.n)[..., None]  # Row × n × 2.
        totals = squares + each_n[..., 1].T @ white
        intercept[:, j] = totals[:, 0] / np.maximum(totals[:, 1], 1e-300)
        left = each_n[..., 0] - intercept[:, j] * each_n[..., 1]
        shared = slopes[:, :1] - intercept[:, j] * slopes[:, 1:]
        coef[:, j] = (shared + across @ _solve(factor, left, back=True)).T
    coef, intercept = coef.reshape(-1, 1, X.shape[1]), intercept.reshape(-1, 1)
    return Stacked(LinearRule(coef, intercept + level - coef @ centre, False), nest.complete())


def _given_source(
    X: Array, Y: Array, target: Array, sizes: Array, alpha: float
) -> Iterator[tuple[Array, Array, Array]]:
    """For each m: the slopes for Y, its residuals' sums, and the inverse Hessian times `target`."""
    d = X.shape[1]
    few = int(sizes[sizes <= d].max(initial=0))  # Up to here it is cheaper to work among the rows.
    factor = _cholesky(X[:few] @ X[:few].T, alpha)
    basis, white = _solve(factor, X[:few]), _solve(factor, Y[:few])
    along, scatter, done = basis @ target.T, np.zeros((d, d)), 0
    for m in sizes.tolist():
        if m <= few:
            slopes, across = basis[:m].T @ white[:m], (target.T - basis[:m].T @ along[:m]) / alpha
        else:
            scatter, done = scatter + X[done:m].T @ X[done:m], m
            own = _cholesky(scatter, alpha)
            both = _solve(own, _solve(own, np.hstack([X[:m].T @ Y[:m], target.T])), back=True)
            slopes, across = both[:, :2], both[:, 2:]
        yield slopes, Y[:m, 1] @ Y[:m] - (Y[:m, 1] @ X[:m]) @ slopes, across


def _cholesky(square: Array, ridge: float) -> Array:
    square = square.copy()
    square.flat[:: len(square) + 1] += ridge
    return lapack.dpotrf(square.T, lower=True, overwrite_a=True)[0] if len(square) else square


def _solve(factor: Array, right: Array, back: bool = False) -> Array:
    return blas.dtrsm(1.0, factor, right, lower=True, trans_a=back) if len(factor) else right
