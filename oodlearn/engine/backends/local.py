"""Run a schedule on this machine: in this process, or in joblib's workers."""

import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import cache

import psutil
from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky import get_reusable_executor
from joblib.externals.loky.backend.context import get_start_method

from oodlearn.arguments import listing
from oodlearn.engine.backends.pickling import PickledJobs, run_block
from oodlearn.engine.jobs import Block, Job, Outcome, SweepError, agree
from oodlearn.engine.schedule import Schedule
from oodlearn.results.records import Scores
from oodlearn.store.fingerprints import is_users

STARTING_SECONDS = 4.0  # What it costs to start workers; idle ones live for five minutes.
WAKING_SECONDS = 0.3
MOST_DEATHS = 3  # In a row, with less than a minute between them.


class _Unfaithful(Exception):
    """Workers do not give the risks that this process gives."""


class _Workers:
    """What is known of joblib's workers, which outlive a sweep."""

    last_used = -float("inf")
    code: dict[str, int] = {}  # noqa: RUF012


class LocalBackend:
    """With a negative `n_jobs`, workers take over only once they would save time."""

    def __init__(self, n_jobs: int) -> None:
        self.optional, self.workers = n_jobs < 0, effective_n_jobs(n_jobs)
        self.started = not self.optional
        self.witnesses: dict[
            str, tuple[Job, Scores]
        ] = {}  # For each learner, its first block here.

    def run(self, schedule: Schedule, collect: Callable[[Outcome], None]) -> None:
        if self.workers > 1 and not self.started:
            awake = time.monotonic() - _Workers.last_used < 280
            at_hand = awake or get_start_method() == "forkserver"
            delay = WAKING_SECONDS if at_hand else STARTING_SECONDS
            self._run_here(schedule, collect, until=delay / (1 - 1 / self.workers))
        if self.workers > 1 and schedule.fits_left:
            try:
                self._run_in_workers(schedule, collect)
            except pickle.PicklingError, _Unfaithful:
                if not self.optional:
                    raise
                self.workers = schedule.workers = 1  # None were asked for, so this process will do.
        self._run_here(schedule, collect, until=float("inf"))

    def _run_here(
        self, schedule: Schedule, collect: Callable[[Outcome], None], until: float
    ) -> None:
        unseen = {job.names[1] for job in schedule.jobs} - self.witnesses.keys()
        while schedule.fits_left:
            for block in schedule.blocks():
                job = schedule.jobs[block.job]
                collect(outcome := job.run(block))
                self.witnesses.setdefault(job.names[1], (job, outcome.scores))
                unseen.discard(job.names[1])
                if until < float("inf") and not unseen and schedule.seconds_left > until:
                    return

    def _run_in_workers(self, schedule: Schedule, collect: Callable[[Outcome], None]) -> None:
        _retire_outdated_workers()
        if not self.started:
            self._check_faithful()
        pickled, schedule.workers, self.started = PickledJobs.of(schedule.jobs), self.workers, True
        deaths, last_death = 0, time.monotonic()
        while schedule.fits_left:
            try:
                with self._outcomes(pickled, schedule.blocks()) as outcomes:
                    for outcome in outcomes:
                        collect(outcome)
            except BrokenProcessPool as error:
                deaths = deaths + 1 if time.monotonic() - last_death < 60 * (deaths + 1) else 1
                last_death = time.monotonic()
                if deaths == MOST_DEATHS:
                    raise worker_died(schedule) from error
        _Workers.last_used = time.monotonic()

    def _check_faithful(self) -> None:
        """A worker must repeat a trial from here: a script can set up what no pickle carries."""
        jobs, known = zip(*self.witnesses.values(), strict=True)
        blocks = [Block(i, each.resample, each.trial) for i, each in enumerate(known)]
        try:
            with self._outcomes(PickledJobs.of(list(jobs)), blocks) as outcomes:
                faithful = all(agree(outcome.scores, known[outcome.job]) for outcome in outcomes)
        except Exception as error:
            raise _Unfaithful from error
        if not faithful:
            raise _Unfaithful

    @contextmanager
    def _outcomes(
        self, pickled: PickledJobs, blocks: Iterable[Block]
    ) -> Iterator[Iterable[Outcome]]:
        # Whichever backend the user has chosen for joblib, only loky's survives a worker's death.
        workers = Parallel(self.workers, "loky", return_as="generator_unordered", batch_size=1)
        caller = os.getpid(), dict(os.environ)
        outcomes = workers(delayed(_run_block)(*caller, pickled, block) for block in blocks)
        try:
            yield outcomes
        finally:
            with warnings.catch_warnings(action="ignore"):  # That blocks in flight are dropped.
                outcomes.close()


def worker_died(schedule: Schedule) -> SweepError:
    return SweepError(
        f"A worker died again and again while running {listing(schedule.suspects())}. The learner "
        "may crash or run out of memory: try fewer workers, or n_jobs=1 to see the crash."
    )


def _retire_outdated_workers() -> None:
    """A worker keeps the modules that it imported, though the user edits and reloads them."""
    code = {}
    for module in list(sys.modules.values()):
        if is_users(module) and os.path.exists(path := getattr(module, "__file__", None) or ""):
            code[path] = os.stat(path).st_mtime_ns
    if any(code.get(path, changed) != changed for path, changed in _Workers.code.items()):
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)
    _Workers.code = code


def _run_block(
    caller: int, environment: dict[str, str], pickled: PickledJobs, block: Block
) -> Outcome:
    if os.getpid() != caller:
        exit_with(caller)
        os.environ.update(environment)  # A worker has that of the sweep that started it.
    return run_block(pickled, block)


@cache
def exit_with(pid: int) -> None:
    """A caller that is killed cannot stop its workers, so each watches for that."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            caller = psutil.Process(pid)
            while caller.is_running() and caller.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
