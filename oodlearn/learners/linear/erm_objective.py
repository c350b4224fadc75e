"""The objective of `LinearERM`, and Newton's method for it.

Each corner |r| is rounded to √(r² + width²), and the width shrinks to almost nothing. The unknowns
are W (outputs × columns), flat, and then the level above which a loss is in the tail. Y and the
raw outputs are outputs × rows.
"""

from typing import NamedTuple

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.design import (
    Design,
    apply,
    pull_back,
    strip,
    strip_starts,
    weighted_gram,
)
from oodlearn.kernels.exponential import softmax
from oodlearn.kernels.linalg import add_diagonal, add_scaled, factorise, gram, inner, substitute
from oodlearn.typing import Array

LOSSES = ("squared", "absolute", "hinge", "cross_entropy", "brier")
SQUARED, ABSOLUTE, HINGE, CROSS_ENTROPY, BRIER = range(5)
NARROWEST, SHORTEST, MOST_STEPS = 1e-8, 1e-12, 500
BLOCK = 2000  # Rows whose products with every output are held at a time.


class Terms(NamedTuple):
    loss: int
    variance: float
    extreme: float
    tail: float


class Risk(NamedTuple):
    """The objective less its penalty."""

    value: float
    to_level: float  # Its slope in the level.
    losses: Array
    slopes: Array  # Of each row's loss in its outputs.
    emphasis: Array  # Its slope in each row's loss.


@kernel
def _rounded(corner: float, width: float) -> float:
    return np.sqrt(corner * corner + width * width)


@kernel
def _by_distance(raw: Array, Y: Array, loss: int, width: float) -> tuple[Array, Array]:
    """The hinge's Y is ±1."""
    losses, slopes = np.zeros(Y.shape[1]), np.empty(Y.shape)
    for k in range(len(Y)):
        for i in range(len(losses)):
            miss = raw[k, i] - Y[k, i]
            if loss == SQUARED:
                losses[i], slopes[k, i] = miss * miss, 2 * miss
            else:
                size = _rounded(miss, width)
                losses[i] += size if loss == ABSOLUTE else (size - Y[k, i] * miss) / 2
                slopes[k, i] = miss / size if loss == ABSOLUTE else (miss / size - Y[k, i]) / 2
    return losses, slopes


@kernel
def _cross_entropy(raw: Array, Y: Array) -> tuple[Array, Array]:
    losses, P = np.empty(Y.shape[1]), raw.copy()
    softmax(P)
    for i in range(len(losses)):  # Measured from the likeliest class, so that nothing rounds to 0.
        top, likeliest, own = (0.0, 1 - P[0, i], 0.0) if len(Y) == 1 else (-np.inf, 0.0, 0.0)
        for k in range(len(Y)):
            top, likeliest = max(top, raw[k, i]), max(likeliest, P[k, i])
            own += Y[k, i] * raw[k, i]
        losses[i] = top - own - np.log(likeliest)
    P -= Y
    return losses, P


@kernel
def _brier(raw: Array, Y: Array) -> tuple[Array, Array]:
    losses, P = np.zeros(Y.shape[1]), raw.copy()
    softmax(P)
    slopes, classes = P - Y, 2 if len(Y) == 1 else 1  # A lone output stands for two.
    for i in range(len(losses)):
        mean = 0.0
        for k in range(len(Y)):
            losses[i] += classes * slopes[k, i] ** 2
            mean += P[k, i] * slopes[k, i]
        for k in range(len(Y)):
            slopes[k, i] = 2 * classes * P[k, i] * (slopes[k, i] - mean)
    return losses, slopes


