"""What a sweep leaves behind: the risk of every fit, and the facts that are needed to read them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oodlearn.typing import Array


@dataclass(frozen=True)
class Settings:
    """What decides a fit's risk, besides its task, its learner and its place in the sweep."""

    seed: int
    balanced: bool
    test_size: int


@dataclass(frozen=True)
class LossFacts:
    name: str
    upper: float | None
    bayes_risk: float | None
    constant_risk: float | None  # That of always predicting the same, best value.


@dataclass(frozen=True)
class TaskFacts:
    """All that results need to know of a task, so that they can be read without it."""

    description: str
    notes: list[str]
    losses: list[LossFacts]
    units: int | None  # The independent rows or groups of a table's target.
    domains: list[str]  # The target's name and then the sources', where they have names.
    stage: list[int] | None  # In a sequence: its place from 0, the stages, and the rows of each.


@dataclass(frozen=True)
class Runs:
    """The last axis of a record: the trials on the task itself, then those on each resample."""

    trials: int
    resamples: int = 0
    units: int | None = None

    @property
    def each(self) -> int:
        """Trials on each resample. It takes two to tell their noise from the resample's own."""
        return max(2, -(-self.trials // 8))

    def __len__(self) -> int:
        return self.trials + self.resamples * self.each

    def names(self, positions: Array) -> tuple[Array, Array]:
        """The resample and the trial at each position. Resample 0 is the task itself."""
        own = positions < self.trials
        resample, trial = np.divmod(positions - self.trials, self.each)
        return np.where(own, 0, resample + 1), np.where(own, positions, trial)

    def positions(self, resample: Array, trial: Array) -> Array:
        """The inverse of `names`, with -1 for a run that is not among these."""
        own = resample == 0
        inside = (resample <= self.resamples) & (trial < np.where(own, self.trials, self.each))
        first = np.where(own, 0, self.trials + (resample - 1) * self.each)
        return np.where(inside, first + trial, -1)

    def order(self) -> Array:
        """Positions, interleaved so that a sweep that is cut short still has its intervals."""
        resample, trial = self.names(np.arange(len(self)))
        return np.argsort(trial / np.where(resample, self.each, self.trials), kind="stable")

    def split(self, values: Array) -> tuple[Array, Array]:
        """The values on the task itself, and those on resamples as … × resample × trial."""
        resampled = values[..., self.trials :]
        return values[..., : self.trials], resampled.reshape(
            *values.shape[:-1], self.resamples, self.each
        )


class Scores(NamedTuple):
    """Some fits of one learner on one task. `risk` and `fallback` are loss × n × m × run."""

    task: str
    learner: str
    m: Array
    n: Array
    resample: Array
    trial: Array
    risk: Array
    fallback: Array


@dataclass
class Record:
    """One task's fits, as learner × loss × n × m × run. The risk of one that has not run is NaN."""

    facts: TaskFacts
    learners: list[str]
    m: Array
    n: Array
    runs: Runs
    risk: Array
    fallback: Array

    @classmethod
    def empty(
        cls, facts: TaskFacts, learners: list[str], m: Array, n: Array, runs: Runs
    ) -> "Record":
        shape = len(learners), len(facts.losses), len(n), len(m), len(runs)
        return cls(facts, learners, m, n, runs, np.full(shape, np.nan), np.zeros(shape, bool))

    def add(self, scores: Scores) -> None:
        at = np.ix_(
            np.arange(len(self.facts.losses)),
            self.n.searchsorted(scores.n),
            self.m.searchsorted(scores.m),
            self.runs.positions(scores.resample, scores.trial),
        )
        learner = self.learners.index(scores.learner)
        self.risk[learner][at], self.fallback[learner][at] = scores.risk, scores.fallback

    @property
    def done(self) -> Array:
        """Whether each fit has run: learner × n × m × run."""
        return ~np.isnan(self.risk[:, 0])
