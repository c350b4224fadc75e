"""A loss scores a whole stack of fits at once: they are the leading axis of the outputs."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oodlearn.arguments import parameter_names
from oodlearn.typing import Array

JACKKNIFE_BLOCKS = 32  # Each costs one more call of the loss for each fit.


class Truth(NamedTuple):
    """What is known of the test rows, besides their features."""

    y: Array  # With `classes`, positions in it; so are predictions.
    classes: Array | None = None
    bucket: Array | None = None  # On a table, the bucket of each row's unit.
    subgroup: Array | None = None

    def take(self, rows: Array | slice) -> Truth:
        y, classes, bucket, subgroup = self
        bucket = None if bucket is None else bucket[rows]
        return Truth(y[rows], classes, bucket, None if subgroup is None else subgroup[rows])


class Loss:
    """A loss of your own. Losses are at least 0, and smaller is better.

    Args:
        function: `function(y_true, y_pred)` gives one number, or one for each row. If it has a
            parameter called `classes`, it is given the sorted classes.
        name: By default the function's.
        probabilities: Give it a column of probabilities for each class as `y_pred`.
        upper: The largest value possible, which keeps the intervals in range.
    """

    score: str | None = None  # What users call 1 minus this loss, where they think in that.

    def __init__(
        self,
        function: Callable[..., ArrayLike],
        name: str | None = None,
        *,
        probabilities: bool = False,
        upper: float | None = None,
    ) -> None:
        self.function: Callable[..., Any] = function
        self.name: str = name or getattr(function, "__name__", "custom").strip("<>")
        self.needs = "probabilities" if probabilities else "predict"  # A method of `Hypothesis`.
        self.kind = "classes" if probabilities else "either"
        self.upper = upper

    def __repr__(self) -> str:
        return f"Loss({self.name!r})"

    def risks(self, truth: Truth, outputs: Array) -> Array:
        """The mean loss of each fit."""
        values = self.values(truth, outputs)
        return values if values.ndim == 1 else values.sum(axis=1) / values.shape[1]

    def influence(self, truth: Truth, outputs: Array, buckets: int) -> Array:
        """Fits × buckets: how far the rows of each bucket pull each risk up."""
        assert truth.bucket is not None
        values, size = self._row_values(truth, outputs), len(truth.y)
        if values.ndim == 2:
            places = truth.bucket + buckets * np.arange(len(values))[:, None]
            pulls = (values - values.mean(axis=1, keepdims=True)) / size
            return np.bincount(places.ravel(), pulls.ravel(), len(values) * buckets).reshape(
                -1, buckets
            )
        influence = np.zeros((len(values), buckets))  # No mean over rows, so a jackknife.
        blocks = truth.bucket // (step := max(buckets // JACKKNIFE_BLOCKS, 1)) * step
        with warnings.catch_warnings(action="ignore"):
            for bucket in np.unique(blocks):
                rest = np.flatnonzero(blocks != bucket)
                with suppress(ValueError, ZeroDivisionError):
                    without = self.risks(truth.take(rest), outputs.take(rest, axis=1))
                    influence[:, bucket] = (values - without) * len(rest) / size
        return np.nan_to_num(influence, posinf=0, neginf=0)

    def evidence(self, truth: Truth) -> int | None:
        """How many of the rows decide the risk, where that is not all of them."""
        return None

    def values(self, truth: Truth, outputs: Array) -> Array:
        """For each fit its risk, or its loss on each row."""
        function, (y, classes, *_) = self.function, truth
        if classes is not None:
            y, outputs = classes[y], classes[outputs] if outputs.dtype.kind == "i" else outputs
            function = partial(function, classes=classes) if self._takes_classes else function
        values = np.array([function(y.copy(), output.copy()) for output in outputs], float)
        by_row = values.shape[1:2] == y.shape
        return values.reshape(*values.shape[: 1 + by_row], -1).mean(axis=-1)

    def _row_values(self, truth: Truth, outputs: Array) -> Array:
        """As `values`; but numbers whose mean moves as the risk does will do for the rows'."""
        return self.values(truth, outputs)

    @cached_property
    def _takes_classes(self) -> bool:
        return "classes" in parameter_names(self.function)
