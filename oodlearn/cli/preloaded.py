"""The fork server alone imports this, so that its workers begin with all that they need."""

import atexit
import gc
import os
import signal
from contextlib import suppress
from functools import partial

lazy import numpy as np

from oodlearn.cli.imports import import_for_good
lazy from oodlearn.engine.backends.local import exit_with
lazy from oodlearn.fitting import Rows
lazy from oodlearn.learners.linear.leave_out import LeavingOut
lazy from oodlearn.transfer.mixed_model import MixedModel


def _load_late_kernels() -> None:
    """A sweep comes to these last, so on a first run two cores share the compiling."""
    X, y, groups = np.eye(4, 2), np.arange(4.0), np.arange(4) // 2
    LeavingOut(Rows(X, y, groups=groups), np.ones(4, bool)).outputs(y[None], 1.0)
    MixedModel(np.c_[X, np.ones(4)], y[:, None], np.ones(4), np.array([0, 2, 4]), (1, 1))


signal.signal(signal.SIGINT, signal.SIG_IGN)  # The command hears Ctrl-C, and stops its workers.
atexit.register(os._exit, 0)  # It holds the output open, and has nothing to tidy.
# Only a process without threads forks safely. The last setting is pyarrow's.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
os.environ["JE_ARROW_MALLOC_CONF"] = "background_thread:false"
gc.set_threshold(100_000)  # As the command does.
with suppress(Exception):  # The command meets the same fault, and reports it.
    import_for_good("engine", "transfer", "plots", "report.pages")
    _load_late_kernels()
os.register_at_fork(after_in_child=partial(exit_with, os.getppid()))
