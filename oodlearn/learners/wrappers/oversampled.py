"""SMOTE from imbalanced-learn, applied to a fit's training rows only."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from oodlearn.arguments import FLAG, whole
from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.learner import RANDOM_STATE
from oodlearn.fitting.training import train
from oodlearn.learners.neighbors import Neighborhood
from oodlearn.learners.wrappers.wrapper import Wrapper
from oodlearn.sampling.rows import Nest, Rows
from oodlearn.typing import Array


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
        rng = np.random.RandomState(np.random.PCG64(self._seed(seed)))
        parents, new_rows, weights = [np.arange(len(rows))], [rows.X], [rows.weights]
        for part in (np.flatnonzero(domain == each) for each in np.unique(domain)):
            X, y = rows.X.take(part, axis=0), rows.y[part]
            counts = np.bincount(y)
            for k in np.flatnonzero((counts > 0) & (counts < counts.max())).tolist():
                members = part[y == k]
                made = self._synthesise(X, y, k, rng)
                parents.append(np.resize(members, len(made)))
                new_rows.append(made)
                weights.append(np.full(len(made), rows.weights[members].mean()))
        larger = rows.take(np.concatenate(parents)).with_features(np.concatenate(new_rows))
        larger.weight = None if rows.weight is None else np.concatenate(weights)
        return train(self._inner, larger, seed, start)

    def _synthesise(self, X: Array, y: Array, label: int, rng: np.random.RandomState) -> Array:
        from imblearn.over_sampling import SMOTE, BorderlineSMOTE  # Slow to import.

        counts = np.bincount(y)
        if counts[label] == 1:
            return X[y == label].repeat(counts.max() - 1, axis=0)
        neighbors = _Neighbors(min(self.k_neighbors, counts[label] - 1) + 1)  # And the row itself.
        if self.borderline:
            sampler = BorderlineSMOTE(m_neighbors=_Neighbors(min(11, len(y))))
        else:
            sampler, X, y = SMOTE(), X[y == label], y[y == label]
        sampler.k_neighbors, sampler.random_state = neighbors, rng
        sampler.sampling_strategy_ = {label: counts.max() - counts[label]}
        # The rows are checked already, and `fit_resample` would spend most of its time on that.
        return sampler._fit_resample(X, y)[0][len(y) :]


@dataclass
class _Neighbors:
    """Our search, as imbalanced-learn's samplers call one."""

    n_neighbors: int

    def __sklearn_clone__(self) -> Self:
        return self

    def fit(self, X: Array) -> None:
        self.known = Neighborhood(Nest.of(Rows(X, np.zeros(len(X)))), self.n_neighbors)

    def kneighbors(self, X: Array, return_distance: bool) -> Array:
        return self.known.nearest(X, self.n_neighbors)[1][:, 0]
