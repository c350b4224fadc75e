"""Means and scatter matrices for every cell of a nest, from one pass over its rows.

The columns are the features, then y or an indicator for each class.
"""

from typing import NamedTuple

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import gram, transpose_into
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

BLOCK = 1000  # Rows that are centred at a time.
MOST_STACKED = 2**24  # Entries of all the cells' scatter matrices together.


class Moments(NamedTuple):
    """Each has a leading axis of cells."""

    weight: Array
    mean: Array
    scatter: Array

    @classmethod
    def of_nest(cls, nest: Nest) -> "Moments":
        rows = nest.rows
        return cls(*_moments(rows.X, rows.y, rows.weights, rows.n_classes, nest.m, nest.n))

    @classmethod
    def of(cls, rows: Rows) -> "Moments":
        return cls.of_nest(Nest.of(rows))


def worth_stacking(nest: Nest) -> bool:
    columns = nest.rows.X.shape[1] + nest.rows.n_classes
    return (
        nest.rows.form == "matrix"
        and columns <= 400
        and len(nest.m) * len(nest.n) * columns**2 <= MOST_STACKED
    )


@kernel
def _merge(
    weight: float, mean: Array, scatter: Array, more: float, more_mean: Array, more_scatter: Array
) -> float:
    """Chan's update, in place. Unlike raw sums it keeps a constant column's scatter at zero."""
    if more == 0:
        return weight
    share = more / (weight + more)
    for a in range(len(mean)):
        pull = (more_mean[a] - mean[a]) * weight * share
        for b in range(len(mean)):
            scatter[a, b] += more_scatter[a, b] + pull * (more_mean[b] - mean[b])
    for a in range(len(mean)):
        mean[a] += share * (more_mean[a] - mean[a])
    return weight + more


@kernel
def _block(X: Array, y: Array, w: Array, n_classes: int) -> tuple[float, Array, Array]:
    rows, features = X.shape
    Z = np.zeros((features + max(n_classes, 1), rows))
    weight, root = 0.0, np.empty(rows)
    transpose_into(Z, X)
    for i in range(rows):
        if n_classes:
            Z[features + int(y[i]), i] = 1.0
        else:
            Z[features, i] = y[i]
    for i in range(rows):
        weight += w[i]
        root[i] = np.sqrt(w[i])
    mean = np.empty(len(Z))
    for a in range(len(Z)):
        first, total = Z[a, 0], 0.0
        for i in range(rows):
            total += w[i] * (Z[a, i] - first)
        mean[a] = centre = first + total / weight
        for i in range(rows):
            Z[a, i] = (Z[a, i] - centre) * root[i]
    return weight, mean, gram(Z)


@kernel
def _empty(cells: int, size: int) -> tuple[Array, Array, Array]:
    return np.zeros(cells), np.zeros((cells, size)), np.zeros((cells, size, size))


@kernel
def _prefixes(
    X: Array, y: Array, w: Array, n_classes: int, sizes: Array
) -> tuple[Array, Array, Array]:
    weight, mean, scatter = _empty(len(sizes), X.shape[1] + max(n_classes, 1))
    for k in range(len(sizes)):
        if k:
            weight[k] = _merge(0.0, mean[k], scatter[k], weight[k - 1], mean[k - 1], scatter[k - 1])
        for first in range(sizes[k - 1] if k else 0, sizes[k], BLOCK):
            stop = min(first + BLOCK, sizes[k])
            more = _block(X[first:stop], y[first:stop], w[first:stop], n_classes)
            weight[k] = _merge(weight[k], mean[k], scatter[k], *more)
    return weight, mean, scatter


@kernel
def _moments(
    X: Array, y: Array, w: Array, n_classes: int, m: Array, n: Array
) -> tuple[Array, Array, Array]:
    target = _prefixes(X, y, w, n_classes, n)
    source = _prefixes(X[n[-1] :], y[n[-1] :], w[n[-1] :], n_classes, m)
    weight, mean, scatter = _empty(len(n) * len(m), target[1].shape[1])
    for cell in range(len(weight)):
        for side, k in ((target, cell // len(m)), (source, cell % len(m))):
            weight[cell] = _merge(
                weight[cell], mean[cell], scatter[cell], side[0][k], side[1][k], side[2][k]
            )
    return weight, mean, scatter
