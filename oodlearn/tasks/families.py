"""Dicts of related tasks, to be swept together."""

from collections.abc import Mapping, Sequence
from typing import Any

from oodlearn.arguments import listing, whole
from oodlearn.reading.cells import find, read_names, spelling
from oodlearn.tasks.tables.frames import as_frame
from oodlearn.tasks.task import Task

MOST_PAIRS = 2500


def pairs(
    table: Any, label: Any, domain: Any, target: Any = None, source: Any = None, **options: Any
) -> dict[str, Task]:
    """Every source against every target, named "target ← source".

    `target` and `source` are a value or a list, and every domain by default. Other options are
    those of `Task.from_table`.
    """
    frame = as_frame(table, label, domain, *map(options.get, ("groups", "categorical", "encoding")))
    domains = read_names(frame[find(domain, list(frame.columns), "column")])
    present = sorted(domains.dropna().unique().tolist(), key=spelling)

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
    stages: Mapping[str, Any] | Sequence[Any], rows: int, loss: Any = None
) -> dict[str, Task]:
    """A task for each stage that a learner meets in turn, with `rows` rows of each.

    Stages are all distributions or samplers, or all tables `(X, y)`. A stage's source is the
    earlier stages and then the later ones. Sweep them without m and n, and read
    `Results.sequence_efficiency`.
    """
    whole(1).check(rows=rows)
    if not isinstance(stages, Mapping):
        stages = {f"stage {number}": stage for number, stage in enumerate(stages, start=1)}
    sides = list(stages.values())
    if len(sides) < 2:
        raise ValueError("A sequence needs two stages or more.")
    tasks = {}
    for place, (name, own) in enumerate(stages.items()):
        others = sides[:place] + sides[place + 1 :]
        task = Task(own, others, loss) if callable(own) else Task.from_arrays(own, others, loss)
        task.stage, task.data.turn = [place, len(sides), int(rows)], int(rows)
        tasks[name] = task
    return tasks
