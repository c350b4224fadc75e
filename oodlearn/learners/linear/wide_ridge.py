"""Ridge regression for every cell of a nest of wide rows, from a few matrix products.

Given m source rows, the target's rows are normal with some mean and covariance. One Cholesky factor
of that covariance then serves every n. Solving for a column of ones beside y gives the intercept.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from oodlearn.fitting import LinearRule, Nest, Stacked
from oodlearn.kernels.design import centre_into
from oodlearn.typing import Array

# Of the rows' summed squares over alpha. Up to these, single and double precision keep five digits.
SINGLE_STIFFNESS, MOST_STIFFNESS = 3000, 1e7


def wide_ridge(nest: Nest, alpha: float, intercept: bool) -> Stacked | None:
    rows, w = nest.rows, nest.rows.weights
    some = slice(None, None, 1 + len(w) // 32)  # The intercept makes up for any centre.
    centre, level = (each[some].mean(axis=0) * intercept for each in (rows.X, rows.y))
    X = np.empty(rows.X.shape, np.float32)
    squares = centre_into(X, rows.X, centre, w, 0.0).sum() * w.sum()
    if not squares < MOST_STIFFNESS * alpha:
        return None
    if not (squares < SINGLE_STIFFNESS * alpha and 1e-12 < alpha < 1e12):
        X = rows.X - centre
    unit = np.abs(rows.y - level).max() or 1.0
    Y = np.column_stack([(rows.y - level) / unit, np.ones(len(X))]).astype(X.dtype)
    if rows.weight is not None:
        X, Y = (each * np.sqrt(w, dtype=X.dtype)[:, None] for each in (X, Y))
    # Where the largest m needs the features' scatter, that of fewer rows comes free.
    few = nest.m <= X.shape[1] / (1 if nest.m[-1] <= X.shape[1] else 2)
    problem = _Problem(X, Y, nest.n, alpha, intercept)
    by_m = np.vstack([*problem.among_rows(nest.m[few]), *problem.among_features(nest.m[~few])])
    by_n = by_m.reshape(len(nest.m), len(nest.n), -1).swapaxes(0, 1).reshape(len(by_m), 1, -1)
    rules = unit * by_n.astype(float)
    coef, levels = rules[..., :-1].copy(), level - rules[..., -1]
    return Stacked(LinearRule(coef, levels - coef @ centre, False), nest.complete())


@dataclass
class _Problem:
    """X and Y begin with the target's rows. Y has two columns: the labels, and ones.

    Its methods give a row for each n of each m in turn: the slopes, and minus the intercept.
    """

    X: Array
    Y: Array
    n: Array
    alpha: float
    intercept: bool

    def among_rows(self, sizes: Array) -> Iterator[Array]:
        """For no more source rows than features. The factor for the most holds those for fewer."""
        if not len(sizes):
            return
        first = self.n[-1]
        X, Y = self.X[: first + sizes[-1]], self.Y[: first + sizes[-1]]
        products, found = _products(X), []
        factor = _cholesky(products[first:, first:], self.alpha)
        white = _solve(factor, np.hstack([products[first:, :first], Y[first:]]))
        for m in sizes.tolist():
            known = white[:m].T @ white[:m]
            covariance = products[:first, :first] - known[:-2, :-2]
            found.append(self._add_target(covariance, known[:-2, -2:], known[-1, -2:]))
        duals, mix = map(np.hstack, zip(*found, strict=True))
        left = white @ np.vstack([-duals, mix])
        left *= np.arange(len(left))[:, None] < sizes.repeat(len(self.n))
        yield np.hstack([np.vstack([duals, _solve(factor, left, back=True)]).T @ X, mix[1:].T])

    def among_features(self, sizes: Array) -> Iterator[Array]:
        X, alpha, scatter = self.X, self.alpha, None
        first = done = self.n[-1]
        for stop in (first + sizes).tolist():
            scatter, done = _products(X[done:stop].T, scatter), stop
            factor, aims = _cholesky(scatter, alpha), self.Y[first:stop]
            white = _solve(factor, np.vstack([X[:first], aims.T @ X[first:stop]]).T)
            known = white.T @ white
            squares = (aims[:, 1] @ aims - known[-1, -2:]) / alpha
            duals, mix = self._add_target(alpha * known[:-2, :-2], known[:-2, -2:], squares)
            slopes = _solve(factor, white @ np.vstack([alpha * duals, mix]), back=True)
            yield np.vstack([slopes, mix[1:]]).T

    def _add_target(self, covariance: Array, mean: Array, squares: Array) -> tuple[Array, Array]:
        """For each n: its rows' dual coefficients, and the mix of Y that is y − intercept.

        `covariance` lacks alpha on its diagonal. `squares` is what the source adds to 1ᵀ Σ⁻¹ Y.
        """
        factor, within = _cholesky(covariance, self.alpha), np.arange(len(mean))[:, None] < self.n
        white = _solve(factor, self.Y[: len(mean)] - mean)
        pull, weight = (squares + (within.T * white[:, 1]) @ white).T
        mix = np.ones((2, len(self.n)), white.dtype)
        mix[1] = -pull * self.intercept / np.where(weight > 0, weight, np.inf)
        return _solve(factor, white @ mix * within, back=True), mix


def _products(X: Array, onto: Array | None = None) -> Array:
    """Add the lower triangle of X Xᵀ to `onto`. numpy would spend time on mirroring it."""
    onto = np.zeros((len(X), len(X)), X.dtype, "F") if onto is None else onto
    if not X.size:
        return onto
    add, by_rows = get_blas_funcs("syrk", [X]), X.flags.c_contiguous
    return add(1.0, X.T if by_rows else X, 1.0, onto, trans=by_rows, lower=True, overwrite_c=True)


def _cholesky(square: Array, ridge: float) -> Array:
    """It reads the lower triangle alone."""
    square = square.copy("F")
    square.T.flat[:: len(square) + 1] += ridge
    factorise = get_lapack_funcs("potrf", [square])
    return factorise(square, lower=True, clean=False, overwrite_a=True)[0]


def _solve(factor: Array, right: Array, back: bool = False) -> Array:
    """It may overwrite `right`."""
    if not len(factor):
        return right
    solve = get_blas_funcs("trsm", [factor])
    return solve(1.0, factor, right, lower=True, trans_a=back, overwrite_b=True)
