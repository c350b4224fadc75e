"""Minimise Σ wᵢ·cross-entropy(offsetᵢ + W zᵢ) + ½ Σ penalty·W² by damped Newton steps.

zᵢ is a row of features, and a 1 for the intercept. Y and the scores are outputs × rows, and W is
outputs × columns. A small Hessian is factorised, and a larger one left to conjugate gradients.
"""

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.bits import as_bits, as_float
from oodlearn.kernels.design import centred_columns
from oodlearn.kernels.exponential import softmax
from oodlearn.kernels.linalg import factorise, inner, substitute
from oodlearn.kernels.products import add_combinations, inner_products
from oodlearn.learners.linear.conjugate_gradients import NewtonSystem
from oodlearn.typing import Array

MOST_ENTRIES, MOST_FEATURES = 2**20, 63  # Of one output whose Hessian is factorised at every step.
MOST_SLACK = 0.1  # The share of a step that conjugate gradients may leave out.
TINY = 2**12  # Terms of a product with the Hessian. Up to here, all but exact steps cost no more.


def is_small(X: Array, outputs: int) -> bool:
    dense = isinstance(X, np.ndarray)
    return dense and outputs == 1 and X.size <= MOST_ENTRIES and X.shape[1] <= MOST_FEATURES


def truncated_newton(
    system: NewtonSystem, Y: Array, weights: Array, W: Array, offset: Array, tol: float, most: int
) -> int:
    """Improve the rules W in place, one for each row of `weights`, and count the steps."""
    with system.centred(W):
        most_slack = MOST_SLACK if W.size * Y.shape[1] > TINY else 1e-5
        scores, slack, steps = system.scores(W) + offset, np.full(len(W), most_slack), 0
        slopes, curvatures = np.empty(scores.shape), np.empty(scores.shape)
        for own, *rest in zip(scores, weights, slopes, curvatures, strict=True):
            _derive(own, own, 0.0, Y, *rest)
        state = Y, weights, system.penalty, slopes, curvatures, slack, most_slack, float(tol)
        while (steps := steps + 1) <= most:
            step = system.solve(W, slopes, curvatures, slack)
            if _advance_each(W, scores, *step, *state):
                break
    return min(steps, most)


@kernel
def _derive(
    scores: Array, move: Array, length: float, Y: Array, w: Array, slopes: Array, curvatures: Array
) -> float:
    """Fill in the rows' derivatives at scores − length·move, and give the loss's slope there."""
    for k in range(len(Y)):
        for i in range(len(w)):
            curvatures[k, i] = scores[k, i] - length * move[k, i]
    softmax(curvatures)
    slope, lone = 0.0, len(Y) == 1
    for k in range(len(Y)):
        for i in range(len(w)):
            p = curvatures[k, i]
            slopes[k, i] = own = w[i] * (p - Y[k, i])
            curvatures[k, i] = w[i] * max(p * (1 - lone * p), 1e-15)
            slope -= own * move[k, i]
    return slope


@kernel
def _largest(values: Array) -> float:
    largest = 0
    for k in range(len(values)):
        for i in range(values.shape[1]):  # Sizes rank as their bits do, and integers vectorise.
            largest = max(largest, as_bits(abs(values[k, i])))
    return as_float(largest)


@kernel
def _subtract(values: Array, length: float, step: Array) -> None:
    for k in range(len(values)):
        for i in range(values.shape[1]):
            values[k, i] -= length * step[k, i]


@kernel
def _advance(
    W: Array,
    scores: Array,
    step: Array,
    move: Array,
    promise: float,
    Y: Array,
    w: Array,
    penalty: Array,
    slopes: Array,
    curvatures: Array,
) -> float:
    """Go as far along the step as is safe, and give its size."""
    pull, curvature, reach = 0.0, 0.0, _largest(move)  # The penalty's slope and curvature.
    for k in range(len(W)):
        for a in range(len(penalty)):
            pull += penalty[a] * W[k, a] * step[k, a]
            curvature += penalty[a] * step[k, a] * step[k, a]
    # The objective surely falls if its slope is still downward, or no score moves far.
    length = min(1.0, max(30.0, 4 * _largest(scores)) / reach)
    while True:
        slope = length * curvature - pull + _derive(scores, move, length, Y, w, slopes, curvatures)
        if not (slope > 0 and length * reach > 1):
            break
        length *= min(0.95, max(0.1, promise / (promise + slope)))
    _subtract(W, length, step)
    _subtract(scores, length, move)
    return max(reach, _largest(step))


