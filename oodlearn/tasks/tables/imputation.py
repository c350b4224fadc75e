"""Impute from the target's training rows, so that ignoring the source really ignores it."""

from dataclasses import dataclass, replace

import numpy as np

from oodlearn.sampling.holdouts import EVERY_ROW, Trial
from oodlearn.typing import Array


@dataclass
class Imputer:
    """A missing value takes its column's mean. A column that had no value is zero throughout."""

    columns: Array
    means: Array
    empty: Array

    @classmethod
    def of(cls, X: Array, columns: Array) -> "Imputer":
        known = ~np.isnan(values := X[:, columns])
        counts = known.sum(axis=0)
        return cls(
            columns, np.where(known, values, 0).sum(axis=0) / np.maximum(counts, 1), counts == 0
        )

    def __call__(self, X: Array) -> Array:
        return self.fill(np.array(X, X.dtype if X.dtype.kind == "f" else float))

    def fill(self, X: Array) -> Array:
        """In place."""
        values = X[:, self.columns]
        X[:, self.columns] = np.where(np.isnan(values) | self.empty, self.means, values)
        return X


def impute(trial: Trial, columns: Array) -> list[Trial]:
    """Split a trial into parts that are each imputed from one set of rows.

    Those are the n target rows, or with n = 0 the m source rows.
    """
    nest, (holdout,) = trial.nest, trial.holdouts
    parts = []
    for i, n in enumerate(nest.n):
        for at in [EVERY_ROW] if n else [slice(j, j + 1) for j in range(len(nest.m))]:
            rows, test = nest.cell(nest.m[at][-1], n), holdout.for_size(i)
            imputer = Imputer.of(rows.X[: n or None], columns)
            imputer.fill(rows.X)
            imputer.fill(test.X)
            part = replace(nest, rows=rows, m=nest.m[at], n=nest.n[i : i + 1])
            parts.append(Trial(part, [test], (slice(i, i + 1), at)))
    return parts
