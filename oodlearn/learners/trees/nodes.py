"""What a tree is grown from, and what it consists of."""

from typing import NamedTuple

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.sampling.features import sorted_columns
from oodlearn.typing import Array

VARIANCE, GINI, ENTROPY, GAIN_RATIO = range(4)  # For two classes, Gini's index is a variance.


class Limits(NamedTuple):
    criterion: int
    depth: int
    split: int
    leaf: int
    features: int


class Nodes(NamedTuple):
    """A node sends x to `child`, or to `child + 1` if x[feature] exceeds `threshold`.

    A leaf is its own child. A split with a branch for each category is a chain of nodes that each
    test for one value, and ends in a leaf for values that the node never saw.
    """

    feature: Array
    threshold: Array
    child: Array
    weight: Array
    value: Array  # Nodes × classes: their shares. In regression, one column: the mean.


class Columns(NamedTuple):
    """`level` and `rank` are features × rows."""

    X: Array
    level: Array  # At each rank, how many different values lie below.
    rank: Array  # Of each row.
    categorical: Array

    @classmethod
    def of(cls, X: Array, categorical: Array) -> Columns:
        level, rank = np.empty((2, *X.T.shape), np.uint32)
        for first, values, order in sorted_columns(X):
            _rank(values, order, level[first:], rank[first:])
        return cls(X, level, rank, categorical)

    def ties_agree(self, values: Array) -> bool:
        """Whether any two rows that tie in some feature have the same one of these values."""
        return _ties_agree(self.level, self.rank, values)


@kernel
def _rank(values: Array, order: Array, level: Array, rank: Array) -> None:
    for f in range(len(values)):
        below, previous = 0, values[f, order[f, 0]]
        for position in range(values.shape[1]):
            row = order[f, position]
            below += values[f, row] > previous
            previous, level[f, position], rank[f, row] = values[f, row], below, position


@kernel
def _ties_agree(level: Array, rank: Array, values: Array) -> bool:
    rows = len(values)
    at_level = np.empty(rows)
    for f in range(len(level)):
        if level[f, -1] == rows - 1:
            continue
        for row in range(rows):
            at_level[level[f, rank[f, row]]] = values[row]
        for row in range(rows):
            if at_level[level[f, rank[f, row]]] != values[row]:
                return False
    return True
