"""Estimates with limits, for a mean, a ratio of means and a probability."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri, stdtrit

from oodlearn.results.variances import (
    Series,
    average,
    between_resamples,
    count,
    quietly,
    variance,
    variances,
)
from oodlearn.typing import Array

TIE = 1e-12  # Numbers that differ by less than this share of their size differ by rounding.
LIGHT_TAIL = 1.8  # A dispersion. That of normal labels under squared loss is √2.
OPEN = 10  # An upper limit that a heavy tail takes beyond so many times the estimate says nothing.


class Interval(NamedTuple):
    estimate: Array
    low: Array
    high: Array


def _evidence(series: Series) -> Array:
    """How many independent looks stand behind an estimate, at most."""
    units = series.runs.units if series.is_for_population else None
    rows = series.evidence if series.influence is not None else None
    return np.minimum(count(series.own), min(units or np.inf, rows or np.inf))


def _unseen_share(looks: Array | float, confidence: float) -> Array | float:
    """The rule of three: the largest share of a population that so many looks may all miss."""
    return 1 - ((1 - confidence) / 2) ** (1 / looks)


def log_reach(error: Array, freedom: Array, series: Series, confidence: float) -> Array:
    """Half the width on a log scale. Runs that all agree leave room for one that does not."""
    if series.is_for_population and series.runs.units:
        error = np.where(error > TIE, np.maximum(error, 1 / series.runs.units), 0)
    error = np.where(error > TIE, error, 1 / _evidence(series))
    return error * stdtrit(freedom, (1 + confidence) / 2)


@quietly
def mean(
    series: Series,
    confidence: float,
    upper: float | None = None,
    dispersion: float = 0.0,
    of_one_fit: bool = False,
) -> Interval:
    """The mean of values from 0 to `upper`, with limits on a logit scale, or else a log scale."""
    estimate, found, top = average(series.own), variances(series), upper or 1.0
    if of_one_fit:  # One fit strays from the mean by the spread between training sets.
        found = found._replace(trials=found.trials + found.true)
    share = estimate / top
    slope = estimate * (1 - share) if upper else estimate
    reach = log_reach(found.error / slope, found.freedom, series, confidence)
    if upper:
        low, high = upper * expit(logit(share) - reach), upper * expit(logit(share) + reach)
    else:
        # A heavy tail shows in the labels even when the table lacks the rows that matter most.
        heavy = dispersion / LIGHT_TAIL if series.influence is not None else 1
        up = reach * (stretch := np.maximum(found.stretch(1), heavy))
        up = np.where((stretch > 1) & (up > np.log(OPEN)), np.inf, up)
        low, high = estimate * np.exp(-reach), estimate * np.exp(up)
    # At either end of the range the scale fails, and the rule of three takes over.
    unseen = top * _unseen_share(_evidence(series), confidence)
    unseen = np.maximum(unseen, found.error * found.quantile(confidence))
    at_end = slope <= 0
    low = np.where(at_end, np.maximum(estimate - unseen, 0), low)
    high = np.where(at_end, np.minimum(np.maximum(estimate, 0) + unseen, upper or np.inf), high)
    if upper and series.is_for_population:  # The table may lack a rare kind of row altogether.
        rows = min(series.runs.units or np.inf, series.evidence or np.inf)
        high = np.maximum(high, upper * _unseen_share(rows, confidence))
    return Interval(estimate, low, high)


@quietly
def log_ratio(above: Series, below: Series) -> Series:
    """What each run adds to the logarithm of the ratio of the means, by the delta method."""

    def relative(series: Series) -> Series:
        scaled, stop = series * (1 / average(series.own)), series.runs.own.stop
        resampled = series.values[..., stop:]
        scaled.values[..., stop:] = resampled / average(resampled)[..., None]
        return scaled

    return relative(above.paired_with(below)) - relative(below.paired_with(above))


@quietly
def ratio(above: Series, below: Series, confidence: float) -> Interval:
    """A ratio of the means of paired values, with limits on a log scale."""
    above, below = above.paired_with(below), below.paired_with(above)
    found = variances(change := log_ratio(above, below))
    reach = log_reach(found.error, found.freedom, change, confidence)
    a, b = (np.maximum(average(each.own), 0) for each in (above, below))
    estimate = np.where(a == b, 1.0, a / b)
    low, high = estimate * np.exp(-reach), estimate * np.exp(reach)
    if (zero := (a == 0) | (b == 0)).any():  # No log scale: divide the limits of the two means.
        top, bottom = mean(above, confidence), mean(below, confidence)
        low, high = np.where(zero, top.low / bottom.high, low), np.where(zero, np.inf, high)
        high = np.where((a == 0) & (b > 0), top.high / bottom.low, high)
    return Interval(estimate, low, high)


@quietly
def probability(
    margin: Series, rounding: Array, confidence: float, dispersion: float = 0.0
) -> Interval:
    """The probability that the margin is above 0, by more than `rounding`."""
    if margin.influence is not None:
        return _true_probability(margin, rounding, confidence, dispersion)
    wins = np.where(np.isnan(margin.values), np.nan, margin.values > rounding[..., None])
    runs, tail = margin.runs, (1 - confidence) / 2
    own, resampled = runs.split(wins)
    size = count(own)
    if runs.resamples and runs.units:  # As many independent trials as would vary as much.
        between, freedom = between_resamples(resampled, runs.units)
        share = average(wins[..., runs.own.stop :])
        spread = np.where(between == 0, 0, between / (share * (1 - share)))
        spread = np.where(np.isnan(spread), np.inf, np.maximum(spread, 1 / runs.units))
        size = 1 / (spread * (stdtrit(freedom, tail) / ndtri(tail)) ** 2 + 1 / size)
    return _clopper_pearson(average(own), size, tail)


def _clopper_pearson(share: Array, size: Array, tail: float) -> Interval:
    ones, zeros = share * size, (1 - share) * size
    low = np.where(ones > 0, betaincinv(ones, zeros + 1, tail), 0.0)
    high = np.where(zeros > 0, betaincinv(ones + 1, zeros, 1 - tail), 1.0)
    return Interval(share, low, high)


def _wilson(share: Array, size: Array, tail: float) -> tuple[Array, Array]:
    pull = ndtri(tail) ** 2 / size
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)


def _true_probability(
    margin: Series, rounding: Array, confidence: float, dispersion: float = 0.0
) -> Interval:
    """Take the test rows' noise out of the trials' spread, then count."""
    own, found, tail = margin.own, variances(margin), (1 - confidence) / 2
    centre, observed, t = average(own), variance(own), found.quantile(confidence)

    def share(shift: Array | float, spread: Array) -> Array:
        factor = np.nan_to_num(np.sqrt(spread / observed), nan=1, posinf=1)
        moved = (centre + shift)[..., None] + factor[..., None] * (own - centre[..., None])
        return average(np.where(np.isnan(own), np.nan, moved > rounding[..., None]))

    estimate = share(0, found.true)
    reaches = -np.maximum(found.stretch(-1), dispersion / LIGHT_TAIL), found.stretch(1)
    moved = [share(reach * t * np.sqrt(found.table), found.true) for reach in reaches]
    stretch = 1 - ndtri(tail) * found.true_error / found.true
    spread = [share(0, np.nan_to_num(found.true * stretch**sign)) for sign in (-1, 1)]
    counted = _wilson(estimate, count(own), tail)
    below = np.stack([moved[0], np.minimum(*spread), counted[0]]) - estimate
    above = np.stack([moved[1], np.maximum(*spread), counted[1]]) - estimate
    low = estimate - np.sqrt((np.minimum(below, 0) ** 2).sum(axis=0))
    high = estimate + np.sqrt((np.maximum(above, 0) ** 2).sum(axis=0))
    unknown = np.isinf(found.error)
    # The table's own error spreads the margins too, and on average would pull the share to ½.
    estimate = share(0, np.fmax(found.true - found.table, found.true / 4)).clip(low, high)
    return Interval(
        estimate, np.where(unknown, 0, low.clip(0)), np.where(unknown, 1, high.clip(max=1))
    )
