"""Find what would let a learner know a test row's label without learning anything."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from oodlearn.reading.kinds import words_of
from oodlearn.typing import Array

FEW_IDS = 10  # With no more values than this, a column's name decides nothing.
_ID_WORDS = {"id", "uid", "uuid", "guid", "mrn", "identifier"}
_UNITS = {"patient", "subject", "subj", "participant", "person", "respondent", "customer", "user"}
_ROW_WORDS = {"index", "row", "rownames", "rowid", "unnamed"}
_COUNTERS = {"index", "no", "nr", "num", "number", "code", "key"}


def named_like_id(name: object) -> bool:
    """Whether a name is like `id`, `PatientID`, `subject` or `patient_no`, and not like COVID."""
    words = [word for word in words_of(name) if not word.isdigit()]
    if not words or _ID_WORDS & {words[0], words[-1]}:
        return bool(words)
    return words[0].removesuffix("id") in _UNITS and set(words[1:]) <= _COUNTERS


def numbers_the_rows(name: object, values: Array, is_target: Array) -> bool:
    """Whether whole numbers tell rows apart, as no measurement would.

    Such numbers give the label away in a table that was ever sorted by it.
    """
    known = ~np.isnan(values)
    own = values[known & is_target]
    if len(own) >= FEW_IDS and len(pd.unique(own)) == len(own):
        steps, words = np.diff(own), words_of(name)
        named = named_like_id(name) or not words or bool(_ROW_WORDS.intersection(words))
        if named or np.ptp(own) < is_target.sum() or (steps > 0).all() or (steps < 0).all():
            return True
    return _too_few_ties(own) or _too_few_ties(values[known])


def _too_few_ties(values: Array) -> bool:
    """Measurements that crowd into a range coincide now and then, as birthdays do."""
    count = len(values)
    if count < FEW_IDS or (ties := count - len(pd.unique(values))) > count / 10:
        return False
    ordered = np.sort(values)
    span = 2 * (ordered[3 * count // 4] - ordered[count // 4]) + 1
    return bool(count + span * np.expm1(-count / span) >= 10 * (1 + ties))


def _starts(codes: Array) -> Array:
    """Where each run of equal codes begins."""
    return np.flatnonzero(np.diff(codes, prepend=-1))


class LabelOrder:
    """The labels, arranged once for comparison with many columns."""

    def __init__(self, labels: Array) -> None:
        self.codes, distinct = pd.factorize(labels, sort=True)
        self.count = len(distinct)
        self.ordered = labels.dtype.kind in "iuf" and self.count > FEW_IDS
        # A few rows of one class are enough to clear most columns.
        self.alike = np.flatnonzero(self.codes == np.bincount(self.codes).argmax())[:20]

    @cached_property
    def order(self) -> Array:
        return self.codes.argsort(kind="stable")

    @cached_property
    def starts(self) -> Array:
        return _starts(self.codes[self.order])

    def is_copy(self, values: Array, numbers: bool) -> bool:
        """Whether a column is the label under other names, or on another scale."""
        if not self.ordered and np.fmin.reduce(x := values[self.alike]) < np.fmax.reduce(x):
            return False
        x = values[self.order]
        known = ~np.isnan(x)
        if known.sum() < max(FEW_IDS, len(x) / 10):
            return False
        starts = self.starts
        if not known.all():
            x, starts = x[known], _starts(self.codes[self.order][known])
        steps = x[1:] != x[:-1]
        if self.ordered and numbers:  # Either may have been rounded.
            low, high = np.minimum.reduceat(x, starts), np.maximum.reduceat(x, starts)
            monotone = (high[:-1] <= low[1:]).all() or (low[:-1] >= high[1:]).all()
            if monotone and 2 * len(pd.unique(x)) > len(starts) > FEW_IDS:
                return True
        if not 1 < len(starts) <= len(x) / 2 or np.count_nonzero(steps) != len(starts) - 1:
            return False
        return len(pd.unique(x[starts])) == len(starts) and bool(steps[starts[1:] - 1].all())

    def follows(self, values: Array) -> bool:
        """Whether rows that share a value share their label, and neighbouring values do not."""
        rng = np.random.default_rng(0)  # In a table sorted by label, neighbours agree anyway.
        known = rng.permutation(np.flatnonzero(~np.isnan(values)))
        rows = known[values[known].argsort(kind="stable")]
        same, y = np.diff(values[rows]) == 0, self.codes[rows]
        if min(same.sum(), (~same).sum()) < 2 * FEW_IDS:
            return False

        def distance(a: Array, b: Array) -> Array:
            return np.abs(a - b) / self.count if self.ordered else a != b

        near = distance(y[1:], y[:-1])
        within, between = near[same].mean(), near[~same].mean()
        unrelated = distance(y, rng.permutation(y)).mean()
        sure = same.sum() * between >= 1.5 * FEW_IDS
        return bool(sure and between > unrelated / 2 and within < between / 4)


def acts_like_id(values: Array, labels: LabelOrder) -> bool:
    """Whether a column's many small sets of rows each look like one person, whatever its name."""
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    if len(counts) < 2 * FEW_IDS or counts.mean() > 25 or counts.max() > len(values) / 10:
        return False
    return labels.follows(values)


def with_repeats(columns: Sequence[Array], groups: Array | None) -> tuple[Array | None, list[str]]:
    """Groups that also hold each row together with its copies, and a note if there are any.

    Args:
        columns: Each feature, as a number a row.
        groups: Each row's group so far, or None.
    """
    copies, originals = _copies(columns)
    count = len(columns[0]) if len(copies) else 0
    own = np.arange(count) if groups is None else groups
    if (own[copies] == own[originals]).all():
        return groups, []
    links = coo_array((np.ones(len(copies)), (own[copies], own[originals])), (own.max() + 1,) * 2)
    note = f"{len(copies):,} row(s) repeat another, and are never tested on after training on it."
    return connected_components(links, directed=False)[1][own], [note]


def _copies(columns: Sequence[Array]) -> tuple[Array, Array]:
    """The rows that repeat an earlier one in more detail than chance explains, and that one."""
    count = len(columns[0]) if len(columns) else 0
    rows, key = np.arange(count), np.zeros(count, np.uint64)
    for done, column in enumerate(columns, start=1):
        values = np.nan_to_num(column[rows] + 0.0, nan=np.inf)  # One zero, and one NaN.
        key = pd.util.hash_array(key ^ pd.util.hash_array(values))
        if done.bit_count() == 1 or done == len(columns):
            shared = pd.Series(key).duplicated(keep=False).to_numpy()
            rows, key = rows[shared], key[shared]
        if not len(rows):
            return rows, rows
    _, first, pattern, sizes = np.unique(key, True, True, True)
    originals = rows[first][pattern]
    copies = rows != originals
    distinct = np.delete(np.arange(count), rows[copies])
    chance = np.zeros(len(first))  # The log of the chance that a row matches each pattern.
    for column in columns:
        codes = pd.factorize(column[distinct], use_na_sentinel=False)[0]
        others = np.bincount(codes)[codes] - 1
        own = others[distinct.searchsorted(rows[first])]
        least = max(min(others.mean(), 1), 1 / len(distinct))
        chance += np.log(np.maximum(own, least) / len(distinct))
    # A pattern that fills much of the table is a common case, however many columns describe it.
    detailed = (chance + 2 * np.log(count) < np.log(0.01)) & (sizes <= max(FEW_IDS, count / 20))
    copies &= detailed[pattern]
    return rows[copies], originals[copies]
