"""The jobs, packed once so that a worker unpacks them once."""

import pickle
import uuid
from typing import NamedTuple

import cloudpickle
import numpy as np

from oodlearn.engine.jobs import Block, Job, Outcome
from oodlearn.typing import Array

_unpacked: dict[str, list[Job]] = {}


class PickledJobs(NamedTuple):
    """Its buffers are arrays, which joblib shares between processes when they are large."""

    token: str
    buffers: list[Array]

    @classmethod
    def of(cls, jobs: list[Job]) -> "PickledJobs":
        tables: list[pickle.PickleBuffer] = []
        try:
            rest = cloudpickle.dumps(jobs, protocol=5, buffer_callback=tables.append)
        except (TypeError, pickle.PicklingError) as error:
            raise pickle.PicklingError(
                f"A task or learner cannot be sent to a worker: {error}. Use n_jobs=1."
            ) from error
        buffers = [rest, *(table.raw() for table in tables)]
        return cls(uuid.uuid4().hex, [np.frombuffer(each, np.uint8) for each in buffers])


def run_block(pickled: PickledJobs, block: Block) -> Outcome:
    if (jobs := _unpacked.get(pickled.token)) is None:
        jobs = pickle.loads(pickled.buffers[0].data, buffers=pickled.buffers[1:])
        _unpacked.clear()
        _unpacked[pickled.token] = jobs
    return jobs[block.job].run(block)
