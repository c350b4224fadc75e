"""A linear mixed model, averaged over a grid of its spreads by their evidence.

In domain j, y = b + aⱼ + x·β + (x − x̄ⱼ)·uⱼ + noise, where aⱼ, uⱼ and β are normal around 0. A
domain's mean and its rows' scatter around that are independent evidence on β, and aⱼ blurs the one
and uⱼ the other. So every point of the grid is a small ridge regression.

The grid's axes are the variances of β, of a and of u, in that order.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from oodlearn.kernels.inverses import inverses
from oodlearn.typing import Array

# Variances, over the noise's: of the intercepts, and of what a domain's own slopes and the shared
# slopes each add to a prediction.
_INTERCEPTS = np.array([0.003, 0.03, 0.2, 1.5, 12])
_SLOPES = np.array([0.003, 0.04, 0.4, 5])
_SHARED = np.array([0.15, 1.5, 15, 1000])


@dataclass
class Domains:
    """What each domain's rows say. An axis of u's variances leads where that matters."""

    weight: Array
    design: Array  # The features' means, and a 1.
    mean: Array  # Of each output.
    ridge: Array  # The prior precision of each entry of u.
    inverse: Array  # (S + ridge·I)⁻¹, for the features' scatter S: the covariance of u, given β.
    slopes: Array  # The mean of u, at β = 0.
    squares: Array  # Of all the domains, at β = 0.
    volume: Array  # The log determinant of their covariance, but for a constant.

    @classmethod
    def of(cls, design: Array, Y: Array, w: Array, starts: Array) -> Domains:
        d, both = design.shape[1] - 1, np.concatenate([design, Y], axis=1)
        weighted, sums = (design * w[:, None]).T, np.empty((len(starts) - 1, d + 1, both.shape[1]))
        for own, (first, stop) in zip(sums, pairwise(starts.tolist()), strict=True):
            weighted[:, first:stop].dot(both[first:stop], own)
        weight = sums[:, d, d]
        means = sums[:, d] / weight[:, None]
        scatter = sums[:, :d] - sums[:, :d, d, None] * means[:, None]
        ridge, across, mean = d / _SLOPES, scatter[..., d + 1 :], means[:, d + 1 :]
        inverse, volume = inverses(scatter, ridge, d)
        inverse = inverse.reshape(len(ridge), -1, d, d)
        volume = volume.reshape(len(ridge), -1).sum(axis=1) - len(weight) * d * np.log(ridge)
        slopes = inverse @ across
        squares = (w @ (Y * Y) - weight @ (mean * mean)).sum()
        squares -= slopes.reshape(len(ridge), -1) @ across.ravel()
        return cls(weight, means[:, : d + 1], mean, ridge, inverse, slopes, squares, volume)

    def on_shared_slopes(self) -> tuple[Array, Array]:
        """The precision of their evidence on β, and its pull."""
        ridge, (domains, d, _) = self.ridge[:, None, None], self.inverse.shape[1:]
        precision = ridge * (domains * np.eye(d) - ridge * self.inverse.sum(axis=1))
        return precision, ridge * self.slopes.sum(axis=1)


class MixedModel:
    """`design` has the features and a column of ones, and Y the outputs, which share their spreads.

    Domain j has the rows from `starts[j]` to `starts[j + 1]`. `shared` is the mean rule, as columns
    × outputs, and `coef` has such a rule for each domain. `noise` bounds the noise's variance.
    """

    def __init__(
        self, design: Array, Y: Array, w: Array, starts: Array, noise: tuple[float, float]
    ) -> None:
        (rows, outputs), d, self.level = Y.shape, design.shape[1] - 1, w @ Y / w.sum()
        self.seen = seen = Domains.of(design, Y - self.level, w, starts)
        self.of_means = of_means = 1 / (1 / seen.weight + _INTERCEPTS[:, None])  # Precisions.
        grid, prior = (len(_SHARED), len(_INTERCEPTS), len(_SLOPES)), d / _SHARED

        weighted = (seen.design.T * of_means[:, None])[:, None]
        hessian, pull = ((weighted @ each).repeat(grid[2], 1) for each in (seen.design, seen.mean))
        precision, on_slopes = seen.on_shared_slopes()
        hessian[..., :d, :d] += precision
        pull[..., :d, :] += on_slopes
        covariance, volume = inverses(hessian.reshape(-1, d + 1, d + 1), prior, d)
        self.covariance = covariance.reshape(*grid, d + 1, d + 1)
        self.rules = self.covariance @ pull

        volume = volume.reshape(grid) - d * np.log(prior)[:, None, None]
        volume += seen.volume - np.log(of_means).sum(axis=1, keepdims=True)
        squares = seen.squares + of_means @ (seen.mean**2).sum(axis=1, keepdims=True)
        squares = np.maximum(squares - (self.rules * pull).sum(axis=(3, 4)), 0)
        count = max(rows - 1, 1) * outputs
        self.noise = (squares / count).clip(*noise)
        evidence = -(outputs * volume + squares / self.noise + count * np.log(self.noise)) / 2
        self.shares = np.exp(evidence - evidence.max())
        self.shares /= self.shares.sum()
        self.shared, self.coef = self._mean_rules()

    def _mean_rules(self) -> tuple[Array, Array]:
        """Each domain keeps as its own a share of what the shared rule misses."""
        seen, shares = self.seen, self.shares.sum(axis=0)
        rules = (self.rules * self.shares[..., None, None]).sum(axis=0)
        by_a, by_u = rules.sum(axis=1), rules.sum(axis=0)[:, None, :-1]
        misses = shares.sum(axis=1)[:, None, None] * seen.mean - seen.design @ by_a
        levels = ((_INTERCEPTS[:, None] * self.of_means)[..., None] * misses).sum(axis=0)
        slopes = seen.inverse @ (seen.ridge[:, None, None, None] * by_u) - by_u
        slopes = (slopes + shares.sum(axis=0)[:, None, None, None] * seen.slopes).sum(axis=0)
        shared = by_a.sum(axis=0)
        shared[-1] += self.level
        own = [slopes, levels[:, None] - seen.design[:, None, :-1] @ slopes]
        return shared, shared + np.concatenate(own, axis=1)

    def first_covariance(self) -> Array:
        """Of the first domain's rule, over the noise's variance."""
        seen, (columns, outputs) = self.seen, self.shared.shape
        kept, by_a_and_u = (_INTERCEPTS * self.of_means[:, 0])[:, None], self.shares.sum(axis=0)
        # At first the rule is its slopes and its level at the domain's mean, which stay apart.
        carried = np.zeros((*by_a_and_u.shape, columns, columns))
        carried[..., :-1, :-1] = seen.ridge[:, None, None] * seen.inverse[:, 0]
        carried[..., -1, :] = (1 - kept[..., None]) * seen.design[0]
        rules = carried @ self.rules
        rules[..., :-1, :] += seen.slopes[:, 0]
        rules[..., -1, :] += kept[..., None] * seen.mean[0]

        apart = rules.swapaxes(-1, -2).reshape(self.shares.size, -1)
        apart = apart - self.shares.ravel() @ apart
        apart *= np.sqrt(self.shares / self.noise / outputs).reshape(-1, 1)
        apart = apart.reshape(-1, columns)
        shared = np.einsum("bau,bauij->auij", self.shares, self.covariance)
        total = apart.T @ apart + (carried @ shared @ carried.swapaxes(-1, -2)).sum(axis=(0, 1))
        total[:-1, :-1] += np.einsum("au,uij->ij", by_a_and_u, seen.inverse[:, 0])
        total[-1, -1] += (by_a_and_u * kept).sum() / seen.weight[0]
        back = np.eye(columns)
        back[-1, :-1] = -seen.design[0, :-1]
        return back @ total @ back.T
