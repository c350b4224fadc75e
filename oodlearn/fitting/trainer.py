"""Train a learner on any rows: what every learner needs done around its own `train`."""

from dataclasses import replace

import numpy as np

from oodlearn.fitting.conditions import seed_globals
from oodlearn.fitting.hypotheses import (
    Constant,
    Hypothesis,
    SomeClasses,
    Stacked,
    Transformed,
    Valued,
    fallback,
    restricted,
    transformed,
)
from oodlearn.fitting.protocol import Trainable
from oodlearn.sampling.features import as_matrix
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array


class Trainer:
    """A learner that is ready to be trained many times. `prepare` makes one of any estimator.

    It has the methods of `Trainable`, but takes any rows: none, of one class, or with features in
    a form that the learner does not accept.

    Args:
        learner: A private copy, which nothing else may change.
    """

    def __init__(self, learner: Trainable) -> None:
        self.learner, self.capabilities = learner, learner.capabilities

    def seed_globals(self, seed: int) -> None:
        """For a learner that may draw from the global generators."""
        if not self.capabilities.seeded:
            seed_globals(seed)

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        if not (own := rows.target_classes):
            return self._train(rows, seed, start)
        counts = np.bincount(rows.y[rows.y < own], minlength=own)
        if np.count_nonzero(counts) < 2:
            return Constant(counts)
        if rows.y.max() < own:  # With no other domain's class there is nothing to restrict.
            return self._train(replace(rows, classes=np.arange(own), target_classes=0), seed, None)
        return restricted(self._train(rows, seed, None), own, self.capabilities.probabilities)

    def _train(self, rows: Rows, seed: int, start: Hypothesis | None) -> Hypothesis:
        can = self.capabilities
        if rows.classes is not None and can.kind == "regressor":
            rows = rows.as_numbers()
        if constant := fallback(rows):
            return constant
        if rows.classes is None:
            if can.kind == "classifier":
                values, y = np.unique(rows.y, return_inverse=True)
                return Valued(self.train(replace(rows, y=y, classes=values), seed), values)
        elif not can.missing_classes and rows.lacks_class():
            fewer, present = rows.of_present_classes()
            return SomeClasses(self.train(fewer, seed), present, rows.n_classes)
        if rows.form in can.accepts:
            return self.learner.train(rows, seed, start)
        found = self.learner.train(rows.transform(as_matrix, "matrix"), seed, _inside(start))
        return transformed(found, as_matrix)

    def train_nest(self, nest: Nest, scaled: bool = False) -> Stacked | None:
        rows, can = nest.rows, self.capabilities
        if not len(rows) or (rows.classes is None and can.kind == "classifier"):
            return None
        if rows.classes is not None and can.kind == "regressor":
            nest = replace(nest, rows=rows.as_numbers())
        method = self.learner.train_scaled_nest if scaled else self.learner.train_nest
        if rows.form in can.accepts:
            stacked = method(nest)
        elif rows.form == "frame":  # Only its own fit can tell what a cell's columns hold.
            return None
        elif stacked := method(replace(nest, rows=nest.rows.transform(as_matrix, "matrix"))):
            stacked.hypothesis = Transformed(stacked.hypothesis, as_matrix)
        if stacked and rows.target_classes:
            stacked.hypothesis = restricted(
                stacked.hypothesis, rows.target_classes, can.probabilities
            )
        return stacked

    def resume(
        self, hypothesis: Hypothesis | None, rows: Rows, seed: int, epochs: int | None = None
    ) -> Hypothesis:
        if rows.classes is not None and self.capabilities.kind == "regressor":
            rows = rows.as_numbers()
        if rows.form in self.capabilities.accepts:
            return self.learner.resume(hypothesis, rows, seed, epochs)
        rows = rows.transform(as_matrix, "matrix")
        return Transformed(self.learner.resume(_inside(hypothesis), rows, seed, epochs), as_matrix)

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        can = self.capabilities
        if (
            not can.leaves_out
            or rows.target_classes
            or rows.lacks_class()
            or isinstance(hypothesis, Valued)
        ):
            return None
        if rows.form in can.accepts:
            return self.learner.leave_out(hypothesis, rows)
        assert isinstance(hypothesis, Transformed)
        return self.learner.leave_out(hypothesis.inner, rows.transform(as_matrix, "matrix"))


def _inside(hypothesis: Hypothesis | None) -> Hypothesis | None:
    return hypothesis.inner if isinstance(hypothesis, Transformed) else None
