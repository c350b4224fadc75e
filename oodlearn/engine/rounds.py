"""Carry a sweep out, in as many rounds as it takes for each learner to have enough trials."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from oodlearn.engine.jobs import Job, Outcome, agree
from oodlearn.engine.progress import Progress
from oodlearn.engine.schedule import Schedule, rectangles
from oodlearn.report import Results
from oodlearn.results.records import Record, Runs
from oodlearn.results.stopping import trials_wanted
from oodlearn.store import Store, StoreError
from oodlearn.tasks import Task
from oodlearn.typing import Array

Names = tuple[str, str]  # A task's and a learner's.
WITNESSES = 4  # Stored trials that must replay exactly, if the first does not.


class Backend(Protocol):
    def run(self, schedule: Schedule, collect: Callable[[Outcome], None]) -> None:
        """Until the schedule has no fit left. `collect` tells it of each block that is done."""


@dataclass
class Sweep:
    tasks: dict[str, Task]
    learners: dict[str, Any]
    results: Results
    automatic: bool
    backend: Backend
    _warned: set[Any] = field(default_factory=set)

    def finish(self, store: Store | None, shown: bool) -> None:
        if store:
            self._replay()
        with Progress(shown) as progress:
            while True:
                wanted, forecast = self._wanted()
                if store:
                    store.expect(wanted)
                schedule = self._schedule(wanted)
                self.results.missing = schedule.fits_left
                progress.plan(self._count(forecast), schedule)
                if not schedule.fits_left:
                    break
                self.backend.run(schedule, self._collector(schedule, store, progress))
        for task, record in self.results.records.items():  # A store may hold more.
            asked = [record.asked(wanted[task, learner])[None] for learner in record.learners]
            record.keep(np.array(asked))

    def _wanted(self) -> tuple[dict[Names, Runs], dict[Names, Runs]]:
        """The runs that are due now, and those that are likely in the end."""
        now, in_all = {}, {}
        for task, record in self.results.records.items():
            runs = record.runs
            for i, learner in enumerate(record.learners):
                counts = trials_wanted(record, i) if self.automatic else (runs.trials,) * 2
                now[task, learner], in_all[task, learner] = (
                    replace(runs, trials=t) for t in counts
                )
        return now, in_all

    def _count(self, wanted: dict[Names, Runs]) -> dict[Names, tuple[int, int]]:
        """The fits that those runs take, and how many of them are still to do."""
        counts = {}
        for (task, learner), runs in wanted.items():
            record = self.results.records[task]
            lacking = record.lacking(record.learners.index(learner), runs)
            counts[task, learner] = (
                len(record.n) * int(record.asked(runs).sum()),
                int(lacking.sum()),
            )
        return counts

    def _schedule(self, wanted: dict[Names, Runs]) -> Schedule:
        schedule = Schedule()
        for names, runs in wanted.items():
            record = self.results.records[names[0]]
            for rectangle in rectangles(record.lacking(record.learners.index(names[1]), runs)):
                self._add(schedule, names, record, *rectangle)
        return schedule

    def _add(
        self, to: Schedule, names: Names, record: Record, n: Array, m: Array, runs: Array
    ) -> None:
        buckets = 0 if record.influence is None else record.influence.shape[-1]
        work = self.tasks[names[0]], self.learners[names[1]], record.m[m], record.n[n]
        to.add(Job(names, *work, self.results.settings, buckets), record.runs, runs)

    def _replay(self) -> None:
        """Run a stored trial of each task and learner again: no fingerprint sees everything.

        Rounding, as of another processor, now and then tips a tie. More trials tell that apart.
        """
        pairs = [(task, each) for task, r in self.results.records.items() for each in r.learners]
        doubted = [names for names, same in self._replayed(pairs, slice(1)).items() if not same]
        cleared = self._replayed(doubted, slice(1, 1 + WITNESSES))
        for task, learner in doubted:
            if not cleared.get((task, learner)):
                raise StoreError(
                    f"The learner {learner!r} on the task {task!r} no longer gives "
                    "the risks in this store. Something that they read has changed, or their "
                    "randomness has no seed. Give them other names, or use another store."
                )

    def _replayed(self, pairs: list[Names], fullest: slice) -> dict[Names, bool]:
        """For each pair that has stored some of its `fullest` runs, whether they all agree."""
        schedule, same = Schedule(), dict[Names, bool]()
        for names in pairs:
            record = self.results.records[names[0]]
            done = record.done[record.learners.index(names[1])]
            runs = np.sort(np.argsort(-done.sum(axis=(0, 1)), kind="stable")[fullest])
            for n, m, own in rectangles(done[..., runs]):
                self._add(schedule, names, record, n, m, runs[own])

        def compare(outcome: Outcome) -> None:
            schedule.finish(outcome)
            names = (scores := outcome.scores).task, scores.learner
            stored = self.results.records[scores.task].get(scores)
            same[names] = same.get(names, True) and agree(scores, stored)

        self.backend.run(schedule, compare)
        return same

    def _collector(
        self, schedule: Schedule, store: Store | None, progress: Progress
    ) -> Callable[[Outcome], None]:
        def collect(outcome: Outcome) -> None:
            scores, record = outcome.scores, self.results.records[outcome.scores.task]
            is_new = np.isnan(record.risk[record.place(scores)])
            record.add(scores)
            schedule.finish(outcome)
            self.results.missing -= scores.risk[0].size
            if store:
                store.add(scores, is_new, outcome.seconds / schedule.workers)
            progress.advance(outcome)
            for place, (category, message) in outcome.warnings.items():
                if (scores.learner, place) not in self._warned:  # Once a sweep, not once a fit.
                    self._warned.add((scores.learner, place))
                    warnings.warn_explicit(f"{scores.learner}: {message}", category, *place)

        return collect
