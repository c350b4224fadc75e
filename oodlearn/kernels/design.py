"""The design matrix Z of a linear rule, as columns × rows. A large one is never held whole.

Its columns are the features less `centre`, times `unit`, and last the intercept's, all `one`.
"""

from typing import NamedTuple

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import add_scaled, gram, transpose_into
from oodlearn.typing import Array

MOST_ROWS, MOST_ENTRIES = 10_000, 2**19  # Of one that is held whole.
STRIP = 250  # Rows of a larger one that are made at a time.


class Design(NamedTuple):
    X: Array
    centre: Array
    unit: Array
    one: float
    first_strip: Array  # Usually all of Z.


@kernel
def _columns(X: Array, centre: Array, unit: Array, one: float) -> Array:
    Z = np.empty((len(centre) + 1, len(X)))
    transpose_into(Z, X)
    for a in range(len(centre)):
        for i in range(len(X)):
            Z[a, i] = (Z[a, i] - centre[a]) * unit[a]
    Z[-1] = one
    return Z


@kernel
def design_of(X: Array, centre: Array, unit: Array, one: float) -> Design:
    rows = len(X) if len(X) <= MOST_ROWS and X.size <= MOST_ENTRIES else STRIP
    return Design(X, centre, unit, one, _columns(X[:rows], centre, unit, one))


@kernel
def strip_starts(design: Design) -> range:
    return range(0, len(design.X), design.first_strip.shape[1])


@kernel
def strip(design: Design, first: int) -> Array:
    X, centre, unit, one, Z = design
    return _columns(X[first : first + Z.shape[1]], centre, unit, one) if first else Z


@kernel
def _scale(W: Array, unit: Array, one: float) -> None:
    for k in range(len(W)):
        for a in range(W.shape[1]):
            W[k, a] *= unit[a] if a < len(unit) else one


@kernel
def apply(W: Array, design: Design) -> Array:
    """W Z."""
    X, centre, unit, one, Z = design
    if Z.shape[1] == len(X):
        return np.dot(W, Z) if len(W) > 1 else np.dot(W[0], Z).reshape(1, -1)
    scores, slopes = np.empty((len(W), len(X))), W.copy()
    _scale(slopes, unit, one)
    for i in range(len(X)):
        for k in range(len(W)):
            score = slopes[k, -1]
            for a in range(len(centre)):
                score += slopes[k, a] * (X[i, a] - centre[a])
            scores[k, i] = score
    return scores


@kernel
def pull_back(R: Array, design: Design) -> Array:
    """R Zᵀ, flat."""
    X, centre, unit, one, Z = design
    if Z.shape[1] == len(X):
        return np.dot(R, Z.T).reshape(-1) if len(R) > 1 else np.dot(Z, R[0])
    total = np.zeros((len(R), len(Z)))
    for i in range(len(X)):
        for k in range(len(R)):
            factor = R[k, i]
            for a in range(len(centre)):
                total[k, a] += factor * (X[i, a] - centre[a])
            total[k, -1] += factor
    _scale(total, unit, one)
    return total.reshape(-1)


@kernel
def weighted_gram(design: Design, weights: Array, every: int) -> Array:
    """Z diag(weights) Zᵀ. With `every` above 1 it is estimated, from one strip in so many."""
    columns, rows = design.first_strip.shape
    total = np.zeros((columns, columns))
    for first in range(0, len(design.X), rows * every):
        Z = strip(design, first)
        scaled, root = np.empty(Z.shape), np.sqrt(weights[first : first + rows])
        for a in range(columns):
            for i in range(len(root)):
                scaled[a, i] = Z[a, i] * root[i]
        add_scaled(total.reshape(-1), float(every), gram(scaled).reshape(-1))
    return total


@kernel
def weighted_squares(design: Design, weights: Array) -> Array:
    """The diagonal of `weighted_gram`."""
    X, centre, unit, one, Z = design
    total = np.zeros(len(Z))
    for i in range(len(X)):
        weight = weights[i]
        for a in range(len(centre)):
            total[a] += weight * ((X[i, a] - centre[a]) * unit[a]) ** 2
        total[-1] += weight * one
    return total
