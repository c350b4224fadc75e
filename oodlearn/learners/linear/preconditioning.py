"""A cheap stand-in for the inverse Hessian of a penalised linear fit, to guide its iterations.

At first it knows each column's spread, and for wide rows the features' few leading axes. Where that
proves too little, it holds each output's own block of the Hessian, factorised.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from oodlearn.kernels import kernel
from oodlearn.kernels.design import Design, apply, pull_back, weighted_gram
from oodlearn.kernels.linalg import add_scaled, factorise
from oodlearn.typing import Array

AXES, ENOUGH_ROWS = 30, 600
ALIKE = 10  # Spreads within this factor count as equal. To scale them would only blur the penalty.


class Preconditioner(NamedTuple):
    spread: Array  # For each column, a mean square.
    axes: Array  # Orthonormal rows, among the columns once they are scaled.
    along: Array  # The mean square along each axis, from the least up.
    factors: Array  # None at all, or one for each output of each fit,
    pivots: Array  # with their pivots, and last the number of those.

    @classmethod
    def of_spread(cls, spread: Array) -> Preconditioner:
        axes = np.empty((0, len(spread)), np.float32)
        return cls(spread, axes, np.empty(0), np.empty((0, 0, 0)), np.empty((0, 0), np.int64))

    @classmethod
    def of_hessians(
        cls, design: Design, curvatures: Array, spread: Array, penalty: Array, every: int
    ) -> Preconditioner:
        """They are estimated from one strip of rows in `every`."""
        factors, pivots = _factorise(design, curvatures, spread, penalty, every)
        return cls.of_spread(spread)._replace(factors=factors, pivots=pivots)

    @classmethod
    def of_axes(cls, design: Design, w: Array, spread: Array, strength: float) -> Preconditioner:
        """One step of the power method finds them, from a few of the rows."""
        diagonal, every = spread[:-1] + strength / w.sum(), min(1 + len(w) // ENOUGH_ROWS, 8)
        design, w = design._replace(X=np.ascontiguousarray(design.X[::every])), w[::every]
        shares = (w / w.sum()).astype(design.X.dtype)
        ratio = diagonal / np.median(diagonal)
        ratio[(ratio < ALIKE) & (ratio > 1 / ALIKE)] = 1
        unit, W = np.append(ratio**-0.5, 0.0), np.zeros((AXES, len(spread)))
        W[:, :-1] = design.X[np.arange(AXES) * len(w) // AXES]
        W = pull_back(apply(W * unit**2, design) * shares, design).reshape(W.shape) * unit
        basis = lapack.dorgqr(*lapack.dgeqrf(W.T)[:2])[0].T
        scores = apply(basis * unit, design)
        along, turn = np.linalg.eigh((scores * shares) @ scores.T)
        along = np.maximum(along, 1e-4 * along[-1], dtype=float)
        axes = (turn.T @ basis).astype(np.float32)
        rest = np.append(along[0] * ratio, spread[-1])
        return cls.of_spread(rest)._replace(axes=axes, along=along)


@kernel
def _factorise(
    design: Design, curvatures: Array, spread: Array, penalty: Array, every: int
) -> tuple[Array, Array]:
    factors = np.zeros((len(curvatures), len(penalty), len(penalty)))
    pivots = np.empty((len(curvatures), len(penalty) + 1), np.int64)
    for k in range(len(curvatures)):
        H, total = weighted_gram(design, curvatures[k], every), curvatures[k].sum()
        for a in range(len(H)):
            if every > 1:  # A rare feature may have been missed.
                H[a, a] = max(H[a, a] * (1 + 1e-9), total * spread[a] / 2)
            H[a, a] += penalty[a]
        L, order = factorise(H, 1e-14)
        add_scaled(factors[k].reshape(-1), 1.0, L.reshape(-1))
        for place, pivot in enumerate(order):
            pivots[k, place] = pivot
        pivots[k, -1] = len(order)
    return factors, pivots
