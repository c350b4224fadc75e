"""The mixed model for classes, by Newton's method: each step is a linear mixed model."""

from itertools import pairwise

import numpy as np

from oodlearn.fitting import Rows
from oodlearn.fitting.rules import indicators
from oodlearn.learners.linear.leave_out import derivatives
from oodlearn.learners.linear.logistic import fit_logistic
from oodlearn.transfer.mixed_model import MixedModel
from oodlearn.typing import Array

MOST_STEPS, MOST_HALVINGS = 12, 6
SETTLED = 0.5  # A step is the last if it moves the rows' logits less, at the root mean square.
LEAST_CURVATURE = 0.02
# With more than two classes the curvature is a mean over them, so the noise is estimated. As the
# classes come apart that estimate would fall to 0, and take the penalties with it.
LEAST_NOISE = 0.2
MOST_EXCESS = 0.75  # See `_lengths`. A quadratic has ½, and from 1 on a step may do harm.


def mixed_logistic(
    rows: Rows, design: Array, starts: Array, offset: Array | float, start: Array | None
) -> tuple[MixedModel, Array]:
    """The model of what to add to the logits `offset`, and the curvatures that weighted its rows.

    Every domain starts from the rule `start`, which is columns × outputs, or from a plain fit.
    """
    if start is None:
        plain = fit_logistic(rows, 1.0, tol=0.01)
        start = np.vstack([plain.coef.T, plain.intercept])
    shared, coef, raw = start, start, offset + start.T @ design.T
    noise = (1, 1) if rows.n_classes == 2 else (LEAST_NOISE, np.inf)
    for _ in range(MOST_STEPS):
        pulls, curvatures = derivatives(rows, raw, LEAST_CURVATURE)
        aims = (raw - offset - pulls / curvatures).T
        model = MixedModel(design, aims, curvatures, starts, noise)
        move = _by_domain(design, model.coef - coef, starts)
        lengths = _lengths(rows, raw, move, pulls, curvatures, starts)
        model.shared = shared = shared + lengths.min() * (model.shared - shared)
        model.coef = coef = coef + lengths[:, None, None] * (model.coef - coef)
        raw, squares = raw + lengths.repeat(np.diff(starts)) * move, (move * move).sum(axis=0)
        if max(squares.mean(), squares[: starts[1]].mean()) < SETTLED**2:
            break
    return model, curvatures


def _by_domain(design: Array, coef: Array, starts: Array) -> Array:
    """Outputs × rows, each row by its own domain's rule."""
    runs = zip(coef, pairwise(starts.tolist()), strict=True)
    return np.concatenate([design[first:stop].dot(own) for own, (first, stop) in runs]).T.copy()


def _lengths(
    rows: Rows, raw: Array, move: Array, pulls: Array, curvatures: Array, starts: Array
) -> Array:
    """How much of the step each domain may take. Far from the optimum a whole one overshoots.

    The loss may lie above its tangent by only a share of curvature × move², which the step gains.
    """
    lengths, before = np.ones(len(starts) - 1), _losses(rows, raw)
    tangent = (move * (pulls + MOST_EXCESS * curvatures * move)).sum(axis=0)
    for _ in range(MOST_HALVINGS):
        own = lengths.repeat(np.diff(starts))
        excess = _losses(rows, raw + own * move) - before - own * tangent
        if not (too_far := np.add.reduceat(excess, starts[:-1]) > 1e-9).any():
            break
        lengths[too_far] /= 2
    return lengths


def _losses(rows: Rows, raw: Array) -> Array:
    """Each row's weighted cross-entropy."""
    total = np.logaddexp(0, raw[0]) if len(raw) == 1 else np.logaddexp.reduce(raw)
    return rows.weights * (total - (indicators(rows) * raw).sum(axis=0))
