"""Ready tasks. Those drawn from formulas know P(y | x) and their Bayes risk."""

from typing import Any

import numpy as np
lazy from scipy.ndimage import rotate
lazy from sklearn.datasets import load_digits

from oodlearn.arguments import FINITE, POSITIVE, PROBABILITY, whole
from oodlearn.tasks.distributions import GaussianBlobs, LinearGaussian, LogisticGaussian, Regression
from oodlearn.tasks.labels import Losses
from oodlearn.tasks.task import Task
from oodlearn.typing import Array


def _two_blobs(
    mu: float, sigma: float, dim: int, shift: float = 0.0, share: float = 0.5
) -> GaussianBlobs:
    POSITIVE.check(mu=mu, sigma=sigma)
    FINITE.check(shift=shift)
    whole(1).check(dim=dim)
    centres = np.outer([shift - mu, shift + mu], np.eye(1, dim))
    return GaussianBlobs(centres, [0, 1], sigma, [1 - share, share])


def gaussian_shift(
    mu: float = 1.0, sigma: float = 1.0, shift: float = 0.5, dim: int = 1, loss: Losses = "zero_one"
) -> Task:
    """Classes N(−mu, sigma²) and N(mu, sigma²), both moved by `shift` in the source.

    Further dimensions are noise. After De Silva et al., "The value of out-of-distribution data".

    Args:
        mu: The distance of each class's mean from their midpoint.
        sigma: The standard deviation of each blob.
        shift: How far the source is from the target.
        dim: The number of features.
        loss: As for `Task`.
    """
    return Task(_two_blobs(mu, sigma, dim), _two_blobs(mu, sigma, dim, shift), loss)


def _turned(points: Any, angle: float) -> Array:
    """Points of the plane, turned anticlockwise by `angle` degrees."""
    FINITE.check(angle=angle)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return np.array(points) @ [[cos, sin], [-sin, cos]]


def _turned_blobs(centres: Any, labels: Any, sigma: float, angle: float, loss: Losses) -> Task:
    POSITIVE.check(sigma=sigma)
    target = GaussianBlobs(_turned(centres, angle), labels, sigma)
    return Task(target, GaussianBlobs(centres, labels, sigma), loss)


def xor(angle: float = 90, sigma: float = 0.25, loss: Losses = "zero_one") -> Task:
    """The source is XOR, and the target is XOR turned by `angle` degrees: at 90, XNOR.

    XOR has blobs of class 1 at ±(0.5, 0.5) and of class 0 at ±(0.5, −0.5).

    Args:
        angle: In degrees.
        sigma: The standard deviation of each blob.
        loss: As for `Task`.
    """
    corners = [(0.5, 0.5), (-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5)]
    return _turned_blobs(corners, [1, 1, 0, 0], sigma, angle, loss)


def spirals(
    angle: float = 30,
    arms: int = 2,
    turns: float = 1.0,
    sigma: float = 0.08,
    loss: Losses = "zero_one",
) -> Task:
    """A spiral arm for each class, within the unit circle. The target's are turned by `angle`.

    An arm is a chain of blobs of width `sigma`.

    Args:
        angle: In degrees.
        arms: The number of classes.
        turns: How far each arm winds.
        sigma: The standard deviation of each blob.
        loss: As for `Task`.
    """
    whole(2).check(arms=arms)
    POSITIVE.check(turns=turns)
    radius = np.sqrt(np.linspace(0.02, 1, int(np.ceil(32 * turns))))  # Evenly along the arm.
    phase = 2 * np.pi * (turns * radius + np.arange(arms)[:, None] / arms)
    centres = np.column_stack([(radius * np.cos(phase)).ravel(), (radius * np.sin(phase)).ravel()])
    return _turned_blobs(centres, np.arange(arms).repeat(len(radius)), sigma, angle, loss)


def _sinc(X: Array) -> Array:
    return np.sinc(X[:, 0])


def covariate_shift(shift: float = 1.0, noise: float = 0.25, loss: Losses = "squared") -> Task:
    """One curve, y = sinc(x) + noise, seen in two places. Only P(x) differs.

    The target's x is N(2, 0.25²) and the source's N(2 − shift, 0.5²). After Sugiyama et al.,
    "Covariate shift adaptation by importance weighted cross validation".

    Args:
        shift: How far the source is from the target.
        noise: The standard deviation of the noise in y.
        loss: As for `Task`.
    """
    FINITE.check(shift=shift)
    POSITIVE.check(noise=noise)
    return Task(
        Regression(_sinc, noise, [2], 0.25), Regression(_sinc, noise, [2 - shift], 0.5), loss
    )


def label_shift(
    target_share: float = 0.2,
    source_share: float = 0.7,
    mu: float = 1.0,
    sigma: float = 1.0,
    dim: int = 1,
    loss: Losses = "zero_one",
) -> Task:
    """Classes N(−mu, sigma²) and N(mu, sigma²). Only the share of the second differs.

    Args:
        target_share: The second class's share of the target.
        source_share: Its share of the source.
        mu: The distance of each class's mean from their midpoint.
        sigma: The standard deviation of each blob.
        dim: The number of features.
        loss: As for `Task`.
    """
    PROBABILITY.check(target_share=target_share, source_share=source_share)
    target, source = (_two_blobs(mu, sigma, dim, share=s) for s in (target_share, source_share))
    return Task(target, source, loss)


def concept_shift(
    angle: float = 45, steepness: float = 4.0, dim: int = 2, loss: Losses = "zero_one"
) -> Task:
    """x is standard normal and P(y = 1 | x) = sigmoid(steepness·x₀). Only P(y | x) differs.

    The source's boundary is turned by `angle` degrees.

    Args:
        angle: In degrees.
        steepness: The slope of the log-odds.
        dim: The number of features.
        loss: As for `Task`.
    """
    POSITIVE.check(steepness=steepness)
    whole(2).check(dim=dim)
    slopes = (_turned([steepness, 0], by) @ np.eye(2, dim) for by in (0, angle))
    target, source = map(LogisticGaussian, slopes)
    return Task(target, source, loss)


def shifted_regression(
    shift: float = 0.6, dim: int = 5, noise: float = 2.0, loss: Losses = "squared"
) -> Task:
    """y = Σ xᵢ + noise, x standard normal. The source's slopes are 1 + shift, 1 − shift, …

    Args:
        shift: How far the source is from the target.
        dim: The number of features.
        noise: The standard deviation of the noise in y.
        loss: As for `Task`.
    """
    FINITE.check(shift=shift)
    POSITIVE.check(noise=noise)
    whole(1).check(dim=dim)
    source_slopes = 1 + shift * (-1.0) ** np.arange(dim)
    return Task(LinearGaussian(np.ones(dim), noise), LinearGaussian(source_slopes, noise), loss)


def rotated_digits(angle: float = 30, loss: Losses = "zero_one") -> Task:
    """Half of scikit-learn's 8 × 8 digits are the target, and the rest, turned, the source.

    The digits are Alpaydin and Kaynak's Optical Recognition of Handwritten Digits (UCI, 1998).

    Args:
        angle: In degrees.
        loss: As for `Task`.
    """
    FINITE.check(angle=angle)
    digits = load_digits()
    target, source = np.array_split(np.random.default_rng(0).permutation(len(digits.target)), 2)
    turned = rotate(
        digits.images[source], angle, axes=(1, 2), reshape=False, order=1, mode="grid-constant"
    )
    return Task.from_arrays(
        (digits.data[target], digits.target[target]),
        (turned.reshape(len(source), -1), digits.target[source]),
        loss,
    )
