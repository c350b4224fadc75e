"""How well a fit would predict each target row had it not seen it, as a log-likelihood."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oodlearn.fitting.hypotheses import Hypothesis, Transformed
from oodlearn.fitting.training import train
from oodlearn.kernels import kernel
from oodlearn.kernels.design import Design, apply, design_of, pull_back, weighted_gram
from oodlearn.kernels.linalg import add_diagonal, factorise, inner, substitute, whiten
from oodlearn.learners import LogisticRegression, Ridge, Standardized
from oodlearn.learners.linear.rules import LinearRule
from oodlearn.sampling.rows import Rows, take
from oodlearn.typing import Array

FOLDS = 5
MOST_FEATURES = 200  # Beyond this, a few refits cost less than one Hessian.
LEAST_PROBABILITY = 0.01  # One confident miss must not outvote all the other rows.
VOTE_PROBABILITY = 0.85  # What the choice of a learner that has no probabilities is taken to mean.


def held_out_likelihood(
    learner: Any, fitted: Hypothesis, rows: Rows, seed: int, by_vote: bool
) -> float:
    """`fitted` is the learner's hypothesis for all the rows. Groups are left out whole."""
    target = np.flatnonzero(rows.is_target)
    outputs = _by_newton_step(learner, fitted, rows, target)
    if outputs is None:
        outputs = _by_folds(lambda part: train(learner, part, seed, fitted), rows, target, by_vote)
    weights = rows.weights[target]
    if not rows.n_classes:  # Normal errors, at their likeliest variance.
        return -len(target) / 2 * np.log(weights @ (outputs - rows.y[target]) ** 2 + 1e-300)
    logarithms = np.log(outputs + LEAST_PROBABILITY / rows.n_classes)
    return weights @ logarithms * len(target) / weights.sum()


def _by_folds(fit: Callable[[Rows], Hypothesis], rows: Rows, target: Array, by_vote: bool) -> Array:
    """For each target row, its predicted number or the probability of its class."""
    folds, outputs = rows.take(target).folds(FOLDS), np.empty(len(target))
    for fold in range(folds.max() + 1):
        held, kept = target[folds == fold], np.ones(len(rows), bool)
        kept[held] = False
        if rows.groups is not None:  # A group may have rows in the source too.
            kept &= ~np.isin(rows.groups, rows.groups[held])
        hypothesis, X, y = fit(rows.where(kept)), take(rows.X, held), rows.y[held]
        if not rows.n_classes:
            outputs[folds == fold] = hypothesis.predict(X)
        elif by_vote:
            wrong = (1 - VOTE_PROBABILITY) / (rows.n_classes - 1)
            outputs[folds == fold] = np.where(hypothesis.predict(X) == y, VOTE_PROBABILITY, wrong)
        else:
            outputs[folds == fold] = hypothesis.probabilities(X)[np.arange(len(y)), y]
    return outputs


def _by_newton_step(learner: Any, fitted: Hypothesis, rows: Rows, target: Array) -> Array | None:
    """The same from the one fit, where it is ridge (exactly) or two-class logistic (nearly)."""
    X = rows.X
    if type(learner) is Standardized and isinstance(fitted, Transformed):
        X, learner, fitted = fitted.transform(X), learner.learner, fitted.inner
    if type(learner) is Ridge:
        penalty = learner.alpha
    elif type(learner) is LogisticRegression and learner.class_weight is None:
        penalty = 1 / learner.C
    else:
        return None
    groups = np.arange(len(rows)) if rows.groups is None else rows.groups
    suits = (
        rows.n_classes <= 2 and X.shape[1] <= MOST_FEATURES and penalty and learner.fit_intercept
    )
    if not (
        suits and isinstance(fitted, LinearRule) and (groups[target] != groups[target[0]]).any()
    ):
        return None
    problem = X, rows.y.astype(float), rows.weights, float(penalty), fitted.classifies
    return _step_away(*problem, fitted.raw(X)[0], groups, groups.argsort(), rows.is_target)[target]


@kernel
def _step_away(
    X: Array,
    y: Array,
    w: Array,
    penalty: float,
    classifies: bool,
    raw: Array,
    groups: Array,
    order: Array,
    is_target: Array,
) -> Array:
    """One Newton step from the optimum to that without each group. `order` sorts the groups."""
    size, origin, unit = len(X), X[0], np.ones(X.shape[1])
    slopes, curvatures = np.empty(size), np.empty(size)
    for i in range(size):
        fit = 1 / (1 + np.exp(-raw[i])) if classifies else raw[i]
        slopes[i], curvatures[i] = (
            w[i] * (fit - y[i]),
            w[i] * (fit * (1 - fit) if classifies else 1.0),
        )
    H = weighted_gram(design_of(X, origin, unit, 1.0), curvatures, 1)
    add_diagonal(H, penalty * unit)
    L, pivots = factorise(H, 1e-14)
    outputs, first, wanted = np.zeros(size), 0, False
    for last in range(size):
        wanted |= is_target[order[last]]
        if last + 1 < size and groups[order[last + 1]] == groups[order[last]]:
            continue
        if wanted:
            rows = order[first : last + 1]
            own = design_of(X[rows], origin, unit, 1.0)
            moves = _moves_without(own, slopes[rows], curvatures[rows], H, L, pivots)
            for i, row in enumerate(rows):
                moved = raw[row] + moves[i]
                outputs[row] = 1 / (1 + np.exp((1 - 2 * y[row]) * moved)) if classifies else moved
        first, wanted = last + 1, False
    return outputs


@kernel
def _moves_without(
    own: Design, slopes: Array, curvatures: Array, H: Array, L: Array, pivots: Array
) -> Array:
    """How far the scores of one group's rows move when it is left out. H = L Lᵀ includes it."""
    if len(slopes) == 1:  # Sherman and Morrison's formula saves a factorisation.
        white = whiten(L, pivots, own.first_strip.reshape(-1))
        reach = inner(white, white)
        return slopes * (reach / max(1 - curvatures[0] * reach, 1e-12))
    step = pull_back(slopes.reshape(1, -1), own)
    substitute(*factorise(H - weighted_gram(own, curvatures, 1), 1e-14), step)
    return apply(step.reshape(1, -1), own)[0]
