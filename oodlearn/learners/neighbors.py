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
from oodlearn.kernels.bits import lowest_bit
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

BLOCK = 2**16  # Pairs of rows that are screened at a time.
MOST_SCREENED = 2**20  # Entries of the known rows that a single fit copies at a time.


class _Neighbors(Learner):
    _rules: ClassVar = {"n_neighbors": whole(1), "weights": one_of("uniform", "distance")}

    def __init__(self, n_neighbors: int = 5, *, weights: str = "uniform") -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> "Neighborhood":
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
            return _search(X, nest.rows.X, nest.m, nest.n, k)
        step = max(k, MOST_SCREENED // X.shape[1])

        def among(first: int) -> tuple[Array, Array]:
            known = nest.rows.X[first : first + step]
            distances, positions = _search(X, known, nest.m, np.array([len(known)]), k)
            return distances, positions + first

        return reduce(_nearer, map(among, range(0, len(nest.rows), step)))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.nest.rows.X, balanced_tree=False)


def _nearer(earlier: tuple[Array, Array], later: tuple[Array, Array]) -> tuple[Array, Array]:
    distances, positions = (np.concatenate(each, -1) for each in zip(earlier, later, strict=True))
    best = distances.argsort(kind="stable")[..., : earlier[0].shape[-1]]
    return np.take_along_axis(distances, best, -1), np.take_along_axis(positions, best, -1)


@kernel
def _rough(X: Array, centre: Array, unit: float, factor: float) -> tuple[Array, Array]:
    """Single-precision rows with a spare column, and lower bounds on their squared lengths."""
    rows, d = X.shape
    rough, lengths = np.ones((rows, d + 1), np.float32), np.empty(rows)
    for i in range(rows):
        total = 0.0
        for a in range(d):
            value = (X[i, a] - centre[a]) * unit
            rough[i, a] = factor * value
            total += value * value
        lengths[i] = total * (1 - (d + 8) * 2.4e-7)  # Room for single precision's rounding.
    return rough, lengths


@kernel
def _screen_for(X: Array) -> tuple[Array, Array, float]:
    centre, spread = np.zeros(X.shape[1]), 1e-300
    for i in range(len(X)):
        for a in range(len(centre)):
            centre[a] += X[i, a] / len(X)
            spread += (X[i, a] - X[0, a]) ** 2 / len(X)
    rough, lengths = _rough(X, centre, 1 / np.sqrt(spread), -2.0)
    for i in range(len(X)):
        rough[i, -1] = lengths[i]
    return rough, centre, 1 / np.sqrt(spread)


@kernel
def _search(X: Array, known: Array, m: Array, n: Array, k: int) -> tuple[Array, Array]:
    """A fast matrix product rules out most rows. The rest are measured exactly.

    Of equally near rows the earlier wins, so a cell's answer is that of a fit on it alone.
    """
    screen, centre, unit = _screen_for(known)
    distances = np.empty((len(X), len(n) * len(m), k))
    positions = np.empty(distances.shape, np.int64)
    sizes = np.concatenate((n, n[-1] + m))
    near, who = np.empty((len(sizes), k + 1)), np.zeros((len(sizes), k + 1), np.int64)
    step = max(BLOCK // len(known), min(X.shape[1], 48), 8)
    for first in range(0, len(X), step):
        rough, lengths = _rough(X[first : first + step], centre, unit, 1.0)
        bounds = np.dot(rough, screen.T)
        for i in range(len(bounds)):
            t = first + i
            _scan(X, t, known, bounds, i, lengths[i], unit**2, sizes, len(n), near, who)
            _merge(near, who, len(n), distances, positions, t)
    return distances, positions


@kernel
def _scan(
    X: Array,
    t: int,
    known: Array,
    bounds: Array,
    i: int,
    length: float,
    scale: float,
    sizes: Array,
    sides: int,
    near: Array,
    who: Array,
) -> None:
    """The k nearest to X[t] among each prefix of the target, then of the source."""
    k = near.shape[1] - 1
    for s in range(len(sizes)):
        for place in range(k + 1):
            near[s, place] = np.inf if s == 0 or s == sides else near[s - 1, place]
            who[s, place] = who[max(s - 1, 0), place]
        limit = np.float32(near[s, k - 1] * scale * (1 + 1e-6) - length)
        for first in range(sizes[s - 1] if s else 0, sizes[s], 64):
            passed = np.int64(0)  # A bit for each row, so that the many that fail cost no branch.
            for j in range(np.uint64(min(64, sizes[s] - first))):
                passed |= np.int64(bounds[i, np.uint64(first) + j] <= limit) << np.int64(j)
            while passed:
                row, distance, place = first + lowest_bit(passed), 0.0, k
                passed &= passed - 1
                if bounds[i, row] > limit:
                    continue
                for a in range(X.shape[1]):
                    distance += (X[t, a] - known[row, a]) ** 2
                while place and near[s, place - 1] > distance:
                    near[s, place], who[s, place] = near[s, place - 1], who[s, place - 1]
                    place -= 1
                near[s, place], who[s, place] = distance, row
                limit = np.float32(near[s, k - 1] * scale * (1 + 1e-6) - length)


@kernel
def _merge(near: Array, who: Array, sides: int, distances: Array, positions: Array, t: int) -> None:
    cell = 0
    for target in range(sides):
        for source in range(sides, len(near)):
            own = 0
            for place in range(distances.shape[2]):
                ours, theirs = near[target, own], near[source, place - own]
                mine, other = who[target, own], who[source, place - own]
                distances[t, cell, place] = min(ours, theirs)
                positions[t, cell, place] = other + (mine - other) * (ours <= theirs)
                own += ours <= theirs
            cell += 1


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
    for t in range(len(distances)):
        for cell in range(len(means)):
            total = 0.0
            for place in range(distances.shape[2]):
                distance, row = distances[t, cell, place], positions[t, cell, place]
                weight = weights[row] if distance < np.inf else 0.0
                if by_distance:  # Rows at no distance share the whole vote.
                    weight *= 1 / np.sqrt(distance) if distances[t, cell, 0] else distance == 0
                means[cell, first + t, slots[row]] += weight * values[row]
                total += weight
            for slot in range(means.shape[2]):
                means[cell, first + t, slot] /= max(total, 1e-300)
