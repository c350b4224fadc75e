"""Dicts of related tasks, to be swept together."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from oodlearn.arguments import listing, one_of, whole
from oodlearn.reading.cells import find, read_names, spelling
from oodlearn.reading.files import TableLike
from oodlearn.tasks.data import Stage
from oodlearn.tasks.labels import Labels, Losses, are_separate
from oodlearn.tasks.population import Population, Sampler
from oodlearn.tasks.tables.arrays import Pair, table_from_arrays
from oodlearn.tasks.tables.domains import Names, as_list
from oodlearn.tasks.tables.frames import Roles
from oodlearn.tasks.task import Task
from oodlearn.typing import Label

MOST_PAIRS = 2500
_COLUMNS = {"task", "learner", "loss", "m", "n", "trial", "risk", "estimate", "low", "high"}


def pairs(
    table: TableLike,
    label: Label,
    domain: Label,
    target: Names = None,
    source: Names = None,
    **options: Any,
) -> dict[str, Task]:
    """Every source against every target, named "target ← source".

    Args:
        table: As for `Task.from_table`.
        label: The column to predict.
        domain: The column that says where a row is from.
        target: A domain or a list of them. By default every one.
        source: The same.
        **options: Those of `Task.from_table`.
    """
    frame, present = _read(table, label, domain, options)

    def chosen(wanted: Any) -> list[Any]:
        listed = wanted if isinstance(wanted, list | tuple) else [wanted]
        return present if wanted is None else [find(each, present, "domain") for each in listed]

    targets, sources = chosen(target), chosen(source)
    if len(targets) * len(sources) > MOST_PAIRS or len({*targets, *sources}) < 2:
        raise ValueError(
            f"pairs needs two domains or more and gives at most {MOST_PAIRS:,} tasks, but "
            f"{domain!r} has {len(present):,}: {listing(present, 5)}. "
            "Choose some with target= and source=."
        )
    tasks = {}
    for own, other in ((t, s) for t in targets for s in sources if t != s):
        try:
            tasks[f"{own} ← {other}"] = Task.from_table(frame, label, domain, own, other, **options)
        except ValueError as error:
            raise ValueError(f"With target {own!r} and source {other!r}: {error}") from None
    return tasks


def sequence(
    stages: Mapping[str, Sampler | Pair] | Sequence[Sampler | Pair],
    rows: int,
    loss: Losses = None,
    stream: bool = False,
    labels: Labels = "shared",
) -> dict[str, Task]:
    """A task for each stage that a learner meets in turn, with `rows` rows of each.

    A stage's source is the earlier stages and then the later ones. Sweep them without m and n,
    and read `Results.sequence_efficiency`.

    Args:
        stages: All distributions or samplers, or all pairs `(X, y)`; a list, or a dict by name.
        rows: The training rows of each stage.
        loss: As for `Task`.
        stream: One learner meets the stages in order through `partial_fit`, and sees no earlier
            rows again. Otherwise it is refitted on all the rows so far.
        labels: For pairs, "separate" if each stage is judged among its own classes alone.
    """
    whole(1).check(rows=rows)
    if not isinstance(stages, Mapping):
        stages = {f"stage {number}": stage for number, stage in enumerate(stages, start=1)}
    sides: list[Any] = list(stages.values())
    if len(sides) < 2:
        raise ValueError("A sequence needs two stages or more.")
    tasks = {}
    for place, (name, own) in enumerate(stages.items()):
        others = sides[:place] + sides[place + 1 :]
        stage = Stage(place, len(sides), int(rows), bool(stream))
        if callable(own):
            one_of("shared").check(labels=labels)
            tasks[name] = Task.of(Population(own, others, loss, stage))
        else:
            tasks[name] = Task.of(table_from_arrays(own, others, loss, stage, are_separate(labels)))
    return tasks


def leave_one_out(table: TableLike, label: Label, domain: Label, **options: Any) -> dict[str, Task]:
    """Each domain as the target of all the others, by its name.

    Args:
        table: As for `Task.from_table`.
        label: The column to predict.
        domain: The column that says where a row is from.
        **options: Those of `Task.from_table`. `target` may list the domains that take a turn.
    """
    frame, present = _read(table, label, domain, options)
    tasks = {}
    for own in as_list(options.pop("target", None)) or present:
        try:
            tasks[str(own)] = Task.from_table(frame, label, domain, own, **options)
        except ValueError as error:
            raise ValueError(f"With target {own!r}: {error} Choose others with target=.") from None
    return tasks


def grid(factory: Callable[..., Task], **values: object) -> dict[str, Task]:
    """A task for each combination of values. Each parameter becomes a column of the results.

    Args:
        factory: A function that makes a task, such as `gaussian_shift`.
        **values: For some of its parameters, a list of values or a single one.
    """
    listed = {name: list(each) if _is_several(each) else [each] for name, each in values.items()}
    if not listed or not all(listed.values()):
        raise ValueError("grid needs values for one parameter or more, as in shift=[0, 1, 2].")
    shown = [name for name in listed if name not in _COLUMNS or len(listed[name]) > 1]
    if taken := _COLUMNS.intersection(shown):
        raise ValueError(f"Results have a column {listing(taken)} already. Rename the parameter.")
    tasks = {}
    for combination in product(*listed.values()):
        arguments = dict(zip(listed, combination, strict=True))
        parameters = {name: _plain(arguments[name]) for name in shown}
        name = ", ".join(
            f"{k}={v:.12g}" if isinstance(v, float) else f"{k}={v}" for k, v in parameters.items()
        )
        if name in tasks:
            raise ValueError(f"Two tasks would both be called {name!r}. Give distinct values.")
        tasks[name] = copy.copy(factory(**arguments))
        tasks[name].parameters = parameters
    return tasks


def _is_several(value: Any) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _plain(value: Any) -> str | float:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else getattr(value, "__name__", str(value))


def _read(
    table: TableLike, label: Label, domain: Label, options: dict[str, Any]
) -> tuple[pd.DataFrame, list[Label]]:
    """The table, read once for all its tasks, and the domains that have a label."""
    roles = Roles.among(label=label, domain=domain, **options)
    frame = roles.read(table, options.get("encoding"))
    roles = roles.found_in(frame)
    domains = read_names(frame[roles.domain])[frame[roles.label].notna()]
    return frame, sorted(domains.dropna().unique().tolist(), key=spelling)