@kernel
def risk(raw: Array, level: float, Y: Array, shares: Array, terms: Terms, width: float) -> Risk:
    if terms.loss == BRIER:
        losses, slopes = _brier(raw, Y)
    elif terms.loss == CROSS_ENTROPY:
        losses, slopes = _cross_entropy(raw, Y)
    else:
        losses, slopes = _by_distance(raw, Y, terms.loss, width)
    averse = terms.variance > 0 or terms.extreme > 0
    mean, emphasis = inner(shares, losses), shares.copy() if averse else shares
    value, to_level = mean + terms.extreme * level, terms.extreme
    for i in range(len(losses) if averse else 0):
        value += terms.variance * shares[i] * (losses[i] - mean) ** 2
        excess, stake = losses[i] - level, terms.extreme * shares[i] / terms.tail
        size = _rounded(excess, width)
        in_tail = (1 + excess / size) / 2
        value += stake * (size + excess) / 2
        to_level -= stake * in_tail
        emphasis[i] += 2 * terms.variance * shares[i] * (losses[i] - mean) + stake * in_tail
    return Risk(value, to_level, losses, slopes, emphasis)


@kernel
def _penalty(x: Array, l1: Array, l2: Array, width: float) -> tuple[float, Array]:
    value, gradient = 0.0, np.zeros(len(x))
    for j in range(len(l1)):
        size = _rounded(x[j], width)
        value += l1[j] * size + l2[j] * x[j] * x[j]
        gradient[j] = l1[j] * x[j] / size + 2 * l2[j] * x[j]
    return value, gradient


@kernel
def _curvatures(corners: Array, guesses: Array, width: float) -> Array:
    """The curvature of each corner, softened by the slope that the last step foresaw for it.

    This is the primal-dual method of Chan, Golub and Mulet (1999). It copes with narrow corners.
    """
    curvatures = np.empty(len(corners))
    for i in range(len(corners)):
        size = _rounded(corners[i], width)
        curvatures[i] = max(1 - guesses[i] * corners[i] / size, 0.0) / size
    return curvatures


@kernel
def _foresee(guesses: Array, corners: Array, moves: Array, curvatures: Array, width: float) -> None:
    """Update the guesses for a step that lowers the corners by `moves`. They stay within ±1."""
    for i in range(len(corners)):
        slope = corners[i] / _rounded(corners[i], width) - curvatures[i] * moves[i]
        guesses[i] = min(max(slope, guesses[i] / 100 - 0.99), guesses[i] / 100 + 0.99)


