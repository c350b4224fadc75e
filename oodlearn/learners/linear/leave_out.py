"""Leave each group out of a penalised linear fit, by one Newton step from its optimum.

That is exact for ridge regression, and near for logistic regression.
"""

import numpy as np
from scipy.linalg import blas, lapack

from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.rules import LinearRule
from oodlearn.kernels import kernel
from oodlearn.kernels.design import centred_columns
from oodlearn.kernels.exponential import softmax
from oodlearn.kernels.linalg import factorise, inner
from oodlearn.kernels.products import add_combinations, inner_products
from oodlearn.learners.linear.linear_learner import is_wide, penalty_of, row_space
from oodlearn.sampling.rows import Rows, run_starts
from oodlearn.typing import Array

MANY_COLUMNS = 160  # From here LAPACK is quicker.


def by_newton_step(rule: Hypothesis, rows: Rows, wanted: Array) -> Array | None:
    """`Trainable.leave_out` for the `wanted` rows, given a rule with an intercept and a penalty."""
    if not (isinstance(rule, LinearRule) and np.all(rule.penalty) and can_leave_out(rows, wanted)):
        return None
    raw, penalty = rule.raw(rows.X), np.asarray(rule.penalty)
    if is_wide(rows):  # Only inner products matter.
        scaled = (rows.X - rows.X[0]) / np.sqrt(penalty)
        rows, penalty = rows.with_features(row_space(scaled)[0]), np.ones(1)
    return LeavingOut(rows, wanted).outputs(raw, penalty)


def can_leave_out(rows: Rows, wanted: Array) -> bool:
    groups = wanted.nonzero()[0] if rows.groups is None else rows.groups[wanted]
    return rows.form == "matrix" and bool((groups != groups[:1]).any())


class LeavingOut:
    """What is the same for every rule on the rows."""

    def __init__(self, rows: Rows, wanted: Array) -> None:
        self.rows, self.wanted = rows, wanted
        self.Z = centred_columns(rows.X, np.arange(len(rows)), rows.weights, 1.0)[0]
        self.groups = Groups(rows.groups, wanted)

    def outputs(self, raw: Array, penalty: Array | float) -> Array:
        """For the wanted rows, from a rule's raw outputs on them all."""
        slopes, curvatures = derivatives(self.rows, raw)
        white = _whiten(self.Z, curvatures, penalty_of(self.rows.X, penalty), self.groups.rows)
        moved = raw + self.groups.moves(white, slopes, curvatures)
        y = self.rows.y[self.wanted]
        return own_outputs(moved.compress(self.wanted, axis=1), y, self.rows.n_classes > 0)


class Groups:
    """Those that hold a wanted row. `rows` has their members, one group after another."""

    def __init__(self, groups: Array | None, wanted: Array) -> None:
        self.rows, self.largest = wanted.nonzero()[0], 1
        if groups is None or not repeats(groups):
            return
        if len(self.rows) < len(wanted):
            self.rows = np.isin(groups, groups[wanted]).nonzero()[0]
        self.rows = self.rows[groups[self.rows].argsort()]
        self.starts = run_starts(groups[self.rows])
        self.largest = int((self.starts[1:] - self.starts[:-1]).max())

    def moves(self, white: Array, slopes: Array, curvatures: Array) -> Array:
        """How far each row's outputs move when its group is left out.

        `white` has a column for each of `rows`: a square root of the inverse Hessian times its own.
        """
        moved = _move_rows(white, slopes, curvatures, self.rows)
        if self.largest > 1:
            members = self.rows, self.starts, self.largest
            _move_groups(moved, white, slopes, np.sqrt(curvatures), *members)
        return moved


def repeats(groups: Array) -> bool:
    ordered = np.sort(groups)
    return bool(np.count_nonzero(ordered[1:] == ordered[:-1]))


def derivatives(rows: Rows, raw: Array, least: float = 1e-12) -> tuple[Array, Array]:
    """The slope of each row's loss in each output, and its curvature, averaged over outputs."""
    if rows.classes is not None:
        return _class_derivatives(raw, rows.y, rows.weights, least)
    return (raw - rows.y) * rows.weights, rows.weights


@kernel
def _class_derivatives(raw: Array, y: Array, w: Array, least: float) -> tuple[Array, Array]:
    slopes, curvatures, lone = raw.copy(), np.zeros(len(y)), len(raw) == 1
    softmax(slopes)
    for k in range(len(raw)):
        for i in range(len(y)):
            curvatures[i] += slopes[k, i] * (1 - slopes[k, i])
            slopes[k, i] = w[i] * (slopes[k, i] - (y[i] == k + lone))
    for i in range(len(y)):
        curvatures[i] = w[i] * max(curvatures[i] / max(len(raw) - 1, 1), least)
    return slopes, curvatures


