"""Does data from somewhere else help on my task, how much, and how sure can I be?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from oodlearn import (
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
    from oodlearn.advice import Advice, advise, diagnose
    from oodlearn.engine import SweepError, sweep
    from oodlearn.losses import Loss
    from oodlearn.models import Model, fit
    from oodlearn.report import Results
    from oodlearn.store import StoreError, load
    from oodlearn.tasks import Task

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

_HOMES = {
    "Loss": "losses",
    "Results": "report",
    "StoreError": "store",
    "SweepError": "engine",
    "Task": "tasks",
    "Advice": "advice",
    "advise": "advice",
    "diagnose": "advice",
    "Model": "models",
    "fit": "models",
    "load": "store",
    "sweep": "engine",
}


def __getattr__(name: str) -> Any:
    # Names load on first use: the command line and the workers need only a few of them.
    if name in _HOMES:
        return getattr(import_module(f"oodlearn.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"oodlearn.{name}")
    raise AttributeError(f"module 'oodlearn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
