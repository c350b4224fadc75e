"""The dual of a two-class support vector machine, by sequential minimal optimisation.

The unknowns are βᵢ = αᵢyᵢ, with Σβ = 0 and low ≤ β ≤ high. A row's residual is yᵢ − Σⱼ βⱼK(xᵢ, xⱼ).
At the optimum no row that can rise has a greater residual than one that can fall.
"""

from typing import NamedTuple

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.bits import as_bits
from oodlearn.kernels.exponential import exponentiate
from oodlearn.kernels.linalg import add_scaled
from oodlearn.typing import Array

LINEAR, GAUSSIAN, POLYNOMIAL = range(3)
MOST_ACTIVE = 2048  # Rows optimised at a time. Their kernel matrix is filled in as it is needed.
WIDE = 48  # Features.
_POSITION = 2 * MOST_ACTIVE - 1
_NEVER = 1e300


class Kernel(NamedTuple):
    kind: int
    gamma: float
    coef0: float
    degree: int


class Gram(NamedTuple):
    """Inner products between some rows, and where each row of a problem is among those."""

    products: Array
    rows: Array

    def take(self, some: Array) -> Gram:
        return Gram(self.products, self.rows[some])


_NO_GRAM = Gram(np.empty((0, 0)), np.empty(0, np.int64))


