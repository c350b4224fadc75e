"""How much the mean of a quantity over a sweep's runs would vary if everything were drawn again.

On distributions the trials are independent. On a table they share its rows, whose own sampling
variance is found from replicates and influences, or else from resamples of the whole table.
docs/concepts.md derives the formulas.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, stdtrit

from oodlearn.results.records import Runs
from oodlearn.typing import Array

# Resamples also differ by the noise of their few trials. Only as much of it is subtracted as is
# there with this probability: subtracting it all would often leave nothing.
SURELY_NOISE = 0.8
# Hoeffding's bound on what training rows add is reached only by an additive function of them.
TARGET_SHARE, SOURCE_SHARE = 0.25, 0.6
MILD_SKEW, STRETCH = 0.4, 10.0
LEAST_TRUE_SHARE = 0.03  # Of the variance between trials, however noisy the test rows seem.

quietly = np.errstate(divide="ignore", invalid="ignore", over="ignore")


def count(values: Array) -> Array:
    return values.shape[-1] - np.isnan(values).sum(axis=-1)


@np.errstate(invalid="ignore")
def average(values: Array) -> Array:
    return np.nansum(values, axis=-1) / count(values)


def variance(values: Array) -> Array:
    squares = np.nansum((values - average(values)[..., None]) ** 2, axis=-1)
    return np.where(count(values) > 1, squares / np.maximum(count(values) - 1, 1), np.nan)


@dataclass(frozen=True)
class Series:
    """A quantity in each run (the last axis), which is NaN where the run is missing.

    Series of one sweep can be scaled and subtracted, run by run and bucket by bucket.
    """

    values: Array
    runs: Runs
    influence: Array | None = None  # … × detailed run × bucket.
    target_used: Array | float = 0.0  # The share of the table's target that a fit trains on.
    source_used: Array | float = 0.0
    evidence: int | None = None

    @property
    def own(self) -> Array:
        return self.values[..., self.runs.own]

    @property
    def is_for_population(self) -> bool:
        return self.influence is not None or bool(self.runs.resamples and self.runs.units)

    def __mul__(self, factor: Array | float) -> Series:
        factor = np.asarray(factor)[..., None]
        influence = None if self.influence is None else self.influence * factor[..., None]
        return replace(self, values=self.values * factor, influence=influence)

    def __sub__(self, other: Series | float) -> Series:
        if not isinstance(other, Series):
            return replace(self, values=self.values - other)
        a, b = self.influence, other.influence
        return replace(
            self,
            values=self.values - other.values,
            influence=None if a is None or b is None else a - b,
            target_used=np.maximum(self.target_used, other.target_used),
            source_used=np.maximum(self.source_used, other.source_used),
        )

    def pulls(self) -> Array:
        """Each bucket's mean influence over the trials."""
        assert self.influence is not None
        return average(self.influence[..., self.runs.replicates :, :].swapaxes(-1, -2))

    def paired_with(self, other: Series) -> Series:
        """Without the runs that the other lacks."""
        return replace(self, values=np.where(np.isnan(other.values), np.nan, self.values))


class Variances(NamedTuple):
    """Of the mean over trials, by cause; and of the true value from one training set to another."""

    test: Array
    target: Array
    source: Array
    trials: Array
    freedom: Array
    true: Array
    true_error: Array  # The standard error of `true`.
    skew: Array  # Of the mean, from the test rows.

    @property
    def table(self) -> Array:
        """What no number of trials removes."""
        return self.test + self.target + self.source

    @property
    def error(self) -> Array:
        total = self.table + self.trials
        return np.sqrt(np.where(np.isnan(total), np.inf, total))

    def quantile(self, confidence: float) -> Array:
        """How many standard errors a symmetric interval reaches."""
        return stdtrit(self.freedom, (1 + confidence) / 2)

    def stretch(self, side: int) -> Array:
        """Where a few rows pull the mean one way, the population holds further such rows."""
        return 1 + STRETCH * np.maximum(side * self.skew - MILD_SKEW, 0)


@quietly
def variances(series: Series) -> Variances:
    own, runs = series.own, series.runs
    between, none = variance(own), np.zeros(own.shape[:-1])
    freedom = np.maximum(count(own) - 1, 1)
    found = Variances(none, none, none, between / count(own), freedom, between, none, none)
    if series.influence is not None:
        found = _from_influence(series, series.influence, found)
    elif runs.resamples and runs.units:
        table, fewer = between_resamples(runs.split(series.values)[1], runs.units)
        found = found._replace(test=table, freedom=np.minimum(freedom, fewer))
    return found


def between_resamples(resampled: Array, units: int) -> tuple[Array, Array]:
    """The variance of a table's mean value from table to table, and its degrees of freedom."""
    means = average(resampled)
    freedom = np.maximum(count(means) - 1, 1)
    noise = np.nan_to_num(average(variance(resampled) / count(resampled)))
    found = np.maximum(variance(means) - noise * chdtri(freedom, SURELY_NOISE) / freedom, 0)
    return found * units / (units - 1), np.minimum(freedom, units - 1)


def _from_influence(series: Series, influence: Array, found: Variances) -> Variances:
    first, buckets = series.runs.replicates, influence.shape[-1]
    values, between = series.values[..., : influence.shape[-2]], found.true
    by_bucket = np.where(np.isnan(values)[..., None], np.nan, influence).swapaxes(-1, -2)
    by_bucket = by_bucket.astype(float) * np.sqrt(buckets / (buckets - 1))
    pulls, noise = average(by_bucket[..., first:]), variance(by_bucket[..., first:]).sum(axis=-1)
    test = np.maximum((pulls**2).sum(axis=-1) - noise / count(values[..., first:]), 0)

    # A replicate shares its trial's target rows, so the two differ by the source and by noise.
    change = values[..., :first] - values[..., first : 2 * first]
    change_noise = variance(by_bucket[..., :first] - by_bucket[..., first : 2 * first]).sum(axis=-1)
    by_source = _net(variance(change), change_noise) / (2 - series.source_used)
    within = (1 - series.source_used) * by_source
    by_target = np.maximum(_net(between, noise) - within, 0)

    source = SOURCE_SHARE * series.source_used * by_source
    target = TARGET_SHARE * series.target_used * by_target
    true = by_source + by_target
    true_error = between * np.sqrt(2 / found.freedom)

    informative = np.minimum(np.count_nonzero(pulls, axis=-1), series.evidence or buckets)
    freedom = np.minimum(
        found.freedom, np.where(pulls.any(axis=-1), informative, buckets) - 1
    ).clip(1)
    rest = source + target + found.trials
    skew = np.nan_to_num((pulls**3).sum(axis=-1) / ((pulls**2).sum(axis=-1) + rest) ** 1.5)
    return Variances(test, target, source, found.trials, freedom, true, true_error, skew)


def _net(total: Array, noise: Array) -> Array:
    return np.maximum(total - noise, LEAST_TRUE_SHARE * total)
