"""Classes of two-valued hypotheses, for ERM to search and for the theory to count."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np
lazy from scipy.optimize import linprog

from oodlearn.arguments import whole
from oodlearn.kernels import kernel
from oodlearn.sampling.features import sorted_columns
from oodlearn.typing import Array

TIE = 1e-12  # Weights of errors that differ by less are equal.


@dataclass(frozen=True)
class Steps:
    """A hypothesis on one feature: `labels[i]` where just i of the rising `cuts` lie below it."""

    feature: int
    cuts: tuple[float, ...]
    labels: tuple[int, ...]

    def __call__(self, X: Array) -> Array:
        return np.array(self.labels)[np.searchsorted(self.cuts, np.asarray(X)[:, self.feature])]


class StepClass:
    """Every `Steps` with one of the `patterns` of labels, on one of some features."""

    @property
    def patterns(self) -> list[tuple[int, ...]]:
        """They are equally long."""
        raise NotImplementedError

    def features(self, dim: int) -> range:
        """Those that the class may use, of `dim`."""
        raise NotImplementedError

    def vc_dim(self, dim: int) -> int:
        """The VC dimension on inputs of `dim` features, or an upper bound on it."""
        raise NotImplementedError

    def on(self, X: Array) -> Iterator[Steps]:
        """Finitely many members that label the rows of X in every way that the class can."""
        for feature, labels in product(self.features(X.shape[1]), self.patterns):
            places = _cuts(np.unique(X[:, feature])).tolist()
            for cuts in combinations_with_replacement(places, len(labels) - 1):
                yield Steps(feature, cuts, labels)

    def count_on(self, X: Array) -> int:
        """At most this many come from `on`."""
        cuts, shapes = (
            len(self.patterns[0]) - 1,
            len(self.patterns) * len(self.features(X.shape[1])),
        )
        return shapes * math.comb(len(X) + cuts, cuts)

    def minimise(self, X: Array, y: Array, weights: Array) -> tuple[Steps, float]:
        """The member with the least weight of errors, and that weight. Of several, the first."""
        features, patterns = self.features(X.shape[1]), self.patterns
        costs, labels = weights * (1 - 2 * y), np.array(patterns)
        columns = sorted_columns(X[:, features.start : features.stop])
        found = [_best_steps(values, order, costs, labels) for _, values, order in columns]
        changes, places = map(np.concatenate, zip(*found, strict=True))
        feature, pattern = divmod(int((changes < changes.min() + TIE).argmax()), len(patterns))
        cuts = _cuts(np.unique(X[:, features[feature]]))[places[feature, pattern]]
        best = Steps(features[feature], tuple(cuts.tolist()), patterns[pattern])
        return best, max(float(weights @ y + changes[feature, pattern]), 0.0)


Hypotheses = StepClass | Sequence[Callable[[Array], Array]]


def _cuts(values: Array) -> Array:
    middles = values[:-1] / 2 + values[1:] / 2
    return np.concatenate(
        [[-np.inf], np.where(middles < values[1:], middles, values[:-1]), [np.inf]]
    )


@kernel
def _best_steps(values: Array, order: Array, costs: Array, patterns: Array) -> tuple[Array, Array]:
    """For each feature and pattern: the least cost, and how many values lie below each cut.

    A row's cost is paid if it gets the second class.
    """
    least = np.empty((len(values), len(patterns)))
    places = np.empty((len(values), len(patterns), patterns.shape[1] - 1), np.int64)
    sums = np.zeros(len(costs) + 1)  # Of the costs, up to each different value.
    for f in range(len(values)):
        count, total, previous = 0, 0.0, -np.inf
        for row in order[f]:
            count, total = count + (values[f, row] > previous), total + costs[row]
            sums[count], previous = total, values[f, row]
        for p in range(len(patterns)):
            least[f, p] = _place_cuts(sums[: count + 1], patterns[p], places[f, p])
    return least, places


@kernel
def _place_cuts(sums: Array, labels: Array, places: Array) -> float:
    """Dynamic programming: add one step at a time, from its best start for each end."""
    least, starts = labels[0] * sums, np.empty((len(places), len(sums)), np.int64)
    for step, label in enumerate(labels[1:]):
        best, start = np.inf, 0
        for end in range(len(sums)):
            before = least[end] - label * sums[end]
            start, best = end if before < best - TIE else start, min(best, before)
            least[end], starts[step, end] = best + label * sums[end], start
    end = len(sums) - 1
    for step in range(len(places) - 1, -1, -1):
        places[step] = end = starts[step, end]
    return least[-1]


def _one_feature(feature: int, dim: int) -> range:
    whole(0).check(feature=feature)
    if feature >= dim:
        raise ValueError(f"feature={feature} is beyond the {dim} feature(s), which count from 0.")
    return range(feature, feature + 1)


@dataclass(frozen=True)
class Thresholds(StepClass):
    """Rays: the second class where `feature` exceeds a threshold.

    Args:
        feature: The position of the feature.
    """

    feature: int = 0

    @property
    def patterns(self) -> list[tuple[int, ...]]:
        return [(0, 1)]

    def features(self, dim: int) -> range:
        return _one_feature(self.feature, dim)

    def vc_dim(self, dim: int) -> int:
        return 1


@dataclass(frozen=True)
class Intervals(StepClass):
    """The second class inside a union of up to `count` intervals of `feature`.

    Args:
        count: The most intervals.
        feature: The position of the feature.
    """

    count: int = 1
    feature: int = 0

    @property
    def patterns(self) -> list[tuple[int, ...]]:
        whole(1).check(count=self.count)
        return [(0, 1) * self.count + (0,)]

    def features(self, dim: int) -> range:
        return _one_feature(self.feature, dim)

    def vc_dim(self, dim: int) -> int:
        return 2 * self.count


@dataclass(frozen=True)
class Stumps(StepClass):
    """A threshold on any one feature, with either class above it."""

    @property
    def patterns(self) -> list[tuple[int, ...]]:
        return [(0, 1), (1, 0)]

    def features(self, dim: int) -> range:
        return range(dim)

    def vc_dim(self, dim: int) -> int:
        # Stumps label n points in at most 2·dim·(n − 1) + 2 ways, and shattering takes 2ⁿ.
        return max(n for n in range(1, 64) if 2**n <= 2 * dim * (n - 1) + 2)


@dataclass(frozen=True)
class HalfSpaces:
    """The second class on one side of any hyperplane. The theory counts it; `SVC` searches it."""

    def vc_dim(self, dim: int) -> int:
        return dim + 1


def separable(X: Array, inside: Array) -> bool:
    """Whether some hyperplane has exactly the rows `inside` on one side, by linear programming."""
    spread = np.ptp(X, axis=0)
    Z = np.column_stack([(X - X.mean(axis=0)) / np.where(spread > 0, spread, 1), np.ones(len(X))])
    signed = np.where(inside[:, None], -Z, Z)
    return linprog(np.zeros(Z.shape[1]), signed, -np.ones(len(X)), bounds=(None, None)).status == 0
