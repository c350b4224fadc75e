"""Leave each group out of a penalised linear fit, by one Newton step from its optimum.

That is exact for ridge regression, and near for logistic regression.
"""

import numpy as np
from scipy.linalg import lapack

from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.rules import LinearRule, as_probabilities, indicators
from oodlearn.kernels.exponential import softmax
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array


def by_newton_step(rule: Hypothesis, rows: Rows, wanted: Array) -> Array | None:
    """`Trainable.leave_out` for the `wanted` rows, given a rule with an intercept and a penalty."""
    if not (rows.form == "matrix" and isinstance(rule, LinearRule) and np.all(rule.penalty)):
        return None
    groups = rows.groups if repeats(rows.groups) else None
    if not (np.count_nonzero(wanted) > 1 if groups is None else np.ptp(groups[wanted])):
        return None
    raw = rule.raw(rows.X)
    slopes, curvatures = derivatives(rows, raw)
    X, total = rows.X, curvatures.sum()
    X, penalty = X - curvatures @ X / total, rule.penalty
    if X.shape[1] > len(X):  # Only inner products matter.
        X, penalty = np.transpose(np.linalg.qr((X / np.sqrt(np.asarray(penalty))).T, "r")), 1.0
    hessian = (X.T * curvatures) @ X
    hessian.flat[:: len(hessian) + 1] += penalty + 1e-13 * hessian.diagonal()
    root, _ = lapack.dtrtri(lapack.dpotrf(hessian)[0])
    own = (
        slice(None)
        if wanted.all()
        else wanted
        if groups is None
        else np.isin(groups, groups[wanted])
    )
    white = np.column_stack([X[own] @ root, np.full(len(raw[0, own]), total**-0.5)])
    raw[:, own] += moves(
        white, slopes[:, own], curvatures[own], None if groups is None else groups[own]
    )
    return own_outputs(raw.compress(wanted, axis=1), rows.y[wanted], rule.classifies)


def derivatives(rows: Rows, raw: Array, least: float = 1e-12) -> tuple[Array, Array]:
    """The slope of each row's loss in each output, and its curvature, averaged over outputs."""
    if rows.classes is None:
        return (raw - rows.y) * rows.weights, rows.weights
    softmax(P := raw.copy())
    curvatures = (P * (1 - P)).sum(axis=0) / max(len(P) - 1, 1)
    slopes = P - indicators(rows)
    return slopes * rows.weights, np.maximum(curvatures, least) * rows.weights


def moves(white: Array, slopes: Array, curvatures: Array, groups: Array | None) -> Array:
    """How far each row's outputs move when its group is left out.

    `white` has a row for each: the design times a square root of the inverse Hessian.
    """
    reach = np.einsum("ij,ij->i", white, white)
    moved = slopes * (reach / np.maximum(1 - curvatures * reach, 1e-12))
    for members in _larger_groups(groups):
        A, pulls = white[members], slopes.T[members]
        back = A.swapaxes(1, 2)
        if A.shape[1] <= A.shape[2]:  # Solve for the rows or for the coefficients, the fewer.
            inner = A @ back
            moved.T[members] = _solve(inner * curvatures[members][:, None], inner @ pulls)
        else:
            moved.T[members] = A @ _solve(back @ (A * curvatures[members][..., None]), back @ pulls)
    return moved


def repeats(groups: Array | None) -> bool:
    return groups is not None and not np.diff(np.sort(groups)).all()


def _larger_groups(groups: Array | None) -> list[Array]:
    """For each size above 1, the rows of the groups of that size: groups × size."""
    if groups is None or not repeats(groups):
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
