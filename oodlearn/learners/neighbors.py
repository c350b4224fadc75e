"""Nearest neighbours. One pass over a nest's rows serves all its cells."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import ClassVar

import numpy as np
from scipy.spatial import KDTree

from oodlearn.arguments import one_of, whole
from oodlearn.fitting.hypotheses import Averaging, Hypothesis, Stacked
from oodlearn.fitting.learner import CLASSIFIER, REGRESSOR, Learner
from oodlearn.kernels import kernel
from oodlearn.learners.neighbor_search import Screen, screen_for, search
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

MOST_SCREENED = 2**20  # Entries of the known rows that a single fit copies at a time.


class _Neighbors(Learner):
    _rules: ClassVar = {"n_neighbors": whole(1), "weights": one_of("uniform", "distance")}

    def __init__(self, n_neighbors: int = 5, *, weights: str = "uniform") -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Neighborhood:
        return Neighborhood(Nest.of(rows), self.n_neighbors, self.weights == "distance")

    def train_nest(self, nest: Nest) -> Stacked | None:
        if _suits_a_tree(nest.rows.X):
            return None
        votes = Neighborhood(nest, self.n_neighbors, self.weights == "distance", stacked=True)
        return Stacked(votes, nest.complete())


class KNeighborsClassifier(_Neighbors):
    """A vote of the nearest rows by Euclidean distance, or of all rows if there are too few.

    A row's sample weight is the weight of its vote.

    Args:
        n_neighbors: How many rows count.
        weights: "uniform", or "distance" to weight each by one over its distance.
    """

    capabilities = replace(CLASSIFIER, rotation_invariant=True)


class KNeighborsRegressor(_Neighbors):
    """The mean of the nearest rows by Euclidean distance, weighted by their sample weights.

    Args:
        n_neighbors: How many rows count.
        weights: "uniform", or "distance" to weight each by one over its distance.
    """

    capabilities = replace(REGRESSOR, rotation_invariant=True)


def _suits_a_tree(X: Array) -> bool:
    return len(X) > 2000 and X.shape[1] < np.log2(len(X)) - 8


@dataclass
class Neighborhood(Averaging):
    nest: Nest
    k: int
    by_distance: bool = False
    stacked: bool = False

    def means(self, X: Array) -> Array:
        rows, m, n = self.nest.rows, self.nest.m, self.nest.n
        k = min(self.k, len(rows))
        means = np.zeros((len(m) * len(n), len(X), max(rows.n_classes, 1)))
        slots = rows.y if rows.n_classes else np.zeros(len(rows), np.intp)
        ballots = slots, np.ones(len(rows)) if rows.n_classes else rows.y, rows.weights
        step = max(1, 2**15 // (len(means) * k))
        for first in range(0, len(X), step):
            found = self.nearest(X[first : first + step], k)
            _vote(*found, *ballots, self.by_distance, means, first)
        return means if self.stacked else means[0]

    def nearest(self, X: Array, k: int) -> tuple[Array, Array]:
        """Squared distances and positions of the neighbours: inputs × cells × k."""
        nest = self.nest
        if _suits_a_tree(nest.rows.X):
            distances, positions = self._tree.query(X, k)
            return distances.reshape(-1, 1, k) ** 2, positions.reshape(-1, 1, k)
        if self.stacked:
            return search(X, self._screen, nest.m, nest.n, k, self.by_distance)
        step = max(k, min(MOST_SCREENED // X.shape[1], 2048 * (k + 1)))  # Few, to stay cached.

        def among(first: int) -> tuple[Array, Array]:
            known = nest.rows.X[first : first + step]
            distances, positions = search(
                X, screen_for(known), nest.m, np.array([len(known)]), k, True
            )
            return distances, positions + first

        return reduce(_nearer, map(among, range(0, len(nest.rows), step)))

    @cached_property
    def _screen(self) -> Screen:
        return screen_for(self.nest.rows.X)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.nest.rows.X, balanced_tree=False)


def _nearer(earlier: tuple[Array, Array], later: tuple[Array, Array]) -> tuple[Array, Array]:
    distances, positions = (np.concatenate(each, -1) for each in zip(earlier, later, strict=True))
    best = distances.argsort(kind="stable")[..., : earlier[0].shape[-1]]
    return np.take_along_axis(distances, best, -1), np.take_along_axis(positions, best, -1)


@kernel
def _vote(
    distances: Array,
    positions: Array,
    slots: Array,
    values: Array,
    weights: Array,
    by_distance: bool,
    means: Array,
    first: int,
) -> None:
    for cell in range(len(means)):
        own = means[cell, first:]
        for t in range(len(distances)):
            total = 0.0
            for place in range(distances.shape[2]):
                distance, row = distances[t, cell, place], np.uint64(positions[t, cell, place])
                weight = weights[row] if distance < np.inf else 0.0
                if by_distance:  # Rows at no distance share the whole vote.
                    weight *= 1 / np.sqrt(distance) if distances[t, cell, 0] else distance == 0
                own[t, np.uint64(slots[row])] += weight * values[row]
                total += weight
            for slot in range(own.shape[1]):
                own[t, slot] /= max(total, 1e-300)
