"""The samples of one trial, nested over a grid of sizes."""

from dataclasses import dataclass

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array


@dataclass(slots=True)
class Nest:
    """The samples S(m, n) of one trial, for every m and n of a rising grid.

    Attributes:
        rows: The largest sample: `n[-1]` target rows, then `m[-1]` source rows.
        m: The numbers of source rows.
        n: The numbers of target rows. Cells run through m for each n in turn.
        seed: What `train` gets in each cell.
    """

    rows: Rows
    m: Array
    n: Array
    seed: int = 0

    @classmethod
    def of(cls, rows: Rows) -> Nest:
        """With one cell, of all the rows."""
        return cls(rows, np.zeros(1, np.int64), np.array([len(rows)]))

    def cell(self, m: int, n: int) -> Rows:
        """A copy of S(m, n), which a learner is free to overwrite."""
        return self.rows.take(self.positions(m, n))

    def positions(self, m: int, n: int) -> Array:
        """Those of the rows of S(m, n) among `rows`."""
        index = np.arange(n + m)
        index[n:] += self.n[-1] - n
        return index

    def complete(self) -> Array:
        """For each n and m, whether the cell has every class; in regression, any row."""
        return _complete(self.rows.y, self.rows.n_classes, self.m, self.n)


@kernel
def _complete(y: Array, n_classes: int, m: Array, n: Array) -> Array:
    first = np.empty((2, max(n_classes, 1)), np.int64)  # Where each class starts on each side.
    for k in range(first.shape[1]):
        first[0, k] = first[1, k] = len(y)
    for row in range(len(y) - 1, -1, -1):
        side = np.int64(row >= n[-1])
        first[side, np.int64(y[row]) if n_classes else 0] = row - side * n[-1]
    complete = np.empty((len(n), len(m)), np.bool_)
    for i in range(len(n)):
        for j in range(len(m)):
            complete[i, j] = True
            for k in range(first.shape[1]):
                complete[i, j] &= first[0, k] < n[i] or first[1, k] < m[j]
    return complete
