"""Least squares on sparse rows, by iterations that never make them dense."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from oodlearn.fitting import Hypothesis, LinearRule, Rows
from oodlearn.kernels.design import Design, apply, pull_back
from oodlearn.learners.linear.conjugate_gradients import NewtonSystem
from oodlearn.typing import Array

SLACK = 1e-6  # Of the predictions, as a share of their errors.
MOST_STEPS = 4
FAINT = 1e-5  # A penalty below this share of the usual column's squares is too faint for scaling.


def sparse_ridge(rows: Rows, alpha: float, intercept: bool, start: Hypothesis | None) -> LinearRule:
    W, w = np.zeros((1, rows.X.shape[1] + 1)), rows.weights
    system = NewtonSystem.of(rows.X, w, alpha, float(intercept))
    varying = system.spread[:-1][system.spread[:-1] > 0]
    if len(varying) and alpha > FAINT * w.sum() * np.median(varying):
        if isinstance(start, LinearRule):
            W[:, :-1], W[:, -1] = start.coef, start.intercept
        _improve(rows.y, system, w[None, None], W[None])
    else:
        with system.centred(W):
            W[0, -1] = level = intercept * (w @ rows.y) / w.sum()
            W[0, :-1] = _shortest(system.design, rows.y - level, np.sqrt(w), alpha)
    return LinearRule(W[:, :-1].copy(), W[:, -1].copy(), False, penalty=alpha)


def _improve(y: Array, system: NewtonSystem, w: Array, W: Array) -> None:
    slack = np.full(1, SLACK)
    if not W.any():
        W[..., -1] = y.mean() * system.design.one
    with system.centred(W):
        errors = system.scores(W) - y
        for _ in range(MOST_STEPS):  # One is enough, unless it explains nearly everything.
            step, move, promise, missing = system.solve(W, errors * w, w, slack)
            W -= step
            errors -= move
            squares = (errors**2 * w).sum(axis=(1, 2))
            if (missing**2 * promise <= (3 * SLACK) ** 2 * squares).all():
                break


def _shortest(design: Design, y: Array, roots: Array, alpha: float) -> Array:
    """Of slopes that fit all but alike, only unscaled iterations from zero find the shortest."""
    shape = len(y), len(design.centre)
    X = LinearOperator(
        shape,
        lambda slopes: apply(np.append(slopes, 0.0)[None], design)[0] * roots,
        lambda errors: pull_back((errors * roots)[None], design)[:-1],
        dtype=float,
    )
    # Any tolerance would be relative to the largest column, and hide the words beside a date.
    return lsqr(X, y * roots, np.sqrt(alpha), 0, 0, 0, iter_lim=1000 + 10 * min(shape))[0]