def own_outputs(raw: Array, y: Array, classifies: bool) -> Array:
    """For each row its predicted number, or the probability of its class."""
    if not classifies:
        return raw[0]
    softmax(P := raw.copy())
    return np.where(y, P[0], 1 - P[0]) if len(P) == 1 else P[y, np.arange(len(y))]


def _whiten(Z: Array, curvatures: Array, penalty: Array, own: Array) -> Array:
    """L⁻¹ times the columns `own` of Z, where L Lᵀ is the Hessian."""
    if len(Z) >= MANY_COLUMNS:
        hessian = blas.dsyrk(1.0, (Z * np.sqrt(curvatures)).T, trans=True)
        hessian.flat[:: len(Z) + 1] += penalty
        factor, singular = lapack.dpotrf(hessian, overwrite_a=True)
        if not singular:
            return blas.dtrsm(1.0, factor, Z.take(own, axis=1).T, side=True, overwrite_b=True).T
    return _whiten_by_pivots(Z, curvatures, penalty, own)


@kernel
def _whiten_by_pivots(Z: Array, curvatures: Array, penalty: Array, own: Array) -> Array:
    scaled, hessian = np.empty(Z.shape), np.empty((len(Z), len(Z)))
    for a in range(len(Z)):
        for i in range(len(curvatures)):
            scaled[a, i] = Z[a, i] * curvatures[i]
    inner_products(hessian, scaled, Z)
    for a in range(len(Z)):
        hessian[a, a] += penalty[a]
    L, pivots = factorise(hessian, 1e-13)
    white, factors = np.empty((len(pivots), len(own))), np.empty((1, len(Z)))
    for k in range(len(pivots)):
        unit = 1 / L[pivots[k], k]
        for i in range(len(own)):
            white[k, i] = Z[pivots[k], np.uint64(own[i])] * unit
        for j in range(k):
            factors[0, j] = -L[pivots[k], j] * unit
        add_combinations(white[k : k + 1], factors, white[:k])
    return white


@kernel
def _move_rows(white: Array, slopes: Array, curvatures: Array, rows: Array) -> Array:
    """As if each row were a group of its own."""
    moved, reach = np.zeros(slopes.shape), np.zeros(len(rows))
    for a in range(len(white)):
        for i in range(len(rows)):
            reach[i] += white[a, i] * white[a, i]
    for i, row in enumerate(rows):
        for k in range(len(slopes)):
            moved[k, row] = slopes[k, row] * reach[i] / max(1 - curvatures[row] * reach[i], 1e-12)
    return moved


@kernel
def _solve_for(B: Array, t: Array, M: Array) -> None:
    """Replace the start of each row of t by (I − B Bᵀ)⁻¹ times it. M is scratch space."""
    size = len(B)
    for a in range(size):
        for b in range(a, size):
            M[a, b] = (a == b) - inner(B[a], B[b])
    for a in range(size):
        M[a, a] = max(M[a, a], 1e-12)
        for b in range(a + 1, size):
            factor = M[a, b] / M[a, a]
            for c in range(np.uint64(b), np.uint64(size)):
                M[b, c] -= factor * M[a, c]
            for k in range(len(t)):
                t[k, b] -= factor * t[k, a]
    for a in range(size - 1, -1, -1):
        for k in range(len(t)):
            for b in range(a + 1, size):
                t[k, a] -= M[a, b] * t[k, b]
            t[k, a] /= M[a, a]


@kernel
def _move_groups(
    moved: Array, white: Array, slopes: Array, roots: Array, rows: Array, starts: Array, most: int
) -> None:
    """With A a group's part of `white` and C its curvatures, that is Aᵀ (I − A C Aᵀ)⁻¹ A slopes.

    It is solved among the group's rows or among the coefficients, the fewer.
    """
    columns, outputs = len(white), len(slopes)
    pulls, own = np.empty((outputs, columns)), np.empty((outputs, most))
    M = np.empty((min(most, columns), min(most, columns)))
    for group in range(len(starts) - 1):
        first, size = starts[group], starts[group + 1] - starts[group]
        if size == 1:
            continue
        few = size <= columns
        B = np.empty((size, columns) if few else (columns, size))
        for a in range(columns):
            for i in range(size):
                B[(i, a) if few else (a, i)] = white[a, first + i] * roots[rows[first + i]]
            for k in range(outputs):
                pulls[k, a] = 0.0
                for i in range(size):
                    pulls[k, a] += white[a, first + i] * slopes[k, rows[first + i]]
        if not few:
            _solve_for(B, pulls, M)
        for k in range(outputs):
            for i in range(size):
                own[k, i] = 0.0
                for a in range(columns):
                    own[k, i] += pulls[k, a] * B[(i, a) if few else (a, i)]
        if few:
            _solve_for(B, own, M)
        for k in range(outputs):
            for i in range(size):
                moved[k, rows[first + i]] = own[k, i] / roots[rows[first + i]]
