"""Ways to measure a hypothesis's risk on the target, from labelled rows up to a closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from oodlearn.losses import Loss
from oodlearn.sampling.features import take
from oodlearn.sampling.nests import Nest
from oodlearn.typing import Array

Index = Array | slice
EVERY_ROW = slice(None)


@dataclass(slots=True)
class Measure:
    """How one loss turns outputs on a holdout's rows into a risk for each fit."""

    loss: int  # Its position among the task's losses.
    needs: str  # The method of `Hypothesis` that gives those outputs.
    risks: Callable[[Array, Array], Array]  # Of the labels and the outputs.


@dataclass(slots=True)
class Holdout:
    """Inputs to predict on. `rows[i]` picks those that are fair for the nest's i-th n."""

    X: Any
    y: Array  # Empty where a closed form needs no labels.
    rows: list[Index]
    measures: list[Measure]

    def for_size(self, i: int) -> "Holdout":
        """Only the rows of the nest's i-th n."""
        return Holdout(take(self.X, self.rows[i]), self.y[self.rows[i]], [EVERY_ROW], self.measures)


@dataclass(slots=True)
class Trial:
    """Nested samples with their holdouts. `at` places them in the whole (n, m) grid."""

    nest: Nest
    holdouts: list[Holdout]
    at: tuple[slice, slice] = (EVERY_ROW, EVERY_ROW)


def on_labels(position: int, loss: Loss, classes: Array | None) -> Measure:
    """The mean loss on labelled rows."""
    return Measure(position, loss.needs, partial(loss.risks, classes=classes))
