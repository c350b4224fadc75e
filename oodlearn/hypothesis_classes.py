"""Classes of two-valued hypotheses, for ERM to search and for the theory to count."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from oodlearn.arguments import whole
from oodlearn.samples import Array


@dataclass(frozen=True)
class Steps:
    """A hypothesis on one feature: `labels[i]` where just i of the rising `cuts` lie below it."""

    feature: int
    cuts: tuple[float, ...]
    labels: tuple[int, ...]

    def __call__(self, X: Array) -> Array:
        return np.array(self.labels)[np.searchsorted(self.cuts, np.asarray(X)[:, self.feature])]


class StepClass:
    """Every `Steps` with one of some patterns of labels, on one of some features."""

    def shapes(self, dim: int) -> list[tuple[int, tuple[int, ...]]]:
        """The pairs of feature and labels that the class allows on inputs of `dim` features."""
        raise NotImplementedError

    def vc_dim(self, dim: int) -> int:
        """The VC dimension on inputs of `dim` features, or an upper bound on it."""
        raise NotImplementedError

    def on(self, X: Array) -> Iterator[Steps]:
        """Finitely many members that label the rows of X in every way that the class can."""
        for feature, labels in self.shapes(X.shape[1]):
            places = _cuts(np.unique(X[:, feature])).tolist()
            for cuts in combinations_with_replacement(places, len(labels) - 1):
                yield Steps(feature, cuts, labels)

    def count_on(self, X: Array) -> int:
        """At most this many come from `on`."""
        cuts = [len(labels) - 1 for _, labels in self.shapes(X.shape[1])]
        return sum(math.comb(len(X) + count, count) for count in cuts)

    def minimise(self, X: Array, y: Array, weights: Array) -> tuple[Steps, float]:
        """The member with the least weight of errors, and that weight."""
        found = [_best_steps(X, y, weights, *shape) for shape in self.shapes(X.shape[1])]
        return min(found, key=lambda each: round(each[1], 12))


def _cuts(values: Array) -> Array:
    middles = values[:-1] / 2 + values[1:] / 2
    return np.concatenate(
        [[-np.inf], np.where(middles < values[1:], middles, values[:-1]), [np.inf]]
    )


def _best_steps(
    X: Array, y: Array, weights: Array, feature: int, labels: tuple[int, ...]
) -> tuple[Steps, float]:
    """Dynamic programming: add one step at a time, from its best start for each end."""
    values, place = np.unique(X[:, feature], return_inverse=True)
    errors = [np.bincount(place + 1, weights * (y != label)).cumsum() for label in (0, 1)]
    least, starts = errors[labels[0]], []
    for label in labels[1:]:
        starts.append((least - errors[label]).round(12))
        least = errors[label] + np.minimum.accumulate(starts[-1])
    ends = [len(values)]
    for costs in reversed(starts):
        ends.append(int(costs[: ends[-1] + 1].argmin()))
    return Steps(feature, tuple(_cuts(values)[ends[:0:-1]].tolist()), labels), max(least[-1], 0.0)


def _one_feature(
    feature: int, dim: int, labels: tuple[int, ...]
) -> list[tuple[int, tuple[int, ...]]]:
    whole(0).check(feature=feature)
    if feature >= dim:
        raise ValueError(f"feature={feature} is beyond the {dim} feature(s), which count from 0.")
    return [(feature, labels)]


@dataclass(frozen=True)
class Thresholds(StepClass):
    """Rays: the second class where `feature` exceeds a threshold."""

    feature: int = 0

    def shapes(self, dim: int) -> list[tuple[int, tuple[int, ...]]]:
        return _one_feature(self.feature, dim, (0, 1))

    def vc_dim(self, dim: int) -> int:
        return 1


@dataclass(frozen=True)
class Intervals(StepClass):
    """The second class inside a union of up to `count` intervals of `feature`."""

    count: int = 1
    feature: int = 0

    def shapes(self, dim: int) -> list[tuple[int, tuple[int, ...]]]:
        whole(1).check(count=self.count)
        return _one_feature(self.feature, dim, (0, 1) * self.count + (0,))

    def vc_dim(self, dim: int) -> int:
        return 2 * self.count


@dataclass(frozen=True)
class Stumps(StepClass):
    """A threshold on any one feature, with either class above it."""

    def shapes(self, dim: int) -> list[tuple[int, tuple[int, ...]]]:
        return [(feature, labels) for feature in range(dim) for labels in ((0, 1), (1, 0))]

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
    from scipy.optimize import linprog

    spread = np.ptp(X, axis=0)
    Z = np.column_stack([(X - X.mean(axis=0)) / np.where(spread > 0, spread, 1), np.ones(len(X))])
    signed = np.where(inside[:, None], -Z, Z)
    return linprog(np.zeros(Z.shape[1]), signed, -np.ones(len(X)), bounds=(None, None)).status == 0
