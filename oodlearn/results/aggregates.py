"""The geometric mean of efficiency over tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from oodlearn.results import intervals
from oodlearn.results.curves import Curves
from oodlearn.results.variances import Series, average, quietly, variances
from oodlearn.sampling.holdouts import BUCKETS


def aggregate(tasks: Sequence[Curves], confidence: float) -> Iterator[dict[str, Any]]:
    """For one learner and loss, at each m and n that every task has."""
    m, n = (reduce(np.intersect1d, [getattr(c.record, axis) for c in tasks]) for axis in "mn")
    if not len(n):
        return
    columns = _geometric_mean(tasks, m, n, confidence)
    for j, i in np.argwhere(~np.isnan(columns.estimate.T)):
        yield {"m": m[j], "n": n[i]} | {k: v[i, j] for k, v in columns._asdict().items()}


@quietly
def _geometric_mean(
    tasks: Sequence[Curves], m: np.ndarray, n: np.ndarray, confidence: float
) -> intervals.Interval:
    logarithms, changes, trials = [], [], min(curves.record.runs.trials for curves in tasks)
    for curves in tasks:
        at = np.ix_(curves.record.n.searchsorted(n), curves.record.m.searchsorted(m))
        alone, own = curves.baseline(None), curves.series
        above, below = (average(a.paired_with(b).own) for a, b in ((alone, own), (own, alone)))
        logarithms.append(np.where(above == below, 0, np.log(above / below))[at])
        changes.append(_cells(intervals.log_ratio(alone, own), at, trials) * (1 / len(tasks)))
    each = [variances(change) for change in changes]
    error, freedom = (
        np.sum([own.error for own in each], axis=0),
        np.min([own.freedom for own in each], axis=0),
    )
    if len({(c.values.shape, c.influence is None) for c in changes}) == 1:
        # Summed trial by trial and bucket by bucket, tasks keep what they share: draws and a
        # target. They resample a shared source apart, so its errors are taken to add in full.
        together = variances(reduce(lambda a, b: a - b * -1.0, changes))
        source = np.sqrt([own.source for own in each]).sum(axis=0) ** 2
        error = np.minimum(together._replace(source=source).error, error)
    estimate = np.exp(np.mean(logarithms, axis=0))
    reach = np.where(m == 0, 0, intervals.log_reach(error, freedom, changes[0], confidence))
    return intervals.Interval(estimate, estimate * np.exp(-reach), estimate * np.exp(reach))


def _cells(series: Series, at: tuple[np.ndarray, ...], trials: int) -> Series:
    """With its first trials alone, and all the buckets, so that any two tables line up."""
    runs = series.runs if series.runs.resamples else replace(series.runs, trials=trials)
    target, source = np.broadcast_arrays(
        series.target_used, series.source_used, series.own[..., 0]
    )[:2]
    influence = series.influence
    if influence is not None:
        influence = influence[at][..., : runs.detailed, :]
        influence = np.pad(influence, [(0, 0)] * 3 + [(0, BUCKETS - influence.shape[-1])])
    values = series.values[at][..., : len(runs)]
    return Series(values, runs, influence, target[at], source[at], series.evidence)