@kernel
def _add_across(
    H: Array, design: Design, V: Array, last: float, weights: Array, factor: float
) -> None:
    """Add factor·Σ weightᵢ·gᵢgᵢᵀ, where gᵢ is vᵢ ⊗ zᵢ followed by `last`."""
    for start in strip_starts(design):
        Z = strip(design, start)
        for first in range(0, Z.shape[1], BLOCK):
            root = np.sqrt(weights[start + first : start + min(first + BLOCK, Z.shape[1])])
            G = np.empty((len(H), len(root)))
            for j in range(len(H) - 1):
                v, z = V[j // len(Z), start + first :], Z[j % len(Z), first:]
                for i in range(len(root)):
                    G[j, i] = v[i] * z[i] * root[i]
            G[-1] = last * root
            add_scaled(H.reshape(-1), factor, gram(G).reshape(-1))


@kernel
def _fill_for_softmax(H: Array, design: Design, P: Array, emphasis: Array) -> None:
    """Probabilities sum to 1, so a class's own block is minus the sum of its others."""
    _add_across(H, design, P, 0.0, emphasis, -1.0)
    columns = len(design.whole)
    for j in range(len(H) - 1):
        own = j - j % columns
        for b in range(columns):
            H[j, own + b] = 0.0
            H[j, own + b] = -H[j, b:-1:columns].sum()
        H[j, j] *= 1 + 1e-13  # No loss changes if every output rises alike.


@kernel
def _fill_by_output(H: Array, design: Design, curvature: Array) -> None:
    for k in range(len(curvature)):
        block = weighted_gram(design, curvature[k], 1)
        first = k * len(block)
        for a in range(len(block)):
            block[a, a] *= 1 + 1e-13  # Keeps a step finite where columns repeat.
            add_scaled(H[first + a, first : first + len(block)], 1.0, block[a])


@kernel
def _hessian(
    design: Design, Y: Array, shares: Array, terms: Terms, now: Risk, curvatures: Array
) -> Array:
    """Of the risk, less any part that curves downward. The tail's `curvatures` come last."""
    size, emphasis = len(Y) * len(design.whole) + 1, np.maximum(now.emphasis, 0.0)
    H = np.zeros((size, size))
    if terms.loss == SQUARED:
        _fill_by_output(H, design, 2 * emphasis.reshape(1, -1))
    elif terms.loss != CROSS_ENTROPY:
        half = 0.5 if terms.loss == HINGE else 1.0
        _fill_by_output(H, design, half * curvatures[: Y.size].reshape(Y.shape) * emphasis)
    elif len(Y) == 1:
        _fill_by_output(H, design, (now.slopes + Y) * (1 - Y - now.slopes) * emphasis)
    else:
        _fill_for_softmax(H, design, now.slopes + Y, emphasis)
    if terms.variance:
        _add_across(H, design, now.slopes, 0.0, shares, 2 * terms.variance)
    if terms.extreme:
        stakes = curvatures[-len(shares) :] * shares
        _add_across(H, design, now.slopes, -1.0, stakes, terms.extreme / terms.tail / 2)
    return H


@kernel
def _corners(x: Array, misses: Array, losses: Array, terms: Terms) -> Array:
    """What passes through a corner: each entry of W, each miss, and each loss less the level."""
    own = misses.size if terms.loss in (ABSOLUTE, HINGE) else 0
    in_tail = losses[: len(losses) if terms.extreme else 0] - x[-1]
    return np.concatenate((x[:-1], misses.reshape(-1)[:own], in_tail))


@kernel
def _solve(H: Array, diagonal: Array, gradient: Array) -> Array:
    full, step = H.copy(), gradient.copy()
    add_diagonal(full, diagonal)
    substitute(*factorise(full, 1e-14), step)
    return step


@kernel
def newton(design: Design, Y: Array, shares: Array, terms: Terms, l1: Array, l2: Array) -> Array:
    """The optimum, for any loss but Brier's. `l1` and `l2` penalise each entry of W."""
    x, raw, width, size = np.zeros(len(l1) + 1), np.zeros(Y.shape), 1.0, len(l1)
    now, H = risk(raw, 0.0, Y, shares, terms, width), np.empty((0, 0))
    guesses = np.zeros_like(_corners(x, raw, now.losses, terms))
    for steps in range(MOST_STEPS):
        before, gradient = _penalty(x, l1, l2, width)
        add_scaled(gradient[:-1], 1.0, pull_back(now.slopes * now.emphasis, design))
        before, gradient[-1] = before + now.value, now.to_level
        corners = _corners(x, raw - Y, now.losses, terms)
        curvatures = _curvatures(corners, guesses, width)
        if not steps or terms.loss != SQUARED or terms.variance or terms.extreme:
            H = _hessian(design, Y, shares, terms, now, curvatures[size:])
        step = _solve(H, l1 * curvatures[:size] + 2 * l2, gradient)
        move, promise = apply(step[:-1].reshape(len(Y), -1), design), inner(gradient, step)
        falls = (now.slopes * move).sum(axis=0) if terms.extreme else now.losses
        _foresee(guesses, corners, _corners(step, move, falls, terms), curvatures, width)

        length = 1.0
        while True:
            tried, tried_raw = x - length * step, raw - length * move
            now = risk(tried_raw, tried[-1], Y, shares, terms, width)
            after = now.value + _penalty(tried, l1, l2, width)[0]
            if after <= before * (1 + 1e-15) - 1e-4 * length * promise:
                x, raw = tried, tried_raw
                break
            if (length := length / 3) <= SHORTEST:
                break
        enough = (width if width > NARROWEST else 1e-12) * (before + 1e-10) / 10
        if length <= SHORTEST or promise < enough:
            if width <= NARROWEST:
                break
            # Where the objective is not convex, small steps keep to a better optimum.
            width = max(width / (3 if terms.variance else 40), NARROWEST)
            now = risk(raw, x[-1], Y, shares, terms, width)
    return x
