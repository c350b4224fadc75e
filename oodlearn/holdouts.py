"""Ways to measure a hypothesis's risk on the target, from labelled rows up to a closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oodlearn.losses import Loss
from oodlearn.samples import Array, Nest

Index = Array | slice
EVERY_ROW = slice(None)


@dataclass(slots=True)
class Measure:
    """How one loss turns outputs on a holdout's rows into a risk for each fit."""

    loss: int  # Its position among the task's losses.
    needs: str  # The method of `Hypothesis` that gives those outputs.
    risks: Callable[[Array, Index], Array]
    undefined: Callable[[Index], bool] | None = None  # Whether the risk is only a convention.

    def on(self, rows: Index) -> "Measure":
        """This measure, for a holdout that has been cut down to `rows`."""
        undefined = self.undefined
        return Measure(
            self.loss,
            self.needs,
            lambda outputs, _: self.risks(outputs, rows),
            (lambda _: undefined(rows)) if undefined else None,
        )


@dataclass(slots=True)
class Holdout:
    """Inputs to predict on. `rows[i]` picks those that are fair for the nest's i-th n."""

    X: Any
    rows: list[Index]
    measures: list[Measure]


@dataclass(slots=True)
class Trial:
    """Nested samples with their holdouts. `at` places them in the (n, m) grid that was asked for."""

    nest: Nest
    holdouts: list[Holdout]
    at: tuple[slice, slice] = (EVERY_ROW, EVERY_ROW)


def on_labels(position: int, loss: Loss, y: Array, classes: Array | None) -> Measure:
    """The mean loss on labelled rows."""
    return Measure(
        position,
        loss.needs,
        lambda outputs, rows: loss.risks(y[rows], outputs, classes),
        (lambda rows: bool(np.ptp(y[rows]) == 0)) if loss.needs == "scores" else None,
    )
