"""Means and scatter matrices for every cell of a nest, from one pass over its rows.

The columns are the features, then y or an indicator for each class.
"""

from typing import NamedTuple

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import gram, transpose_into
from oodlearn.kernels.scatter import join
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

BLOCK = 1000  # Rows that are centred at a time.
MOST_STACKED = 2**24  # Entries of all the scatter matrices together.


class Moments(NamedTuple):
    """Of the first target rows for each n, then the source's for each m. `of_cell` joins two."""

    weight: Array
    mean: Array
    scatter: Array
    sizes: int  # How many n there are.

    @classmethod
    def of_nest(cls, nest: Nest) -> Moments:
        rows = nest.rows
        found = _moments(rows.X, rows.y, rows.weights, rows.n_classes, nest.m, nest.n)
        return cls._make((*found, len(nest.n)))

    @classmethod
    def of(cls, rows: Rows) -> Moments:
        return cls.of_nest(Nest.of(rows))


def worth_stacking(nest: Nest) -> bool:
    columns = nest.rows.X.shape[1] + nest.rows.n_classes
    return (
        nest.rows.form == "matrix"
        and columns <= 400
        and (len(nest.m) + len(nest.n)) * columns**2 <= MOST_STACKED
    )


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
def _moments(
    X: Array, y: Array, w: Array, n_classes: int, m: Array, n: Array
) -> tuple[Array, Array, Array]:
    count, size = len(n) + len(m), X.shape[1] + max(n_classes, 1)
    weight, mean, scatter = np.zeros(count), np.zeros((count, size)), np.empty((count, size, size))
    done = 0
    for k in range(count):
        last, stop = k - 1, n[k] if k < len(n) else n[-1] + m[k - len(n)]
        if k == 0 or k == len(n):
            last = k
            scatter[k].fill(0.0)
        elif done == stop:  # A repeated size adds no rows.
            none = 0.0, mean[k], np.zeros((size, size))
            weight[k] = join((weight[last], mean[last], scatter[last]), none, mean[k], scatter[k])
        while done < stop:
            end = min(done + BLOCK, stop)
            more = _block(X[done:end], y[done:end], w[done:end], n_classes)
            weight[k] = join((weight[last], mean[last], scatter[last]), more, mean[k], scatter[k])
            last, done = k, end
    return weight, mean, scatter
