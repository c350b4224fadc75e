"""Run a schedule on this machine: in this process, or in joblib's workers."""

import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from functools import cache

from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky import get_reusable_executor

from oodlearn.arguments import listing
from oodlearn.engine.backends.pickling import PickledJobs, run_block
from oodlearn.engine.jobs import Block, Outcome, SweepError
from oodlearn.engine.schedule import Schedule
from oodlearn.store.fingerprints import is_users

STARTING_SECONDS = 3.0  # What it costs to start workers; idle ones live for five minutes.
WAKING_SECONDS = 0.3
MOST_DEATHS = 3  # In a row, with less than a minute between them.


class _Workers:
    """What is known of joblib's workers, which outlive a sweep."""

    last_used = -float("inf")
    code: dict[str, int] = {}  # noqa: RUF012


def run_locally(schedule: Schedule, collect: Callable[[Outcome], None], n_jobs: int) -> None:
    """With a negative `n_jobs`, workers take over only once they would save time."""
    workers = effective_n_jobs(n_jobs)
    if n_jobs < 0 and workers > 1:
        delay = WAKING_SECONDS if time.monotonic() - _Workers.last_used < 280 else STARTING_SECONDS
        _run_here(schedule, collect, until=delay / (1 - 1 / workers))
    if workers > 1 and schedule.fits_left:
        try:
            _run_in_workers(schedule, collect, workers)
        except pickle.PicklingError:
            if n_jobs > 0:  # Otherwise no workers were asked for, and this process will do.
                raise
    _run_here(schedule, collect, until=float("inf"))


def _run_here(schedule: Schedule, collect: Callable[[Outcome], None], until: float) -> None:
    while schedule.fits_left:
        for block in schedule.blocks():
            collect(schedule.jobs[block.job].run(block))
            if schedule.seconds_left > until:
                return


def _run_in_workers(schedule: Schedule, collect: Callable[[Outcome], None], workers: int) -> None:
    pickled, schedule.workers = PickledJobs.of(schedule.jobs), workers
    _retire_outdated_workers()
    deaths, last_death = 0, time.monotonic()
    while schedule.fits_left:
        outcomes = Parallel(workers, return_as="generator_unordered", batch_size=1)(
            delayed(_run_block)(os.getpid(), pickled, block) for block in schedule.blocks()
        )
        try:
            for outcome in outcomes:
                collect(outcome)
        except BrokenProcessPool as error:
            deaths = deaths + 1 if time.monotonic() - last_death < 60 * (deaths + 1) else 1
            last_death = time.monotonic()
            if deaths == MOST_DEATHS:
                raise worker_died(schedule) from error
        finally:
            with warnings.catch_warnings(action="ignore"):  # That blocks in flight are dropped.
                outcomes.close()
    _Workers.last_used = time.monotonic()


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


def _run_block(caller: int, pickled: PickledJobs, block: Block) -> Outcome:
    if os.getppid() == caller:
        _exit_with(caller)
    return run_block(pickled, block)


@cache
def _exit_with(caller: int) -> None:
    """A caller that is killed cannot stop its workers, so each watches for that."""

    def watch() -> None:
        while os.getppid() == caller:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
