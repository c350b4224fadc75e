"""Hypotheses that give numbers or logits, and the linear ones among them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from oodlearn.fitting.hypotheses import Hypothesis, Stacked, two_sided
from oodlearn.kernels.exponential import softmax
from oodlearn.kernels.products import times_rows
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array


def as_probabilities(scores: Array) -> Array:
    """Rows × classes from scores (outputs × rows), which it overwrites. Fits may be stacked."""
    for fit in scores.reshape(-1, *scores.shape[-2:]):
        softmax(fit)
    if scores.shape[-2] == 1:
        return np.stack([1 - scores[..., 0, :], scores[..., 0, :]], axis=-1)
    return scores.swapaxes(-1, -2)


class Scoring(Hypothesis):
    """A hypothesis with one output for numbers or two classes, and otherwise one for each class."""

    classifies: bool

    def raw(self, X: Array) -> Array:
        """Outputs × rows: numbers, or logits."""
        raise NotImplementedError

    def predict(self, X: Array) -> Array:
        raw = self.raw(X)
        if raw.shape[-2] > 1:
            return raw.argmax(axis=-2)
        return (raw[..., 0, :] > 0).astype(np.intp) if self.classifies else raw[..., 0, :]

    def probabilities(self, X: Array) -> Array:
        return as_probabilities(self.raw(X))

    def scores(self, X: Array) -> Array:
        raw = self.raw(X)
        return two_sided(raw[..., 0, :]) if raw.shape[-2] == 1 else as_probabilities(raw)

    def decisions(self, X: Array) -> Array:
        raw = self.raw(X)
        return raw[0] if len(raw) == 1 else raw.T


@dataclass
class LinearRule(Scoring):
    """The hypothesis X·coefᵀ + intercept. For a whole nest both have a leading axis of cells.

    Attributes:
        coef: Outputs × features. Regression and two classes have one output, a number or the
            log-odds of the second class. More classes have a logit each.
        intercept: One for each output.
        classifies: Whether the outputs are logits.
        steps: How many the solver took.
        penalty: Where known, the λ of each feature in the ½ Σ λβ² that was added to the summed
            cross-entropy, or to half the summed squared error.
        held_out: Where the fit found them on its way, the rows' outputs as in `leave_out`.
    """

    coef: Array
    intercept: Array
    classifies: bool
    steps: int = 1
    penalty: Array | float | None = None
    held_out: Array | None = field(default=None, repr=False)

    def raw(self, X: Array) -> Array:
        raw = times_rows(self.coef.reshape(-1, X.shape[1]), X)
        raw += self.intercept.reshape(-1, 1)
        return raw.reshape(*self.intercept.shape, X.shape[0])


class MarginRule(LinearRule):
    """Its outputs are no logits, so they rank the rows as they are."""

    def scores(self, X: Array) -> Array:
        raw = self.raw(X)
        return two_sided(raw[0]) if len(raw) == 1 else raw.T


def stack_rules(nest: Nest, holds: Array, fit: Callable[[int, int], LinearRule]) -> Stacked:
    """The rules of the cells that hold, as one. `fit` takes the places of an m and an n."""
    classes, features = nest.rows.n_classes, nest.rows.X.shape[1]
    coef = np.zeros((*holds.shape, classes if classes > 2 else 1, features))
    intercept = np.zeros(coef.shape[:-1])
    for i, j in np.argwhere(holds).tolist():
        rule = fit(j, i)
        coef[i, j], intercept[i, j] = rule.coef, rule.intercept
    by_cell = coef.reshape(holds.size, -1, features), intercept.reshape(holds.size, -1)
    return Stacked(LinearRule(*by_cell, classes > 0), holds)


def indicators(rows: Rows) -> Array:
    """What each output of a `Scoring` hypothesis aims at: outputs × rows."""
    if rows.n_classes <= 2:
        return rows.y.astype(float).reshape(1, -1)
    return (rows.y == np.arange(rows.n_classes)[:, None]).astype(float)
