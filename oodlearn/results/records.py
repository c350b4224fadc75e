"""What a sweep leaves behind: the risk of every fit, and the facts that are needed to read them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oodlearn.sampling.holdouts import BUCKETS
from oodlearn.sampling.seeds import REPLICATE
from oodlearn.typing import Array

DETAILED = 200  # The first trials, of which more than the risk is kept.
REPLICATES = 40


@dataclass(frozen=True)
class Settings:
    """What decides a fit's risk, besides its task, its learner and its place in the sweep."""

    seed: int
    balanced: bool
    test_size: int
    unlabelled: int = 0


@dataclass(frozen=True)
class LossFacts:
    name: str
    upper: float | None
    bayes_risk: float | None
    constant_risk: float | None  # That of always predicting the same, best value.
    evidence: int | None = None  # The rows that decide it, such as the rarer class's for AUC.
    dispersion: float = 0.0  # The best constant's losses by row: their deviation over their mean.
    score: str | None = None  # What users call 1 minus it.


@dataclass(frozen=True)
class TaskFacts:
    """All that results need to know of a task, so that they can be read without it."""

    description: str
    notes: list[str]
    losses: list[LossFacts]
    units: int | None  # The independent rows or groups of a table's target.
    domains: list[str]  # The target's name and then the sources', where they have names.
    stage: list[int] | None  # In a sequence: its place, the stages, their rows, and 1 in a stream.
    sizes: list[int] | None = None  # The rows of a table's target, and of its sources together.
    parameters: dict[str, str | float] = field(default_factory=dict)  # Its place in a grid.
    label: str | None = None  # The name of its column.


@dataclass(frozen=True)
class Runs:
    """The last axis of a record: replicates, trials on the task itself, and those on resamples."""

    trials: int
    resamples: int = 0
    units: int | None = None
    replicates: int = 0  # Of the first trials, each with a resampled source.

    @property
    def each(self) -> int:
        """Trials on each resample. It takes two to tell their noise from the resample's own."""
        return max(2, -(-self.trials // 8))

    @property
    def own(self) -> slice:
        return slice(self.replicates, self.replicates + self.trials)

    @property
    def detailed(self) -> int:
        """How many of the first runs have their details kept."""
        return self.replicates + min(self.trials, DETAILED)

    def __len__(self) -> int:
        return self.own.stop + self.resamples * self.each

    def names(self, positions: Array) -> tuple[Array, Array]:
        """The resample and the trial at each position. Resample 0 is the task itself."""
        kinds = [positions < self.replicates, positions < self.own.stop]
        resample, trial = np.divmod(positions - self.own.stop, self.each)
        own = [positions, positions - self.replicates]
        return np.select(kinds, [REPLICATE, 0], resample + 1), np.select(kinds, own, trial)

    def positions(self, resample: Array, trial: Array) -> Array:
        """The inverse of `names`, with -1 for a run that is not among these."""
        inside = (resample <= self.resamples) & (trial < self._count(resample))
        kinds = [resample == REPLICATE, resample == 0]
        first = np.select(kinds, [0, self.replicates], self.own.stop + (resample - 1) * self.each)
        return np.where(inside, first + trial, -1)

    def order(self) -> Array:
        """Positions, interleaved so that a sweep that is cut short still has its intervals."""
        resample, trial = self.names(np.arange(len(self)))
        return np.lexsort((resample != 0, trial / np.where(resample > 0, self.each, self.trials)))

    def split(self, values: Array) -> tuple[Array, Array]:
        """The values on the task itself, and those on resamples as … × resample × trial."""
        shape = *values.shape[:-1], self.resamples, self.each
        return values[..., self.own], values[..., self.own.stop :].reshape(shape)

    def _count(self, resample: Array) -> Array:
        kinds = [resample == REPLICATE, resample == 0]
        return np.select(kinds, [self.replicates, self.trials], self.each)


class Scores(NamedTuple):
    """Some fits of one learner on one task. The arrays are loss × n × m × run."""

    task: str
    learner: str
    m: Array
    n: Array
    resample: Array
    trial: Array
    risk: Array
    fallback: Array
    constant: Array  # The risk of the best constant on the same test rows, or NaN.
    influence: Array | None  # With a last axis of buckets; NaN for a run that is not detailed.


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
    constant: Array  # Of the detailed runs.
    influence: Array | None  # Of those, with a last axis of buckets, where there are replicates.

    @classmethod
    def empty(cls, facts: TaskFacts, learners: list[str], m: Array, n: Array, runs: Runs) -> Record:
        cells = len(learners), len(facts.losses), len(n), len(m)
        shape, detailed = (*cells, len(runs)), (*cells, runs.detailed)
        buckets = min(runs.units or 0, BUCKETS)
        influence = np.full((*detailed, buckets), np.nan, np.float32) if runs.replicates else None
        arrays = np.full(shape, np.nan), np.zeros(shape, bool), np.full(detailed, np.nan)
        return cls(facts, learners, m, n, runs, *arrays, influence)

    def place(self, scores: Scores, runs: Array | slice = slice(None)) -> tuple[int | Array, ...]:
        """The index of these fits, or of some runs of them."""
        cells = np.ix_(
            np.arange(len(self.facts.losses)),
            self.n.searchsorted(scores.n),
            self.m.searchsorted(scores.m),
            self.runs.positions(scores.resample, scores.trial)[runs],
        )
        return self.learners.index(scores.learner), *cells

    def add(self, scores: Scores) -> None:
        at = self.place(scores)
        self.risk[at], self.fallback[at] = scores.risk, scores.fallback
        if len(runs := np.flatnonzero(np.ravel(at[-1]) < self.runs.detailed)):
            at = self.place(scores, runs)
            self.constant[at] = scores.constant[..., runs]
            if self.influence is not None and scores.influence is not None:
                self.influence[at] = scores.influence[..., runs, :]

    def get(self, like: Scores) -> Scores:
        """What the record holds for the same fits."""
        at, influence = self.place(like), None
        if self.influence is not None and np.max(at[-1]) < self.runs.detailed:
            influence = self.influence[at]
        return like._replace(risk=self.risk[at], influence=influence)

    def keep(self, fits: Array) -> None:
        """Forget all but these: learner × n × m × run."""
        self.risk[np.broadcast_to(~fits[:, None], self.risk.shape)] = np.nan
        self.fallback &= fits[:, None]

    @property
    def done(self) -> Array:
        """Whether each fit has run: learner × n × m × run."""
        return ~np.isnan(self.risk[:, 0])

    def asked(self, runs: Runs) -> Array:
        """m × run: the fits that `runs` stands for. Without source rows a replicate needs none."""
        resample, trial = self.runs.names(np.arange(len(self.runs)))
        needless = (self.m == 0)[:, None] & (resample == REPLICATE)
        return (runs.positions(resample, trial) >= 0) & ~needless

    def lacking(self, learner: int, runs: Runs) -> Array:
        """n × m × run: the fits of `runs` that have not run, or did not keep what it needs."""
        lacks = ~self.done[learner]
        if runs.replicates and self.influence is not None:
            lacks[..., : self.runs.detailed] |= np.isnan(self.influence[learner, 0, ..., 0])
        return lacks & self.asked(runs)

    def trials_run(self) -> list[int]:
        """For each learner, the most trials of any cell."""
        return self.done[..., self.runs.own].sum(axis=-1).max(axis=(1, 2)).tolist()
