"""Draw a table's rows in random order, at a cost that does not grow with the table."""

from dataclasses import dataclass

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.random import random_below, random_key, shuffle
from oodlearn.typing import Array

FEISTEL_ROUNDS = 8


@dataclass(frozen=True)
class Side:
    """The target's or the sources' rows, unit by unit. A unit is a group, or else a single row.

    Unit u holds rows `starts[u]` to `starts[u + 1]`. The side's units are `first` to `stop`, and
    `strata` bounds the runs of units that are resampled among themselves.
    """

    starts: Array
    first: int
    stop: int
    strata: Array
    grouped: bool

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts[self.first : self.stop + 1])

    @property
    def rows(self) -> slice:
        return slice(self.starts[self.first], self.starts[self.stop])

    def draw(self, count: int, key: int, resample: int = 0) -> Array:
        """The first `count` rows of a shuffle of the units, or as many as there are."""
        # Without groups a unit is its row, and to look that up would only miss the cache.
        starts = self.starts if self.grouped else self.starts[:0]
        return _draw(starts, self.first, self.stop, self.strata, count, key, resample)


@kernel
def _table_for(entries: int) -> Array:
    """An empty hash table of (key, value) pairs."""
    size = 16
    while size < 3 * entries:
        size *= 2
    return np.full((size, 2), -1, np.int32)


@kernel
def _slot(table: Array, key: int) -> np.uint64:
    mask = np.uint64(len(table) - 1)
    slot = np.uint64(key) & mask  # The keys are random rows or a rising run: they need no mixing.
    while (table[slot, 0] != key) & (table[slot, 0] >= 0):
        slot = (slot + np.uint64(7919)) & mask
    return slot


@kernel
def _draw(
    starts: Array, first: int, stop: int, strata: Array, count: int, key: int, resample: int
) -> Array:
    """Fisher–Yates that records only the places it has disturbed."""
    rows, drawn = np.empty(count, np.int64), 0
    moved = _table_for(min(count, stop - first))
    for place in range(first, stop):
        if drawn == count:
            break
        slot = _slot(moved, place)
        displaced = moved[slot, 1] if moved[slot, 0] >= 0 else place
        other = place + random_below(key, place - first, stop - place)
        slot = _slot(moved, other)
        unit = moved[slot, 1] if moved[slot, 0] >= 0 else other
        moved[slot, 0], moved[slot, 1] = other, displaced
        if resample:  # Each unit of a bootstrap resample is a hash away, so none is ever built.
            stratum = 0
            while strata[stratum + 1] <= unit:
                stratum += 1
            low = strata[stratum]
            unit = low + random_below(resample, unit, strata[stratum + 1] - low)
        if not len(starts):
            rows[drawn] = unit
            drawn += 1
            continue
        members = np.arange(starts[unit], starts[unit + 1])
        shuffle(members, random_key(key, -1 - place))
        for row in members[: count - drawn]:
            rows[drawn] = row
            drawn += 1
    return rows[:drawn]


@kernel
def held_out(
    trained: Array, candidates: Array, spare_from: int, sizes: Array, test_size: int, fewest: int
) -> tuple[Array, Array, Array]:
    """For each n of `sizes`, choose the first candidate units not among the first n trained.

    Candidates from `spare_from` on are used only to reach the `fewest` rows a test set may have.
    Returns the candidates that any n chose, each n's positions among those, and their numbers.
    """
    first_use = _table_for(4 * len(trained))  # Sparse, since most searches find nothing.
    for position in range(len(trained) - 1, -1, -1):
        slot = _slot(first_use, trained[position])
        first_use[slot, 0], first_use[slot, 1] = trained[position], position
    used, count = np.empty(len(candidates), np.int64), 0
    positions = np.empty((len(sizes), len(candidates)), np.int64)
    taken = np.zeros(len(sizes), np.int64)
    for j in range(len(candidates)):
        used_at, chosen = first_use[_slot(first_use, candidates[j]), 1], False
        wanted = test_size if j < spare_from else min(test_size, fewest)
        for i in range(len(sizes)):
            if taken[i] < wanted and not 0 <= used_at < sizes[i]:
                positions[i, taken[i]], chosen = count, True
                taken[i] += 1
        used[count], count = j, count + chosen
    return used[:count], positions, taken


@kernel
def _place(unit: int, size: int, key: int) -> int:
    """A Feistel network permutes a square that holds range(size), until it lands inside."""
    side = int(np.sqrt(size)) + 1
    left, right = unit // side, unit % side
    while True:
        for turn in range(FEISTEL_ROUNDS):
            mixed = left + random_below(key, turn * side + right, side)
            left, right = right, mixed - side * (mixed >= side)
        if left * side + right < size:
            return left * side + right


@kernel
def among_first(units: Array, count: int, size: int, key: int) -> Array:
    """Whether each unit is among the first `count` of a shuffle of range(size), never built."""
    found, key = np.empty(len(units), np.bool_), random_key(key, 2**40)  # Far from `_draw`'s.
    for i, unit in enumerate(units):
        if i and unit == units[i - 1]:
            found[i] = found[i - 1]
        else:
            found[i] = unit < size and _place(unit, size, key) < count
    return found
