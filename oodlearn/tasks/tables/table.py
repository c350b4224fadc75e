"""Rows drawn from a finite table, with no row or group in both training and testing."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from oodlearn.losses import Truth
from oodlearn.reading import Encoder
from oodlearn.sampling.features import form_of, take
from oodlearn.sampling.holdouts import BUCKETS, Holdout, Index, Trial, on_labels
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.sampling.seeds import Keys, generator
from oodlearn.tasks.balance import balanced_positions
from oodlearn.tasks.data import Data, Stage
from oodlearn.tasks.labels import as_targets
from oodlearn.tasks.tables.imputation import impute
from oodlearn.tasks.tables.layout import Layout, Pool
from oodlearn.tasks.tables.leaks import Grouping
from oodlearn.tasks.tables.shuffling import FEWEST_TEST_ROWS, Side, held_out
from oodlearn.typing import Array


class Table(Data):
    """Features, labels and domains, held in the order of their `Layout`."""

    def __init__(
        self,
        X: Any,
        labels: Array,
        domain: Array,
        grouping: Grouping,
        loss: Any,
        notes: list[str],
        domains: Sequence[Any] = (),
        encoder: Encoder | None = None,
        stage: Stage | None = None,
    ) -> None:
        self.layout, order = Layout.of(domain, *grouping)
        self.X, self._labels = take(X, order), labels[order]
        self._read_labels(self._labels, loss)
        self.encoder, self.stage, self.n_sources = encoder, stage, int(domain.max()) + 1
        self.features = encoder.features if encoder else list(range(int(np.prod(X.shape[1:]))))
        self.domain = domain[order]
        self.notes, self.domains = notes, list(map(str, domains))
        self.units = len(self.layout.target.sizes)
        self.sizes = [rows := int((domain < 0).sum()), len(domain) - rows]
        self.row_bytes = 8 * (X.size / len(domain))
        # In a fixed random order, since a table may be sorted, and no seed should change it.
        self._bucket = (generator(0).permutation(self.units) % BUCKETS)[
            self.layout.units_of(np.arange(rows))
        ]
        self.imputes = imputes = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f"
        self.incomplete = np.flatnonzero(np.isnan(X).any(axis=0)) if imputes else np.zeros(0, int)
        self.form = "matrix" if imputes and X.dtype == np.float64 else form_of(self.X)
        if self.largest_sizes(False)[1] < 0:
            raise ValueError(
                f"The target has {len(self.target_labels())} rows, and at least "
                f"{FEWEST_TEST_ROWS} are needed to test on."
            )
        if self.units < 2:
            raise ValueError("The target is a single group. It needs two: to train and to test on.")

    def __str__(self) -> str:
        rows = int((self.domain < 0).sum())
        groups = f" in {self.units:,} groups" if self.layout.grouped else ""
        return (
            f"a table of {rows:,} target rows{groups}, {len(self.y) - rows:,} source rows "
            f"and {int(np.prod(self.X.shape[1:]))} features"
        )

    def _read_labels(self, labels: Array, loss: Any) -> None:
        super()._read_labels(labels, loss)
        self.y = as_targets(labels, self.classes)
        self._classes_in: dict[tuple[int, int], Array] = {}  # Found once, and not in each trial.

    def labels(self) -> Array:
        return self._labels

    def _truth(self, index: Array) -> Truth:
        return Truth(self.y[index], self.classes, self._bucket[index])

    def rows(self, index: Array) -> Rows:
        X, y, groups = take(self.X, index), self.y[index], self.layout.units_of(index)
        return Rows(X, y, self.classes, None, self.domain[index], groups, self.form)

    def target_labels(self) -> Array:
        return self.y[self.layout.target.rows]

    def identity(self) -> dict[str, Any]:
        return {
            "the data (features)": self.X,
            "the data (labels)": (self.y, self.classes),
            "the data (domains and groups)": (self.domain, self.layout.unit, self.layout.grouped),
        }

    def default_grid(self, balanced: bool) -> tuple[list[int], list[int]]:
        most_m, most_n = self.largest_sizes(balanced)
        top_m, top_n = min(most_m, 3000), min(most_n, len(self.target_labels()) // 2)
        m = [size for size in (10, 30, 100, 300, 1000) if 1.5 * size <= top_m]
        n = [size for size in (10, 30, 100) if size <= top_n]
        return [*m[-3:], top_m], n or [top_n]

    def check_sizes(self, m: int, n: int, balanced: bool) -> None:
        most_m, most_n = self.largest_sizes(balanced)
        how = " with balanced classes" if balanced else ""
        if m > most_m:
            aside = " once test groups are set aside" if self.layout.spanning else ""
            raise ValueError(
                f"m={m} is more than the source can give{how}{aside}. "
                f"The largest m that works is {most_m}."
            )
        if n > most_n:
            raise ValueError(
                f"n={n} is more than the target can give{how} and still leave {FEWEST_TEST_ROWS} "
                f"rows to test on. The largest n that works is {most_n}."
            )

    def largest_sizes(self, balanced: bool) -> tuple[int, int]:
        most_m, most_n = self.layout.largest_sizes(self.y if balanced else None)
        return self.stage.rows * self.n_sources if self.stage else most_m, most_n

    def draw(
        self, m: Array, n: Array, keys: Keys, balanced: bool, test_size: int, linear: bool
    ) -> list[Trial]:
        layout = self.layout
        free, aside = (
            layout.split(keys.test) if layout.sets_aside(balanced) else (None, layout.testable)
        )
        target = self._training(layout.target, int(n[-1]), keys.target, keys, free, balanced)
        source_keys = keys._replace(resample=keys.source_resample) if keys.source_resample else keys
        source = self._source(int(m[-1]), source_keys, free, balanced)
        test, test_rows = self._testing(target, n, keys, aside, test_size)

        rows = self.rows(np.concatenate([target, source]))
        measures = [on_labels(i, loss) for i, loss in enumerate(self.losses)]
        trial = Trial(
            Nest(rows, m, n, keys.learner),
            [Holdout(take(self.X, test), self._truth(test), test_rows, measures)],
        )
        return impute(trial, self.incomplete) if len(self.incomplete) else [trial]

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
    ) -> tuple[Array, list[Index]]:
        """The rows that any n tests on, and the positions among them of each n's own."""
        side, units_of = self.layout.target, self.layout.units_of
        available = side.rows.stop - side.rows.start
        count = min(test_size + len(trained), 2 * available)
        while True:
            rows, own = self._first(side, count, keys.test, keys.resample, aside)
            used, positions, taken = held_out(units_of(trained), units_of(rows), own, n, test_size)
            enough = test_size if own == count else min(test_size, FEWEST_TEST_ROWS)
            if len(rows) < count or taken[-1] >= enough:
                return rows[used], [positions[i, :size] for i, size in enumerate(taken.tolist())]
            count *= 2
