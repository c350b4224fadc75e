"""The losses that have names."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oodlearn.arguments import listing
from oodlearn.losses.formulas import BY_CLASS, OF_TALLY, Tally
from oodlearn.losses.loss import Loss, Truth
from oodlearn.typing import Array, Label

SMALLEST_PROBABILITY = 1e-6


class BuiltIn(Loss):
    def __init__(
        self,
        function: Callable[..., Array],
        name: str,
        needs: str,
        kind: str,
        upper: float | None,
        score: str | None = None,
    ) -> None:
        super().__init__(function, name, upper=upper)
        self.needs, self.kind, self.score = needs, kind, score


class RowLoss(BuiltIn):
    """A loss that is a mean over rows, so that its expectation under P(y | x) can be taken."""

    def values(self, truth: Truth, outputs: Array) -> Array:
        y = truth.y
        if self.kind == "numbers" and truth.classes is not None:
            values = truth.classes.astype(float)
            y, outputs = values[y], values[outputs] if outputs.dtype.kind == "i" else outputs
        return self.function(y, outputs)


class ClassLoss(BuiltIn):
    """1 minus a score to which each class counts, however few rows it has."""

    def __init__(self, function: Callable[..., Array], name: str, needs: str, score: str) -> None:
        super().__init__(function, name, needs, "classes", 1, score)

    def evidence(self, truth: Truth) -> int:
        return rarer_class(truth)

    def values(self, truth: Truth, outputs: Array) -> Array:
        return self.function(truth.y, outputs, truth.classes)


class _AreaLoss(ClassLoss):
    def _row_values(self, truth: Truth, outputs: Array) -> Array:
        """DeLong's: by how much more than usual each row is misranked against the other side."""
        y, values = truth.y, np.zeros(outputs.shape[:2])
        ranked = _ranked_classes(y, outputs.shape[-1])
        for k in ranked:
            for side, sign in ((y == k, -1), (y != k, 1)):
                beaten = _beaten(outputs[:, side, k], outputs[:, ~side, k])
                beaten -= beaten.mean(axis=1, keepdims=True)
                values[:, side] += beaten * (sign * len(y) / beaten.shape[1])
        return values / max(len(ranked), 1)


def rarer_class(truth: Truth) -> int:
    """Its rows, of two classes. Of more, as many rows as would vary as the mean over them does."""
    counts = np.unique(truth.y, return_counts=True)[1]
    return int(counts.min() if len(counts) < 3 else (len(counts) - 1) ** 2 / (1 / counts).sum() + 1)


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
        rows = Tally.of(y, predicted, len(classes))
        if self.positive is None:
            return 1 - OF_TALLY["f1_macro"](rows)
        if self.positive not in classes.tolist():
            raise ValueError(f"positive={self.positive!r} is none of {listing(classes)}.")
        k = classes.tolist().index(self.positive)
        # A class that is rightly never predicted costs nothing.
        return (1 - BY_CLASS["f1"](rows)[:, k]) * (rows.actual + rows.called > 0)[:, k]


def _ranked_classes(y: Array, n_classes: int) -> Array:
    present = np.flatnonzero(np.bincount(y))
    return present[1:] if n_classes == 2 or len(present) < 2 else present


def _beaten(scores: Array, others: Array) -> Array:
    """The share of `others` below each score. Just one of the searches counts a tie."""
    counts = [
        rest.searchsorted(own, "left") + rest.searchsorted(own, "right")
        for own, rest in zip(scores, np.sort(others), strict=True)
    ]
    return np.array(counts) / (2 * others.shape[1])


def _auc(y: Array, scores: Array, classes: Array) -> Array:
    areas = [
        _beaten(np.sort(scores[:, y == k, k]), scores[:, y != k, k]).mean(axis=1)
        for k in _ranked_classes(y, len(classes))
    ]
    return 1 - np.mean(areas, axis=0) if areas else np.full(len(scores), 0.5)


def _average_precision(y: Array, scores: Array, classes: Array) -> Array:
    """Of the second class of two; of more, the mean over those that occur."""
    precisions = []
    for k in _ranked_classes(y, len(classes)):
        ranked = np.sort(scores[:, y == k, k]), np.sort(scores[..., k])
        precisions.append(
            [
                ((len(own) - own.searchsorted(own)) / (len(rows) - rows.searchsorted(own))).mean()
                for own, rows in zip(*ranked, strict=True)
            ]
        )
    return 1 - np.mean(precisions, axis=0) if precisions else np.full(len(scores), 0.5)


def f1(positive: Label | None = None) -> Loss:
    """1 − F1 of the class `positive`, or averaged over the classes that occur or are predicted.

    Args:
        positive: A class, or None for the average.
    """
    name = "f1" if positive is None else f"f1({positive})"
    return ClassLoss(_F1(positive), name, "predict", "F1")


BY_NAME = {
    loss.name: loss
    for loss in (
        RowLoss(_wrong, "zero_one", "predict", "classes", 1),
        RowLoss(_squared, "squared", "predict", "numbers", None),
        RowLoss(_absolute, "absolute", "predict", "numbers", None),
        RowLoss(_cross_entropy, "cross_entropy", "probabilities", "classes", None),
        RowLoss(_brier, "brier", "probabilities", "classes", 2),
        f1(),
        _AreaLoss(_auc, "auc", "scores", "AUC"),
    )
}


# scikit-learn's commonest scorers, which need none of its checks on every call.
SCORERS: dict[str, Loss] = {
    "accuracy": RowLoss(_wrong, "accuracy", "predict", "classes", 1, "accuracy"),
    "roc_auc": _AreaLoss(_auc, "roc_auc", "scores", "AUC"),
    "average_precision": ClassLoss(
        _average_precision, "average_precision", "scores", "average precision"
    ),
}


def best_constant(loss: Loss, truth: Truth) -> Array | None:
    """Under a built-in loss, the best output for a row if its features are ignored."""
    if not isinstance(loss, BuiltIn):
        return None
    y, classes, *_ = truth = truth.take(slice(None, None, len(truth.y) // 20_000 + 1))
    if classes is None or loss.kind == "numbers":
        values = y if classes is None else classes[y].astype(float)
        guesses = np.array([np.mean(values), np.median(values)])
    else:
        counts = np.bincount(y, minlength=len(classes))
        guesses = counts.argsort()[-5:] if loss.needs == "predict" else counts[None] / len(y)
    return guesses[loss.risks(truth, guesses[:, None].repeat(len(y), axis=1)).argmin()]
