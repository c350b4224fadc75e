"""The objective of `logistic_newton`, by averaged stochastic gradient descent."""

import numpy as np

from oodlearn.fitting import Rows
from oodlearn.fitting.rules import LinearRule, indicators
from oodlearn.kernels import kernel
from oodlearn.kernels.design import Design, design_of, weighted_squares
from oodlearn.kernels.exponential import softmax
from oodlearn.kernels.random import random_key, shuffle
from oodlearn.learners.linear.linear_learner import penalty_of
from oodlearn.typing import Array


def stochastic_descent(
    rows: Rows, strength: float, intercept: bool, tol: float, most: int, key: int
) -> LinearRule:
    Y, w, d = indicators(rows), rows.weights, rows.X.shape[1]
    centre, W = w @ rows.X * (intercept / w.sum()), np.zeros((len(Y), d + 1))
    design = design_of(rows.X, centre, np.ones(d), float(intercept), whole=False)
    steps = _descend(design, Y, w, penalty_of(rows.X, strength), W, float(tol), most, key)
    coef = W[:, :-1].copy()
    return LinearRule(coef, W[:, -1] - coef @ centre, True, steps, strength)


@kernel
def _descend(
    design: Design,
    Y: Array,
    w: Array,
    penalty: Array,
    W: Array,
    tol: float,
    most: int,
    key: int,
) -> int:
    """Mini-batch steps, scaled for each column. W is their average, with later ones favoured."""
    (outputs, columns), rows, steps = W.shape, len(w), 0
    batch, order = min(max(rows // 32, 1), 256), np.arange(rows)
    squares = weighted_squares(design, w)
    units = 1 / (squares / 4 + penalty + 1e-300)  # Over the most that each column can curve.
    current, gradient = W.copy(), np.zeros(W.shape)
    Z, scores = np.full((batch, columns), design.one), np.zeros((outputs, batch))
    for epoch in range(1, most + 1):
        shuffle(order, random_key(key, epoch))
        rate, before = 1 / np.sqrt(columns * (epoch + columns / batch)), W.copy()
        for first in range(0, rows, batch):
            size = min(batch, rows - first)
            for i in range(size):
                row = order[first + i]
                for a in range(columns - 1):
                    Z[i, a] = design.X[row, a] - design.centre[a]
                for k in range(outputs):
                    score = 0.0
                    for a in range(columns):
                        score += current[k, a] * Z[i, a]
                    scores[k, i] = score
            softmax(scores)
            for i in range(size):
                row = order[first + i]
                for k in range(outputs):
                    residual = w[row] * (rows / batch) * (scores[k, i] - Y[k, row])
                    for a in range(columns):
                        gradient[k, a] += residual * Z[i, a]
            steps += 1
            share = 4 / (steps + 3)
            for k in range(outputs):
                for a in range(columns):
                    current[k, a] -= rate * units[a] * (gradient[k, a] + penalty[a] * current[k, a])
                    W[k, a] += share * (current[k, a] - W[k, a])
                    gradient[k, a] = 0.0
        if np.abs(W - before).max() < tol:
            return epoch
    return most
