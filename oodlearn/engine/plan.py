"""Check what a sweep is asked for, before any fit, and lay out a record for each task."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from oodlearn.arguments import named, whole
from oodlearn.losses import constant_risk
from oodlearn.results.records import LossFacts, Record, Runs, TaskFacts
from oodlearn.tasks import Task
from oodlearn.typing import Array

MOST_RISKS = 500_000_000  # Fits times losses. Each takes nine bytes.


def name_tasks(tasks: Any) -> dict[str, Task]:
    by_name = named(tasks if isinstance(tasks, Mapping) else {"task": tasks}, "task")
    for task in by_name.values():
        if not isinstance(task, Task):
            raise TypeError(f"tasks must be a Task or a dict of them, not a {type(task).__name__}.")
    return by_name


def lay_out(
    tasks: dict[str, Task], learners: list[str], m: Any, n: Any, runs: Runs, balanced: bool
) -> dict[str, Record]:
    m, n = (None if sizes is None else _sizes(sizes, name) for sizes, name in ((m, "m"), (n, "n")))
    plans, risks = {}, 0
    for name, task in tasks.items():
        try:
            own_m, own_n = _grid(task, m, n, balanced)
        except ValueError as error:
            raise ValueError(f"Task {name!r}: {error}" if len(tasks) > 1 else str(error)) from None
        units = task.data.units
        own_runs = Runs(runs.trials, runs.resamples * bool(units), units)
        plans[name] = _facts(task), learners, own_m, own_n, own_runs
        risks += len(learners) * len(task.losses) * len(own_m) * len(own_n) * len(own_runs)
    if risks > MOST_RISKS:
        raise ValueError(
            f"This sweep would keep {risks:,} risks, and the limit is {MOST_RISKS:,}. "
            "Use fewer trials, sizes or learners."
        )
    return {name: Record.empty(*plan) for name, plan in plans.items()}


def _grid(task: Task, m: Array | None, n: Array | None, balanced: bool) -> tuple[Array, Array]:
    """The sizes that were given, or else the task's own, with m = 0."""
    task.check_sizes(0, 0, balanced)
    if m is None or n is None:
        usual_m, usual_n = map(np.unique, task.default_grid(balanced))
        m, n = usual_m if m is None else m, usual_n if n is None else n
    task.check_sizes(int(m[-1]), int(n[-1]), balanced)
    return np.union1d([0], m), n


def _sizes(sizes: Any, name: str) -> Array:
    listed = list(sizes) if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
    if not listed:
        raise ValueError(f"{name} needs at least one size, or None for a default grid.")
    for size in listed:
        rounded = int(size) if isinstance(size, float) and size.is_integer() else size
        whole(0).check(**{f"Each {name}": rounded})
    return np.unique(np.array(listed, dtype=np.int64))


def _facts(task: Task) -> TaskFacts:
    data, best = task.data, task.bayes_risks
    y = data.target_labels()
    losses = [
        LossFacts(loss.name, loss.upper, best[loss.name], constant_risk(loss, y, task.classes))
        for loss in task.losses
    ]
    return TaskFacts(
        str(data), data.notes, losses, data.units, data.domains, data.stage and list(data.stage)
    )
