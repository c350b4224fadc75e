"""Impute and choose words from training rows alone, and never from the test rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from oodlearn.sampling.holdouts import EVERY_ROW, Trial
from oodlearn.typing import Array


@dataclass
class Preprocessor:
    """A missing value takes its column's mean. A column that had no value is zero throughout."""

    columns: Array
    means: Array
    empty: Array
    vocabulary: Array | None  # Of sparse word features, the columns that are kept.

    @classmethod
    def of(cls, X: Any, n: int, columns: Array, words: bool) -> Preprocessor:
        """The means are the first n rows', so that ignoring the source really ignores it."""
        values = X[: n or None, columns]
        known = ~np.isnan(values := values.toarray() if sparse.issparse(values) else values)
        counts = known.sum(axis=0)
        means = np.where(known, values, 0).sum(axis=0) / np.maximum(counts, 1)
        vocabulary = np.unique(X.indices if X.nnz else [0]) if words else None
        return cls(columns, means, counts == 0, vocabulary)

    def __call__(self, X: Any) -> Any:
        X = X.astype(X.dtype if X.dtype.kind == "f" else float)
        if sparse.issparse(X):
            stored = np.flatnonzero(np.isin(X.indices, self.columns))
            own = self.columns.searchsorted(X.indices[stored])
            X.data[stored] = self._filled(X.data[stored], own)
        else:
            X[:, self.columns] = self._filled(X[:, self.columns], slice(None))
        return X if self.vocabulary is None else X[:, self.vocabulary]

    def _filled(self, values: Array, columns: Array | slice) -> Array:
        return np.where(np.isnan(values) | self.empty[columns], self.means[columns], values)


def preprocess(trial: Trial, incomplete: Array, words: bool) -> list[Trial]:
    """Split a trial into parts that each have one preprocessor."""
    nest, (holdout,) = trial.nest, trial.holdouts
    parts, each_m = [], [slice(j, j + 1) for j in range(len(nest.m))]
    for i, n in enumerate(nest.n):
        test = holdout.for_size(i)
        for at in [EVERY_ROW] if n and not words else each_m:
            rows = nest.cell(nest.m[at][-1], n)
            step = Preprocessor.of(rows.X, n, incomplete, words)
            part = replace(
                nest, rows=rows.transform(step, rows.form), m=nest.m[at], n=nest.n[i : i + 1]
            )
            parts.append(Trial(part, [replace(test, X=step(test.X))], (slice(i, i + 1), at)))
    return parts
