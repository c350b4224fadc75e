"""The linear discriminant, solved from the moments of the rows."""

from dataclasses import replace

import numpy as np

from oodlearn.fitting.hypotheses import Hypothesis, Stacked
from oodlearn.fitting.rules import LinearRule
from oodlearn.fitting.scaling import mean_and_variance
from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import solve_min_norm
from oodlearn.kernels.scatter import of_cell
from oodlearn.learners.linear.linear_learner import (
    LINEAR_CLASSIFIER,
    LinearLearner,
    in_row_space,
    is_wide,
)
from oodlearn.learners.linear.moments import Moments, worth_stacking
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

DEPENDENT = 1e-8  # The square of scikit-learn's tolerance on singular values.
NO_SPREAD = 1e-12  # A spread within classes below this share of the total is rounding.


class LinearDiscriminantAnalysis(LinearLearner):
    """Gaussian classes with their own means and shares and one pooled covariance.

    A singular covariance is pseudo-inverted. With no spread within classes at all, as with one
    row of each, the nearest class mean wins.
    """

    capabilities = LINEAR_CLASSIFIER

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> LinearRule:
        if rows.form == "matrix" and not is_wide(rows):
            return _solve(rows, True)
        unit = _units(*_variances(rows))
        scaled = rows.X * unit if rows.form == "matrix" else rows.X.multiply(unit).tocsr()
        rule = in_row_space(rows.with_features(scaled, rows.form), lambda each: _solve(each, False))
        return replace(rule, coef=rule.coef * unit)

    def train_nest(self, nest: Nest) -> Stacked | None:
        if not worth_stacking(nest):
            return None
        coef, intercept = _discriminant(*Moments.of_nest(nest), nest.rows.n_classes, True)
        return Stacked(LinearRule(coef, intercept, True), nest.complete())

    train_scaled_nest = train_nest  # No scaling changes this rule.


def _solve(rows: Rows, rescale: bool) -> LinearRule:
    coef, intercept = _discriminant(*Moments.of(rows), rows.n_classes, rescale)
    return LinearRule(coef[0], intercept[0], True)


def _variances(rows: Rows) -> tuple[Array, Array]:
    """Each feature's variance within the classes, and in all."""
    shares = np.bincount(rows.y, rows.weights) / rows.weights.sum()
    within = [mean_and_variance(rows.where(rows.y == k))[1] for k in range(rows.n_classes)]
    return shares @ np.array(within), mean_and_variance(rows)[1]


@kernel
def _units(within: Array, total: Array) -> Array:
    """The factor that gives each feature unit spread within classes, or 0 if it has none."""
    unit, any_spread = np.zeros(len(total)), False
    for a in range(len(total)):
        any_spread |= within[a] > NO_SPREAD * total[a]
    for a in range(len(total)):
        spread = within[a] if any_spread else total[a]
        if spread > NO_SPREAD * total[a]:
            unit[a] = 1 / np.sqrt(spread)
    return unit


@kernel
def _directions(weight: float, S: Array, shares: Array, rescale: bool) -> tuple[Array, Array]:
    """Each class's offset from the overall mean, and the inverse pooled covariance times it."""
    d = len(S) - len(shares)
    offsets, pooled = np.empty((len(shares), d)), np.empty((d, d))
    within, total = np.empty(d), np.empty(d)
    for a in range(d):
        for k in range(len(shares)):
            offsets[k, a] = S[a, d + k] / max(weight * shares[k], 1e-300)
    any_spread = False
    for a in range(d):
        for b in range(d):
            pooled[a, b] = S[a, b] / weight
        for k in range(len(shares)):
            for b in range(d):
                pooled[a, b] -= shares[k] * offsets[k, a] * offsets[k, b]
        within[a], total[a] = pooled[a, a], S[a, a] / weight
        any_spread |= within[a] > NO_SPREAD * total[a]
    unit, directions = _units(within, total), offsets.copy()
    for a in range(d):
        if not rescale and (unit[a] > 0 or not any_spread):
            unit[a] = 1.0
    for a in range(d):
        for b in range(d):
            pooled[a, b] = pooled[a, b] * unit[a] * unit[b] if any_spread else 1.0 * (a == b)
        for k in range(len(shares)):
            directions[k, a] *= unit[a]
    solve_min_norm(pooled, directions, DEPENDENT)
    for k in range(len(shares)):
        for a in range(d):
            directions[k, a] *= unit[a]
    return offsets, directions


@kernel
def _discriminant(
    weight: Array, mean: Array, scatter: Array, sizes: int, n_classes: int, rescale: bool
) -> tuple[Array, Array]:
    cells, d = sizes * (len(weight) - sizes), mean.shape[1] - n_classes
    outputs = 1 if n_classes == 2 else n_classes
    coef, intercept = np.zeros((cells, outputs, d)), np.zeros((cells, outputs))
    for cell in range(cells):
        total, centre, S = of_cell(weight, mean, scatter, sizes, cell)
        if total == 0:
            continue
        shares = centre[d:]
        offsets, directions = _directions(total, S, shares, rescale)
        for k in range(n_classes):
            output, sign = k % outputs, -1.0 if outputs == 1 and k == 0 else 1.0
            intercept[cell, output] += sign * np.log(max(shares[k], 1e-300))
            for a in range(d):
                coef[cell, output, a] += sign * directions[k, a]
                midway = centre[a] + offsets[k, a] / 2
                intercept[cell, output] -= sign * directions[k, a] * midway
    return coef, intercept
