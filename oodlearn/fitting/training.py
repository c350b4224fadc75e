"""Train any learner on checked rows: a built-in one directly, any other through `fit`."""

from dataclasses import replace
from typing import Any

import numpy as np

from oodlearn.fitting.adapter import Template, fit_foreign, is_scikit_learn, unfitted
from oodlearn.fitting.hypotheses import Hypothesis, SomeClasses, Stacked, fallback
from oodlearn.sampling.rows import Nest, Rows

_LINEAR_IN_SCIKIT_LEARN = {
    "ElasticNet",
    "Lasso",
    "LinearDiscriminantAnalysis",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "Ridge",
    "RidgeClassifier",
    "StandardScaler",
}


def is_built_in(learner: Any) -> bool:
    """A user's subclass is not: it may override anything that the shortcuts skip."""
    own = type(learner).__module__.startswith(("oodlearn.learners.", "oodlearn.transfer."))
    return own and "fit" not in vars(learner)


def prepare(learner: Any) -> Any:
    """An unfitted copy of the learner that is quick to `train` many times."""
    if not is_built_in(learner):
        return Template.of(learner)
    return unfitted(learner)


def train(learner: Any, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
    """The learner's hypothesis for `rows`. It may converge sooner from `start`, a similar one."""
    return _train(learner, is_built_in(learner), rows, seed, start)


def train_itself(learner: Any, rows: Rows, seed: int) -> Hypothesis:
    """What the `fit` of a built-in learner does, and so of a user's subclass that calls it."""
    return _train(learner, True, rows, seed, None)


def _train(
    learner: Any, built_in: bool, rows: Rows, seed: int, start: Hypothesis | None
) -> Hypothesis:
    if rows.classes is None:
        if not len(rows):
            return fallback(rows)  # type: ignore[return-value]
    elif not (counts := np.bincount(rows.y, minlength=len(rows.classes))).all() or len(counts) < 2:
        if constant := fallback(rows):
            return constant
        if not (built_in and learner._wraps):  # A wrapper's own learner sees to missing classes.
            present = np.flatnonzero(counts)
            rows = replace(rows, y=present.searchsorted(rows.y), classes=rows.classes[present])
            return SomeClasses(_train(learner, built_in, rows, seed, None), present, len(counts))
    if built_in and (rows.numeric or learner._passes_features):
        return learner._train(rows, seed, start)
    return fit_foreign(learner, rows, seed)


def train_nest(learner: Any, nest: Nest) -> Stacked | None:
    """One hypothesis for all the cells, where the learner can share work between them."""
    if is_built_in(learner) and nest.rows.numeric and len(nest.rows):
        return learner._train_nest(nest)
    return None


def is_linear(learner: Any) -> bool:
    """Whether the learner is known to give affine rules. Having `coef_` does not show that."""
    if is_built_in(learner):
        return learner._is_linear
    kind = type(learner)
    if not is_scikit_learn(learner):
        return False
    if kind.__name__ == "Pipeline":
        return all(is_linear(step) for _, step in learner.steps)
    return kind.__name__ in _LINEAR_IN_SCIKIT_LEARN
