"""Choose each trial's training and test rows. No row or group is among both."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oodlearn.sampling.seeds import Keys
from oodlearn.tasks.balance import balanced_positions
from oodlearn.tasks.data import Request, Stage
from oodlearn.tasks.tables.layout import Layout, Pool
from oodlearn.tasks.tables.shuffling import Side, held_out
from oodlearn.typing import Array


class Split(NamedTuple):
    training: Array  # The target's rows, then the source's.
    unlabelled: Array
    test: Array  # The rows that any n tests on.
    fair: Array  # For each n, which of those are its own.


@dataclass
class Splitter:
    layout: Layout
    y: Array
    stage: Stage | None
    _classes_in: dict[tuple[int, int], Array] = field(default_factory=dict)  # Found once.

    def split(self, request: Request, keys: Keys, unlabelled: int) -> Split:
        """`unlabelled` is how many of the target's labelled rows are to serve without labels."""
        m, n, balanced, test_size, *_ = request
        free, aside = self.layout.pools(keys.test, balanced)
        count = unlabelled + int(n[-1])
        target = self._training(self.layout.target, count, keys.target, keys, free, balanced)
        source_keys = keys._replace(resample=keys.source_resample) if keys.source_resample else keys
        source = self._source(int(m[-1]), source_keys, free, balanced)
        training = np.concatenate([target[unlabelled:], source])
        tests = self._testing(target, n + unlabelled, keys, aside, test_size)
        return Split(training, target[:unlabelled], *tests)

    def _source(self, count: int, keys: Keys, free: Pool | None, balanced: bool) -> Array:
        side = self.layout.source
        if not self.stage:
            return self._training(side, count, keys.source, keys, free, balanced)
        turns = [
            self._training(
                replace(side, first=first, stop=stop),
                self.stage.rows,
                keys.source + first,
                keys,
                free,
                balanced,
            )
            for first, stop in pairwise(side.strata[2:].tolist())
        ]
        return np.concatenate(turns)[:count]

    def _training(
        self, side: Side, count: int, key: int, keys: Keys, free: Pool | None, balanced: bool
    ) -> Array:
        def first(size: int) -> Array:
            return self._first(side, size, key, keys.resample, free)[0]

        if not balanced:
            return first(count)
        if (span := (side.rows.start, side.rows.stop)) not in self._classes_in:
            self._classes_in[span] = np.flatnonzero(np.bincount(self.y[side.rows]))
        classes = self._classes_in[span]
        positions = balanced_positions(lambda size: self.y[first(size)], classes, count, key)
        return first(int(positions.max(initial=-1)) + 1)[positions]

    def _first(
        self, side: Side, count: int, key: int, resample: int, allowed: Pool | None
    ) -> tuple[Array, int]:
        """The first rows in allowed units, and how many of them are from the trial's own table.

        A resample may lack the rows that the table has. The table itself then makes up for them.
        """
        searched = count if allowed is None else 2 * count
        while True:
            rows = side.draw(searched, key, resample)
            exhausted = len(rows) < searched
            if allowed is not None:
                rows = rows[allowed(rows)]
            if len(rows) >= count or exhausted:
                break
            searched *= 2
        if len(rows) >= count or not resample:
            return rows[:count], count
        spare, _ = self._first(side, count - len(rows), key + 1, 0, allowed)
        return np.concatenate([rows, spare]), len(rows)

    def _testing(
        self, trained: Array, n: Array, keys: Keys, aside: Pool | None, test_size: int
    ) -> tuple[Array, Array]:
        """The rows that any n tests on, and which of them are each n's own."""
        side, units_of = self.layout.target, self.layout.units_of
        fewest = self.layout.fewest_test_rows
        available = side.rows.stop - side.rows.start
        count = min(test_size + len(trained), 2 * available)
        while True:
            rows, own = self._first(side, count, keys.test, keys.resample, aside)
            tested, fair, least = held_out(
                rows, units_of(trained), units_of(rows), own, n, test_size, fewest
            )
            enough = test_size if own == count else min(test_size, fewest)
            if len(rows) < count or least >= enough:
                return tested, fair
            count *= 2
