"""The capacity of a hypothesis class, by counting how it labels given points.

`hypotheses` is a list of two-valued functions of X, or one of `Thresholds()`, `Intervals()`,
`Stumps()` and `HalfSpaces()`. `points` has a row for each point; a flat list is one feature.
"""

import math
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oodlearn.arguments import listing, whole
from oodlearn.theory.bounds import sauer_bound
from oodlearn.theory.hypothesis_classes import HalfSpaces, Hypotheses, StepClass, separable
from oodlearn.typing import Array

MOST_HYPOTHESES = 1_000_000
MOST_LABELS = 200_000_000  # Hypotheses times points, summed over the subsets that are looked at.
MOST_SUBSETS = 1_000_000
MOST_PROGRAMS = 30_000


def dichotomies(hypotheses: Hypotheses | HalfSpaces, points: ArrayLike) -> Array:
    """The different labellings of the points: a row of booleans for each.

    Args:
        hypotheses: A list of functions of X, or a ready class such as `Intervals()`.
        points: A row for each point, or a number each.
    """
    X = _as_points(points)
    if isinstance(hypotheses, HalfSpaces):
        return _half_space_dichotomies(X)
    count = hypotheses.count_on(X) if isinstance(hypotheses, StepClass) else len(hypotheses)
    _refuse_beyond(count, MOST_HYPOTHESES, "hypotheses")
    _refuse_beyond(count * len(X), MOST_LABELS, "labels")
    if isinstance(hypotheses, StepClass):
        return _distinct(np.array([each(X) > 0 for each in hypotheses.on(X)]))
    labels = np.array([np.ravel(each(X)) for each in hypotheses])
    values = np.unique(labels)
    if labels.shape != (count, len(X)) or len(values) > 2:
        raise ValueError(
            "hypotheses must be functions that give each point one of two labels, "
            f"but they gave {listing(values, 5) or 'none'}."
        )
    return _distinct(labels == values[-1])


def growth_function(
    hypotheses: Hypotheses | HalfSpaces, points: ArrayLike, n: int | None = None
) -> int:
    """The most labellings of any n of the points; by default, of all of them.

    Args:
        hypotheses: A list of functions of X, or a ready class such as `Intervals()`.
        points: A row for each point, or a number each.
        n: How many of the points.
    """
    labellings = dichotomies(hypotheses, points)
    if n is None:
        return len(labellings)
    whole(0).check(n=n)
    if n > labellings.shape[1]:
        raise ValueError(f"n must be at most the {labellings.shape[1]} points given, not {n}.")
    return _most_labellings(labellings, n)


def shatters(hypotheses: Hypotheses | HalfSpaces, points: ArrayLike) -> bool:
    """Whether the class labels the points in all 2ⁿ ways.

    Args:
        hypotheses: A list of functions of X, or a ready class such as `Intervals()`.
        points: A row for each point, or a number each.
    """
    X = _as_points(points)
    if hasattr(hypotheses, "vc_dim") and len(X) > hypotheses.vc_dim(X.shape[1]):
        return False
    return len(dichotomies(hypotheses, X)) == 2 ** len(X)


def vc_dimension(hypotheses: Hypotheses | HalfSpaces, points: ArrayLike) -> int:
    """The size of the largest subset of the points that the class shatters.

    Args:
        hypotheses: A list of functions of X, or a ready class such as `Intervals()`.
        points: A row for each point, or a number each.
    """
    labellings = dichotomies(hypotheses, points)
    most = len(labellings).bit_length() - 1
    if hasattr(hypotheses, "vc_dim"):
        most = min(most, hypotheses.vc_dim(_as_points(points).shape[1]))
    for size in range(1, most + 1):
        if _most_labellings(labellings, size) < 2**size:
            return size - 1
    return most


def break_point(hypotheses: Hypotheses | HalfSpaces, points: ArrayLike) -> int | None:
    """The least k such that no k of the points are shattered; None if all of them are.

    Args:
        hypotheses: A list of functions of X, or a ready class such as `Intervals()`.
        points: A row for each point, or a number each.
    """
    size = vc_dimension(hypotheses, points)
    return size + 1 if size < len(_as_points(points)) else None


def _as_points(points: Any) -> Array:
    X = np.asarray(points, dtype=float)
    if X.ndim not in (1, 2) or not X.size or not np.isfinite(X).all():
        raise ValueError(
            "points must be finite numbers, with a row for each of one or more points."
        )
    return X.reshape(len(X), -1)


def _refuse_beyond(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(
            f"Counting would take about 10^{math.log10(count):.1f} {what}, and the limit is "
            f"{limit:,}. Use fewer points, or sauer_bound for an upper bound."
        )


def _distinct(labellings: Array) -> Array:
    first = {row.tobytes(): i for i, row in enumerate(np.packbits(labellings, axis=1))}
    return labellings[[first[key] for key in sorted(first)]]


def _most_labellings(labellings: Array, n: int) -> int:
    subsets = math.comb(labellings.shape[1], n)
    _refuse_beyond(subsets, MOST_SUBSETS, "subsets")
    _refuse_beyond(subsets * len(labellings), MOST_LABELS, "labels")
    most = 1
    for subset in combinations(range(labellings.shape[1]), n):
        most = max(most, len(_distinct(labellings[:, list(subset)])))
        if most == min(2**n, len(labellings)):
            break
    return most


def _half_space_dichotomies(X: Array) -> Array:
    """Add a point at a time: only a separable labelling can extend to a separable one."""
    _refuse_beyond(len(X), MOST_PROGRAMS, "linear programs")
    cover = sauer_bound(len(X) - 1, min(X.shape[1] + 1, 20))  # Cover's count, summed over sizes.
    _refuse_beyond(2 * int(cover), MOST_PROGRAMS, "linear programs")
    found = [[False]]  # The other half are their opposites.
    for size in range(2, len(X) + 1):
        extended = ([*labels, last] for labels in found for last in (False, True))
        found = [labels for labels in extended if separable(X[:size], np.array(labels))]
    return _distinct(np.concatenate([found, np.logical_not(found)]))
