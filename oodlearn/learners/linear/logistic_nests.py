"""Logistic regression for every cell of a nest, from fits that start from one another."""

import numpy as np

from oodlearn.fitting import LinearRule, Nest, Stacked
from oodlearn.fitting.rules import indicators
from oodlearn.learners.linear.conjugate_gradients import NewtonSystem
from oodlearn.learners.linear.linear_learner import penalty_of
from oodlearn.learners.linear.logistic_newton import is_small, small_nest, truncated_newton

MOST_STIFFNESS = 1e6  # The features' summed squares over the penalty.


def logistic_nest(
    nest: Nest, strength: float, intercept: bool, tol: float, max_iter: int
) -> Stacked | None:
    """It is None if the problem is too stiff, and each cell is better fitted on its own."""
    rows, holds, one = nest.rows, nest.complete(), float(intercept)
    if not is_small(rows.X, rows.n_classes if rows.n_classes > 2 else 1):
        return _fit_each_m(nest, strength, one, tol, max_iter)
    cells, penalty = (nest.m, nest.n, holds), penalty_of(rows.X, strength)
    W = small_nest(rows.X, rows.y, rows.weights, *cells, penalty, one, float(tol), max_iter)
    return Stacked(LinearRule(W[:, None, :-1], W[:, -1:], True), holds)


def _fit_each_m(nest: Nest, strength: float, one: float, tol: float, most: int) -> Stacked | None:
    """The cells of one m are fits on the same rows, less some of the target's.

    So they share each pass over the rows. They start from those of the m before.
    """
    rows, holds = nest.rows, nest.complete()
    system = NewtonSystem.of(rows.X, w := rows.weights, strength, one)
    if not system.spread[:-1].sum() * w.sum() < MOST_STIFFNESS * strength:
        return None
    system, place, Y = system.with_axes(w), np.arange(len(rows)), indicators(rows)
    weights = w * ((place < nest.n[:, None]) | (place >= nest.n[-1]))
    rules = np.zeros((*holds.shape, len(Y), rows.X.shape[1] + 1))
    for j in np.flatnonzero(holds[-1]).tolist():
        own, size = holds[:, j], nest.n[-1] + nest.m[j]
        W, offset = rules[own, max(j - 1, 0)], np.zeros((len(Y), size))
        labelled = Y[:, :size].copy(), weights[own, :size]
        truncated_newton(system.head(size), *labelled, W, offset, tol, most)
        rules[own, j] = W
    rules = rules.reshape(holds.size, len(Y), -1)
    return Stacked(LinearRule(rules[..., :-1].copy(), rules[..., -1], True), holds)
