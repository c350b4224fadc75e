"""Leave each group out of a ridge or two-class logistic fit, by one Newton step."""

import numpy as np

from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.rules import LinearRule
from oodlearn.kernels import kernel
from oodlearn.kernels.design import Design, apply, design_of, pull_back, weighted_gram
from oodlearn.kernels.linalg import add_diagonal, factorise, inner, substitute, whiten
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

MOST_FEATURES = 200  # Beyond this, a few refits cost less than one Hessian.


def by_newton_step(rule: Hypothesis, rows: Rows) -> Array | None:
    """`Trainable.leave_out` for a rule with an intercept: exact for ridge, near for logistic."""
    X, target = rows.X, rows.is_target
    groups = np.arange(len(rows)) if rows.groups is None else rows.groups
    suits = rows.n_classes <= 2 and X.shape[1] <= MOST_FEATURES and np.ptp(groups[target])
    if not (suits and isinstance(rule, LinearRule) and np.all(rule.penalty)):
        return None
    penalty = np.ones(X.shape[1]) * rule.penalty
    problem = X, rows.y.astype(float), rows.weights, penalty, rule.classifies
    return _step_away(*problem, rule.raw(X)[0], groups, groups.argsort(), target)[target]


@kernel
def _step_away(
    X: Array,
    y: Array,
    w: Array,
    penalty: Array,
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
    add_diagonal(H, penalty)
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
