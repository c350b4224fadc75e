"""Does data from somewhere else help on my task, how much, and how sure can I be?"""

# Names load on first use: the command line and the workers need only a few of them.
lazy from oodlearn import (
    datasets,
    fitting,
    learners,
    losses,
    plots,
    tasks,
    testing,
    theory,
    transfer,
)
lazy from oodlearn.advice import Advice, advise, diagnose
lazy from oodlearn.engine import SweepError, sweep
lazy from oodlearn.losses import Loss
lazy from oodlearn.models import Model, fit
lazy from oodlearn.report import Results
lazy from oodlearn.store import StoreError, load
lazy from oodlearn.tasks import Task

__version__ = "0.2.0"

__all__ = [
    "Advice",
    "Loss",
    "Model",
    "Results",
    "StoreError",
    "SweepError",
    "Task",
    "advise",
    "datasets",
    "diagnose",
    "fit",
    "fitting",
    "learners",
    "load",
    "losses",
    "plots",
    "sweep",
    "tasks",
    "testing",
    "theory",
    "transfer",
]
