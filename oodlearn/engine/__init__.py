"""Plan a sweep's trials, run them in blocks wherever there are workers, and collect the risks."""

from oodlearn.engine.jobs import SweepError
from oodlearn.engine.sweeping import sweep

__all__ = ["SweepError", "sweep"]
