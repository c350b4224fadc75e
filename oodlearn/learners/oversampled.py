"""SMOTE from imbalanced-learn, applied to a fit's training rows only."""

from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import FLAG, whole
from oodlearn.hypotheses import Hypothesis
from oodlearn.learners.base import RANDOM_STATE
from oodlearn.learners.wrapper import Wrapper
from oodlearn.samples import Array, Rows
from oodlearn.training import train


class Oversampled(Wrapper):
    """Make each class as large as the largest with new rows between neighbours, then learn.

    A class with too few rows uses the neighbours it has, and a lone row is repeated. New rows have
    their class's mean weight. If the learner tells domains apart, each is oversampled by itself.
    """

    _rules: ClassVar = {"borderline": FLAG, "k_neighbors": whole(1), "random_state": RANDOM_STATE}

    def __init__(
        self,
        learner: Any,
        borderline: bool = False,
        *,
        k_neighbors: int = 5,
        random_state: Any = None,
    ) -> None:
        self.learner = learner
        self.borderline = borderline
        self.k_neighbors = k_neighbors
        self.random_state = random_state

    def _train(self, rows: Rows, seed: int, start: Any) -> Hypothesis:
        if rows.classes is None:
            raise ValueError("Oversampled needs classes, and this is a regression.")
        domain = rows.domain if self._needs_domain else np.zeros(len(rows))
        assert domain is not None
        parents, new_rows, weights = [np.arange(len(rows))], [rows.X], [rows.weights]
        for part in (np.flatnonzero(domain == each) for each in np.unique(domain)):
            counts = np.bincount(rows.y[part])
            for k in np.flatnonzero((counts > 0) & (counts < counts.max())).tolist():
                members = part[rows.y[part] == k]
                made = self._synthesise(rows.X[part], rows.y[part], k, self._seed(seed) + k)
                parents.append(np.resize(members, len(made)))
                new_rows.append(made)
                weights.append(np.full(len(made), rows.weights[members].mean()))
        larger = rows.take(np.concatenate(parents)).with_features(np.concatenate(new_rows))
        larger.weight = None if rows.weight is None else np.concatenate(weights)
        return train(self._inner, larger, seed)

    def _synthesise(self, X: Array, y: Array, label: int, seed: int) -> Array:
        from imblearn.over_sampling import SMOTE, BorderlineSMOTE  # Slow to import.

        counts = np.bincount(y)
        if counts[label] == 1:
            return X[y == label].repeat(counts.max() - 1, axis=0)
        options = {
            "sampling_strategy": {label: counts.max()},
            "k_neighbors": min(self.k_neighbors, counts[label] - 1),
            "random_state": seed,
        }
        if self.borderline:
            sampler = BorderlineSMOTE(m_neighbors=min(10, len(y) - 1), **options)
        else:
            sampler = SMOTE(**options)
        return sampler.fit_resample(X, y)[0][len(y) :]
