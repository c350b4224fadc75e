"""The estimates for one task, learner and loss. Each is an n × m array, or three of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oodlearn.arguments import NON_NEGATIVE, listing
from oodlearn.results import intervals
from oodlearn.results.intervals import TIE, Interval
from oodlearn.results.records import LossFacts, Record
from oodlearn.results.variances import Series, average
from oodlearn.typing import Array


@dataclass(frozen=True)
class Curves:
    task: str
    record: Record
    at: tuple[int, int]  # The positions of the learner and the loss.

    @property
    def learner(self) -> str:
        return self.record.learners[self.at[0]]

    @property
    def loss(self) -> LossFacts:
        return self.record.facts.losses[self.at[1]]

    @property
    def risks(self) -> Array:
        return self.record.risk[self.at]

    @cached_property
    def series(self) -> Series:
        return self._series(self.at[0], slice(None), slice(None))

    def cell(self, m: int, n: int) -> Series:
        return self.baseline({"m": m, "n": n})

    def _series(self, learner: int, n: slice, m: slice) -> Series:
        record, at = self.record, (learner, self.at[1], n, m)
        values, runs = record.risk[at], record.runs
        influence = None if record.influence is None else record.influence[at]
        if influence is None or np.isnan(influence[..., 0]).all():
            return Series(values, runs)
        values, influence, alone = values.copy(), influence.copy(), record.m[m] == 0
        for each in (values, influence):  # With no source rows a replicate is its trial.
            each[:, alone, : runs.replicates] = each[
                :, alone, runs.replicates : 2 * runs.replicates
            ]
        assert record.facts.sizes
        target, source = record.facts.sizes
        used = record.n[n, None] / target, record.m[None, m] / source
        return Series(values, runs, influence, *used, self.loss.evidence)

    @property
    def rounding(self) -> Array:
        """For each n, the difference between two risks that rounding can make."""
        return TIE * np.nan_to_num(np.fmax.reduce(average(self.series.own), axis=1, keepdims=True))

    def best_risk(self, reference: Any) -> float | None:
        """The user's `reference`, which may be a dict by loss, or else the Bayes risk."""
        if isinstance(reference, Mapping):
            reference = reference.get(self.loss.name)
        if reference is None:
            return self.loss.bayes_risk
        NON_NEGATIVE.check(reference=reference)
        return reference

    def risk(self, confidence: float) -> Interval:
        return intervals.mean(self.series, confidence, self.loss.upper, self.loss.dispersion)

    def baseline(self, baseline: Mapping[str, Any] | None) -> Series:
        return self._series(*self._fixed({"m": 0} if baseline is None else baseline))

    def efficiency(
        self, confidence: float, baseline: Mapping[str, Any] | None = None, best: float = 0.0
    ) -> Interval:
        learner, n, m = self._fixed({"m": 0} if baseline is None else baseline)
        interval = intervals.ratio(self.baseline(baseline) - best, self.series - best, confidence)
        is_baseline = np.zeros(interval.estimate.shape, bool)
        is_baseline[n, m] = learner == self.at[0]
        is_baseline &= ~np.isnan(interval.estimate)
        return Interval(*(np.where(is_baseline, 1.0, each) for each in interval))

    def _fixed(self, baseline: Mapping[str, Any]) -> tuple[int, slice, slice]:
        """The baseline's learner, and slices of n and m."""
        record = self.record
        axes: dict[str, list[Any]]
        axes = {"learner": record.learners, "n": record.n.tolist(), "m": record.m.tolist()}
        if not isinstance(baseline, Mapping) or not baseline or set(baseline) - set(axes):
            raise ValueError(
                f"baseline must be a dict that fixes any of {listing(axes)}, such as "
                f"{{'m': 0}}, not {baseline!r}."
            )
        index = {"learner": slice(self.at[0], self.at[0] + 1), "n": slice(None), "m": slice(None)}
        for axis, value in baseline.items():
            if value not in axes[axis]:
                raise ValueError(
                    f"The baseline's {axis} is {value!r}, but the sweep has {listing(axes[axis])}."
                )
            index[axis] = slice(first := axes[axis].index(value), first + 1)
        return index["learner"].start, index["n"], index["m"]

    def weak(self, epsilon: float, confidence: float) -> Interval:
        margin = self.baseline(None) - self.series - epsilon
        interval = intervals.probability(margin, self.rounding, confidence)
        interval.high[:, 0] = 0.0  # The baseline ties with itself.
        return interval

    def tally(self, epsilon: float) -> dict[str, Array]:
        risks = self.series.own
        gains, margin = risks[:, :1] - risks, epsilon + self.rounding[..., None]
        outcomes = {
            "better": gains > margin,
            "tied": abs(gains) <= margin,
            "worse": gains < -margin,
        }
        return {name: happened.sum(axis=-1) for name, happened in outcomes.items()}

    def strong(self, limit: float, confidence: float) -> Interval:
        margin = (self.series - limit) * -1.0
        return intervals.probability(margin, self.rounding, confidence, self.loss.dispersion)

    def beats_constant(self) -> Array:
        """Whether the risk is below the best constant's, on the same test rows where known."""
        runs, known = self.record.runs, self.loss.constant_risk
        constant = self.record.constant[self.at][..., runs.own]
        paired = average(constant - self.risks[..., : runs.detailed][..., runs.own])
        overall = (np.inf if known is None else known) - average(self.series.own)
        return np.where(np.isnan(paired), overall, paired) > self.rounding
