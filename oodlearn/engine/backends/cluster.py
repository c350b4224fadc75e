"""Run a schedule on a Dask cluster, through its own futures."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from oodlearn.engine.backends.local import worker_died
from oodlearn.engine.backends.pickling import PickledJobs, run_block
from oodlearn.engine.jobs import Outcome, SweepError
from oodlearn.engine.schedule import Schedule

LONGEST_WITHOUT_WORKERS = 600  # Seconds. A batch system may take a while to start them.


def run_on_cluster(schedule: Schedule, collect: Callable[[Outcome], None], client: Any) -> None:
    from distributed import KilledWorker, wait

    packed = PickledJobs.of(schedule.jobs)
    # The scheduler keeps a task's recipe, so unlike scattered data this outlives any worker.
    with warnings.catch_warnings(action="ignore"):  # Dask advises scattering what is large.
        pickled = client.submit(PickledJobs, *packed, key=f"oodlearn-pickled-{packed.token}")
    running: set[Any] = set()
    blocks, last_staffed = schedule.blocks(), time.monotonic()
    try:
        while schedule.fits_left:
            if threads := sum(client.nthreads().values()):
                schedule.workers, last_staffed = threads, time.monotonic()
            elif time.monotonic() - last_staffed > LONGEST_WITHOUT_WORKERS:
                raise SweepError("The Dask cluster has no workers. Start some with `dask worker`.")
            if not running:
                blocks = schedule.blocks()
            for block in islice(blocks, max(2 * schedule.workers - len(running), 0)):
                running.add(client.submit(run_block, pickled, block, pure=False))
            with suppress(TimeoutError):
                wait(running, timeout=1, return_when="FIRST_COMPLETED")
            for future in sorted(
                (f for f in running if f.done()), key=lambda f: f.status != "finished"
            ):
                running.remove(future)
                collect(future.result())
    except KilledWorker as error:
        raise worker_died(schedule) from error
    finally:
        if client.status == "running":
            client.cancel([pickled, *running])
