"""Ready tasks. Those drawn from formulas know P(y | x) and their Bayes risk."""

from typing import Any

import numpy as np

from oodlearn.arguments import FINITE, POSITIVE, whole
from oodlearn.tasks.distributions import GaussianBlobs
from oodlearn.tasks.task import Task


def _two_blobs(
    mu: float, sigma: float, dim: int, shift: float = 0.0, share: float = 0.5
) -> GaussianBlobs:
    POSITIVE.check(mu=mu, sigma=sigma)
    FINITE.check(shift=shift)
    whole(1).check(dim=dim)
    centres = np.outer([shift - mu, shift + mu], np.eye(1, dim))
    return GaussianBlobs(centres, [0, 1], sigma, [1 - share, share])


def gaussian_shift(
    mu: float = 1.0, sigma: float = 1.0, shift: float = 0.5, dim: int = 1, loss: Any = "zero_one"
) -> Task:
    """Classes N(−mu, sigma²) and N(mu, sigma²), both moved by `shift` in the source.

    Further dimensions are noise. After De Silva et al., "The value of out-of-distribution data".
    """
    return Task(_two_blobs(mu, sigma, dim), _two_blobs(mu, sigma, dim, shift), loss)
