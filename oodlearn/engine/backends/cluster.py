"""Run a schedule on a Dask cluster, through its own futures."""

import time
import warnings
from asyncio import CancelledError
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

lazy from distributed import KilledWorker

from oodlearn.engine.backends.local import worker_died
from oodlearn.engine.backends.pickling import PickledJobs, run_block
from oodlearn.engine.jobs import Outcome, SweepError
from oodlearn.engine.schedule import Schedule

LONGEST_WITHOUT_WORKERS = 600  # Seconds. A batch system may take a while to start them.


class ClusterBackend:
    def __init__(self, client: Any) -> None:
        if client.asynchronous:
            raise ValueError("A sweep blocks until it ends. Give a Client with asynchronous=False.")
        self.client = client

    def run(self, schedule: Schedule, collect: Callable[[Outcome], None]) -> None:
        running: set[Any] = set()
        try:
            for outcome in self._outcomes(schedule, running) if schedule.fits_left else ():
                collect(outcome)
        finally:
            if self.client.status == "running":
                with suppress(OSError):
                    self.client.cancel(list(running))

    def _outcomes(self, schedule: Schedule, running: set[Any]) -> Iterator[Outcome]:
        packed = PickledJobs.of(schedule.jobs)
        try:
            yield from self._submit_all(schedule, packed, running)
        except KilledWorker as error:
            raise worker_died(schedule) from error
        except SweepError:
            raise
        except (Exception, CancelledError) as error:  # A trial's own failure is a SweepError.
            raise SweepError(f"The Dask cluster failed or went away: {error!r}.") from error

    def _submit_all(
        self, schedule: Schedule, packed: PickledJobs, running: set[Any]
    ) -> Iterator[Outcome]:
        client, finished = self.client, SimpleQueue[Any]()
        # The scheduler keeps a task's recipe, so unlike scattered data this outlives any worker.
        with warnings.catch_warnings(action="ignore"):  # Dask advises scattering what is large.
            pickled = client.submit(PickledJobs, *packed, key=f"oodlearn-jobs-{packed.token}")
        blocks, last_staffed = schedule.blocks(), time.monotonic()
        while schedule.fits_left:
            if client.status != "running":
                raise ConnectionError(f"its client is {client.status}")
            if threads := sum(client.nthreads().values()):
                schedule.workers, last_staffed = threads, time.monotonic()
            elif time.monotonic() - last_staffed > LONGEST_WITHOUT_WORKERS:
                raise SweepError("The Dask cluster has no workers. Start some with `dask worker`.")
            if not running:
                blocks = schedule.blocks()
            for block in islice(blocks, max(2 * schedule.workers - len(running), 0)):
                running.add(future := client.submit(run_block, pickled, block, pure=False))
                future.add_done_callback(finished.put)
            with suppress(Empty):
                finished.get(timeout=1)
            done = [future for future in running if future.done()]
            for future in sorted(done, key=lambda each: each.status != "finished"):
                running.remove(future)
                yield future.result()
