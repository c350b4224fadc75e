"""What training gives: a hypothesis, which takes checked features and knows classes by position."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array


class Hypothesis:
    """What a learner's `train` gives. A subclass has `predict`, or `probabilities`, or both.

    Each method takes features X and gives a row of output for each of their rows. A hypothesis
    for a whole nest adds a leading axis, of its cells.
    """

    def predict(self, X: Any) -> Array:
        """Numbers in regression; otherwise the position of each row's class."""
        return self.probabilities(X).argmax(axis=-1)

    def probabilities(self, X: Any) -> Array:
        """A column for each class."""
        raise ValueError(
            "This learner gives no probabilities. Choose a loss that needs none, or wrap it in "
            "scikit-learn's CalibratedClassifierCV."
        )

    def scores(self, X: Any) -> Array:
        """A column for each class that ranks the rows, as AUC needs."""
        return self.probabilities(X)

    def decisions(self, X: Any) -> Array:
        """scikit-learn's `decision_function`: one number a row for two classes."""
        scores = self.scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def outputs(self, X: Any, needs: Collection[str]) -> dict[str, Array]:
        """The results of several of the methods above, by name."""
        return {method: getattr(self, method)(X) for method in needs}


class Averaging(Hypothesis):
    """A hypothesis whose every output follows from one mean: of classes' indicators, or of y."""

    def means(self, X: Any) -> Array:
        """A column for each class, or a single column in regression."""
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        return self.outputs(X, ["predict"])["predict"]

    def probabilities(self, X: Any) -> Array:
        return self.means(X)

    def outputs(self, X: Any, needs: Collection[str]) -> dict[str, Array]:
        means = self.means(X)
        return {method: _choose(means) if method == "predict" else means for method in needs}


def _choose(means: Array) -> Array:
    if means.shape[-1] == 2:  # Far quicker than argmax along so short an axis.
        return (means[..., 1] > means[..., 0]).astype(np.intp)
    return means[..., 0] if means.shape[-1] == 1 else means.argmax(axis=-1)


@dataclass
class Stacked:
    """What `train_nest` gives.

    Attributes:
        hypothesis: One for all the cells, whose outputs have a leading axis of cells.
        holds: n × m. A cell that is false here gets a fit of its own.
    """

    hypothesis: Hypothesis
    holds: Array

    @classmethod
    def of(cls, nest: Nest, holds: Array, fit: Callable[[int, int], Hypothesis]) -> Stacked | None:
        """From a hypothesis for each cell.

        Args:
            nest: The nested samples.
            holds: n × m: the cells to fit, such as `nest.complete()`.
            fit: A function of the positions of an m and an n in the nest's grid.
        """
        fits = {(i, j): fit(j, i) for i, j in np.argwhere(holds).tolist()}
        for filler in fits.values():
            cells = [fits.get(cell, filler) for cell in np.ndindex(len(nest.n), len(nest.m))]
            return cls(_EachCell(cells), holds)
        return None


@dataclass
class _EachCell(Hypothesis):
    cells: list[Hypothesis]

    def outputs(self, X: Any, needs: Collection[str]) -> dict[str, Array]:
        distinct = {id(cell): cell for cell in self.cells}
        found = {key: cell.outputs(X, needs) for key, cell in distinct.items()}
        return {need: np.stack([found[id(cell)][need] for cell in self.cells]) for need in needs}


def two_sided(decision: Array) -> Array:
    """A binary decision function as a score for each of the two classes."""
    return np.stack([-decision, decision], axis=-1)


@dataclass
class Constant(Hypothesis):
    """The fallback for one class or no rows: add-one smoothed class shares, or 0 in regression."""

    counts: Array

    @property
    def is_chance(self) -> bool:
        return len(self.counts) > 0 and not self.counts.any()

    def predict(self, X: Any) -> Array:
        return (
            np.full(X.shape[0], self.counts.argmax()) if len(self.counts) else np.zeros(X.shape[0])
        )

    def probabilities(self, X: Any) -> Array:
        return np.tile((self.counts + 1) / (self.counts + 1).sum(), (X.shape[0], 1))


def fallback(rows: Rows) -> Constant | None:
    """The hypothesis for rows that leave nothing to learn."""
    if rows.classes is None:
        return None if len(rows) else Constant(np.zeros(0))
    counts = np.bincount(rows.y, minlength=rows.n_classes)
    return None if np.count_nonzero(counts) > 1 else Constant(counts)


@dataclass
class SomeClasses(Hypothesis):
    """A hypothesis that was trained on only the `present` ones of `n_classes` classes."""

    inner: Hypothesis
    present: Array
    n_classes: int

    def predict(self, X: Any) -> Array:
        return self.present[self.inner.predict(X)]

    def probabilities(self, X: Any) -> Array:
        return self._widen(self.inner.probabilities(X))

    def scores(self, X: Any) -> Array:
        return self._widen(self.inner.scores(X))

    def decisions(self, X: Any) -> Array:
        """An absent class scores the average of the others."""
        own = self.inner.decisions(X)
        own = two_sided(own / 2) if own.ndim == 1 else own
        return self._widen(own - own.mean(axis=1, keepdims=True))

    def _widen(self, columns: Array) -> Array:
        wide = np.zeros((len(columns), self.n_classes))
        wide[:, self.present] = columns
        return wide


@dataclass
class Transformed(Hypothesis):
    """A hypothesis on features that `transform` makes from the given ones."""

    inner: Hypothesis
    transform: Callable[[Any], Any]

    def predict(self, X: Any) -> Array:
        return self.inner.predict(self.transform(X))

    def probabilities(self, X: Any) -> Array:
        return self.inner.probabilities(self.transform(X))

    def scores(self, X: Any) -> Array:
        return self.inner.scores(self.transform(X))

    def decisions(self, X: Any) -> Array:
        return self.inner.decisions(self.transform(X))

    def outputs(self, X: Any, needs: Collection[str]) -> dict[str, Array]:
        return self.inner.outputs(self.transform(X), needs)


def transformed(inner: Hypothesis, transform: Callable[[Any], Any]) -> Hypothesis:
    # A fallback stays bare, so that a sweep recognises and marks it.
    return inner if isinstance(inner, Constant) else Transformed(inner, transform)


@dataclass
class Valued(Hypothesis):
    """A classifier of whole numbers, read as a regression."""

    inner: Hypothesis
    values: Array

    def predict(self, X: Any) -> Array:
        return self.values[self.inner.predict(X)]


@dataclass
class Restricted(Hypothesis):
    """A hypothesis that chooses among its first `n_classes` classes alone: the target's."""

    inner: Hypothesis
    n_classes: int
    by_probability: bool

    def outputs(self, X: Any, needs: Collection[str]) -> dict[str, Array]:
        need = "probabilities" if self.by_probability else "scores"
        own = self.inner.outputs(X, [need])[need][..., : self.n_classes]
        if self.by_probability:
            own = (own + 1e-300) / (own + 1e-300).sum(axis=-1, keepdims=True)
        else:
            own = own - own.mean(axis=-1, keepdims=True)
        return {need: own.argmax(axis=-1) if need == "predict" else own for need in needs}

    def predict(self, X: Any) -> Array:
        return self.outputs(X, ["predict"])["predict"]

    def probabilities(self, X: Any) -> Array:
        return self.outputs(X, ["probabilities"])["probabilities"]

    scores = probabilities


def restricted(inner: Hypothesis, n_classes: int, by_probability: bool) -> Hypothesis:
    return inner if isinstance(inner, Constant) else Restricted(inner, n_classes, by_probability)
