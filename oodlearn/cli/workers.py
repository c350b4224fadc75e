"""Spare a command the start of its workers, which on a small table takes as long as the fits.

A fork server imports the library while the command does, and each worker is a copy of it. Scripts
do without, since each such worker would run the script again.
"""

import multiprocessing
import os
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from typing import Any
lazy from multiprocessing import forkserver

lazy from joblib import parallel_config
lazy from joblib.externals.loky.backend.context import set_start_method

# joblib's shared memory fails with forked workers, so each block of trials carries the table.
MOST_BYTES = 2**22


def start_fork_server(jobs: int) -> bool:
    """Start it where forking is safe and workers may be wanted, and say whether it runs."""
    is_safe = multiprocessing.get_all_start_methods()[0] == "forkserver"  # Python's own choice.
    if not is_safe or jobs == 1 or os.process_cpu_count() == 1:
        return False
    os.environ["PYTHONSAFEPATH"] = "1"  # Or it would import a `random.py` from the user's folder.
    forkserver.set_forkserver_preload(["oodlearn.cli.preloaded"])
    try:
        forkserver.ensure_running()
    except OSError:  # It needs a socket, and a temporary folder.
        return False
    return True


def workers_for(task: Any, options: Namespace) -> AbstractContextManager[object]:
    """Forked workers cost nothing to start, so joblib gets them for a report's figures too."""
    if not options.forks or task.data.row_bytes * sum(task.data.sizes) > MOST_BYTES:
        return nullcontext()
    set_start_method("forkserver")
    return parallel_config(n_jobs=options.jobs, max_nbytes=None)
