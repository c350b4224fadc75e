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
        units = _draw(self.first, self.stop, self.strata, count, key, resample)
        return _members(units, self.starts, self.first, count, key) if self.grouped else units


@kernel
def _table_for(entries: int, keys: int) -> Array:
    """An empty hash table of (key, value) pairs, for keys from a run of so many."""
    size = 16
    while size < min(4 * entries, keys + 1):
        size *= 2
    table = np.empty((size, 2), np.int32)
    for slot in range(size):
        table[slot, 0] = table[slot, 1] = -1
    return table


@kernel
def _slot(table: Array, key: int) -> np.uint64:
    mask = np.uint64(len(table) - 1)
    slot = np.uint64(key) & mask  # The keys are random rows or a rising run: they need no mixing.
    while table[slot, 0] ^ key > 0:  # Neither free nor the key's own, in a single branch.
        slot = (slot + np.uint64(7919)) & mask
    return slot


@kernel
def _draw(first: int, stop: int, strata: Array, count: int, key: int, resample: int) -> Array:
    """The first units of a shuffle, by a Fisher–Yates that records only the places it disturbs."""
    units, moved = np.empty(min(count, stop - first), np.int64), _table_for(count, stop - first)
    for i in range(len(units)):
        units[i] = first + i + random_below(key, i, stop - first - i)
    for i in range(len(units)):  # The table holds how far on a place's unit came from, less one.
        place, other = first + i, units[i]
        displaced = place + 1 + moved[_slot(moved, place), 1]
        slot = _slot(moved, other)
        units[i] = other + 1 + moved[slot, 1]
        moved[slot, 0], moved[slot, 1] = other, displaced - other - 1
    # Each unit of a bootstrap resample is a hash away, so none is ever built.
    for i in range(len(units) if resample else 0):
        stratum = 0
        while strata[stratum + 1] <= units[i]:
            stratum += 1
        low = strata[stratum]
        units[i] = low + random_below(resample, units[i], strata[stratum + 1] - low)
    return units


@kernel
def _members(units: Array, starts: Array, first: int, count: int, key: int) -> Array:
    """The first `count` rows of the units, each unit's shuffled."""
    rows, drawn = np.empty(count, np.int64), 0
    for i, unit in enumerate(units):
        if drawn == count:
            break
        members = np.arange(starts[unit], starts[unit + 1])
        shuffle(members, random_key(key, -1 - first - i))
        for row in members[: count - drawn]:
            rows[drawn] = row
            drawn += 1
    return rows[:drawn]


@kernel
def held_out(
    rows: Array,
    trained: Array,
    candidates: Array,
    spare_from: int,
    sizes: Array,
    test_size: int,
    fewest: int,
) -> tuple[Array, Array, int]:
    """For each n of `sizes`, choose the first rows whose units are not among the first n trained.

    `candidates` are their units. Those from `spare_from` on are used only to reach the `fewest`
    rows a test set may have. Returns the rows that any n chose, which of those each n chose, and
    how many the last did.
    """
    first_use = _table_for(4 * len(trained), 2**31)  # Sparse, since most searches find nothing.
    for position in range(len(trained) - 1, -1, -1):
        slot = _slot(first_use, trained[position])
        first_use[slot, 0], first_use[slot, 1] = trained[position], position
    chosen, tested = np.empty((len(sizes), len(rows)), np.bool_), np.empty(len(rows), np.int64)
    for j in range(len(rows)):
        tested[j] = np.uint32(first_use[_slot(first_use, candidates[j]), 1])  # −1 is the largest.
    taken = count = 0
    for i in range(len(sizes)):
        taken, size = 0, sizes[i]
        for j in range(len(rows)):
            chosen[i, j] = takes = tested[j] >= size
            taken += takes
        for j in range(len(rows) - 1, -1, -1):  # Now drop the surplus.
            if taken <= (test_size if j < spare_from else min(test_size, fewest)) and chosen[i, j]:
                break
            taken, chosen[i, j] = taken - chosen[i, j], False
    for j in range(len(rows)):
        for i in range(len(sizes)):
            if chosen[i, j]:
                tested[count], count = j, count + 1
                break
    fair = np.empty((len(sizes), count), np.bool_)
    for i in range(len(sizes)):
        for j in range(count):
            fair[i, j] = chosen[i, np.uint64(tested[j])]
    for j in range(count):
        tested[j] = rows[np.uint64(tested[j])]
    return tested[:count], fair, taken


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
