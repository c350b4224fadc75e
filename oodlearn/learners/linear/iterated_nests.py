"""Every cell of a nest of wide rows, by conjugate gradients that share each pass over the rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from oodlearn.fitting import LinearRule, Nest, Stacked
from oodlearn.learners.linear.conjugate_gradients import NewtonSystem
from oodlearn.typing import Array

SLACK = 1e-6  # Of a ridge fit's predictions, as a share of its errors.
MOST_STEPS = 4
MOST_STIFFNESS = 3000  # Beyond it, ridge regression is quicker by factors.


def fit_each_m(
    nest: Nest,
    strength: float,
    one: float,
    improve: Callable[[NewtonSystem, Array, Array], None],
    most_stiffness: float,
) -> Stacked | None:
    """The cells of one m are fits on the same rows, less some of the target's.

    They start from those of the m before. `improve` takes their system, weights and rules.
    It is None if the stiffness, the features' summed squares over the penalty, is too great.
    """
    rows, holds = nest.rows, nest.complete()
    system = NewtonSystem.of(rows.X, w := rows.weights, strength, one)
    if not system.spread[:-1].sum() * w.sum() < most_stiffness * strength:
        return None
    system, place = system.with_axes(w), np.arange(len(rows))
    weights = w * ((place < nest.n[:, None]) | (place >= nest.n[-1]))
    outputs = rows.n_classes if rows.n_classes > 2 else 1
    rules = np.zeros((*holds.shape, outputs, rows.X.shape[1] + 1))
    for j in np.flatnonzero(holds[-1]).tolist():
        own, size = holds[:, j], nest.n[-1] + nest.m[j]
        improve(system.head(size), weights[own, :size], W := rules[own, max(j - 1, 0)])
        rules[own, j] = W
    rules = rules.reshape(holds.size, outputs, -1)
    return Stacked(LinearRule(rules[..., :-1].copy(), rules[..., -1], rows.n_classes > 0), holds)


def iterated_ridge(nest: Nest, alpha: float, intercept: bool) -> Stacked | None:
    """Under a strong penalty, as on rows of unit length, iterating is quicker than factorising."""
    improve = partial(improve_ridge, nest.rows.y)
    return fit_each_m(nest, alpha, float(intercept), improve, MOST_STIFFNESS)


def improve_ridge(y: Array, system: NewtonSystem, weights: Array, W: Array) -> None:
    y, w, slack = y[: weights.shape[1]], weights[:, None], np.full(len(W), SLACK)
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
