"""Quantities of the theory that are measured on a task."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
lazy from sklearn.ensemble import RandomForestClassifier

from oodlearn.arguments import whole
from oodlearn.fitting import prepare
from oodlearn.fitting.fitted import Fitted
from oodlearn.sampling.features import take
from oodlearn.sampling.rows import Rows
from oodlearn.sampling.seeds import trial_keys
from oodlearn.tasks import Classification, Task
from oodlearn.theory.hypothesis_classes import HalfSpaces, Hypotheses, StepClass
from oodlearn.typing import Array, Estimator


class Decomposition(NamedTuple):
    """risk − bayes_risk = estimation + approximation."""

    risk: float
    bayes_risk: float
    estimation: float
    approximation: float


def decompose(
    hypothesis: Estimator | Callable[[Array], Array],
    hypotheses: Hypotheses,
    task: Task,
    rows: int = 200_000,
    seed: int = 0,
) -> Decomposition:
    """Split a hypothesis's excess risk on the target, under the task's first loss.

    The estimation error is R(h) − R(h*) and the approximation error R(h*) − R*, where h* is the
    best of `hypotheses`: a list, or a ready class such as `Stumps()`. A hypothesis is a function
    of X or a fitted model. All risks are measured on the same `rows` fresh target rows.

    Args:
        hypothesis: A function of X, or a fitted model.
        hypotheses: A list of functions of X, or a ready class such as `Intervals()`.
        task: The task.
        rows: How many rows are drawn.
        seed: Decides the rows.
    """
    whole(1).check(rows=rows)
    if isinstance(hypotheses, HalfSpaces):
        raise ValueError("Half-spaces cannot be searched. List one that was fitted on many rows.")
    bayes_risk = task.bayes_risk
    if bayes_risk is None:
        raise ValueError("decompose needs a task whose Bayes risk is known. Give it bayes_risk=.")
    keys = trial_keys(seed, 0)
    (holdout,) = task.draw_cell(0, 0, keys, test_size=rows).holdouts
    measure = holdout.measures[0]

    def risk(each: Any) -> float:
        model = each if hasattr(each, "predict") else SimpleNamespace(predict=each)
        outputs = getattr(Fitted(model, task.classes), measure.needs)(holdout.X)
        return float(measure.risks(holdout.truth, outputs[None])[0])

    if isinstance(hypotheses, StepClass):
        hypotheses = [_best_of(hypotheses, task, holdout.X, rows, seed)]
    own, best = risk(hypothesis), min(map(risk, hypotheses))
    return Decomposition(own, bayes_risk, own - best, best - bayes_risk)


def _best_of(hypotheses: StepClass, task: Task, X: Any, rows: int, seed: int) -> Any:
    classes, target = task.classes, getattr(task, "target", None)
    if classes is None or len(classes) != 2:
        raise ValueError(f"{hypotheses} needs a task with two classes. Give a list of hypotheses.")
    if isinstance(target, Classification):  # A wrong label costs the margin between the two shares.
        margin = np.diff(target.posterior(X))[:, 0]
        best, _ = hypotheses.minimise(X, margin > 0, np.abs(margin) / len(X))
    else:
        sample = task.draw_cell(0, rows, trial_keys(seed, 1)).nest.rows
        best, _ = hypotheses.minimise(sample.X, sample.y, np.full(rows, 1 / rows))
    return lambda X: classes[best(X)]


def estimate_divergence(
    task: Task, learner: Estimator | None = None, rows: int = 1000, seed: int = 0
) -> float:
    """2·(1 − 2·error) of a classifier that tells source inputs from target inputs.

    It runs from 0 (alike) to 2 (told apart without fail). The error is the mean of the two sides',
    cross-validated on up to `rows` rows of each. It stands in for the HΔH divergence, and is too
    low where the learner misses a difference. Labels play no part, so a concept shift is unseen.
    The default learner is a random forest.

    Args:
        task: The task.
        learner: A classifier.
        rows: How many rows are drawn.
        seed: Decides the rows.
    """
    whole(10).check(rows=rows)
    most_m, most_n = task.data.largest_sizes(False)
    sample = task.draw_cell(min(rows, most_m), min(rows, most_n), trial_keys(seed, 0)).nest.rows
    side = sample.is_target.astype(np.intp)
    counts = np.bincount(side, minlength=2)
    if counts.min() < 5:
        raise ValueError("The divergence needs at least five training rows from each side.")
    trainer = prepare(RandomForestClassifier(min_samples_leaf=5) if learner is None else learner)
    # Equally many rows of each side, so that no learner needs to take weights.
    place = np.where(side, side.cumsum(), (1 - side).cumsum())
    labelled = Rows(sample.X, side, np.arange(2), form=sample.form)
    fold, wrong = sample.folds(5), np.zeros(len(side))
    for held in (fold == k for k in np.unique(fold)):
        hypothesis = trainer.train(labelled.where(~held & (place <= counts.min())), seed)
        wrong[held] = hypothesis.predict(take(sample.X, np.flatnonzero(held))) != side[held]
    error = (np.bincount(side, wrong) / counts).mean()
    return float(max(0.0, 2 * (1 - 2 * error)))
