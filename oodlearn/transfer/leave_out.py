"""How well a fit would predict each target row had it not seen it, as a log-likelihood."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oodlearn.compiled import kernel
from oodlearn.compiled.linalg import add_scaled, factorise, inner, substitute
from oodlearn.hypotheses import Hypothesis, Transformed
from oodlearn.learners import LogisticRegression, Ridge, Standardized
from oodlearn.learners.linear import LinearRule
from oodlearn.samples import Array, Rows, take
from oodlearn.training import train

FOLDS = 5
MOST_FEATURES = 200  # Beyond this, a few refits cost less than one Hessian.
LEAST_PROBABILITY = 0.01  # One confident miss must not outvote all the other rows.
VOTE_PROBABILITY = 0.85  # What the choice of a learner that has no probabilities is taken to mean.


def held_out_likelihood(
    learner: Any, fitted: Hypothesis, rows: Rows, seed: int, by_vote: bool
) -> float:
    """`fitted` is the learner's hypothesis for all the rows. Groups are left out whole."""
    target = np.flatnonzero(rows.is_target)
    own = rows.take(target)
    outputs = _by_newton_step(learner, fitted, rows, target, own.units())
    if outputs is None:
        outputs = _by_folds(lambda part: train(learner, part, seed, fitted), rows, target, by_vote)
    weights = own.weights / own.weights.mean()
    if not rows.n_classes:  # Normal errors, at their likeliest variance.
        return -len(own) / 2 * np.log(weights @ (outputs - own.y) ** 2 + 1e-300)
    return weights @ np.log(outputs + LEAST_PROBABILITY / rows.n_classes)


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


def _by_newton_step(
    learner: Any, fitted: Hypothesis, rows: Rows, target: Array, units: Array
) -> Array | None:
    """The same from the one fit, where it is ridge (exactly) or two-class logistic (nearly)."""
    X = rows.X
    if type(learner) is Standardized and isinstance(fitted, Transformed):
        learner, fitted, X = learner.learner, fitted.inner, fitted.transform(X)
    if type(learner) is Ridge:
        penalty = learner.alpha
    elif type(learner) is LogisticRegression and learner.class_weight is None:
        penalty = 1 / learner.C
    else:
        return None
    suits = isinstance(fitted, LinearRule) and rows.n_classes <= 2 and X.shape[1] <= MOST_FEATURES
    if not (suits and penalty and learner.fit_intercept and units.any()):
        return None
    assert isinstance(fitted, LinearRule)
    # The target's units keep their numbers, and a source row of the same group shares one.
    unit = np.full(len(rows), -1)
    unit[target] = units
    if rows.groups is not None:
        order = rows.groups[target].argsort()
        near = target[
            order[rows.groups[target].searchsorted(rows.groups, sorter=order) % len(target)]
        ]
        unit = np.where(rows.groups[near] == rows.groups, unit[near], -1)
    members = np.flatnonzero(unit >= 0)
    members = members[unit[members].argsort(kind="stable")]
    problem = X, rows.y.astype(float), rows.weights, float(penalty), fitted.classifies
    return _step_away(*problem, fitted.raw(X)[0], members, unit)[target]


@kernel
def _curvature(Z: Array, bends: Array, rows: Array) -> Array:
    scaled = np.empty((len(rows), Z.shape[1]))
    for i in range(len(rows)):
        root = np.sqrt(bends[rows[i]])
        for a in range(Z.shape[1]):
            scaled[i, a] = Z[rows[i], a] * root
    return np.dot(scaled.T, scaled)


@kernel
def _step_away(
    X: Array,
    y: Array,
    w: Array,
    penalty: float,
    classifies: bool,
    raw: Array,
    members: Array,
    unit: Array,
) -> Array:
    """One Newton step from the optimum to that without each unit. `members` is sorted by unit."""
    size, d = X.shape
    Z, slopes, bends = np.ones((size, d + 1)), np.empty(size), np.empty(size)
    for i in range(size):
        for a in range(d):
            Z[i, a] = X[i, a] - X[0, a]
        fit = 1 / (1 + np.exp(-raw[i])) if classifies else raw[i]
        slopes[i], bends[i] = w[i] * (fit - y[i]), w[i] * (fit * (1 - fit) if classifies else 1.0)
    H = _curvature(Z, bends, np.arange(size))
    for a in range(d):
        H[a, a] += penalty
    L, pivots = factorise(H, 1e-14)
    outputs, first = np.zeros(size), 0
    for stop in range(1, len(members) + 1):
        if stop < len(members) and unit[members[stop]] == unit[members[first]]:
            continue
        rows, first, step, stretch = members[first:stop], stop, np.zeros(d + 1), 1.0
        if len(rows) == 1:  # Sherman and Morrison's formula saves a factorisation.
            add_scaled(step, 1.0, Z[rows[0]])
            substitute(L, pivots, step)
            stretch = slopes[rows[0]] / max(1 - bends[rows[0]] * inner(step, Z[rows[0]]), 1e-12)
        else:
            for row in rows:
                add_scaled(step, slopes[row], Z[row])
            rest = H.copy()
            add_scaled(rest.reshape(-1), -1.0, _curvature(Z, bends, rows).reshape(-1))
            rest_L, rest_pivots = factorise(rest, 1e-14)
            substitute(rest_L, rest_pivots, step)
        for row in rows:
            moved = raw[row] + stretch * inner(step, Z[row])
            outputs[row] = 1 / (1 + np.exp((1 - 2 * y[row]) * moved)) if classifies else moved
    return outputs
