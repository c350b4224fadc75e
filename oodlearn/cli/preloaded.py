"""The fork server alone imports this, so that its workers begin with all that they need."""

import atexit
import gc
import os
import signal
from importlib import import_module

lazy import numpy as np

lazy from oodlearn.fitting import Rows
lazy from oodlearn.learners.linear.leave_out import LeavingOut
lazy from oodlearn.transfer.mixed_model import MixedModel


def _load_late_kernels() -> None:
    """A sweep comes to these last, so on a first run two cores share the compiling."""
    X, y, groups = np.eye(4, 2), np.arange(4.0), np.arange(4) // 2
    LeavingOut(Rows(X, y, groups=groups), np.ones(4, bool)).outputs(y[None], 1.0)
    MixedModel(np.c_[X, np.ones(4)], y[:, None], np.ones(4), np.array([0, 2, 4]), True)


signal.signal(signal.SIGINT, signal.SIG_IGN)  # The command hears Ctrl-C, and stops its workers.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
atexit.register(os._exit, 0)  # It holds the output open, and has nothing to tidy.
gc.set_threshold(100_000)
for name in ("engine", "plots", "report.pages"):
    import_module(f"oodlearn.{name}")
_load_late_kernels()
gc.freeze()  # A collection in a worker would copy all the memory that it shares.
