"""Fill gaps from the target's training rows, so that ignoring the source really ignores it."""

import numpy as np

from oodlearn.sampling.holdouts import EVERY_ROW, Trial
from oodlearn.sampling.rows import Nest
from oodlearn.typing import Array


def impute(trial: Trial, columns: Array) -> list[Trial]:
    """Split a trial into parts that each have one set of fill values.

    A gap takes the mean of the n target rows, or with n = 0 that of the m source rows. A column in
    which those rows hold no value is zero throughout.
    """
    nest, (holdout,) = trial.nest, trial.holdouts
    parts = []
    for i, n in enumerate(nest.n):
        for at in [EVERY_ROW] if n else [slice(j, j + 1) for j in range(len(nest.m))]:
            rows = nest.cell(nest.m[at][-1], n)
            test = holdout.for_size(i)
            basis = rows.X[: n or None, columns]
            known = ~np.isnan(basis)
            counts = known.sum(axis=0)
            means = np.where(known, basis, 0).sum(axis=0) / np.maximum(counts, 1)
            for X in (rows.X, test.X):
                values = X[:, columns]
                X[:, columns] = np.where(np.isnan(values) | (counts == 0), means, values)
            part = Nest(rows, nest.m[at], nest.n[i : i + 1])
            parts.append(Trial(part, [test], (slice(i, i + 1), at)))
    return parts
