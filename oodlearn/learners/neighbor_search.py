"""The exact nearest rows in every cell of a nest. A fast matrix product rules out most rows.

The product gives a lower bound on each squared distance, less the input's own squared length.
"""

from typing import NamedTuple

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.bits import lowest_bit
from oodlearn.typing import Array

BLOCK = 2**17  # Pairs of rows that are screened at a time, or up to eight times as many.


class Screen(NamedTuple):
    """Known rows, and -2 (rows - centre) unit in single precision, with their lengths last."""

    known: Array
    rough: Array
    centre: Array
    unit: float


@kernel
def _rounding(features: int) -> float:
    """The most that single precision errs by, as a share of both rows' squared lengths."""
    return (features + 8) * 1.2e-7


@kernel
def _rough(X: Array, centre: Array, unit: float, factor: float) -> tuple[Array, Array]:
    """Single-precision rows with a last column of ones, and lower bounds on squared lengths."""
    rows, d = X.shape
    rough, lengths = np.empty((rows, d + 1), np.float32), np.empty(rows)
    for i in range(rows):
        total = 0.0
        for a in range(d):
            value = (X[i, a] - centre[a]) * unit
            rough[i, a] = factor * value
            total += value * value
        rough[i, d], lengths[i] = 1, total * (1 - _rounding(d))
    return rough, lengths


@kernel
def screen_for(known: Array) -> Screen:
    centre, spread, share = np.zeros(known.shape[1]), 1e-300, 1 / len(known)
    for i in range(len(known)):
        for a in range(len(centre)):
            centre[a] += known[i, a] * share
            spread += (known[i, a] - known[0, a]) ** 2
    unit = 1 / np.sqrt(spread * share)
    rough, lengths = _rough(known, centre, unit, -2.0)
    for i in range(len(known)):
        rough[i, -1] = lengths[i]
    return Screen(known, rough, centre, unit)


@kernel
def _upper(lower: float, length: float, features: int) -> float:
    """The most that a squared distance can be. A row near the input is not much longer than it."""
    share = _rounding(features)
    return (lower + 7 * share * length + 1e-30) * (1 / max(1 - 5 * share, 0.0))


@kernel
def _keep_least(bounds: Array, start: int, stop: int, least: Array) -> None:
    """Insert into each input's sorted list the least bound of each of a few groups of rows."""
    k, inputs = least.shape
    group, carried = 1 + (stop - start) // (3 * k), np.empty(inputs, np.float32)
    for first in range(start, stop, group):
        for i in range(inputs):
            carried[i] = np.inf
        last = min(first + group, stop) - 1
        for a in range(first, last + 1, 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            for i in range(inputs):
                four = min(min(bounds[a, i], bounds[b, i]), min(bounds[c, i], bounds[d, i]))
                carried[i] = min(carried[i], four)
        for place in range(k):
            for i in range(inputs):
                old, new = least[place, i], carried[i]
                least[place, i], carried[i] = min(old, new), max(old, new)


@kernel
def _mark(bounds: Array, lengths: Array, features: int, sizes: Array, sides: int, k: int) -> Array:
    """A bit for each row and input: whether it may be among the k nearest of its first cell."""
    inputs = len(lengths)
    marks = np.zeros(((len(bounds) >> 5) + 1, inputs), np.uint32)
    least, limits = np.empty((k, inputs), np.float32), np.empty(inputs, np.float32)
    for s in range(len(sizes)):
        if s in (0, sides):
            least.fill(np.inf)
        start = sizes[s - 1] if s else 0
        _keep_least(bounds, start, sizes[s], least)
        for i in range(inputs):
            limits[i] = _upper(least[k - 1, i] + lengths[i], lengths[i], features) - lengths[i]
        for row in range(start, sizes[s]):
            for i in range(inputs):
                marks[row >> 5, i] |= 0 if bounds[row, i] > limits[i] else 1 << (row & 31)
    return marks


@kernel
def _marked(marks: Array, i: int, rows: Array) -> int:
    """List the rows that are marked for input i, and count them."""
    count = 0
    for word in range(len(marks)):
        bits = np.int64(marks[word, i])
        while bits:
            rows[np.uint64(count)] = (word << 5) + lowest_bit(bits)
            bits, count = bits & (bits - 1), count + 1
    return count


@kernel
def _measure(X: Array, t: int, known: Array, row: int) -> float:
    distance = 0.0
    for a in range(X.shape[1]):
        distance += (X[t, a] - known[row, a]) ** 2
    return distance


@kernel
def _overlaps(lower: Array, upper: Array, count: int, own: int) -> bool:
    """Whether another of the intervals meets this one, so that their order is in doubt."""
    apart = 0
    for other in range(count):
        apart += (lower[other] > upper[own]) | (upper[other] < lower[own])
    return apart < count - 1


@kernel
def _rank(
    rows: Array, values: Array, count: int, sizes: Array, sides: int, near: Array, who: Array
) -> None:
    """The k least values among each prefix of the target, then of the source."""
    k, j = near.shape[1] - 1, 0
    for s in range(len(sizes)):
        for place in range(k + 1):
            near[s, place] = np.inf if s == 0 or s == sides else near[s - 1, place]
            who[s, place] = who[max(s - 1, 0), place]
        while j < count and rows[j] < sizes[s]:
            value, row = values[j], np.int64(rows[j])
            for place in range(np.uint64(k if value < near[s, k - 1] else 0)):
                old, other = near[s, place], who[s, place]
                swap = (row ^ other) * (values[j] < old)  # A branch would be mispredicted.
                near[s, place], value = min(old, value), max(old, value)
                who[s, place], row = other ^ swap, row ^ swap
            j += 1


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
def search(
    X: Array, screen: Screen, m: Array, n: Array, k: int, exact: bool
) -> tuple[Array, Array]:
    """Squared distances and positions of the neighbours, nearest first: inputs × cells × k.

    Of equally near rows the earlier wins, so a cell's answer is that of a fit on it alone.
    Without `exact`, a distance is only as precise as that order needs.
    """
    known, rough, centre, unit = screen
    d, sizes = X.shape[1], np.concatenate((n, n[-1] + m))
    distances = np.empty((len(X), len(n) * len(m), k))
    positions = np.empty(distances.shape, np.int64)
    near, who = np.empty((len(sizes), k + 1)), np.zeros((len(sizes), k + 1), np.int64)
    rows, values = np.empty(len(known), np.uint32), np.empty(len(known))
    lower, upper = np.empty(d), np.empty(d)
    step = min(max(BLOCK // len(known), d, 64), 256, 8 * BLOCK // len(known))
    step = max(step // 64 * 64, 16)  # Inputs at a time: whole vectors of them.
    for first in range(0, len(X), step):
        inputs, lengths = _rough(X[first : first + step], centre, unit, 1.0)
        bounds = np.dot(rough, inputs.T)
        marks = _mark(bounds, lengths, d, sizes, len(n), k)
        for i in range(len(lengths)):
            count = _marked(marks, i, rows)
            estimates = not exact and 2 * count < d  # Otherwise it is quicker to measure them all.
            for j in range(count if estimates else 0):
                lower[j] = bounds[rows[j], i] + lengths[i]
                upper[j] = _upper(lower[j], lengths[i], d)
            for j in range(count):
                if estimates and not _overlaps(lower, upper, count, j):
                    values[j] = (lower[j] + upper[j]) / (2 * unit**2)
                else:
                    values[j] = _measure(X, first + i, known, rows[j])
            _rank(rows, values, count, sizes, len(n), near, who)
            _merge(near, who, len(n), distances, positions, first + i)
    return distances, positions
