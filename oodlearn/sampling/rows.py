"""Training rows: as users see them, as learners get them, and nested over a grid of sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.typing import Array

TARGET = -1  # The `sample_domain` of a target row.


@dataclass(frozen=True)
class Sample:
    """The amalgamated dataset S(m, n): n target rows, then m source rows.

    `sample_domain` is -1 on target rows and counts the sources from 0. On a table, rows that
    share a number in `groups` are one group, or copies of one row.
    """

    X: Any
    y: Array
    sample_domain: Array
    groups: Array | None = None


def take(X: Any, index: Array | slice) -> Any:
    """Rows of an array or a DataFrame, by position."""
    if not isinstance(X, np.ndarray):
        return X.iloc[index].reset_index(drop=True)
    return X[index] if isinstance(index, slice) else X.take(index, axis=0)


def sorted_columns(X: Array) -> Iterator[tuple[int, Array, Array]]:
    """A few columns at a time, as rows: the first one's number, their values and their argsort."""
    step = max(1, 2**16 // len(X))
    for first in range(0, X.shape[1], step):
        values = np.ascontiguousarray(X[:, first : first + step].T)
        yield first, values, values.argsort(axis=1)


@dataclass(slots=True)
class Rows:
    """Checked training rows. With `classes`, `y` holds positions in it; without, numbers."""

    X: Any
    y: Array
    classes: Array | None = None
    weight: Array | None = None
    domain: Array | None = None
    groups: Array | None = None
    numeric: bool = True  # X is a finite, C-ordered float64 matrix, as kernels need it.

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    @property
    def labels(self) -> Array:
        return self.y if self.classes is None else self.classes[self.y]

    @property
    def n_classes(self) -> int:
        """The number of classes, which is 0 in regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def is_target(self) -> Array:
        assert self.domain is not None
        return self.domain < 0

    def sources(self) -> Array:
        """The numbers of the sources that have rows here."""
        assert self.domain is not None
        return np.unique(self.domain[self.domain >= 0])

    def by_source(self, values: Array, target: Any) -> Array:
        """For each row its source's value, where `values` follow `sources`; or else `target`."""
        assert self.domain is not None
        return np.append(target, values)[self.sources().searchsorted(self.domain, "right")]

    def take(self, index: Array) -> "Rows":
        return Rows(
            take(self.X, index),
            self.y[index],
            self.classes,
            None if self.weight is None else self.weight[index],
            None if self.domain is None else self.domain[index],
            None if self.groups is None else self.groups[index],
            self.numeric,
        )

    def where(self, mask: Array) -> "Rows":
        return self if mask.all() else self.take(mask.nonzero()[0])

    def with_features(self, X: Array) -> "Rows":
        return Rows(X, self.y, self.classes, self.weight, self.domain, self.groups)

    def weighted(self, factor: Array) -> "Rows":
        """These rows with their weights multiplied. Rows of weight zero are gone."""
        weight = factor if self.weight is None else factor * self.weight
        rows = Rows(self.X, self.y, self.classes, weight, self.domain, self.groups, self.numeric)
        if weight.min(initial=1) <= 0:
            rows = rows.take(weight.nonzero()[0])
        if not np.count_nonzero(rows.weights != 1):
            rows.weight = None
        return rows

    def units(self) -> Array:
        """Each row's group, numbered from 0 in order of appearance."""
        if self.groups is None:
            return np.arange(len(self))
        _, first, unit = np.unique(self.groups, return_index=True, return_inverse=True)
        return first.argsort().argsort()[unit]

    def folds(self, count: int) -> Array:
        """Each row's fold. Groups, and copies of one row, stay together."""
        return self.units() % count

    def as_numbers(self) -> "Rows":
        """Numeric classes read as the values of a regression."""
        return replace(self, y=self.labels.astype(float), classes=None)


@dataclass(slots=True)
class Nest:
    """The samples S(m, n) of one trial, for every m and n of a rising grid.

    `rows` holds the largest of them. Its cells run through m for each n in turn.
    """

    rows: Rows
    m: Array
    n: Array

    @classmethod
    def of(cls, rows: Rows) -> "Nest":
        """With one cell, of all the rows."""
        return cls(rows, np.zeros(1, np.int64), np.array([len(rows)]))

    def cell(self, m: int, n: int) -> Rows:
        """A copy of S(m, n), which a learner is free to overwrite."""
        index = np.arange(n + m)
        index[n:] += self.n[-1] - n
        return self.rows.take(index)

    def complete(self) -> Array:
        """For each n and m, whether the cell has every class; in regression, any row."""
        return _complete(self.rows.y, self.rows.n_classes, self.m, self.n)


@kernel
def _complete(y: Array, n_classes: int, m: Array, n: Array) -> Array:
    first = np.full((2, max(n_classes, 1)), len(y))  # Where each class starts on each side.
    for row in range(len(y) - 1, -1, -1):
        side = int(row >= n[-1])
        first[side, int(y[row]) if n_classes else 0] = row - side * n[-1]
    complete = np.ones((len(n), len(m)), np.bool_)
    for i in range(len(n)):
        for j in range(len(m)):
            for k in range(first.shape[1]):
                complete[i, j] &= first[0, k] < n[i] or first[1, k] < m[j]
    return complete
