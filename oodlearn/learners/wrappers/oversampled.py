"""SMOTE from imbalanced-learn, applied to a fit's training rows only."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
lazy from imblearn.over_sampling import SMOTE, BorderlineSMOTE

from oodlearn.arguments import FLAG, whole
from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.learner import RANDOM_STATE
from oodlearn.fitting.protocol import Capabilities
from oodlearn.learners.neighbors import Neighborhood
from oodlearn.learners.wrappers.wrapper import Wrapper
from oodlearn.sampling.features import MATRIX
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array, Estimator, Seed


class Oversampled(Wrapper):
    """Make each class as large as the largest with new rows between neighbours, then learn.

    A class with too few rows uses the neighbours it has, and a lone row is repeated. New rows have
    their class's mean weight. If the learner tells domains apart, each is oversampled by itself.

    Args:
        learner: Any classifier.
        borderline: Start new rows only from rows near another class.
        k_neighbors: Among how many neighbours of its class a row's partner is drawn.
        random_state: A seed. In a sweep, None takes the trial's.
    """

    _rules: ClassVar = {"borderline": FLAG, "k_neighbors": whole(1), "random_state": RANDOM_STATE}

    def __init__(
        self,
        learner: Estimator,
        borderline: bool = False,
        *,
        k_neighbors: int = 5,
        random_state: Seed = None,
    ) -> None:
        self.learner = learner
        self.borderline = borderline
        self.k_neighbors = k_neighbors
        self.random_state = random_state

    @property
    def capabilities(self) -> Capabilities:
        return self._inherited(accepts=MATRIX)

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        if rows.classes is None:
            raise ValueError("Oversampled needs classes, and this is a regression.")
        domain = rows.domain if self._inner.capabilities.needs_domain else np.zeros(len(rows))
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
        larger = rows.take(np.concatenate(parents)).with_features(
            np.concatenate(new_rows), "matrix", rows.unlabelled
        )
        larger.weight = None if rows.weight is None else np.concatenate(weights)
        return self._inner.train(larger, seed, start)

    def _synthesise(self, X: Array, y: Array, label: int, rng: np.random.RandomState) -> Array:
        counts = np.bincount(y)
        if counts[label] == 1:
            return X[y == label].repeat(counts.max() - 1, axis=0)
        neighbors = _Neighbors(min(self.k_neighbors, counts[label] - 1) + 1)  # And the row itself.
        options = {"k_neighbors": neighbors, "random_state": rng}
        options["sampling_strategy"] = {label: counts.max()}
        if self.borderline:
            sampler = BorderlineSMOTE(m_neighbors=_Neighbors(min(11, len(y))), **options)
        else:
            sampler = SMOTE(**options)
        return sampler.fit_resample(X, y)[0][len(y) :]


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

    def kneighbors_graph(self, X: Array) -> None:
        """The samplers know a search by this name, and never call it."""
