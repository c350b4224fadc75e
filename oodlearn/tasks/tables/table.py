"""A task's rows, where they come from a finite table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from oodlearn.losses import Truth
from oodlearn.reading import Encoder
from oodlearn.sampling.features import form_of, stack, take
from oodlearn.sampling.holdouts import BUCKETS, Holdout, Trial, on_labels
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.sampling.seeds import Keys, generator
from oodlearn.tasks.data import Data, Request, Stage
from oodlearn.tasks.labels import Losses, as_targets, number_separately
from oodlearn.tasks.tables.examples import Examples
from oodlearn.tasks.tables.layout import Layout
from oodlearn.tasks.tables.preprocessing import Preprocessor, preprocess
from oodlearn.tasks.tables.splitting import Splitter
from oodlearn.typing import Array, Label

FEWEST_TEST_ROWS = 10
LARGEST_DEFAULT = 10_000  # Rows of either side in a default grid.


class Table(Data):
    """Examples, held in the order of their `Layout`. With `separate`, classes are by domain."""

    def __init__(
        self,
        examples: Examples,
        loss: Losses,
        notes: list[str],
        domains: Sequence[Label] = (),
        encoder: Encoder | None = None,
        stage: Stage | None = None,
        separate: bool = False,
        label: Label | None = None,
        fewest_test_rows: int = FEWEST_TEST_ROWS,
    ) -> None:
        self.layout, order = Layout.of(examples, fewest_test_rows)
        self.examples = examples if (np.diff(order) > 0).all() else examples.take(order)
        self.X, self.domain = self.examples.X, self.examples.domain
        self.notes, self.domains, self.label = notes, list(map(str, domains)), label
        self.encoder, self.stage, self.separate = encoder, stage, separate
        self.n_sources, self.units = int(self.domain.max()) + 1, len(self.layout.target.sizes)
        self.features = encoder.features if encoder else list(range(int(np.prod(self.X.shape[1:]))))
        self.row_bytes = 8 * self.X.size / len(order)
        self._find_form()
        self._read_labels(self.labels(), loss)
        self._check_target()
        trainable = slice(None) if self.layout.trainable is None else self.layout.trainable
        self.sizes = np.bincount(self.domain[trainable] >= 0, minlength=2).tolist()
        self._bucket = self._buckets()

    def _find_form(self) -> None:
        X, self.words = self.X, bool(self.encoder) and sparse.issparse(self.X)
        dense = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f"
        self.form = "matrix" if dense and X.dtype == np.float64 else form_of(X)
        self.imputable = self.incomplete = np.zeros(0, int)
        if dense or self.words:
            self.imputable = self.encoder.dense_columns() if self.encoder else np.arange(X.shape[1])
            for rows in filter(lambda each: each is not None, (X, self.examples.unlabelled)):
                missing = (
                    rows.indices[np.isnan(rows.data)]
                    if self.words
                    else np.isnan(rows).any(axis=0).nonzero()[0]
                )
                self.incomplete = np.union1d(self.incomplete, missing)

    def _read_labels(self, labels: Array, loss: Losses, subgroup: Array | None = None) -> None:
        super()._read_labels(labels, loss, self.examples.subgroup)
        self.all_classes = self.classes
        if not self.separate:
            self.y = as_targets(labels, self.classes)
        elif self.classes is None:
            raise ValueError('labels="separate" is for classes, and this task is a regression.')
        else:
            self.y = number_separately(self.examples.labels, self.domain)
            self.all_classes = np.arange(self.y.max() + 1)
        self._measures = [on_labels(i, each) for i, each in enumerate(self.losses)]
        self._splitter = Splitter(self.layout, self.y, self.stage)

    def _check_target(self) -> None:
        if self.largest_sizes(False)[1] < 0:
            later = "" if self.examples.time is None else ", all later than the others,"
            raise ValueError(
                f"The target has {len(self.target_labels())} rows, and at least "
                f"{self.layout.fewest_test_rows}{later} are needed to test on."
            )
        if self.units == 1:
            raise ValueError("The target is a single group. It needs two: to train and to test on.")
        if self.layout.trainable is not None and not self.largest_sizes(False)[0]:
            raise ValueError(
                "No source row is earlier than the target's test rows, which are its latest "
                "quarter. Use sources from before then, or leave out time=."
            )

    def _buckets(self) -> Array:
        """In a fixed order, so that no seed changes them. Rows near in time share their errors."""
        layout, rows = self.layout, self.layout.target.rows
        units, count = layout.units_of(np.arange(rows.stop)), len(layout.target.sizes)
        if self.examples.time is None or layout.grouped:
            return (generator(0).permutation(count) % BUCKETS)[units]
        assert layout.testable is not None
        late, bucket = np.flatnonzero(layout.testable), np.zeros(count, int)
        late = late[self.examples.time[late].argsort(kind="stable")]
        bucket[late] = np.arange(len(late)) * min(BUCKETS // 2, len(late)) // len(late)
        return bucket

    def with_sources(self, sources: Sequence[int], fewest_test_rows: int) -> Table:
        """The same task with only some of its sources, and another least size of test set."""
        examples = self.examples
        if len(sources) < self.n_sources:
            examples = examples.take(np.flatnonzero(np.isin(self.domain, [-1, *sources])))
            examples = replace(
                examples, domain=np.searchsorted(sources, examples.domain, "right") - 1
            )
        names = self.domains and [self.domains[i + 1] for i in (-1, *sources)]
        reading = self.notes, names, self.encoder, None, self.separate, self.label
        return Table(examples, self.losses, *reading, fewest_test_rows)

    def __str__(self) -> str:
        rows = self.layout.target.rows.stop
        groups = f" in {self.units:,} groups" if self.layout.grouped else ""
        return (
            f"a table of {rows:,} target rows{groups}, {len(self.y) - rows:,} source rows "
            f"and {int(np.prod(self.X.shape[1:])):,} features"
        )

    def labels(self) -> Array:
        return self.examples.labels[self.layout.target.rows if self.separate else slice(None)]

    def target_labels(self) -> Array:
        return self.y[self.layout.target.rows]

    def target_truth(self) -> Truth:
        rows, subgroup = self.layout.target.rows, self.examples.subgroup
        return Truth(self.y[rows], self.classes, None, None if subgroup is None else subgroup[rows])

    def rows(self, index: Array, unlabelled: Any = None) -> Rows:
        X, groups = take(self.X, index), self.layout.units_of(index)
        own = len(self.classes) if self.separate and self.classes is not None else 0
        labelled = X, self.y.take(index), self.all_classes, None, self.domain.take(index), groups
        return Rows(*labelled, self.form, unlabelled, own)

    def every_row(self) -> tuple[Rows, Preprocessor | None]:
        """All the rows as a learner gets them, and what must be done to new rows."""
        rows = self.rows(np.arange(len(self.y)), self.examples.unlabelled)
        if not (len(self.imputable) or self.words):
            return rows, None
        step = Preprocessor.of(rows.X, self.layout.target.rows.stop, self.imputable, self.words)
        return rows.transform(step, rows.form), step

    def identity(self) -> dict[str, Any]:
        layout, examples = self.layout, self.examples
        return {
            "the data (features)": self.X,
            "the data (labels)": (self.y, self.classes),
            "the data (domains and groups)": (self.domain, layout.unit, layout.grouped),
            "the data (times and subgroups)": (
                layout.trainable,
                layout.testable,
                examples.subgroup,
            ),
            "the data (unlabelled rows)": examples.unlabelled,
        }

    def default_grid(self, balanced: bool) -> tuple[list[int], list[int]]:
        """It ends near the user's own situation: all the source, and four fifths of the target."""
        assert self.sizes
        most_m, most_n = self.largest_sizes(balanced)
        top_m, top_n = (
            min(most_m, LARGEST_DEFAULT),
            min(most_n, self.sizes[0] * 4 // 5, LARGEST_DEFAULT),
        )
        m, n = (
            [k for k in (10, 30, 100, 300, 1000, 3000) if 1.5 * k <= top] for top in (top_m, top_n)
        )
        return [*(m[1::2] if m[4:] else m[-3:]), top_m], [*(n[::2] if n[2:] else n), top_n]

    def check_sizes(self, m: int, n: int, balanced: bool, unlabelled: int = 0) -> None:
        most_m, most_n = self.largest_sizes(balanced)
        how, unlabelled = " with balanced classes" * balanced, self.stripped(unlabelled)
        how += " before the test rows' time" * (self.examples.time is not None)
        if m > most_m:
            aside = " once test groups are set aside" * self.layout.sets_aside(False)
            raise ValueError(
                f"m={m} is more than the source can give{how}{aside}. "
                f"The largest m that works is {most_m}."
            )
        if n + unlabelled > most_n:
            besides = f" besides {unlabelled} unlabelled rows" * bool(unlabelled)
            way_out = f"The largest n that works is {most_n - unlabelled}."
            raise ValueError(
                f"n={n}{besides} is more than the target can give{how} and still leave "
                f"{self.layout.fewest_test_rows} rows to test on. "
                + (way_out if unlabelled <= most_n else "Ask for fewer unlabelled rows.")
            )

    def largest_sizes(self, balanced: bool) -> tuple[int, int]:
        most_m, most_n = self.layout.largest_sizes(self.y if balanced else None)
        return self.stage.rows * self.n_sources if self.stage else most_m, most_n

    def first_row(self) -> Any:
        return take(self.X, slice(1))

    def stripped(self, unlabelled: int) -> int:
        own = self._spare_rows()
        return max(unlabelled - (0 if own is None else own.shape[0]), 0)

    def _spare_rows(self) -> Any:
        """The rows without a label. Their times are not kept, so a split by time has none."""
        return self.examples.unlabelled if self.examples.time is None else None

    def draw(self, request: Request, keys: Keys) -> list[Trial]:
        split = self._splitter.split(request, keys, self.stripped(request.unlabelled))
        unlabelled = take(self.X, split.unlabelled) if request.unlabelled else None
        if request.unlabelled and (spare := self._spare_rows()) is not None:
            first = generator(keys.target).permutation(spare.shape[0])[: request.unlabelled]
            unlabelled = stack([take(spare, first), unlabelled])
        nest = Nest(self.rows(split.training, unlabelled), request.m, request.n, keys.learner)
        subgroup, test = self.examples.subgroup, split.test
        truth = Truth(self.y, self.classes, self._bucket, subgroup).take(test)
        trial = Trial(nest, [Holdout(take(self.X, test), truth, self._measures, split.fair)])
        if len(self.incomplete) or self.words:
            return preprocess(trial, self.incomplete, self.words)
        return [trial]
