"""Spare a run on a small table the start of its workers, which takes as long as its fits.

A fork server imports the library while the command does, and each worker is a copy of it. Scripts
do without, since each such worker would run the script again.
"""

import multiprocessing
import os
from contextlib import AbstractContextManager, nullcontext
from multiprocessing import forkserver
from pathlib import Path

lazy from joblib import parallel_config
lazy from joblib.externals.loky.backend.context import set_start_method

# joblib cannot share memory with forked workers, so each block of trials carries the table.
SMALL_BYTES = 2**20


def forked_workers(table: Path, jobs: int) -> AbstractContextManager[object]:
    """Where that is safe and pays, a context in which workers are forked, and draw figures."""
    is_safe = multiprocessing.get_all_start_methods()[0] == "forkserver"  # Python's own choice.
    is_small = table.is_file() and table.stat().st_size <= SMALL_BYTES
    if not (is_safe and is_small and jobs not in (0, 1) and os.process_cpu_count() != 1):
        return nullcontext()
    forkserver.set_forkserver_preload(["oodlearn.cli.preloaded"])
    try:
        forkserver.ensure_running()
    except OSError:  # It needs a socket, and a temporary folder.
        return nullcontext()
    set_start_method("forkserver")
    return parallel_config(n_jobs=jobs, max_nbytes=None)
