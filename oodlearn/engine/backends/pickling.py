"""The jobs, packed once so that a worker unpacks them once."""

import io
import operator
import os
import pickle
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from types import LazyImportType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from oodlearn.engine.jobs import Block, Job, Outcome
from oodlearn.fitting.skorch_adapter import copyable, is_network
from oodlearn.store.fingerprints import is_users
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
            with _users_modules_by_value():
                buffers = _dump(jobs)
        except pickle.PicklingError:  # One of them holds a lock or the like, so workers import it.
            buffers = _dump(jobs)
        return cls(uuid.uuid4().hex, os.getcwd(), buffers)


def _dump(jobs: list[Job]) -> list[Array]:
    rest, tables = io.BytesIO(), list[pickle.PickleBuffer]()
    try:
        _Pickler(rest, 5, tables.append).dump([replace(job) for job in jobs])  # No caches.
    except (TypeError, ImportError, pickle.PicklingError) as error:
        raise pickle.PicklingError(
            f"A task or learner cannot be sent to a worker: {error}. Use n_jobs=1."
        ) from error
    buffers = rest.getbuffer(), *(table.raw() for table in tables)
    return [np.frombuffer(each, np.uint8) for each in buffers]


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, LazyImportType):  # A script's name that has not been used yet.
            return operator.getitem, ([value.resolve()], 0)
        if is_network(value):
            return copyable(value).__reduce_ex__(5)
        return super().reducer_override(value)


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    """Imported afresh in a worker, they would lack whatever the script has set in them."""
    already = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            is_own = is_users(module) and getattr(module, "__dict__", {}).get("__name__") == name
            if is_own and name not in already:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def run_block(pickled: PickledJobs, block: Block) -> Outcome:
    with suppress(OSError):  # A cluster's worker may have no such folder.
        os.chdir(pickled.folder)
    if (jobs := _unpacked.get(pickled.token)) is None:
        jobs = pickle.loads(pickled.buffers[0].data, buffers=pickled.buffers[1:])
        _unpacked.clear()
        _unpacked[pickled.token] = jobs
    return jobs[block.job].run(block)
