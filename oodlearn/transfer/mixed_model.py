"""A linear mixed model, averaged over a grid of its spreads by their evidence.

In domain j, y = b + aⱼ + x·β + (x − x̄ⱼ)·uⱼ + noise, where aⱼ, uⱼ and β are normal around 0. Turned
to its principal axes, a domain's rows amount to a few independent observations of β: one for its
mean, and one for the slope along each axis. So every point of the grid is a small ridge regression.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oodlearn.typing import Array

# Variances, over the noise's: of the intercepts, and of what a domain's own slopes and the shared
# slopes each add to a prediction.
_INTERCEPTS, _SLOPES, _SHARED = np.meshgrid(
    [0.003, 0.03, 0.2, 1.5, 12], [0.003, 0.04, 0.4, 5], [0.15, 1.5, 15, 1000]
)


class Posterior(NamedTuple):
    coef: Array  # Domains × features and intercept × outputs.
    shared: Array
    root: Array  # A square root of the first domain's covariance, over the noise's variance.


class _Observations(NamedTuple):
    domain: Array
    design: Array  # Of the shared slopes and intercept.
    effect: Array  # How a change in the observation's true value changes its domain's rule.
    value: Array
    noise: Array
    is_mean: Array


def fit_mixed_model(X: Array, Y: Array, w: Array, domain: Array, unit_noise: bool) -> Posterior:
    """Y is rows × outputs, and `domain` counts from 0. The outputs share their spreads."""
    seen, unexplained = _observe(X, Y, w, domain)
    d, outputs = X.shape[1], Y.shape[1]
    spread = np.where(seen.is_mean, _INTERCEPTS.reshape(-1, 1), _SLOPES.reshape(-1, 1) / d)
    precision = 1 / (seen.noise + spread)  # Grid × observations.
    prior = d / _SHARED.reshape(-1, 1) * (np.arange(d + 1) < d)
    weighted = seen.design.T * precision[:, None]
    hessian = weighted @ seen.design + prior[:, None] * np.eye(d + 1)
    covariance = np.linalg.inv(hessian)
    shared = covariance @ (weighted @ seen.value)
    misses = seen.value - seen.design @ shared

    squares = (
        unexplained
        + (precision * (misses**2).sum(-1)).sum(-1)
        + (prior * (shared**2).sum(-1)).sum(-1)
    )
    volume = np.linalg.slogdet(hessian)[1] - np.log(precision).sum(-1) - d * np.log(prior[:, 0])
    count = max(len(X) - 1, 1) * outputs
    noise = np.ones(len(squares)) if unit_noise else squares / count + 1e-300
    evidence = -(outputs * volume + (squares if unit_noise else count * np.log(noise))) / 2
    shares = np.exp(evidence - evidence.max())
    shares /= shares.sum()

    kept = spread * precision  # The share of each miss that its domain keeps as its own.
    coef = np.zeros((domain.max() + 1, d + 1, outputs)) + np.tensordot(shares, shared, 1)
    own = np.einsum("g,gr,grk->rk", shares, kept, misses)
    np.add.at(coef, seen.domain, seen.effect[:, :, None] * own[:, None])

    first = seen.domain == 0
    effect = seen.effect[first].T * kept[:, None, first]
    carried = np.eye(d + 1) - effect @ seen.design[first]
    within = (
        carried @ covariance @ carried.swapaxes(1, 2)
        + (effect * seen.noise[first]) @ seen.effect[first]
    )
    apart = (shared + effect @ misses[:, first] - coef[0]) / np.sqrt(outputs * noise)[:, None, None]
    values, axes = np.linalg.eigh(np.tensordot(shares, within + apart @ apart.swapaxes(1, 2), 1))
    return Posterior(coef, np.tensordot(shares, shared, 1), axes * np.sqrt(values.clip(0)))


def _observe(X: Array, Y: Array, w: Array, domain: Array) -> tuple[_Observations, float]:
    """Also the weighted squares that no rule for each domain could explain."""
    d, order = X.shape[1], domain.argsort(kind="stable")
    starts = np.searchsorted(domain[order], np.arange(domain.max() + 2))
    both, w = np.column_stack([X, Y])[order], w[order]
    weight = np.add.reduceat(w, starts[:-1])
    means = np.add.reduceat(both * w[:, None], starts[:-1]) / weight[:, None]
    both = (both - means[domain[order]]) * np.sqrt(w)[:, None]
    scatter = np.array([both[a:b, :d].T @ both[a:b] for a, b in pairwise(starts)])
    values, axes = np.linalg.eigh(scatter[..., :d])
    owner, axis = np.nonzero(values > 1e-9 * weight[:, None])
    values, directions = values[owner, axis], axes[owner, :, axis]
    slopes = (axes.swapaxes(1, 2) @ scatter[..., d:])[owner, axis] / values[:, None]
    unexplained = max((both[:, d:] ** 2).sum() - values @ (slopes**2).sum(axis=1), 0)

    domains, pivot = len(weight), -(directions * means[owner, :d]).sum(axis=1)
    design = np.zeros((domains + len(owner), d + 1))
    design[:domains, :d], design[:domains, d], design[domains:, :d] = means[:, :d], 1, directions
    effect = design.copy()
    effect[:domains, :d], effect[domains:, d] = 0, pivot
    value, noise = np.concatenate([means[:, d:], slopes]), 1 / np.concatenate([weight, values])
    owners = np.concatenate([np.arange(domains), owner])
    return _Observations(owners, design, effect, value, noise, design[:, d] > 0), unexplained
