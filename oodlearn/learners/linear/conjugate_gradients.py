"""Newton's steps for several penalised linear fits on the same rows, by conjugate gradients.

The fits differ in their rows' weights, so each pass over the rows serves them all. Coefficients are
fits × outputs × columns of the `Design`, and whatever belongs to rows is fits × outputs × rows.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from oodlearn.kernels import kernel
from oodlearn.kernels.design import (
    STRIP,
    Design,
    apply,
    centre_into,
    design_of,
    pull_back,
    sparse_design,
)
from oodlearn.kernels.linalg import add_scaled, inner, substitute
from oodlearn.kernels.products import add_combinations, aligned, inner_products
from oodlearn.learners.linear.linear_learner import penalty_of
from oodlearn.learners.linear.preconditioning import AXES, Preconditioner
from oodlearn.typing import Array

FEW_COLUMNS = 32  # With fewer, loops are quicker along the rows.
ROWS_A_COLUMN = 40  # These are enough for a Hessian that only guides the iterations.
SINGLE_PRECISION = 1e6  # It is enough while no column's squares pass so many times its penalty.
MOST_FACTORED = 2**26  # Entries of all the factors together.
CACHED = 2**17  # Entries of as many rows as stay in the cache between two passes.
_SINGLE = np.dtype(np.float32)


class Step(NamedTuple):
    step: Array  # To be taken from the coefficients.
    move: Array  # What that takes from the scores.
    promise: Array  # For each fit, the gradient times the step.
    slack: Array  # For each fit, the share of the exact step that may be missing.


@dataclass
class NewtonSystem:
    """The gradient is exact. The Hessian only gives a direction, so a rough design serves it."""

    design: Design
    rough: Design
    centre: Array  # Of the features. A design may hold them with it taken off already.
    penalty: Array
    spread: Array  # Each column's weighted mean square.
    guide: Preconditioner
    products: int = 0  # With the Hessian, since the guide was made.

    @classmethod
    def of(cls, X: Array, w: Array, strength: float, one: float) -> NewtonSystem:
        if issparse(X):
            return cls._of_sparse(X, w, strength, one)
        (rows, d), wide = X.shape, X.shape[1] >= FEW_COLUMNS
        centre = w @ X * (one / w.sum())  # That conditions the problem far better.
        single = aligned(rows * wide, d, _SINGLE)
        spread = centre_into(single, X, centre, w, one)
        design = rough = design_of(X, centre, np.ones(d), one, whole=not wide)
        if wide and 0 < spread[:-1].max() * w.sum() < min(SINGLE_PRECISION * strength, 1e15):
            rough = design._replace(X=single, centre=np.zeros(d))
        guide = Preconditioner.of_spread(spread)
        return cls(design, rough, centre, penalty_of(X, strength), spread, guide)

    @classmethod
    def _of_sparse(cls, X: Any, w: Array, strength: float, one: float) -> NewtonSystem:
        mean, variance = mean_variance_axis(X.astype(float, copy=False), 0, w)
        design, spread = sparse_design(X, mean * one, one), variance + (1 - one) * mean**2
        spread = np.append(spread, one)
        guide = Preconditioner.of_spread(spread)
        return cls(design, design, design.centre, penalty_of(X, strength), spread, guide)

    def with_axes(self, w: Array) -> NewtonSystem:
        """Guided by the features' leading axes, if the rows are enough to repay the search."""
        X = self.rough.X
        if self.rough is self.design or len(X) <= AXES or X.size <= CACHED:
            return self
        guide = Preconditioner.of_axes(self.rough, w, self.spread, self.penalty[0])
        return replace(self, guide=guide)

    def head(self, rows: int) -> NewtonSystem:
        """Of the first rows alone."""
        design, rough = (
            each._replace(X=each.X[:rows], whole=np.ascontiguousarray(each.whole[:, :rows]))
            for each in (self.design, self.rough)
        )
        return replace(self, design=design, rough=rough)

    def solve(self, W: Array, slopes: Array, curvatures: Array, slack: Array) -> Step:
        """`slopes` and `curvatures` are those of each row's loss, with its weight.

        Several outputs are a softmax's, and their curvatures are its weighted probabilities.
        """
        (fits, outputs, columns), rows = W.shape, len(self.design.X)
        every = max(1, min(rows // (ROWS_A_COLUMN * columns), rows // (16 * STRIP)))
        every = 1 if self.design.whole.size else every
        # Factors are worth making after as many products as they cost.
        patience = 2 + int(columns * (1 / every + columns / rows) * outputs / (outputs + 3) / 2)
        most = 2 * outputs * columns + 10
        if self.design.sparse or fits * outputs * columns**2 > MOST_FACTORED:
            patience = most
        elif self.products >= patience:
            own = _own_curvatures(curvatures)
            self.guide = Preconditioner.of_hessians(
                self.design, own, self.spread, self.penalty, every
            )
            self.products = 0
        most = most if len(self.guide.factors) else patience
        problem = self.design, self.rough, self.penalty, self.guide
        *found, products = _solve(*problem, W, slopes, curvatures, slack, most)
        self.products += products
        return Step(*found)

    @contextmanager
    def centred(self, W: Array) -> Iterator[None]:
        """For the while, the intercepts of W are those of the centred features."""
        W[..., -1] += W[..., :-1] @ self.centre
        yield
        W[..., -1] -= W[..., :-1] @ self.centre

    def scores(self, W: Array) -> Array:
        if not W.any():
            return np.zeros((*W.shape[:2], len(self.design.X)))
        return apply(W.reshape(-1, W.shape[2]), self.design).reshape(*W.shape[:2], -1)


@kernel
def _own_curvatures(curvatures: Array) -> Array:
    """Of each output of each fit, with the others held still."""
    fits, outputs, rows = curvatures.shape
    if outputs == 1:
        return curvatures.reshape(fits, rows)
    own = np.empty((fits * outputs, rows))
    for fit in range(fits):
        stakes, weights = curvatures[fit], np.zeros(rows)
        for k in range(outputs):
            add_scaled(weights, 1.0, stakes[k])
        for k in range(outputs):
            for i in range(rows):
                rest = 1 - stakes[k, i] / (weights[i] + 1e-300)
                own[fit * outputs + k, i] = stakes[k, i] * max(rest, 1e-15)
    return own


@kernel
def _scales(curvatures: Array, guide: Preconditioner, penalty: Array) -> tuple[Array, Array]:
    """For each output of each fit: each column's unit, and how much to take off along each axis."""
    own, spread, along = _own_curvatures(curvatures), guide.spread, guide.along
    units, cuts = np.zeros((len(own), len(spread))), np.zeros((len(own), len(along)))
    for k in range(len(own)):
        total = own[k].sum()
        for a in range(len(spread)):
            diagonal = total * spread[a] + penalty[a]
            units[k, a] = 1 / np.sqrt(diagonal) if diagonal > 0 else 0.0
        for j in range(len(along)):
            cuts[k, j] = (total * along[0] + penalty[0]) / (total * along[j] + penalty[0]) - 1
    return units, cuts


@kernel
def _times(out: Array, a: Array, b: Array) -> Array:
    for k in range(len(out)):
        for j in range(out.shape[1]):
            out[k, j] = a[k, j] * b[k, j]
    return out


@kernel
def _precondition(
    residual: Array, guide: Preconditioner, units: Array, cuts: Array, outputs: int
) -> Array:
    result = residual.copy()
    if len(guide.factors):
        for k in range(len(result)):
            substitute(guide.factors[k], guide.pivots[k, : guide.pivots[k, -1]], result[k])
    elif len(guide.axes):
        single = _times(np.empty(units.shape, np.float32), residual, units)
        along = np.empty(cuts.shape, np.float32)
        inner_products(along, single, guide.axes)
        add_combinations(single, _times(along, along, cuts), guide.axes)
        _times(result, single, units)
    else:
        _times(result, _times(result, residual, units), units)
    # No probability changes if every output moves alike.
    for first in range(0, len(result) if outputs > 1 else 0, outputs):
        mean = np.zeros(result.shape[1])
        for k in range(first, first + outputs):
            add_scaled(mean, 1 / outputs, result[k])
        for k in range(first, first + outputs):
            add_scaled(result[k], -1.0, mean)
    return result


@kernel
def _add_product(total: Array, a: Array, b: Array) -> None:
    for i in range(len(b)):
        total[i] += a[i] * b[i]


@kernel
def _penalised(W: Array, penalty: Array) -> Array:
    total = np.zeros(W.size)
    for k in range(len(W)):
        _add_product(total[k * len(penalty) :], penalty, W[k])
    return total


@kernel
def _bend(moves: Array, curvatures: Array, first: int) -> None:
    """Turn the moves of one fit's scores into those of its slopes, from the row `first` on."""
    outputs, rows = moves.shape
    mean, weights = np.zeros(rows), np.zeros(rows)
    if outputs > 1:
        for k in range(outputs):
            _add_product(mean, curvatures[k, first:], moves[k])
            add_scaled(weights, 1.0, curvatures[k, first:])
        for i in range(rows):
            mean[i] /= weights[i] + 1e-300
    for k in range(outputs):
        own = curvatures[k, first:]
        for i in range(rows):
            moves[k, i] = own[i] * (moves[k, i] - mean[i])


@kernel
def _hessian_times(V: Array, design: Design, curvatures: Array, penalty: Array) -> Array:
    X, centre, unit, one, Z, sparse = design
    total, outputs = _penalised(V, penalty), curvatures.shape[1]
    step = len(X) if Z.size or X.size < 4 * CACHED else max(CACHED // len(unit), 64)
    for first in range(0, len(X), step):
        part = Design(X[first : first + step], centre, unit, one, Z, sparse)
        moves = apply(V, part)
        for fit in range(len(curvatures)):
            _bend(moves[fit * outputs : (fit + 1) * outputs], curvatures[fit], first)
        add_scaled(total, 1.0, pull_back(moves, part))
    return total


@kernel
def _solve(
    design: Design,
    rough: Design,
    penalty: Array,
    guide: Preconditioner,
    W: Array,
    slopes: Array,
    curvatures: Array,
    slack: Array,
    most: int,
) -> tuple[Array, Array, Array, Array, int]:
    fits, outputs, columns = W.shape
    by_output = fits * outputs, columns
    gradient = _penalised(W.reshape(by_output), penalty)
    add_scaled(gradient, 1.0, pull_back(slopes.reshape(fits * outputs, -1), design))
    residual, scales = gradient.reshape(fits, -1).copy(), _scales(curvatures, guide, penalty)
    step, direction = np.zeros(residual.shape), np.zeros(residual.shape)
    left, first = np.full(fits, np.inf), np.zeros(fits)
    going, products = np.ones(fits, np.bool_), 0
    while True:
        guided = _precondition(residual.reshape(by_output), guide, *scales, outputs)
        for fit in range(fits):
            if going[fit]:
                following = guided.reshape(fits, -1)[fit]
                before, left[fit] = left[fit], inner(residual[fit], following)
                first[fit] = first[fit] if products else left[fit]
                going[fit] = left[fit] > slack[fit] ** 2 * first[fit]
                for a in range(len(following)):
                    direction[fit, a] = following[a] + left[fit] / before * direction[fit, a]
        if products == most or not going.any():
            break
        changes = _hessian_times(direction.reshape(by_output), rough, curvatures, penalty)
        for fit in range(fits):
            change = changes.reshape(fits, -1)[fit]
            curvature = inner(direction[fit], change)
            going[fit] &= curvature > 0
            if going[fit]:
                add_scaled(step[fit], left[fit] / curvature, direction[fit])
                add_scaled(residual[fit], -left[fit] / curvature, change)
        products += 1
    promise, missing = np.empty(fits), np.empty(fits)
    for fit in range(fits):
        promise[fit] = inner(gradient.reshape(fits, -1)[fit], step[fit])
        missing[fit] = np.inf if going[fit] and not len(guide.factors) else slack[fit]
    move = apply(step.reshape(by_output), design).reshape(slopes.shape)
    return step.reshape(W.shape), move, promise, missing, products