def solve(
    X: Array,
    y: Array,
    cost: Array,
    similarity: Kernel,
    tol: float,
    most_steps: int,
    gram: Gram | None = None,
) -> tuple[Array, float, int]:
    """β, the intercept and the steps taken, for labels y of ±1. `gram` holds X Xᵀ, if at hand."""
    bound = y * cost
    low, high = np.minimum(bound, 0.0), np.maximum(bound, 0.0)
    beta, residual, steps = np.zeros(len(y)), y.copy(), 0
    if len(y) <= MOST_ACTIVE:
        budget = min(4 * len(y) + 1000, most_steps)
        steps = _optimise(X, gram or _gram(X), beta, residual, low, high, similarity, tol, budget)
    while True:
        top, bottom, intercept = _extremes(beta, residual, low, high)
        if top - bottom < tol or steps >= most_steps:
            return beta, intercept, steps
        # Only rows in a violating pair stay active, the worst first, with those near the margin.
        rise = np.where(beta < high, residual - bottom, -np.inf)
        fall = np.where(beta > low, top - residual, -np.inf)
        free = np.flatnonzero((beta < high) & (beta > low))[: MOST_ACTIVE // 2]
        share = (MOST_ACTIVE - len(free)) // 2
        worst = [
            np.argsort(-violation)[: min(share, (violation > bottom - top).sum())]
            for violation in (rise, fall)
        ]
        active = np.unique(np.concatenate([free, *worst]))
        moved, budget = beta[active], min(100 * len(active) + 1000, most_steps - steps)
        slack = max(tol, (top - bottom) / 10)
        box = low[active], high[active]
        own = X[active], gram.take(active) if gram else _gram(X[active])
        steps += max(1, _optimise(*own, moved, residual[active], *box, similarity, slack, budget))
        changed = moved != beta[active]
        change = (moved - beta[active])[None, changed]
        residual -= expand(X, X[active[changed]], change, similarity)[0]
        beta[active] = moved


def _gram(X: Array) -> Gram:
    """Of wide rows one matrix product is quicker than the few rows of it that are needed."""
    return Gram(X @ X.T, np.arange(len(X))) if X.shape[1] >= WIDE else _NO_GRAM


@kernel
def expand_products(
    products: Array, own: Array, lengths: Array, rows: Array, coef: Array, similarity: Kernel
) -> Array:
    """`expand` for the support `rows`, from their inner products with X and the lengths."""
    sums, values = np.zeros((len(coef), len(lengths))), np.empty(len(lengths))
    for j, row in enumerate(rows):
        for i in range(len(values)):
            values[i] = products[row, i]
        _finish(values, own[row], lengths, similarity)
        for k in range(len(coef)):
            if coef[k, j]:
                add_scaled(sums[k], coef[k, j], values)
    return sums


def expand(X: Array, support: Array, coef: Array, similarity: Kernel) -> Array:
    """Σⱼ coef[k, j]·K(supportⱼ, x) for each k and each row x of X."""
    if similarity.kind == LINEAR:
        return coef @ support @ X.T
    return _expand(X, support, np.ascontiguousarray(coef), similarity)


@kernel
def _lengths(X: Array) -> Array:
    lengths = np.zeros(len(X))
    for i in range(len(X)):
        for a in range(X.shape[1]):
            lengths[i] += X[i, a] ** 2
    return lengths


@kernel
def _finish(values: Array, length: float, lengths: Array, similarity: Kernel) -> None:
    """Turn one row's inner products into kernel values, given the squared lengths."""
    if similarity.kind == GAUSSIAN:
        for j in range(len(values)):
            values[j] = similarity.gamma * (2 * values[j] - length - lengths[j])
        exponentiate(values)
    elif similarity.kind == POLYNOMIAL:
        for j in range(len(values)):
            base, power = similarity.gamma * values[j] + similarity.coef0, 1.0
            for _ in range(similarity.degree):
                power *= base
            values[j] = power


@kernel
def _expand(X: Array, support: Array, coef: Array, similarity: Kernel) -> Array:
    sums, lengths, own = np.zeros((len(coef), len(X))), _lengths(X), _lengths(support)
    for start in range(0, len(support), 256):
        for first in range(0, len(X), 256):
            values = np.dot(support[start : start + 256], X[first : first + 256].T)
            for j in range(len(values)):
                row = values[j]
                _finish(row, own[start + j], lengths[first : first + 256], similarity)
                for k in range(len(coef)):
                    factor, total = coef[k, start + j], sums[k, first:]
                    for i in range(len(row) if factor else 0):
                        total[i] += factor * row[i]
    return sums


@kernel
def _extremes(beta: Array, residual: Array, low: Array, high: Array) -> tuple[float, float, float]:
    """The greatest residual that can rise, the least that can fall, and the intercept."""
    top, bottom, total, free = -np.inf, np.inf, 0.0, 0
    for i in range(len(beta)):
        if beta[i] < high[i]:
            top = max(top, residual[i])
        if beta[i] > low[i]:
            bottom = min(bottom, residual[i])
        if low[i] < beta[i] < high[i]:
            total, free = total + residual[i], free + 1
    return top, bottom, total / free if free else (top + bottom) / 2


@kernel
def _ranked(value: float, position: int) -> int:
    """An integer that sorts as the value does and ends in the position, so argmax vectorises."""
    bits = as_bits(value)
    return ((bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~_POSITION) | position


@kernel
def _move(residual: Array, step: float, rising: Array, falling: Array, no_rise: Array) -> int:
    """Update the residuals, and find the greatest that can rise."""
    best = -(2**63)
    for t in range(len(residual)):
        residual[t] -= step * (rising[t] - falling[t])
        best = max(best, _ranked(residual[t] - no_rise[t], t))
    return best & _POSITION


@kernel
def _partner(
    residual: Array, i: int, row: Array, diagonal: Array, no_fall: Array, tol: float
) -> int:
    """The row whose fall gains most with i's rise, or -1 if none violates by `tol`."""
    best, violations, top, own = 0, 0, residual[i], diagonal[i]
    for t in range(len(residual)):
        violation = max(top - residual[t] - no_fall[t], 0.0)
        violations += violation >= tol
        gain = violation * violation / max(own + diagonal[t] - 2 * row[t], 1e-12)
        best = max(best, (as_bits(gain) & ~_POSITION) | t)
    return best & _POSITION if violations else -1


@kernel
def _optimise(
    X: Array,
    gram: Gram,
    beta: Array,
    residual: Array,
    low: Array,
    high: Array,
    similarity: Kernel,
    tol: float,
    budget: int,
) -> int:
    size = len(X)
    columns, lengths = X[: size - len(gram.rows)].T.copy(), _lengths(X)
    diagonal, no_rise, no_fall = lengths.copy(), np.empty(size), np.empty(size)
    _finish(diagonal, 0.0, 2 * lengths, similarity)  # Each row is at no distance from itself.
    for t in range(size):
        no_rise[t], no_fall[t] = _NEVER * (beta[t] >= high[t]), _NEVER * (beta[t] <= low[t])
    cache, slots = np.empty((size, size)), np.full(size + 1, -1)  # The last counts those in use.

    def row_of(t: int) -> Array:
        if slots[t] < 0:
            slots[t] = slots[size] = slots[size] + 1
            if len(gram.rows):
                slot, row = slots[t], gram.rows[t]
                for j in range(size):
                    cache[slot, j] = gram.products[row, np.uint64(gram.rows[j])]
            else:
                np.dot(X[t], columns, cache[slots[t]])
            _finish(cache[slots[t]], lengths[t], lengths, similarity)
        return cache[slots[t]]

    i = _move(residual, 0.0, lengths, lengths, no_rise)
    for steps in range(budget):
        rising = row_of(i)
        j = _partner(residual, i, rising, diagonal, no_fall, tol)
        if j < 0 or no_rise[i]:
            return steps
        falling = row_of(j)
        ideal = (residual[i] - residual[j]) / max(diagonal[i] + diagonal[j] - 2 * rising[j], 1e-12)
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        step = min(ideal, room_i, room_j)
        beta[i] = high[i] if step == room_i else beta[i] + step
        beta[j] = low[j] if step == room_j else beta[j] - step
        for t in (i, j):
            no_rise[t], no_fall[t] = _NEVER * (beta[t] >= high[t]), _NEVER * (beta[t] <= low[t])
        i = _move(residual, step, rising, falling, no_rise)
    return budget
