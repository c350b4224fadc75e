"""Losses. A built-in one scores a whole stack of fits at once: fits are the leading axis."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oodlearn.arguments import listing
from oodlearn.typing import Array, Label

SMALLEST_PROBABILITY = 1e-6


class Loss:
    """A loss of your own. Losses are at least 0, and smaller is better.

    Args:
        function: `function(y_true, y_pred)` gives one number, or one for each row. If it has a
            parameter called `classes`, it is given the sorted classes.
        name: By default the function's.
        probabilities: Give it a column of probabilities for each class as `y_pred`.
        upper: The largest value possible, which keeps the intervals in range.
    """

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

    def risks(self, y: Array, outputs: Array, classes: Array | None) -> Array:
        """The mean loss of each fit. With `classes`, y and predictions are positions in it."""
        function = self.function
        if classes is not None:
            y = classes[y]
            if outputs.dtype.kind == "i":
                outputs = classes[outputs]
            if "classes" in inspect.signature(function).parameters:
                function = partial(function, classes=classes)
        return np.array([np.mean(function(y.copy(), output.copy())) for output in outputs])


class _BuiltIn(Loss):
    def __init__(
        self, function: Callable[..., Array], name: str, needs: str, kind: str, upper: float | None
    ) -> None:
        super().__init__(function, name, upper=upper)
        self.needs, self.kind = needs, kind

    def risks(self, y: Array, outputs: Array, classes: Array | None) -> Array:
        return self.function(y, outputs, classes)


class RowLoss(_BuiltIn):
    """A loss that is a mean over rows, so that its expectation under P(y | x) can be taken."""

    def risks(self, y: Array, outputs: Array, classes: Array | None) -> Array:
        if self.kind == "numbers" and classes is not None:
            values = classes.astype(float)
            y, outputs = values[y], values[outputs] if outputs.dtype.kind == "i" else outputs
        return self.function(y, outputs).sum(axis=-1) / len(y)


def _wrong(y: Array, predicted: Array) -> Array:
    return predicted != y


def _squared(y: Array, predicted: Array) -> Array:
    errors = predicted - y
    errors *= errors
    return errors


def _absolute(y: Array, predicted: Array) -> Array:
    return np.abs(predicted - y)


def _cross_entropy(y: Array, p: Array) -> Array:
    return -np.log(np.clip(p[..., np.arange(len(y)), y], SMALLEST_PROBABILITY, 1))


def _brier(y: Array, p: Array) -> Array:
    miss = p - (y[:, None] == np.arange(p.shape[-1]))
    return np.einsum("...k,...k", miss, miss)


@dataclass(frozen=True)
class _F1:
    positive: Any = None

    def __call__(self, y: Array, predicted: Array, classes: Array) -> Array:
        size = len(classes)
        confusion = np.stack([np.bincount(y * size + p, minlength=size**2) for p in predicted])
        confusion = confusion.reshape(-1, size, size)
        mentions = confusion.sum(axis=1) + confusion.sum(axis=2)
        scores = 2 * confusion.diagonal(axis1=1, axis2=2) / np.maximum(mentions, 1)
        if self.positive is None:
            return 1 - scores.sum(axis=1) / (mentions > 0).sum(axis=1)
        if self.positive not in classes.tolist():
            raise ValueError(f"positive={self.positive!r} is none of {listing(classes)}.")
        k = classes.tolist().index(self.positive)
        # A class that is rightly never predicted costs nothing.
        return np.where(mentions[:, k] > 0, 1 - scores[:, k], 0.0)


def _auc(y: Array, scores: Array, classes: Array) -> Array:
    present = np.flatnonzero(np.bincount(y))
    if len(present) < 2:
        return np.full(len(scores), 0.5)
    areas = []
    for k in present[1:] if len(classes) == 2 else present:
        members, others = np.sort(scores[:, y == k, k]), np.sort(scores[:, y != k, k])
        beaten = [  # A tie is counted by one search of the two, so it is half a win.
            rest.searchsorted(own, "left").sum() + rest.searchsorted(own, "right").sum()
            for own, rest in zip(members, others, strict=True)
        ]
        areas.append(np.array(beaten) / (2 * members.shape[1] * others.shape[1]))
    return 1 - np.mean(areas, axis=0)


def f1(positive: Label | None = None) -> Loss:
    """1 − F1 of the class `positive`, or averaged over the classes that occur or are predicted.

    Args:
        positive: A class, or None for the average.
    """
    name = "f1" if positive is None else f"f1({positive})"
    return _BuiltIn(_F1(positive), name, "predict", "classes", 1)


BY_NAME = {
    loss.name: loss
    for loss in (
        RowLoss(_wrong, "zero_one", "predict", "classes", 1),
        RowLoss(_squared, "squared", "predict", "numbers", None),
        RowLoss(_absolute, "absolute", "predict", "numbers", None),
        RowLoss(_cross_entropy, "cross_entropy", "probabilities", "classes", None),
        RowLoss(_brier, "brier", "probabilities", "classes", 2),
        f1(),
        _BuiltIn(_auc, "auc", "scores", "classes", 1),
    )
}


def constant_risk(loss: Loss, y: Array, classes: Array | None) -> float | None:
    """The risk of the best prediction that ignores the features, under a built-in loss."""
    if not isinstance(loss, _BuiltIn):
        return None
    y = y[:: len(y) // 20_000 + 1]
    if classes is None or loss.kind == "numbers":
        values = y if classes is None else classes[y].astype(float)
        guesses = np.array([np.mean(values), np.median(values)])
    else:
        counts = np.bincount(y, minlength=len(classes))
        guesses = counts.argsort()[-5:] if loss.needs == "predict" else counts[None] / len(y)
    return float(loss.risks(y, guesses[:, None].repeat(len(y), axis=1), classes).min())


def as_losses(loss: Any) -> tuple[Loss, ...]:
    """What `loss=` accepts: a name, a function, a `Loss`, or a list of these."""
    losses = tuple(map(_as_loss, loss if isinstance(loss, list | tuple) else [loss]))
    names = [each.name for each in losses]
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"loss needs one or more losses with different names, not [{listing(names)}]. "
            "Name your own with ood.Loss(function, name=...)."
        )
    return losses


def _as_loss(loss: Any) -> Loss:
    if isinstance(loss, Loss):
        return loss
    if callable(loss):
        return Loss(loss)
    if not isinstance(loss, str) or loss not in BY_NAME:
        raise ValueError(f"Unknown loss {loss!r}. Use a function or one of {listing(BY_NAME)}.")
    return BY_NAME[loss]
