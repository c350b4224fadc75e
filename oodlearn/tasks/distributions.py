"""Distributions that know P(y | x), so that risk can be measured with little or no noise."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtr, ndtri, softmax
lazy from scipy.stats import qmc

from oodlearn.losses import BY_NAME, Loss, RowLoss, Truth, as_losses
from oodlearn.sampling.holdouts import Measure
from oodlearn.typing import Array

QUADRATURE_POINTS = 2**18


class Distribution(ABC):
    """A sampler `(rng, size) -> (X, y)` that also knows the law of y given x."""

    n_classes: int  # Its classes are 0, 1, …; there are none in regression.
    dim: int

    @abstractmethod
    def __call__(self, rng: np.random.Generator, size: int) -> tuple[Array, Array]: ...

    @abstractmethod
    def bayes_rule(self, X: Array) -> Array:
        """The best possible prediction for each row."""

    @abstractmethod
    def bayes_risk(self, loss: Any) -> float | None:
        """The least possible risk, or None for a loss under which it is not known."""

    @abstractmethod
    def measures(self, X: Array, losses: Mapping[int, Loss]) -> dict[int, Measure]:
        """For each loss that allows it: R* plus the mean expected regret on the inputs X."""

    def closed_form(self, position: int, loss: Loss) -> Measure | None:
        """The exact risk of a linear rule from its outputs on `probes`, where there is one."""
        return None

    @property
    def probes(self) -> Array:
        """The origin and the unit vectors, which reveal a linear rule."""
        return np.eye(self.dim + 1, self.dim, k=-1)


class Classification(Distribution):
    """Subclass this with `__call__`, `posterior`, `n_classes` and `dim`."""

    @abstractmethod
    def posterior(self, X: Array) -> Array:
        """P(y | x), with a column for each class."""

    def bayes_rule(self, X: Array) -> Array:
        return self.posterior(X).argmax(axis=1)

    def bayes_risk(self, loss: Any = "zero_one") -> float | None:
        return self._bayes_risks.get(_built_in_name(loss))

    def measures(self, X: Array, losses: Mapping[int, Loss]) -> dict[int, Measure]:
        posterior = self.posterior(X)

        def risks(loss: Loss, best: Array, truth: Truth, outputs: Array) -> Array:
            regret = _expected(loss, posterior, outputs) - best
            return np.maximum(regret.mean(axis=-1), 0) + (self.bayes_risk(loss) or 0.0)

        return {
            i: Measure(i, loss.needs, partial(risks, loss, _least_expected(loss, posterior)))
            for i, loss in losses.items()
            if self.bayes_risk(loss) is not None
        }

    def _quadrature(self) -> tuple[Array, Array | None]:
        """Inputs, and weights for them, whose mean stands for the integral over x."""
        return self(np.random.default_rng(0), QUADRATURE_POINTS)[0], None

    @cached_property
    def _bayes_risks(self) -> dict[str, float]:
        X, weights = self._quadrature()
        posterior = self.posterior(X)
        return {
            name: float(np.average(_least_expected(BY_NAME[name], posterior), weights=weights))
            for name in ("zero_one", "cross_entropy", "brier")
        }


def _built_in_name(loss: Any) -> str:
    (loss,) = as_losses(loss)
    return loss.name if isinstance(loss, RowLoss) else ""


def _expected(loss: Loss, posterior: Array, outputs: Array) -> Array:
    if loss.name == "zero_one":
        return 1 - posterior.take(outputs + np.arange(0, posterior.size, posterior.shape[1]))
    return sum(  # type: ignore[return-value]
        share * loss.function(np.full(len(share), k), outputs)
        for k, share in enumerate(posterior.T)
    )


def _least_expected(loss: Loss, posterior: Array) -> Array:
    best = posterior.argmax(axis=1) if loss.needs == "predict" else posterior
    return _expected(loss, posterior, best)


class GaussianBlobs(Classification):
    """Round Gaussian blobs of one width.

    Args:
        centres: A row for each blob.
        labels: The class of each, counted from 0.
        sigma: Their standard deviation.
        shares: The probability of each. By default they are equal.
    """

    def __init__(
        self, centres: ArrayLike, labels: ArrayLike, sigma: float, shares: ArrayLike | None = None
    ) -> None:
        self.centres = np.array(centres, dtype=float)
        self.labels = np.array(labels)
        self.sigma = sigma
        self.shares = np.array(
            [1 / len(self.labels)] * len(self.labels) if shares is None else shares
        )
        self.n_classes = int(self.labels.max()) + 1
        self.dim = self.centres.shape[1]

    def __call__(self, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
        blob = self.shares.cumsum()[:-1].searchsorted(rng.random(size))
        X = rng.normal(0, self.sigma, (size, self.dim))
        return X + self.centres.take(blob, axis=0), self.labels[blob]

    def posterior(self, X: Array) -> Array:
        closeness = self.centres @ X.T - (self.centres**2).sum(axis=1, keepdims=True) / 2
        by_blob = softmax(closeness / self.sigma**2 + np.log(self.shares)[:, None], axis=0)
        return by_blob.T @ np.eye(self.n_classes)[self.labels]

    def bayes_risk(self, loss: Any = "zero_one") -> float | None:
        if self.labels.tolist() != [0, 1] or _built_in_name(loss) != "zero_one":
            return super().bayes_risk(loss)
        return self._two_blob_risk

    @cached_property
    def _two_blob_risk(self) -> float:
        """With a blob for each class the Bayes rule is linear, so its risk is exact."""
        low, high = self.centres / self.sigma**2
        bias = (low @ low - high @ high) * self.sigma**2 / 2 + np.log(
            self.shares[1] / self.shares[0]
        )
        return float(self._linear_risks((self.probes @ (high - low) + bias)[None])[0])

    def closed_form(self, position: int, loss: Loss) -> Measure | None:
        if self.n_classes != 2 or _built_in_name(loss) != "zero_one":
            return None
        return Measure(
            position,
            "scores",
            lambda _, scores: self._linear_risks(scores[..., 1] - scores[..., 0]),
        )

    def _linear_risks(self, decisions: Array) -> Array:
        bias, slopes = decisions[:, :1], decisions[:, 1:] - decisions[:, :1]
        spread = self.sigma * np.sqrt((slopes**2).sum(axis=1, keepdims=True))
        margins = (slopes @ self.centres.T + bias) * (2 * self.labels - 1)
        return ndtr(-margins / np.maximum(spread, 1e-150)) @ self.shares

    def _quadrature(self) -> tuple[Array, Array | None]:
        varies = np.flatnonzero(np.ptp(self.centres, axis=0))  # The posterior ignores the rest.
        each = 2 ** int(np.log2(QUADRATURE_POINTS / len(self.shares)))
        X = np.repeat(self.centres, each, axis=0)
        if len(varies):
            points = qmc.Sobol(len(varies), seed=0).random(each * len(self.shares))
            X[:, varies] += self.sigma * ndtri(points.clip(1e-12))
        return X, np.repeat(self.shares, each)


class LogisticGaussian(Classification):
    """x is standard normal, and the second class has probability sigmoid(x·slopes).

    Args:
        slopes: One for each feature.
    """

    n_classes = 2

    def __init__(self, slopes: ArrayLike) -> None:
        self.slopes = np.array(slopes, dtype=float)
        self.dim = len(self.slopes)

    def __call__(self, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
        X = rng.normal(size=(size, self.dim))
        return X, (rng.random(size) < expit(X @ self.slopes)).astype(np.intp)

    def posterior(self, X: Array) -> Array:
        return expit(np.outer(X @ self.slopes, [-1, 1]))

    def _quadrature(self) -> tuple[Array, Array | None]:
        along = ndtri((np.arange(2**14) + 0.5) / 2**14)
        return np.outer(along, self.slopes / (np.linalg.norm(self.slopes) or 1)), None


class Regression(Distribution):
    """y = mean(x) + noise·ε, with ε standard normal and x normal around `centre`.

    Args:
        mean: A function of X.
        noise: The standard deviation of the noise.
        centre: The mean of x.
        spread: The standard deviation of each feature.
    """

    n_classes = 0

    def __init__(
        self, mean: Callable[[Array], Array], noise: float, centre: ArrayLike, spread: float = 1.0
    ) -> None:
        self.mean, self.noise, self.spread = mean, noise, spread
        self.centre = np.array(centre, dtype=float)
        self.dim = len(self.centre)

    def __call__(self, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
        X = rng.normal(0, self.spread, (size, self.dim)) + self.centre
        return X, self.mean(X) + rng.normal(0, self.noise, size)

    def bayes_rule(self, X: Array) -> Array:
        return self.mean(X)

    def bayes_risk(self, loss: Any = "squared") -> float | None:
        risks = {"squared": self.noise**2, "absolute": self.noise * (2 / np.pi) ** 0.5}
        return risks.get(_built_in_name(loss))

    def measures(self, X: Array, losses: Mapping[int, Loss]) -> dict[int, Measure]:
        mean = self.mean(X)

        def risks(name: str, truth: Truth, outputs: Array) -> Array:
            if name == "squared":
                return self.noise**2 + ((outputs - mean) ** 2).mean(axis=-1)
            z = (outputs - mean) / self.noise  # The error is a folded normal.
            folded = (2 / np.pi) ** 0.5 * np.exp(-(z**2) / 2) + z * (2 * ndtr(z) - 1)
            return self.noise * folded.mean(axis=-1)

        return {
            i: Measure(i, "predict", partial(risks, loss.name))
            for i, loss in losses.items()
            if self.bayes_risk(loss) is not None
        }


class LinearGaussian(Regression):
    """A regression whose mean is x·slopes, with x standard normal.

    Args:
        slopes: One for each feature.
        noise: The standard deviation of the noise.
    """

    def __init__(self, slopes: ArrayLike, noise: float) -> None:
        self.slopes = np.array(slopes, dtype=float)
        super().__init__(partial(np.inner, self.slopes), noise, np.zeros(len(self.slopes)))

    def closed_form(self, position: int, loss: Loss) -> Measure | None:
        def risks(truth: Truth, outputs: Array) -> Array:
            bias, slopes = outputs[:, 0], outputs[:, 1:] - outputs[:, :1]
            return self.noise**2 + bias**2 + ((slopes - self.slopes) ** 2).sum(axis=1)

        return Measure(position, "predict", risks) if _built_in_name(loss) == "squared" else None
