"""Leave each group out of a penalised linear fit, by one Newton step from its optimum.

That is exact for ridge regression, and near for logistic regression.
"""

import numpy as np
from scipy.linalg import cho_factor, qr, solve_triangular

from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.rules import LinearRule, as_probabilities, indicators
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array


def by_newton_step(rule: Hypothesis, rows: Rows, wanted: Array) -> Array | None:
    """`Trainable.leave_out` for the `wanted` rows, given a rule with an intercept and a penalty."""
    groups = rows.groups
    several = wanted.sum() > 1 if groups is None else np.ptp(groups[wanted])
    if not (
        several and rows.form == "matrix" and isinstance(rule, LinearRule) and np.all(rule.penalty)
    ):
        return None
    raw = rule.raw(rows.X)
    slopes, curvatures = derivatives(rows, raw)
    X = (rows.X - curvatures @ rows.X / curvatures.sum()) / np.sqrt(np.asarray(rule.penalty))
    if X.shape[1] > len(X):  # Only inner products matter.
        X = qr(X.T, mode="r", check_finite=False)[0][: len(X)].T
    hessian = (X.T * curvatures) @ X
    hessian.flat[:: len(hessian) + 1] += 1 + 1e-13 * hessian.diagonal()
    own = np.flatnonzero(wanted if groups is None else np.isin(groups, groups[wanted]))
    factor, _ = cho_factor(hessian, check_finite=False)
    white = np.full((len(own), len(hessian) + 1), curvatures.sum() ** -0.5)
    white[:, :-1] = solve_triangular(factor, X[own].T, "T", check_finite=False).T
    raw[:, own] += moves(
        white, slopes[:, own], curvatures[own], None if groups is None else groups[own]
    )
    return own_outputs(raw[:, wanted], rows.y[wanted], rule.classifies)


def derivatives(rows: Rows, raw: Array, least: float = 1e-12) -> tuple[Array, Array]:
    """The slope of each row's loss in each output, and its curvature, averaged over outputs."""
    if rows.classes is None:
        return (raw - rows.y) * rows.weights, rows.weights
    P = as_probabilities(raw.copy())
    curvatures = (1 - (P * P).sum(axis=1)) / max(rows.n_classes - 1, 2)
    slopes = P.T[-len(raw) :] - indicators(rows)
    return slopes * rows.weights, np.maximum(curvatures, least) * rows.weights


def moves(white: Array, slopes: Array, curvatures: Array, groups: Array | None) -> Array:
    """How far each row's outputs move when its group is left out.

    `white` has a row for each: the design times a square root of the inverse Hessian.
    """
    reach = np.einsum("ij,ij->i", white, white)
    moved = slopes * (reach / np.maximum(1 - curvatures * reach, 1e-12))
    for members in larger_groups(groups):
        A, pulls = white[members], slopes.T[members]
        back = A.swapaxes(1, 2)
        if A.shape[1] <= A.shape[2]:  # Solve for the rows or for the coefficients, the fewer.
            inner = A @ back
            moved.T[members] = _solve(inner * curvatures[members][:, None], inner @ pulls)
        else:
            moved.T[members] = A @ _solve(back @ (A * curvatures[members][..., None]), back @ pulls)
    return moved


def larger_groups(groups: Array | None) -> list[Array]:
    """For each size above 1, the rows of the groups of that size: groups × size."""
    if groups is None or len(set(groups.tolist())) == len(groups):
        return []
    order = groups.argsort(kind="stable")
    _, first, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return [order[first[sizes == size, None] + np.arange(size)] for size in set(sizes) - {1}]


def _solve(own: Array, right: Array) -> Array:
    return np.linalg.solve(np.eye(own.shape[-1]) * (1 + 1e-12) - own, right)


def own_outputs(raw: Array, y: Array, classifies: bool) -> Array:
    """For each row its predicted number, or the probability of its class."""
    return (
        as_probabilities(np.ascontiguousarray(raw))[np.arange(len(y)), y] if classifies else raw[0]
    )
