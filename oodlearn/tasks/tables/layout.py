"""How a table's rows fall into units, and the sample sizes that every trial can therefore give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oodlearn.sampling.seeds import generator
from oodlearn.tasks.tables.examples import Examples
from oodlearn.tasks.tables.shuffling import Side, among_first
from oodlearn.typing import Array

MOSTLY_DISTINCT = 2 / 3  # With fewer distinct target rows than this share, copies are groups.
LATE_SHARE = 0.25  # Of the target's rows, which are tested on in a split by time.
Pool = Callable[[Array], Array]  # Whether each of some rows is in it.


@dataclass(frozen=True)
class Layout:
    """Rows run target first, then source, each sorted by unit.

    Units run: only in the target, in both (`spanning`), then in each source in turn.
    """

    unit: Array
    target: Side
    source: Side
    fewest_test_rows: int
    original: Array | None = None  # Without groups, the first of the rows that each row copies.
    testable: Array | None = None  # A mask of the target's rows, if not all are.
    trainable: Array | None = None  # A mask of all the rows, if the split is by time.

    @classmethod
    def of(cls, examples: Examples, fewest_test_rows: int) -> tuple[Layout, Array]:
        """The layout, and the order that puts the examples into it."""
        domain, groups, time = examples.domain, examples.groups, examples.time
        if examples.only_copies and groups is not None and time is None:
            layout, order = cls._of_groups(domain, None, fewest_test_rows)
            if with_copies := layout._with_copies(groups[order]):
                return with_copies, order
        layout, order = cls._of_groups(domain, groups, fewest_test_rows)
        return layout if time is None else layout._by_time(time[order]), order

    def _with_copies(self, copies: Array) -> Layout | None:
        """A few copies are drawn as any rows are, and only kept from being tested on."""
        _, first, copy_of = np.unique(copies, return_index=True, return_inverse=True)
        original, rows = first[copy_of], self.target.rows
        unshared = ~np.isin(original[rows], original[rows.stop :])
        if len(np.unique(original[rows][unshared])) < MOSTLY_DISTINCT * rows.stop:
            return None
        return replace(self, original=original, testable=None if unshared.all() else unshared)

    def _by_time(self, time: Array) -> Layout:
        """The latest of the target's rows are for testing, and only earlier rows for training."""
        own = time[self.target.rows]
        late = max(int(LATE_SHARE * len(own)), 2 * self.fewest_test_rows * self.grouped)
        first_late = np.sort(own)[-min(max(late, self.fewest_test_rows), len(own))]
        if first_late == own.min() < own.max():  # Ties would leave the target nothing earlier.
            first_late = own[own > first_late].min()
        early = time < first_late
        trainable, testable = early.copy(), ~early[self.target.rows]
        both = np.intersect1d(self.unit[early], self.unit[self.target.rows][testable])
        both = generator(0).permutation(both)  # A group on both sides of the cut serves one.
        trainable &= ~np.isin(self.unit, both[::2])
        testable &= ~np.isin(self.unit[self.target.rows], both[1::2])
        return replace(self, trainable=trainable, testable=testable)

    @classmethod
    def _of_groups(cls, domain: Array, groups: Array | None, fewest: int) -> tuple[Layout, Array]:
        group = np.arange(len(domain)) if groups is None else groups
        count, is_target = int(group.max()) + 1, domain < 0
        in_target = np.bincount(group[is_target], minlength=count) > 0
        last_domain = np.full(count, -1)
        np.maximum.at(last_domain, group, domain)
        stratum = np.where(in_target, last_domain >= 0, 2 + last_domain)
        number = np.empty(count, np.int64)
        number[stratum.argsort(kind="stable")] = np.arange(count)
        unit = number[group]
        strata = np.concatenate([[0], np.bincount(stratum, minlength=2).cumsum()])

        grouped = groups is not None

        def starts(rows: Array, offset: int) -> Array:
            return offset + np.concatenate([[0], np.bincount(unit[rows], minlength=count).cumsum()])

        target = Side(starts(is_target, 0), 0, int(strata[2]), strata, grouped)
        source = Side(
            starts(~is_target, int(is_target.sum())), int(strata[1]), count, strata, grouped
        )
        order = (unit + count * ~is_target).argsort(kind="stable")
        return cls(unit[order], target, source, fewest), order

    @property
    def grouped(self) -> bool:
        return self.target.grouped

    def units_of(self, rows: Array) -> Array:
        if self.original is not None:
            return self.original[rows]
        return self.unit[rows] if self.grouped else rows

    @property
    def spanning(self) -> bool:
        return self.source.first < self.target.stop

    def sets_aside(self, balanced: bool) -> bool:
        """Whether training could touch every group, unless test groups are chosen first."""
        return self.trainable is None and (self.spanning or (self.grouped and balanced))

    @cached_property
    def groups_aside(self) -> int:
        """A third of the target's groups, or as many more as are sure to hold enough rows."""
        sizes = np.sort(self.target.sizes)
        return max(len(sizes) // 3, int(sizes.cumsum().searchsorted(self.fewest_test_rows)) + 1)

    def pools(self, key: int, balanced: bool) -> tuple[Pool | None, Pool | None]:
        """The rows that one trial may train on, and test on. None stands for all."""
        if not self.sets_aside(balanced):
            trainable, testable = (
                None if m is None else m.take for m in (self.trainable, self.testable)
            )
            return trainable, testable

        def aside(rows: Array) -> Array:
            return among_first(self.unit[rows], self.groups_aside, self.target.stop, key)

        return lambda rows: ~aside(rows), aside

    def largest_sizes(self, classes: Array | None) -> tuple[int, int]:
        """The largest m and n that work in every trial; with each row's class, when balanced."""
        aside = self.groups_aside if self.sets_aside(classes is not None) else 0

        def sure_rows(units: Array) -> int:
            at_risk = (
                np.sort(np.bincount(units[units < self.target.stop]))[::-1] if aside else units
            )
            return len(units) - int(at_risk[:aside].sum())

        def most(side: Side) -> int:
            rows = (
                side.rows
                if self.trainable is None
                else side.rows.start + np.flatnonzero(self.trainable[side.rows])
            )
            units = self.unit[rows]
            if classes is None:
                return sure_rows(units)
            y, present = classes[rows], np.unique(classes[side.rows])
            return len(present) * min(sure_rows(units[y == k]) for k in present)

        return most(self.source), min(most(self.target), self._most_trained(bool(aside)))

    def _most_trained(self, sets_aside: bool) -> int:
        """The most target rows that still leave enough to test on; negative if none do."""
        rows, fewest = self.target.rows.stop, self.fewest_test_rows
        if self.trainable is not None and self.testable is not None:
            return rows if np.count_nonzero(self.testable) >= fewest else -1
        if self.original is None:
            return rows - (fewest if sets_aside else _largest_test_set(self.target.sizes, fewest))
        own = self.original[:rows] if self.testable is None else self.original[:rows][self.testable]
        copies = np.sort(np.unique(own, return_counts=True)[1])  # A row takes its copies with it.
        return len(copies) - int(copies.cumsum().searchsorted(fewest)) - 1


def _largest_test_set(sizes: Array, fewest: int) -> int:
    """The most rows it can take to reach a full test set with whole groups, in the worst order."""
    if sizes.sum() < fewest:
        return fewest
    others = np.delete(sizes, sizes.argmax())
    reachable = {0}
    for size, count in enumerate(np.bincount(others[others < fewest]).tolist()):
        for _ in range(min(count, fewest)):
            reachable |= {total + size for total in reachable if total + size < fewest}
    return max(reachable) + int(sizes.max())
