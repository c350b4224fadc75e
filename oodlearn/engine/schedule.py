"""Decide which fits are still to run, and hand them out in blocks of a comfortable length."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oodlearn.engine.jobs import Block, Job, Outcome
from oodlearn.results.records import Runs
from oodlearn.typing import Array

BLOCK_SECONDS = 0.2


def rectangles(missing: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Cover the true entries of an n × m × run mask. Yields their positions on each axis."""
    for cells, runs in _alike(missing.reshape(-1, missing.shape[2]).T):
        for m, n in _alike(cells.reshape(missing.shape[:2])):
            yield n, np.flatnonzero(m), runs


def _alike(mask: Array) -> Iterator[tuple[Array, Array]]:
    """Each different row that has a true entry, with the positions of its copies."""
    left = np.flatnonzero(mask.any(axis=1))
    while len(left):
        same = (mask[left] == mask[left[0]]).all(axis=1)
        yield mask[left[0]], left[same]
        left = left[~same]


@dataclass
class _Queue:
    runs: Runs
    waiting: Array
    pending: Array  # For each position on the axis of runs, whether it is still to be done.
    left: int
    pace: float = 0.0  # Seconds a run.
    timed: int = 0  # The runs that the pace rests on.


class Schedule:
    """The jobs take turns, so that a faulty one fails early and a cut-short sweep is even."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.workers = 1
        self._queues: list[_Queue] = []

    def add(self, job: Job, runs: Runs, positions: Array) -> None:
        pending = np.zeros(len(runs), bool)
        pending[positions] = True
        self.jobs.append(job)
        self._queues.append(_Queue(runs, positions, pending, len(positions)))

    @property
    def fits_left(self) -> int:
        pairs = zip(self.jobs, self._queues, strict=True)
        return sum(len(job.m) * len(job.n) * queue.left for job, queue in pairs)

    @property
    def seconds_left(self) -> float:
        """For one worker. A first trial that was quick may have been mostly imports."""
        return sum(q.left * q.pace for q in self._queues if q.timed > 1 or q.pace > 1)

    def blocks(self) -> Iterator[Block]:
        """Every run that is not done, once. Those that a block leaves undone need another call."""
        for queue in self._queues:
            order = queue.runs.order()
            queue.waiting = order[queue.pending[order]]
        while active := [(job, q) for job, q in enumerate(self._queues) if len(q.waiting)]:
            for job, queue in active:
                size = self._block_size(queue)
                positions, queue.waiting = queue.waiting[:size], queue.waiting[size:]
                yield Block(job, *queue.runs.names(positions))

    def _block_size(self, queue: _Queue) -> int:
        if not queue.timed:
            return 1
        fair_share = -(-len(queue.waiting) // self.workers)  # It shrinks, so workers end together.
        return max(1, min(int(BLOCK_SECONDS / queue.pace), 8 * queue.timed, fair_share))

    def finish(self, outcome: Outcome) -> None:
        queue, scores = self._queues[outcome.job], outcome.scores
        queue.pending[queue.runs.positions(scores.resample, scores.trial)] = False
        queue.left -= len(scores.trial)
        queue.timed += len(scores.trial)
        queue.pace = outcome.seconds / len(scores.trial)

    def suspects(self) -> list[str]:
        """The learners that have blocks out."""
        pairs = zip(self.jobs, self._queues, strict=True)
        return sorted({job.names[1] for job, queue in pairs if queue.left > len(queue.waiting)})
