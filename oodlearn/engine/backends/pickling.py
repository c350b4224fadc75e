"""The jobs, packed once so that a worker unpacks them once."""

import io
import os
import pickle
import uuid
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oodlearn.engine.backends.users_code import Pickler, users_modules_by_value
from oodlearn.engine.jobs import Block, Job, Outcome
from oodlearn.typing import Array

_unpacked: dict[str, list[Job]] = {}


class PickledJobs(NamedTuple):
    """Its buffers are arrays, which joblib shares between processes when they are large."""

    token: str
    folder: str  # The caller's working directory.
    buffers: list[Array]

    @classmethod
    def of(cls, jobs: list[Job]) -> PickledJobs:
        try:
            with users_modules_by_value():
                buffers = _dump(jobs)
        except pickle.PicklingError:  # One of them holds a lock or the like, so workers import it.
            buffers = _dump(jobs)
        return cls(uuid.uuid4().hex, os.getcwd(), buffers)


def _dump(jobs: list[Job]) -> list[Array]:
    rest, tables = io.BytesIO(), list[pickle.PickleBuffer]()
    try:
        Pickler(rest, 5, tables.append).dump([replace(job) for job in jobs])  # No caches.
    except (TypeError, ImportError, pickle.PicklingError) as error:
        raise pickle.PicklingError(
            f"A task or learner cannot be sent to a worker: {error}. Use n_jobs=1."
        ) from error
    buffers = rest.getbuffer(), *(table.raw() for table in tables)
    return [np.frombuffer(each, np.uint8) for each in buffers]


def run_block(pickled: PickledJobs, block: Block) -> Outcome:
    with suppress(OSError):  # A cluster's worker may have no such folder.
        os.chdir(pickled.folder)
    if (jobs := _unpacked.get(pickled.token)) is None:
        jobs = pickle.loads(pickled.buffers[0].data, buffers=pickled.buffers[1:])
        _unpacked.clear()
        _unpacked[pickled.token] = jobs
    return jobs[block.job].run(block)
