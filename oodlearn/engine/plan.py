"""Check what a sweep is asked for, before any fit, and lay out a record for each task."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import psutil

from oodlearn.arguments import named, whole
from oodlearn.results.records import REPLICATES, LossFacts, Record, Runs, Settings, TaskFacts
from oodlearn.results.stopping import stages
from oodlearn.sampling.holdouts import BUCKETS
from oodlearn.tasks import Task
from oodlearn.typing import Array

MOST_BYTES = 8e9  # Of all the records. A risk takes nine, and a detailed one about 270.
COPIES = 3  # Of a trial's rows at a time: as drawn, as one cell, and as a learner gets them.


def name_tasks(tasks: Any) -> dict[str, Task]:
    by_name = named(tasks if isinstance(tasks, Mapping) else {"task": tasks}, "task")
    for task in by_name.values():
        if not isinstance(task, Task):
            raise TypeError(f"tasks must be a Task or a dict of them, not a {type(task).__name__}.")
    return by_name


def lay_out(
    tasks: dict[str, Task],
    learners: list[str],
    m: Any,
    n: Any,
    trials: Any,
    resamples: Any,
    settings: Settings,
) -> dict[str, Record]:
    """Each record has room for the most trials that may run."""
    plans, needed = {}, 0
    for name, task in tasks.items():
        try:
            own_m, own_n = _grid(task, m, n, settings)
            _check_memory(task, int(own_m[-1]) + int(own_n[-1]), settings)
        except ValueError as error:
            raise ValueError(f"Task {name!r}: {error}" if len(tasks) > 1 else str(error)) from None
        runs = _runs(task.data.units, trials, resamples)
        plans[name] = _facts(task), learners, own_m, own_n, runs
        per_cell = 9 * len(runs) + runs.detailed * (8 + 4 * BUCKETS * bool(runs.replicates))
        needed += len(learners) * len(task.losses) * len(own_m) * len(own_n) * per_cell
    if needed > MOST_BYTES:
        raise ValueError(
            f"This sweep's results would take {needed / 1e9:,.1f} GB, and the limit is "
            f"{MOST_BYTES / 1e9:g}. Use fewer trials, sizes, learners or tasks at a time."
        )
    return {name: Record.empty(*plan) for name, plan in plans.items()}


def _runs(units: int | None, trials: Any, resamples: Any) -> Runs:
    by_replicates = bool(units) and resamples == "auto"
    trials = stages(units, by_replicates)[-1] if trials == "auto" else int(trials)
    resamples = int(resamples) if units and not by_replicates else 0
    return Runs(trials, resamples, units, min(trials, REPLICATES) * by_replicates)


def _check_memory(task: Task, rows: int, settings: Settings) -> None:
    rows += min([settings.test_size + settings.unlabelled, *(task.data.sizes or [])[:1]])
    needed, total = COPIES * rows * (task.data.row_bytes + 32), psutil.virtual_memory().total
    if needed > total:
        raise ValueError(
            f"A trial of {rows:,} training and test rows needs about {needed / 1e9:,.0f} GB, and "
            f"this machine has {total / 1e9:,.0f}. Use a smaller m, n or test_size."
        )


def _grid(task: Task, m: Any, n: Any, settings: Settings) -> tuple[Array, Array]:
    """The sizes that were given, or else the task's own, with m = 0."""
    balanced, unlabelled = settings.balanced, settings.unlabelled
    task.check_sizes(0, 0, balanced, unlabelled)
    if m is None or n is None:
        usual_m, usual_n = task.default_grid(balanced)
        most_n = task.data.largest_sizes(balanced)[1] - task.data.stripped(unlabelled)
        m, n = usual_m if m is None else m, np.minimum(usual_n, most_n) if n is None else n
    m, n = _listed(m), _listed(n)
    if "all" in m:
        if task.data.sizes is None:
            raise ValueError('m="all" needs a table: distributions never run out. Give numbers.')
        m = [task.data.largest_sizes(balanced)[0] if size == "all" else size for size in m]
    m, n = _sizes(m, "m"), _sizes(n, "n")
    task.check_sizes(int(m[-1]), int(n[-1]), balanced, unlabelled)
    return np.union1d([0], m), n


def _listed(sizes: Any) -> list[Any]:
    return list(sizes) if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]


def _sizes(listed: list[Any], name: str) -> Array:
    if not listed:
        raise ValueError(f"{name} needs at least one size, or None for a default grid.")
    for size in listed:
        rounded = int(size) if isinstance(size, float) and size.is_integer() else size
        whole(0).check(**{f"Each {name}": rounded})
    return np.unique(np.array(listed, dtype=np.int64))


def _facts(task: Task) -> TaskFacts:
    data, best, losses = task.data, task.bayes_risks, []
    truth = data.target_truth()
    for loss, guess in zip(task.losses, data.constants, strict=True):
        constant, dispersion = None, 0.0
        if guess is not None:
            some = truth.take(slice(None, None, len(truth.y) // 20_000 + 1))
            values = loss.values(some, np.full((1, len(some.y), *guess.shape), guess))
            constant = float(values.mean())
            dispersion = float(values.std() / constant) if constant else 0.0
        known = best[loss.name], constant, loss.evidence(truth), dispersion, loss.score
        losses.append(LossFacts(loss.name, loss.upper, *known))
    stage = None if data.stage is None else data.stage.as_list()
    reading = data.units, data.domains, stage, data.sizes, dict(task.parameters)
    label = None if data.label is None else str(data.label)
    return TaskFacts(str(data), data.notes, losses, *reading, label)
