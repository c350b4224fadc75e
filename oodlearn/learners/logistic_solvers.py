"""Minimise Σ wᵢ·cross-entropy(offsetᵢ + W zᵢ) + ½ Σ penalty·W², in place.

Z is columns × rows, Y and the scores are outputs × rows, and W is outputs × columns.
"""

import numpy as np

from oodlearn.compiled import kernel
from oodlearn.compiled.exponential import softmax
from oodlearn.compiled.linalg import add_scaled, factorise, gram, inner, substitute, transpose_into
from oodlearn.compiled.random import random_key, shuffle
from oodlearn.samples import Array

FEW_COLUMNS = 24  # Up to here a fresh Hessian costs less than iterating with a stale one.
BLOCK = 2000


@kernel
def design(X: Array, w: Array, strength: float, intercept: bool) -> tuple[Array, Array, Array]:
    """Centred features with a last column for the intercept; their centre; their penalties."""
    rows, d = X.shape
    Z, centre, penalty = np.empty((d + 1, rows)), np.zeros(d), np.full(d + 1, strength)
    transpose_into(Z, X)
    Z[d] = 1.0 if intercept else 0.0
    if intercept:
        penalty[d], total = 0.0, inner(Z[d], w)
        for a in range(d):
            centre[a] = mean = inner(Z[a], w) / total
            for i in range(rows):
                Z[a, i] -= mean
    return Z, centre, penalty


@kernel
def _scores(W: Array, Z: Array) -> Array:
    if len(W) > 1:
        return np.dot(W, Z)
    return np.dot(W[0], Z).reshape(1, -1)


@kernel
def _pull_back(R: Array, Z: Array, penalty: Array, W: Array) -> Array:
    """R Zᵀ + penalty·W, flat."""
    total = np.dot(R, Z.T) if len(R) > 1 else np.dot(Z, R[0]).reshape(1, -1)
    for k in range(len(W)):
        for a in range(len(Z)):
            total[k, a] += penalty[a] * W[k, a]
    return total.reshape(-1)


@kernel
def _evaluate(scores: Array, move: Array, length: float, Y: Array, w: Array) -> tuple[Array, Array]:
    """Probabilities and weighted residuals at scores + length·move."""
    P, R = scores.copy(), np.empty(Y.shape)
    add_scaled(P.reshape(-1), length, move.reshape(-1))
    softmax(P)
    for k in range(len(Y)):
        for i in range(len(w)):
            R[k, i] = w[i] * (P[k, i] - Y[k, i])
    return P, R


@kernel
def _mean_curvature(P: Array, w: Array) -> Array:
    curvature = np.zeros(len(w))
    for k in range(len(P)):
        for i in range(len(w)):
            curvature[i] += w[i] * max(P[k, i] * (1 - P[k, i]), 1e-15) / max(len(P) - 1, 1)
    return curvature


@kernel
def _hessian(Z: Array, curvature: Array, penalty: Array) -> Array:
    """Exact for two classes; for more, one block that stands in for every class's."""
    H = np.zeros((len(Z), len(Z)))
    for first in range(0, len(curvature), BLOCK):
        root = np.sqrt(curvature[first : first + BLOCK])
        scaled = np.empty((len(Z), len(root)))
        for a in range(len(Z)):
            column = Z[a, first:]
            for i in range(len(root)):
                scaled[a, i] = column[i] * root[i]
        add_scaled(H.reshape(-1), 1.0, gram(scaled).reshape(-1))
    for a in range(len(Z)):
        H[a, a] += penalty[a]
    return H


@kernel
def _diagonal(Z: Array, curvature: Array, penalty: Array) -> Array:
    diagonal = np.empty(len(Z))
    for a in range(len(Z)):
        total = penalty[a] + 1e-300
        for i in range(len(curvature)):
            total += curvature[i] * Z[a, i] ** 2
        diagonal[a] = total
    return diagonal


@kernel
def _precondition(values: Array, L: Array, pivots: Array, diagonal: Array) -> Array:
    """Divide each output's part by the factorised Hessian, or by its diagonal if there is none."""
    result = values.copy()
    for part in result.reshape(-1, len(diagonal)):
        if len(pivots):
            substitute(L, pivots, part)
        else:
            for a in range(len(part)):
                part[a] /= diagonal[a]
    return result


@kernel
def _hessian_times(V: Array, Z: Array, P: Array, w: Array, penalty: Array) -> Array:
    moves, mean = _scores(V, Z), np.zeros(len(w))
    for k in range(len(P)):
        for i in range(len(w)):
            mean[i] += P[k, i] * moves[k, i]
    for k in range(len(P)):
        for i in range(len(w)):
            moves[k, i] = w[i] * P[k, i] * (moves[k, i] - mean[i])
    return _pull_back(moves, Z, penalty, V)


