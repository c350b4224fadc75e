"""The estimates for one task, learner and loss. Each is an n × m array, or three of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from oodlearn.arguments import NON_NEGATIVE, listing
from oodlearn.results import intervals
from oodlearn.results.intervals import TIE, Interval
from oodlearn.results.records import LossFacts, Record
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

    def best_risk(self, reference: Any) -> float | None:
        """The user's `reference`, which may be a dict by loss, or else the Bayes risk."""
        if isinstance(reference, Mapping):
            reference = reference.get(self.loss.name)
        if reference is None:
            return self.loss.bayes_risk
        NON_NEGATIVE.check(reference=reference)
        return reference

    def risk(self, confidence: float) -> Interval:
        return intervals.mean(self.risks, self.record.runs, confidence, self.loss.upper)

    def efficiency(
        self, confidence: float, baseline: Mapping[str, Any] | None = None, best: float = 0.0
    ) -> Interval:
        place = np.arange(self.record.risk[..., 0].size).reshape(self.record.risk.shape[:-1])
        fixed = self._fixed({"m": 0} if baseline is None else baseline)
        above = self.record.risk[fixed][0] - best
        interval = intervals.ratio(above, self.risks - best, self.record.runs, confidence)
        is_baseline = (place[fixed][0] == place[self.at]) & ~np.isnan(interval.estimate)
        return Interval(*(np.where(is_baseline, 1.0, each) for each in interval))

    def _fixed(self, baseline: Mapping[str, Any]) -> tuple[Any, ...]:
        """An index into the record that keeps the axes of the learner, n and m."""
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
        return index["learner"], self.at[1], index["n"], index["m"]

    def weak(self, epsilon: float, confidence: float) -> Interval:
        gains = self.risks[:, :1] - self.risks
        interval = self._chance(gains - epsilon, confidence)
        interval.high[:, 0] = 0.0  # The baseline ties with itself.
        return interval

    def tally(self, epsilon: float) -> dict[str, Array]:
        risks, _ = self.record.runs.split(self.risks)
        gains, margin = risks[:, :1] - risks, epsilon + TIE
        outcomes = {
            "better": gains > margin,
            "tied": abs(gains) <= margin,
            "worse": gains < -margin,
        }
        return {name: happened.sum(axis=-1) for name, happened in outcomes.items()}

    def strong(self, limit: float, confidence: float) -> Interval:
        return self._chance(limit - self.risks, confidence)

    def _chance(self, margins: Array, confidence: float) -> Interval:
        wins = np.where(np.isnan(margins), np.nan, margins > TIE)
        return intervals.proportion(wins, self.record.runs, confidence)
