"""Estimates with limits, from a value for each run (the last axis). NaN marks a missing run.

On distributions the runs are independent. On a table they share its sampling variance, which the
variance between its resamples measures.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, chdtri, expit, logit, ndtri, stdtrit

from oodlearn.results.records import Runs
from oodlearn.typing import Array

TIE = 1e-12  # Risks that are closer than this differ by rounding.
# Resamples also differ by the noise of their few trials. Only as much of it is subtracted as is
# there with this probability: subtracting it all would often leave nothing.
SURELY_NOISE = 0.8

_quietly = np.errstate(divide="ignore", invalid="ignore", over="ignore")


class Interval(NamedTuple):
    estimate: Array
    low: Array
    high: Array


def count(values: Array) -> Array:
    return values.shape[-1] - np.isnan(values).sum(axis=-1)


@np.errstate(invalid="ignore")
def average(values: Array) -> Array:
    return np.nansum(values, axis=-1) / count(values)


def _variance(values: Array) -> Array:
    squares = np.nansum((values - average(values)[..., None]) ** 2, axis=-1)
    return np.where(count(values) > 1, squares / (count(values) - 1), np.nan)


def _between_tables(resampled: Array, units: int) -> tuple[Array, Array]:
    """The variance of a table's mean value from table to table, and its degrees of freedom."""
    means = average(resampled)
    freedom = np.maximum(count(means) - 1, 1)
    noise = np.nan_to_num(average(_variance(resampled) / count(resampled)))
    variance = np.maximum(_variance(means) - noise * chdtri(freedom, SURELY_NOISE) / freedom, 0)
    return variance * units / (units - 1), np.minimum(freedom, units - 1)


def _standard_error(own: Array, resampled: Array, runs: Runs) -> tuple[Array, Array]:
    variance, freedom = _variance(own) / count(own), np.maximum(count(own) - 1, 1)
    if runs.resamples and runs.units:
        between, fewer = _between_tables(resampled, runs.units)
        variance, freedom = variance + between, np.minimum(freedom, fewer)
    return np.sqrt(np.where(np.isnan(variance), np.inf, variance)), freedom


def _evidence(own: Array, runs: Runs) -> Array:
    """How many independent looks stand behind an estimate, at most."""
    return np.minimum(count(own), runs.units if runs.resamples and runs.units else np.inf)


def _reach(error: Array, freedom: Array, own: Array, runs: Runs, confidence: float) -> Array:
    """Half the width on a log scale. Runs that all agree leave room for one that does not."""
    if runs.resamples and runs.units:
        error = np.where(error > TIE, np.maximum(error, 1 / runs.units), 0)
    error = np.where(error > TIE, error, 1 / _evidence(own, runs))
    return error * stdtrit(freedom, (1 + confidence) / 2)


@_quietly
def mean(values: Array, runs: Runs, confidence: float, upper: float | None = None) -> Interval:
    """The mean of values from 0 to `upper`, with limits on a logit scale, or else a log scale."""
    own, resampled = runs.split(values)
    estimate = average(own)
    error, freedom = _standard_error(own, resampled, runs)
    top = upper or 1.0
    share = estimate / top
    slope = estimate * (1 - share) if upper else estimate
    reach = _reach(error / slope, freedom, own, runs, confidence)
    if upper:
        low, high = upper * expit(logit(share) - reach), upper * expit(logit(share) + reach)
    else:
        low, high = estimate * np.exp(-reach), estimate * np.exp(reach)
    # At either end of the range the scale fails, and the rule of three takes over.
    unseen = top * (1 - ((1 - confidence) / 2) ** (1 / _evidence(own, runs)))
    unseen = np.maximum(unseen, error * stdtrit(freedom, (1 + confidence) / 2))
    at_end = slope <= 0
    low = np.where(at_end, np.maximum(estimate - unseen, 0), low)
    high = np.where(at_end, np.minimum(np.maximum(estimate, 0) + unseen, upper or np.inf), high)
    return Interval(estimate, low, high)


@_quietly
def ratio(above: Array, below: Array, runs: Runs, confidence: float) -> Interval:
    """A ratio of the means of paired values, with limits on a log scale by the delta method."""
    unpaired = np.isnan(above) | np.isnan(below)
    above, below = np.where(unpaired, np.nan, above), np.where(unpaired, np.nan, below)

    def influence(part: slice) -> Array:
        a, b = above[..., part], below[..., part]
        return a / average(a)[..., None] - b / average(b)[..., None]

    parts = influence(slice(runs.trials)), influence(slice(runs.trials, None))
    own, resampled = runs.split(np.concatenate(parts, axis=-1))
    reach = _reach(*_standard_error(own, resampled, runs), own, runs, confidence)
    a, b = (np.maximum(average(runs.split(each)[0]), 0) for each in (above, below))
    estimate = np.where(a == b, 1.0, a / b)
    low, high = estimate * np.exp(-reach), estimate * np.exp(reach)
    if (zero := (a == 0) | (b == 0)).any():  # No log scale: divide the limits of the two means.
        top, bottom = mean(above, runs, confidence), mean(below, runs, confidence)
        low, high = np.where(zero, top.low / bottom.high, low), np.where(zero, np.inf, high)
        high = np.where((a == 0) & (b > 0), top.high / bottom.low, high)
    return Interval(estimate, low, high)


@_quietly
def proportion(wins: Array, runs: Runs, confidence: float) -> Interval:
    """The share of ones, with Clopper–Pearson limits.

    On a table they are those of the number of independent trials that would vary as much.
    """
    own, resampled = runs.split(wins)
    estimate, size, tail = average(own), count(own), (1 - confidence) / 2
    if runs.resamples and runs.units:
        between, freedom = _between_tables(resampled, runs.units)
        share = average(wins[..., runs.trials :])
        spread = np.where(between == 0, 0, between / (share * (1 - share)))
        spread = np.where(np.isnan(spread), np.inf, np.maximum(spread, 1 / runs.units))
        size = 1 / (spread * (stdtrit(freedom, tail) / ndtri(tail)) ** 2 + 1 / size)
    ones, zeros = estimate * size, (1 - estimate) * size
    low = np.where(ones > 0, betaincinv(ones, zeros + 1, tail), 0.0)
    high = np.where(zeros > 0, betaincinv(ones + 1, zeros, 1 - tail), 1.0)
    return Interval(estimate, low, high)
