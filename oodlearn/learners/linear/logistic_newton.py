"""Minimise Σ wᵢ·cross-entropy(offsetᵢ + W zᵢ) + ½ Σ penalty·W² by Newton's method, in place.

zᵢ is a row of the `Design`. Y and the scores are outputs × rows, and W is outputs × columns.
"""

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.design import (
    Design,
    apply,
    pull_back,
    weighted_gram,
    weighted_squares,
)
from oodlearn.kernels.exponential import softmax
from oodlearn.kernels.linalg import add_diagonal, add_scaled, factorise, inner, substitute
from oodlearn.typing import Array

FEW_COLUMNS = 24  # Up to here a fresh Hessian costs less than iterating with a stale one.
ROWS_A_COLUMN = 40  # These are enough for a Hessian that only guides the iterations.


@kernel
def _pull_back(R: Array, design: Design, penalty: Array, W: Array) -> Array:
    """R Zᵀ + penalty·W, flat."""
    total = pull_back(R, design)
    for k in range(len(W)):
        for a in range(len(penalty)):
            total[k * len(penalty) + a] += penalty[a] * W[k, a]
    return total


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
def _curvature(p: Array, w: Array) -> Array:
    curvature = np.empty(len(w))
    for i in range(len(w)):
        curvature[i] = w[i] * max(p[i] * (1 - p[i]), 1e-15)
    return curvature


@kernel
def _factors(design: Design, P: Array, w: Array, penalty: Array, every: int) -> list:
    """Each output's own block of the Hessian, factorised. It reads one strip of rows in `every`."""
    factors = []
    for p in P:
        curvature = _curvature(p, w)
        H = weighted_gram(design, curvature, every)
        if every > 1:  # A rare feature may have been missed.
            for a, square in enumerate(weighted_squares(design, curvature)):
                H[a, a] = max(H[a, a], square / 2) + 1e-9 * square
        add_diagonal(H, penalty)
        factors.append(factorise(H, 1e-14))
    return factors


@kernel
def _fill_diagonal(diagonal: Array, design: Design, P: Array, w: Array, penalty: Array) -> None:
    for k in range(len(P)):
        for a, square in enumerate(weighted_squares(design, _curvature(P[k], w))):
            diagonal[k, a] = square + penalty[a] + 1e-300


@kernel
def _precondition(values: Array, factors: list, diagonal: Array) -> Array:
    """Divide each output's part by its factorised Hessian, or by its diagonal if there is none."""
    result = values.copy()
    parts = result.reshape(diagonal.shape)
    for k in range(len(parts)):
        if factors:
            substitute(*factors[k], parts[k])
        else:
            for a in range(len(parts[k])):
                parts[k, a] /= diagonal[k, a]
    if len(parts) > 1:  # No probability changes if every output moves alike.
        mean = np.zeros(len(parts[0]))
        for part in parts:
            add_scaled(mean, 1 / len(parts), part)
        for part in parts:
            add_scaled(part, -1.0, mean)
    return result


@kernel
def _hessian_times(V: Array, design: Design, P: Array, w: Array, penalty: Array) -> Array:
    moves, mean = apply(V, design), np.zeros(len(w))
    for k in range(len(P)):
        for i in range(len(w)):
            mean[i] += P[k, i] * moves[k, i]
    for k in range(len(P)):
        for i in range(len(w)):
            moves[k, i] = w[i] * P[k, i] * (moves[k, i] - mean[i])
    return _pull_back(moves, design, penalty, V)


@kernel
def _conjugate_gradients(
    gradient: Array,
    design: Design,
    P: Array,
    w: Array,
    penalty: Array,
    stand_in: tuple,
    slack: float,
) -> tuple[Array, int]:
    """H⁻¹ times the gradient, to within the share `slack`, and the products that it took."""
    step, residual = np.zeros(len(gradient)), gradient.copy()
    direction = _precondition(residual, *stand_in)
    left = first = inner(residual, direction)
    products = 0
    while left > slack**2 * first and products < 2 * len(step) + 10:
        product = _hessian_times(direction.reshape(len(P), -1), design, P, w, penalty)
        curvature = inner(direction, product)
        if not curvature > 0:
            return (step if products else direction), products
        add_scaled(step, left / curvature, direction)
        add_scaled(residual, -left / curvature, product)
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


def newton(
    design: Design,
    Y: Array,
    w: Array,
    penalty: Array,
    W: Array,
    tol: float,
    most: int,
    offset: Array,
) -> int:
    """Damped Newton steps, solved by conjugate gradients unless the Hessian is small."""
    strips = -(-len(w) // design.first_strip.shape[1])
    every = max(1, min(len(w) // (ROWS_A_COLUMN * len(penalty)), strips // 16))
    direct = len(Y) == every == 1 and len(penalty) <= FEW_COLUMNS
    # numba compiles no branch that an argument of None rules out.
    return _newton(
        design, Y, w, penalty, W, tol, most, offset, every, None if direct else np.empty(W.shape)
    )


@kernel
def _newton(
    design: Design,
    Y: Array,
    w: Array,
    penalty: Array,
    W: Array,
    tol: float,
    most: int,
    offset: Array,
    every: int,
    diagonal: Array | None,
) -> int:
    columns, scores = len(penalty), apply(W, design)
    add_scaled(scores.reshape(-1), 1.0, offset.reshape(-1))
    P, R = _evaluate(scores, scores, 0.0, Y, w)
    factors = _factors(design, P[:0], w, penalty, every)  # None yet.
    size, products = 1.0, 0
    for steps in range(1, most + 1):
        gradient = _pull_back(R, design, penalty, W)
        # New factors cost about as much as this many products with the Hessian.
        fresh = products * every > columns / 8 + len(Y) - 1
        fresh |= columns <= FEW_COLUMNS and (len(Y) == 1 or steps == 1)
        if fresh:
            factors, products = _factors(design, P, w, penalty, every), 0
        step, slack = gradient.copy(), 0.0
        if fresh and len(Y) == every == 1:
            substitute(*factors[0], step)
        elif diagonal is not None:
            if not factors:
                _fill_diagonal(diagonal, design, P, w, penalty)
            slack = min(0.2, max(size, 0.01))
            step, used = _conjugate_gradients(
                gradient, design, P, w, penalty, (factors, diagonal), slack
            )
            products += used
        promise = inner(gradient, step)
        move = apply(step.reshape(W.shape), design)
        reach = _largest(move)
        pull, curvature = 0.0, 0.0  # The penalty's slope and curvature along the step.
        for j, value in enumerate(W.reshape(-1)):
            pull += penalty[j % columns] * value * step[j]
            curvature += penalty[j % columns] * step[j] ** 2
        # The objective surely falls if its slope is still downward, or no score moves far.
        length = min(1.0, max(30.0, 4 * _largest(scores)) / reach)
        while True:
            P, R = _evaluate(scores, move, -length, Y, w)
            slope = length * curvature - pull - inner(R.reshape(-1), move.reshape(-1))
            if not (slope > 0 and length * reach > 1):
                break
            length *= min(0.95, max(0.1, promise / (promise + slope)))
        add_scaled(W.reshape(-1), -length, step)
        add_scaled(scores.reshape(-1), -length, move.reshape(-1))
        size = max(reach, _largest(step))
        if size * (size / 4 + slack) < tol or not promise > 1e-6 * tol**2:
            return steps
    return most
