"""A linear mixed model, averaged over a grid of its spreads by their evidence.

In domain j, y = b + aⱼ + x·β + (x − x̄ⱼ)·uⱼ + noise, where aⱼ, uⱼ and β are normal around 0. A
domain's mean and its rows' scatter around that are independent evidence on β, and aⱼ blurs the one
and uⱼ the other. So every point of the grid is a small ridge regression.

The grid's axes are the variances of a, of u and of β, in that order.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.typing import Array

# Variances, over the noise's: of the intercepts, and of what a domain's own slopes and the shared
# slopes each add to a prediction.
_INTERCEPTS = np.array([0.003, 0.03, 0.2, 1.5, 12])
_SLOPES = np.array([0.003, 0.04, 0.4, 5])
_SHARED = np.array([0.15, 1.5, 15, 1000])
LANES = 32  # Matrices that are inverted side by side.


@dataclass
class Domains:
    """What each domain's rows say. An axis of slopes' variances leads where that matters."""

    weight: Array
    design: Array  # The features' means, and a 1.
    mean: Array  # Of each output.
    spread: Array  # The variance of each of a domain's own slopes.
    precision: Array  # Of the evidence on β: S (I + spread·S)⁻¹, for the features' scatter S.
    pull: Array  # The same with the scatter between features and outputs in place of the first S.
    squares: Array  # Of all the domains, at β = 0.
    volume: Array  # The log determinant of their covariance, but for a constant.

    @classmethod
    def of(cls, design: Array, Y: Array, w: Array, starts: Array) -> Domains:
        d, both = design.shape[1] - 1, np.concatenate([design, Y], axis=1)
        weighted, sums = design.T * w, np.empty((len(starts) - 1, d + 1, both.shape[1]))
        for own, (first, stop) in zip(sums, pairwise(starts.tolist()), strict=True):
            np.matmul(weighted[:, first:stop], both[first:stop], out=own)
        weight = sums[:, d, d]
        means = sums[:, d] / weight[:, None]
        scatter = sums[:, :d] - sums[:, :d, d, None] * means[:, None]
        spread, across = _SLOPES / d, scatter[..., d + 1 :]
        kept = scatter[..., :d] * spread[:, None, None, None]
        volume = _invert_each(kept.reshape(-1, d, d), 1.0).reshape(len(spread), -1).sum(axis=1)
        pull, mean = kept @ across, means[:, d + 1 :]
        squares = w @ (Y * Y).sum(axis=1) - weight @ (mean * mean).sum(axis=1)
        squares -= spread * (pull.reshape(len(spread), -1) @ across.ravel())
        precision = np.subtract(np.eye(d), kept, out=kept)
        precision /= spread[:, None, None, None]
        return cls(weight, means[:, : d + 1], mean, spread, precision, pull, squares, volume)


class MixedModel:
    """`design` has the features and a column of ones, and Y the outputs, which share their spreads.

    Domain j has the rows from `starts[j]` to `starts[j + 1]`. `shared` is the mean rule, as columns
    × outputs, and `coef` has such a rule for each domain.
    """

    def __init__(self, design: Array, Y: Array, w: Array, starts: Array, unit_noise: bool) -> None:
        (rows, outputs), d, self.level = Y.shape, design.shape[1] - 1, w @ Y / w.sum()
        self.seen = seen = Domains.of(design, Y - self.level, w, starts)
        self.of_means = of_means = 1 / (1 / seen.weight + _INTERCEPTS[:, None])  # Precisions.
        grid, prior = (len(_INTERCEPTS), len(_SLOPES), len(_SHARED)), d / _SHARED

        weighted = (seen.design.T * of_means[:, None])[:, None, None]
        hessian, pull = np.zeros((*grid[1:], d + 1, d + 1)), np.zeros((grid[1], 1, d + 1, outputs))
        hessian[..., :d, :d] = seen.precision.sum(axis=1)[:, None] + prior[:, None, None] * np.eye(
            d
        )
        pull[:, 0, :d] = seen.pull.sum(axis=1)
        self.covariance, pull = hessian + weighted @ seen.design, pull + weighted @ seen.mean
        volume = _invert_each(self.covariance.reshape(-1, d + 1, d + 1), 0.0).reshape(grid)
        self.rules = self.covariance @ pull

        volume += (seen.volume - np.log(of_means).sum(axis=1)[:, None])[..., None] - d * np.log(
            prior
        )
        squares = (seen.squares + of_means @ (seen.mean**2).sum(axis=1, keepdims=True))[..., None]
        squares = np.maximum(squares - (self.rules * pull).sum(axis=(3, 4)), 0)
        count = max(rows - 1, 1) * outputs
        self.noise = np.ones(grid) if unit_noise else squares / count + 1e-300
        evidence = -(outputs * volume + (squares if unit_noise else count * np.log(self.noise))) / 2
        self.shares = np.exp(evidence - evidence.max())
        self.shares /= self.shares.sum()
        self.shared, self.coef = self._mean_rules()

    def _mean_rules(self) -> tuple[Array, Array]:
        """Each domain keeps as its own a share of what the shared rule misses."""
        seen, shares = self.seen, self.shares.sum(axis=2)
        rules = (self.rules * self.shares[..., None, None]).sum(axis=2)
        by_a, by_u = rules.sum(axis=1), rules.sum(axis=0)
        misses = shares.sum(axis=1)[:, None, None] * seen.mean - seen.design @ by_a
        levels = ((_INTERCEPTS[:, None] * self.of_means)[..., None] * misses).sum(axis=0)
        misses = shares.sum(axis=0)[:, None, None, None] * seen.pull
        misses -= seen.precision @ by_u[:, None, :-1]
        slopes = (seen.spread[:, None, None, None] * misses).sum(axis=0)
        shared = by_a.sum(axis=0)
        shared[-1] += self.level
        own = [slopes, levels[:, None] - seen.design[:, None, :-1] @ slopes]
        return shared, shared + np.concatenate(own, axis=1)

    def first_covariance(self) -> Array:
        """Of the first domain's rule, over the noise's variance."""
        seen, (columns, outputs) = self.seen, self.shared.shape
        kept, spread = (_INTERCEPTS * self.of_means[:, 0])[:, None], seen.spread[:, None, None]
        # At first the rule is its slopes and its level at the domain's mean, which stay apart.
        carried = np.zeros((*self.shares.shape[:2], columns, columns))
        carried[..., :-1, :-1] = np.eye(columns - 1) - spread * seen.precision[:, 0]
        within = carried * spread
        carried[..., -1, :] = (1 - kept[..., None]) * seen.design[0]
        within[..., -1, -1] = kept / seen.weight[0]
        rules = carried[:, :, None] @ self.rules
        rules[..., :-1, :] += (spread * seen.pull[:, 0])[:, None]
        rules[..., -1, :] += kept[..., None, None] * seen.mean[0]

        shares = self.shares[..., None, None]
        apart = (rules - (shares * rules).sum(axis=(0, 1, 2))) * np.sqrt(shares / outputs)
        apart = (apart / np.sqrt(self.noise)[..., None, None]).swapaxes(-1, -2).reshape(-1, columns)
        within *= shares.sum(axis=2)
        within += carried @ (shares * self.covariance).sum(axis=2) @ carried.swapaxes(-1, -2)
        back = np.eye(columns)
        back[-1, :-1] = -seen.design[0, :-1]
        return back @ (within.sum(axis=(0, 1)) + apart.T @ apart) @ back.T


@kernel
def _invert_each(matrices: Array, ridge: float) -> Array:
    """Replace each matrix A by (A + ridge·I)⁻¹, and give the log determinants of those sums.

    They are symmetric and positive definite, and too small to be worth a call to LAPACK each.
    """
    count, size, _ = matrices.shape
    volumes, A = np.zeros(count), np.empty((size, size, LANES))
    column, unit = np.empty((size, LANES)), np.empty(LANES)
    for first in range(0, count, LANES):
        lanes = min(LANES, count - first)
        for i in range(LANES):
            for a in range(size):
                for b in range(a + 1):
                    A[a, b, i] = matrices[first + min(i, lanes - 1), a, b] + ridge * (a == b)
        for p in range(size):  # The sweep operator, on the lower triangle.
            for a in range(size):
                for i in range(LANES):
                    column[a, i] = A[max(a, p), min(a, p), i]
            for i in range(LANES):
                unit[i] = 1 / column[p, i]
            for i in range(lanes):
                volumes[first + i] += np.log(column[p, i])
            for a in range(size):
                for b in range(a + 1):
                    for i in range(LANES):
                        A[a, b, i] -= column[a, i] * unit[i] * column[b, i]
            for a in range(size):
                for i in range(LANES):
                    A[max(a, p), min(a, p), i] = unit[i] * (-1.0 if a == p else column[a, i])
        for i in range(lanes):
            for a in range(size):
                for b in range(a + 1):
                    matrices[first + i, a, b] = matrices[first + i, b, a] = -A[a, b, i]
    return volumes