@kernel
def _conjugate_gradients(
    gradient: Array, Z: Array, P: Array, w: Array, penalty: Array, stand_in: tuple, slack: float
) -> tuple[Array, int]:
    """H⁻¹ times the gradient, to within the share `slack`, and the products that it took."""
    step, residual = np.zeros(len(gradient)), gradient.copy()
    direction = _precondition(residual, *stand_in)
    left = first = inner(residual, direction)
    products = 0
    while left > slack**2 * first and products < 2 * len(step) + 10:
        bent = _hessian_times(direction.reshape(len(P), -1), Z, P, w, penalty)
        bend = inner(direction, bent)
        if not bend > 0:
            return (step if products else direction), products
        add_scaled(step, left / bend, direction)
        add_scaled(residual, -left / bend, bent)
        following = _precondition(residual, *stand_in)
        before, left = left, inner(residual, following)
        add_scaled(following, left / before, direction)
        direction, products = following, products + 1
    return step, products


@kernel
def _largest(values: Array) -> float:
    largest = 0.0
    for value in values.reshape(-1):
        if abs(value) > largest:
            largest = abs(value)
    return largest


@kernel
def newton(
    Z: Array, Y: Array, w: Array, penalty: Array, offset: Array, W: Array, tol: float, most: int
) -> int:
    """Damped Newton steps, solved by conjugate gradients unless the Hessian is small."""
    scores = _scores(W, Z)
    add_scaled(scores.reshape(-1), 1.0, offset.reshape(-1))
    P, R = _evaluate(scores, scores, 0.0, Y, w)
    L, pivots = np.empty((0, 0)), np.empty(0, np.int64)
    diagonal, size, products = penalty, 1.0, 0
    for steps in range(1, most + 1):
        gradient, curvature = _pull_back(R, Z, penalty, W), _mean_curvature(P, w)
        fresh = len(Z) <= FEW_COLUMNS or products * len(Y) > len(Z) / 2
        if fresh:
            L, pivots = factorise(_hessian(Z, curvature, penalty), 1e-14)
            products = 0
        elif not len(pivots):
            diagonal = _diagonal(Z, curvature, penalty)
        if fresh and len(Y) == 1:
            step, slack = _precondition(gradient, L, pivots, diagonal), 0.0
        else:
            slack = min(0.2, max(size, 0.01))
            step, used = _conjugate_gradients(
                gradient, Z, P, w, penalty, (L, pivots, diagonal), slack
            )
            products += used
        promise = inner(gradient, step)
        move = _scores(step.reshape(W.shape), Z)
        reach = _largest(move)
        pull, bend = 0.0, 0.0  # The penalty's slope and curvature along the step.
        for j, value in enumerate(W.reshape(-1)):
            pull += penalty[j % len(Z)] * value * step[j]
            bend += penalty[j % len(Z)] * step[j] ** 2
        # The objective surely falls if its slope is still downward, or no score moves far.
        length = min(1.0, 30 / reach)
        while True:
            P, R = _evaluate(scores, move, -length, Y, w)
            slope = length * bend - pull - inner(R.reshape(-1), move.reshape(-1))
            if not (slope > 0 and length * reach > 1):
                break
            length *= min(0.95, max(0.1, promise / (promise + slope)))
        add_scaled(W.reshape(-1), -length, step)
        add_scaled(scores.reshape(-1), -length, move.reshape(-1))
        size = max(reach, _largest(step))
        if size * (size / 4 + slack) < tol or not promise > 1e-6 * tol**2:
            return steps
    return most


@kernel
def _columns(values: Array, rows: Array) -> Array:
    chosen = np.empty((len(values), len(rows)))
    for a in range(len(values)):
        for i in range(len(rows)):
            chosen[a, i] = values[a, rows[i]]
    return chosen


@kernel
def stochastic_descent(
    Z: Array,
    Y: Array,
    w: Array,
    penalty: Array,
    offset: Array,
    W: Array,
    tol: float,
    most: int,
    key: int,
) -> int:
    """Mini-batch steps, scaled for each column. W is their average, with later ones favoured."""
    rows, steps = len(w), 0
    batch, order = min(max(rows // 32, 1), 256), np.arange(rows)
    diagonal = _diagonal(Z, w / 4, penalty)
    current, average = W.copy(), W.reshape(-1)
    for epoch in range(1, most + 1):
        shuffle(order, random_key(key, epoch))
        rate, before = 1 / np.sqrt(len(Z) * (epoch + len(Z) / batch)), average.copy()
        for first in range(0, rows, batch):
            chosen = order[first : first + batch]
            features, weights = _columns(Z, chosen), w[chosen] * (rows / batch)
            scores = _scores(current, features)
            _, R = _evaluate(scores, _columns(offset, chosen), 1.0, _columns(Y, chosen), weights)
            gradient = _pull_back(R, features, penalty, current)
            steps += 1
            for j in range(len(gradient)):
                k, a = divmod(j, len(Z))
                current[k, a] -= rate * gradient[j] / diagonal[a]
                average[j] += (current[k, a] - average[j]) * 4 / (steps + 3)
        add_scaled(before, -1.0, average)
        if _largest(before) < tol:
            return epoch
    return most
