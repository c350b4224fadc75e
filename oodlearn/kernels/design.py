"""The design matrix Z of a linear rule, as columns × rows. A large one is made in strips.

Its columns are the features less `centre`, times `unit`, and last the intercept's, all `one`.
"""

from typing import Any, NamedTuple

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import add_scaled, gram, inner, transpose_into
from oodlearn.kernels.products import add_combinations, aligned, inner_products
from oodlearn.kernels.sparse import add_sparse_combinations, add_sparse_products
from oodlearn.typing import Array

MOST_ROWS, MOST_ENTRIES = 10_000, 2**19  # Of one that is held whole.
FAR = 1e4  # Spreads from 0. Products with such a feature would lose digits, unless it is centred.
STRIP = 250  # Rows of a larger one that are made at a time.


class Design(NamedTuple):
    X: Array
    centre: Array
    unit: Array
    one: float
    whole: Array  # Z, or none of its rows.
    sparse: Any = None  # Stands for an X of no columns. Only `apply` and `pull_back` take it.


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
def centred_columns(X: Array, index: Array, w: Array, one: float) -> tuple[Array, Array]:
    """The whole Z of the rows at `index`, in their own units, and the centre that it has."""
    d, total = X.shape[1], 0.0
    Z, centre = np.empty((d + 1, len(w))), np.empty(d)
    for i in range(len(w)):
        total += w[i]
        Z[d, i] = one
        for a in range(d):
            Z[a, i] = X[index[i], a]
    for a in range(d):
        centre[a] = mean = inner(Z[a], w) * one / total
        for i in range(len(w)):
            Z[a, i] -= mean
    return Z, centre


@kernel
def centre_into(single: Array, X: Array, centre: Array, w: Array, one: float) -> Array:
    """Write X less `centre` to `single`, if that has rows. Give each column's mean square."""
    spread, total = np.zeros(len(centre) + 1), w.sum()
    for i in range(len(X)):
        share = w[i] / total
        for a in range(len(centre)):
            spread[a] += share * (X[i, a] - centre[a]) ** 2
        for a in range(len(centre) if len(single) else 0):
            single[i, a] = X[i, a] - centre[a]
    spread[-1] = one
    return spread


def design_of(
    X: Array, centre: Array, unit: Array, one: float, whole: bool | None = None
) -> Design:
    if (np.abs(centre) > FAR * np.abs(X[:32] - centre).max(axis=0)).any():
        X, centre = X - centre, np.zeros(len(centre))
    whole = len(X) <= MOST_ROWS and X.size <= MOST_ENTRIES if whole is None else whole
    return Design(X, centre, unit, one, _columns(X if whole else X[:0], centre, unit, one))


def sparse_design(X: Any, centre: Array, one: float) -> Design:
    """Unsigned places spare the loops a check for negative ones."""
    entries = X.indptr.astype(np.uint64), X.indices.astype(np.uint32), X.data.astype(float)
    none, whole = np.empty((X.shape[0], 0)), np.empty((len(centre) + 1, 0))
    return Design(none, centre, np.ones(len(centre)), one, whole, entries)


@kernel
def strip_starts(design: Design) -> range:
    return range(0, len(design.X), design.whole.shape[1] or STRIP)


@kernel
def strip(design: Design, first: int) -> Array:
    X, centre, unit, one, Z, _ = design
    return Z if Z.shape[1] else _columns(X[first : first + STRIP], centre, unit, one)


@kernel
def apply(W: Array, design: Design) -> Array:
    """W Z, in the precision of X."""
    X, centre, unit, one, Z, _ = design
    scores = np.zeros((len(W), len(X)), X.dtype)
    slopes = aligned(len(W), len(unit), X.dtype)
    if Z.shape[1]:
        add_combinations(scores, W, Z)
        return scores
    for k in range(len(W)):
        for a in range(len(unit)):
            slopes[k, a] = W[k, a] * unit[a]
    inner_products(scores, slopes, X)
    add_sparse_products(scores, slopes, design.sparse)
    for k in range(len(W)):
        intercept = W[k, -1] * one
        for a in range(len(unit)):
            intercept -= slopes[k, a] * centre[a]
        for i in range(len(X)):
            scores[k, i] += intercept
    return scores


@kernel
def pull_back(R: Array, design: Design) -> Array:
    """R Zᵀ, flat."""
    X, centre, unit, one, Z, _ = design
    total, slopes = np.zeros((len(R), len(Z))), aligned(len(R), len(unit), X.dtype)
    if Z.shape[1]:
        inner_products(total, R, Z)
        return total.reshape(-1)
    slopes.fill(0)
    add_combinations(slopes, R, X)
    add_sparse_combinations(slopes, R, design.sparse)
    for k in range(len(R)):
        level = 0.0
        for i in range(len(X)):
            level += R[k, i]
        for a in range(len(unit)):
            total[k, a] = (slopes[k, a] - level * centre[a]) * unit[a]
        total[k, -1] = level * one
    return total.reshape(-1)


@kernel
def weighted_gram(design: Design, weights: Array, every: int) -> Array:
    """Z diag(weights) Zᵀ. With `every` above 1 it is estimated, from one strip in so many."""
    columns, rows = len(design.whole), design.whole.shape[1] or STRIP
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
    X, centre, unit, one, Z, _ = design
    total = np.zeros(len(Z))
    for i in range(len(X)):
        weight = weights[i]
        for a in range(len(centre)):
            total[a] += weight * ((X[i, a] - centre[a]) * unit[a]) ** 2
        total[-1] += weight * one
    return total
