"""Ways to measure a hypothesis's risk on the target, from labelled rows up to a closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from oodlearn.losses import Loss, RowLoss, Truth
from oodlearn.sampling.features import take
from oodlearn.sampling.nests import Nest
from oodlearn.typing import Array

EVERY_ROW = slice(None)
BUCKETS = 64  # A table's test units are dealt into so many, and each fit keeps a number for each.


@dataclass(slots=True)
class Measure:
    """How one loss turns outputs on a holdout's rows into a risk for each fit."""

    loss: int  # Its position among the task's losses.
    needs: str  # The method of `Hypothesis` that gives those outputs.
    risks: Callable[[Truth, Array], Array]  # Of the test rows and the outputs on them.
    by_row: Callable[[Truth, Array], Array] | None = None  # If a risk is a mean, what of.


@dataclass(slots=True)
class Holdout:
    """Inputs to predict on."""

    X: Any
    truth: Truth  # It has no rows where a closed form needs none.
    measures: list[Measure]
    fair: Array | None = None  # For each n of the nest, which rows it may be tested on, if not all.

    def rows(self, i: int) -> Array | slice:
        """Those of the nest's i-th n."""
        return EVERY_ROW if self.fair is None else self.fair[i].nonzero()[0]

    def for_size(self, i: int) -> Holdout:
        """With only those rows."""
        rows = self.rows(i)
        return Holdout(take(self.X, rows), self.truth.take(rows), self.measures)


@dataclass(slots=True)
class Trial:
    """Nested samples with their holdouts. `at` places them in the whole (n, m) grid."""

    nest: Nest
    holdouts: list[Holdout]
    at: tuple[slice, slice] = (EVERY_ROW, EVERY_ROW)


def on_labels(position: int, loss: Loss) -> Measure:
    """The mean loss on labelled rows."""
    return Measure(
        position, loss.needs, loss.risks, loss.values if isinstance(loss, RowLoss) else None
    )
