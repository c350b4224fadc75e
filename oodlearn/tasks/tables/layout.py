"""How a table's rows fall into units, and the sample sizes that every trial can therefore give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oodlearn.tasks.tables.shuffling import FEWEST_TEST_ROWS, Side, among_first
from oodlearn.typing import Array

MOSTLY_DISTINCT = 2 / 3  # With fewer distinct target rows than this share, copies are groups.
Pool = Callable[[Array], Array]  # Whether each of some rows is in it.


@dataclass(frozen=True)
class Layout:
    """Rows run target first, then source, each sorted by unit.

    Units run: only in the target, in both (`spanning`), then in each source in turn.
    """

    unit: Array
    target: Side
    source: Side
    original: Array | None = None  # Without groups, the first of the rows that each row copies.
    unshared: Array | None = None  # If the source copies any target row, which it does not copy.

    @classmethod
    def of(
        cls, domain: Array, groups: Array | None, only_copies: bool = False
    ) -> tuple["Layout", Array]:
        """The layout, and the order that puts the given rows into it.

        A few copies are drawn as any rows are, and only kept from being tested on.
        """
        if only_copies and groups is not None:
            layout, order = cls.of(domain, None)
            _, first, copy_of = np.unique(groups[order], return_index=True, return_inverse=True)
            original, rows = first[copy_of], layout.target.rows
            unshared = ~np.isin(original[rows], original[rows.stop :])
            if len(np.unique(original[rows][unshared])) >= MOSTLY_DISTINCT * rows.stop:
                return replace(
                    layout, original=original, unshared=None if unshared.all() else unshared
                ), order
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
        source = Side(starts(~is_target, is_target.sum()), int(strata[1]), count, strata, grouped)
        order = (unit + count * ~is_target).argsort(kind="stable")
        return cls(unit[order], target, source), order

    @property
    def grouped(self) -> bool:
        return self.target.grouped

    def units_of(self, rows: Array) -> Array:
        if self.original is not None:
            return self.original[rows]
        return self.unit[rows] if self.grouped else rows

    @property
    def testable(self) -> Pool | None:
        return None if self.unshared is None else self.unshared.take

    @property
    def spanning(self) -> bool:
        return self.source.first < self.target.stop

    def sets_aside(self, balanced: bool) -> bool:
        """Whether training could touch every group, unless test groups are chosen first."""
        return self.spanning or (self.grouped and balanced)

    @cached_property
    def groups_aside(self) -> int:
        """A third of the target's groups, or as many more as are sure to hold enough rows."""
        sizes = np.sort(self.target.sizes)
        return max(len(sizes) // 3, int(sizes.cumsum().searchsorted(FEWEST_TEST_ROWS)) + 1)

    def split(self, key: int) -> tuple[Pool, Pool]:
        """One trial's rows to train on, and those of the groups that it sets aside."""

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
            units = self.unit[side.rows]
            if classes is None:
                return sure_rows(units)
            y = classes[side.rows]
            return len(present := np.unique(y)) * min(sure_rows(units[y == k]) for k in present)

        sizes = self.target.sizes
        kept_back = FEWEST_TEST_ROWS if aside else _largest_test_set(sizes)
        if self.original is not None:  # Each training row may take all its copies with it.
            own = self.original[self.target.rows]
            copies = np.sort(np.bincount(own if self.unshared is None else own[self.unshared]))
            distinct = np.count_nonzero(copies)
            kept_back = (
                len(own)
                - distinct
                + int(copies[-distinct:].cumsum().searchsorted(FEWEST_TEST_ROWS))
                + 1
            )
        return most(self.source), min(most(self.target), int(sizes.sum()) - kept_back)


def _largest_test_set(sizes: Array) -> int:
    """The most rows it can take to reach a full test set with whole groups, in the worst order."""
    if sizes.sum() < FEWEST_TEST_ROWS:
        return FEWEST_TEST_ROWS
    others = np.delete(sizes, sizes.argmax())
    reachable = {0}
    for size, count in enumerate(np.bincount(others[others < FEWEST_TEST_ROWS])):
        for _ in range(min(count, FEWEST_TEST_ROWS)):
            reachable |= {total + size for total in reachable if total + size < FEWEST_TEST_ROWS}
    return max(reachable) + int(sizes.max())
