"""Make a fit the same in any process, and leave that process as it was."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController

_GLOBAL_GENERATORS = threading.RLock()  # The threads of a Dask worker share them.


@contextmanager
def fixed_conditions(seeded: bool, threads: int | None = 1) -> Iterator[None]:
    """Unless the learner is `seeded`, the global generators are its own for the while."""
    torch = sys.modules.get("torch")
    with quick_arrays(), ExitStack() as stack:
        if not seeded:
            stack.enter_context(_GLOBAL_GENERATORS)
            stack.callback(np.random.set_state, np.random.get_state())
            stack.callback(random.setstate, random.getstate())
        if torch:  # Even a prediction draws from its generator.
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        if threads and torch:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        if threads:
            stack.enter_context(_thread_pools(len(sys.modules)).limit(limits=threads))
        yield


@contextmanager
def quick_arrays() -> Iterator[None]:
    _keep_freed_memory()
    with np.errstate():  # It puts the size back.
        np.setbufsize(1024)  # NumPy copies a broadcast's operands unless their rows fill that.
        yield


def seed_globals(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)
    if torch := sys.modules.get("torch"):
        # Seeding every kind of device takes as long as a small fit.
        (torch if torch.accelerator.is_available() else torch.default_generator).manual_seed(seed)


@cache
def _keep_freed_memory() -> None:
    """glibc keeps no more freed memory than twice the largest block so far, up to 32 MB.

    Until one is freed, each trial faults in its arrays afresh, which can double its time.
    """
    np.empty(31 * 2**20, np.uint8)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them is slow, so it is done again only after an import."""
    return ThreadpoolController()