@kernel
def _is_last(size: float, slack: float, promise: float, tol: float) -> bool:
    return size * (size / 4 + slack) < tol or not promise > 1e-6 * tol * tol


@kernel
def _advance_each(
    W: Array,
    scores: Array,
    step: Array,
    move: Array,
    promise: Array,
    missing: Array,
    Y: Array,
    weights: Array,
    penalty: Array,
    slopes: Array,
    curvatures: Array,
    slack: Array,
    most_slack: float,
    tol: float,
) -> bool:
    """Whether that was the last step of every fit."""
    done = True
    for f in range(len(W)):
        along = W[f], scores[f], step[f], move[f], promise[f]
        size = _advance(*along, Y, weights[f], penalty, slopes[f], curvatures[f])
        done &= _is_last(size, missing[f], promise[f], tol)
        # The next step need be no more exact than Newton's method is, or than `tol` asks.
        coming = size * (size / 16 + slack[f])
        slack[f] = min(most_slack, max(coming / 4, tol / coming / 32))
    return done


@kernel
def small_newton(
    Z: Array,
    centre: Array,
    Y: Array,
    w: Array,
    penalty: Array,
    W: Array,
    scores: Array,
    tol: float,
    most: int,
) -> int:
    """Improve a rule of one output in place, and count the steps. `scores` begin as the offset."""
    columns, rows = Z.shape
    scaled, H = np.empty((columns + 1, rows)), np.empty((columns + 1, columns))
    slopes, curvatures, move = scaled[columns:], np.empty((1, rows)), np.empty((1, rows))
    step = np.empty((1, columns))
    W[0, -1] += inner(centre, W[0])
    add_combinations(scores, W, Z)
    _derive(scores, scores, 0.0, Y, w, slopes, curvatures)
    steps = 0
    while steps < most:
        steps += 1
        for a in range(columns):
            for i in range(rows):
                scaled[a, i] = Z[a, i] * curvatures[0, i]
        inner_products(H, scaled, Z)  # Its last row is the loss's gradient.
        for a in range(columns):
            H[a, a] += penalty[a]
            step[0, a] = H[columns, a] = H[columns, a] + penalty[a] * W[0, a]
        substitute(*factorise(H[:columns], 1e-14), step[0])
        for i in range(rows):
            move[0, i] = 0.0
        add_combinations(move, step, Z)
        promise = inner(H[columns], step[0])
        size = _advance(W, scores, step, move, promise, Y, w, penalty, slopes, curvatures)
        if _is_last(size, 0.0, promise, tol):
            break
    W[0, -1] -= inner(centre, W[0])
    return steps


@kernel
def small_nest(
    X: Array,
    y: Array,
    w: Array,
    m: Array,
    n: Array,
    holds: Array,
    penalty: Array,
    one: float,
    tol: float,
    most: int,
) -> Array:
    """The coefficients and intercept of each cell that holds. Each starts from the last."""
    rules, W = np.zeros((holds.size, len(penalty))), np.zeros((1, len(penalty)))
    for j in range(len(m)):
        for i in range(len(n)):
            if not holds[i, j]:
                continue
            index, own = np.empty(n[i] + m[j], np.int64), np.zeros((3, n[i] + m[j]))
            for r in range(len(index)):
                index[r] = row = r if r < n[i] else r + n[-1] - n[i]
                own[0, r], own[1, r] = y[row], w[row]
            Z, centre = centred_columns(X, index, own[1], one)
            small_newton(Z, centre, own[:1], own[1], penalty, W, own[2:], tol, most)
            for a in range(len(penalty)):
                rules[i * len(m) + j, a] = W[0, a]
    return rules
