"""scikit-learn's usual scores, for a whole stack of fits and without its checks on every call."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from oodlearn.typing import Array


class Tally(NamedTuple):
    """Counts of test rows, as fits × classes."""

    right: Array
    actual: Array
    called: Array

    @classmethod
    def of(cls, y: Array, predicted: Array, classes: int) -> Tally:
        places, size = predicted + classes * np.arange(len(predicted))[:, None], len(predicted)
        right, called = (
            np.bincount(each, minlength=size * classes).reshape(size, classes)
            for each in (places[predicted == y], places.ravel())
        )
        return cls(right, np.bincount(y, minlength=classes)[None].repeat(size, axis=0), called)


def _share(part: Array, whole: Array) -> Array:
    return part / np.maximum(whole, 1)


BY_CLASS: dict[str, Callable[[Tally], Array]] = {
    "precision": lambda rows: _share(rows.right, rows.called),
    "recall": lambda rows: _share(rows.right, rows.actual),
    "f1": lambda rows: _share(2 * rows.right, rows.actual + rows.called),
    "jaccard": lambda rows: _share(rows.right, rows.actual + rows.called - rows.right),
}


def _macro(score: Callable[[Tally], Array], rows: Tally) -> Array:
    """The mean over the classes that occur or are predicted."""
    return score(rows).sum(axis=1) / np.count_nonzero(rows.actual + rows.called, axis=1)


def _micro(score: Callable[[Tally], Array], rows: Tally) -> Array:
    return score(Tally(*(each.sum(axis=1) for each in rows)))


def _weighted(score: Callable[[Tally], Array], rows: Tally) -> Array:
    return score(rows) @ rows.actual[0] / rows.actual[0].sum()


def _balanced_accuracy(rows: Tally) -> Array:
    return BY_CLASS["recall"](rows).sum(axis=1) / np.count_nonzero(rows.actual[0])


def _matthews(rows: Tally) -> Array:
    size, (right, actual, called) = float(rows.actual[0].sum()), rows
    spreads = (size**2 - (actual**2).sum(axis=1)) * (size**2 - (called**2).sum(axis=1))
    return _share(size * right.sum(axis=1) - (actual * called).sum(axis=1), np.sqrt(spreads))


OF_TALLY: dict[str, Callable[[Tally], Array]] = {
    "balanced_accuracy": _balanced_accuracy,
    "matthews_corrcoef": _matthews,
} | {
    f"{name}_{how}": partial(average, score)
    for name, score in BY_CLASS.items()
    for how, average in (("macro", _macro), ("micro", _micro), ("weighted", _weighted))
}


def _mean_square(y: Array, predicted: Array) -> Array:
    return ((predicted - y) ** 2).mean(axis=1)


def _r2(y: Array, predicted: Array) -> Array:
    errors, spread = _mean_square(y, predicted), y.var() if len(y) > 1 else np.nan
    return 1 - (errors / spread if spread else np.sign(errors))


OF_NUMBERS: dict[str, Callable[[Array, Array], Array]] = {
    "r2": _r2,
    "neg_mean_squared_error": lambda y, predicted: -_mean_square(y, predicted),
    "neg_root_mean_squared_error": lambda y, predicted: -np.sqrt(_mean_square(y, predicted)),
    "neg_mean_absolute_error": lambda y, predicted: -np.abs(predicted - y).mean(axis=1),
}
