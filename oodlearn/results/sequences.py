"""Forward, backward and overall efficiency, for the tasks of `ood.tasks.sequence`."""

from collections.abc import Iterator
from typing import Any

from oodlearn.results.curves import Curves


def sequence_efficiencies(curves: Curves, confidence: float) -> Iterator[dict[str, Any]]:
    """A stage's source holds the earlier stages and then the later ones, n rows of each."""
    record, m = curves.record, curves.record.m.tolist()
    if record.facts.stage is None:
        raise ValueError(f"Task {curves.task!r} is no stage of an ood.tasks.sequence.")
    position, stages, rows, *_ = record.facts.stage
    so_far, everything = position * rows, (stages - 1) * rows
    if rows not in record.n or not {so_far, everything} <= set(m):
        raise ValueError("A sequence needs its own grid. Sweep it without m= and n=.")
    spans = {"forward": (0, so_far), "backward": (so_far, everything), "overall": (0, everything)}
    for direction, (before, after) in spans.items():
        interval = curves.efficiency(confidence, {"m": before})
        cell = record.n.searchsorted(rows), m.index(after)
        yield {"direction": direction} | {k: v[cell] for k, v in interval._asdict().items()}


def risks_by_stage(curves: Curves, confidence: float) -> Iterator[tuple[int, float, float, float]]:
    """After each stage, counted from 0, this stage's risk with its limits."""
    record, m = curves.record, curves.record.m.tolist()
    if record.facts.stage is None:
        raise ValueError(f"Task {curves.task!r} is no stage of an ood.tasks.sequence.")
    (position, stages, rows, *_), risk = record.facts.stage, curves.risk(confidence)
    for after in range(stages):
        met = after >= position
        sizes = rows * met, rows * (after + (not met))
        if sizes[0] in record.n and sizes[1] in m:
            estimate, low, high = (
                each[record.n.searchsorted(sizes[0]), m.index(sizes[1])] for each in risk
            )
            yield after, estimate, low, high
