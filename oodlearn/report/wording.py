"""The answer in plain words. The printed summary and the report share these sentences."""

import math
from collections.abc import Iterator
from typing import Any

from oodlearn.results import Estimates
from oodlearn.results.records import Record
from oodlearn.results.scales import Scale

LEGEND = "Efficiency is the mean loss without the source over that with it, with a 95% interval."
NO_ANSWER = "No trial has source rows to compare with its baseline."


def near_one(row: Any) -> tuple[str, str, str]:
    """An efficiency and its limits, with enough digits to tell them apart and from 1."""
    gaps = [row.high - row.low, row.low - 1, 1 - row.high]
    gap = min((each for each in gaps if 0 < each < math.inf), default=1.0)
    digits = min(max(2, math.ceil(-math.log10(gap))), 6)
    estimate, low, high = (
        f"{value:.{digits}f}" if value < 1e4 else f"{value:.2g}"
        for value in (row.estimate, row.low, row.high)
    )
    return estimate, low, high


def scale_of(record: Record, loss: str) -> Scale:
    return next(Scale.of(each) for each in record.facts.losses if each.name == loss)


def sentence(row: Any, scale: Scale) -> str:
    """What stands behind one row of `Results.summary`."""
    estimate, low, high = near_one(row)
    start = scale.text(row.risk_alone) + " (a guess, with no target rows)" * (row.n == 0)
    text = (
        f"{row.m:,} source rows take the {scale.name} from {start} to {scale.text(row.risk)}: "
        f"efficiency {estimate} ({low} to {high})."
    )
    if row.best_m != row.m:
        text += f" Fewer do better: {row.best_m:,} give {scale.text(row.best_risk)}."
    return text


def cautions(record: Record, rows: Any) -> list[str]:
    """What a reader of one task's `rows` of `Results.summary` must not miss."""
    found = []
    constant = {loss.name: loss.constant_risk or 0.0 for loss in record.facts.losses}
    for (learner, loss), poor in rows[~rows.beats_constant].groupby(
        ["learner", "loss"], sort=False
    ):
        scale = scale_of(record, loss)
        found.append(
            f"At n = {', '.join(map(str, poor.n))}, {learner} does no better than always "
            f"predicting the same value ({scale.name} {scale.text(constant[loss])})."
        )
    return list(filter(None, [*found, fallbacks(record)]))


def trials(record: Record) -> str:
    fewest, most = min(counts := record.trials_run()), max(counts)
    return f"{most:,} trials" if fewest == most else f"{fewest:,} to {most:,} trials"


def fallbacks(record: Record) -> str:
    fallback, done = (record.runs.split(each)[0] for each in (record.fallback, record.done))
    if not (count := fallback.any(axis=1).sum()):
        return ""
    return (
        f"{count:,} of {done.sum():,} fits had one class or no rows, and fell back on a "
        "convention. They count in the risk."
    )


def scopes(results: Estimates) -> list[str]:
    return list(dict.fromkeys(map(_scope, results.records.values())))


def _scope(record: Record) -> str:
    """What the intervals of one task cover."""
    if record.facts.units is None:
        return (
            "Intervals cover the sampling variance of the trials, each of which draws fresh rows."
        )
    population = "Intervals are for the population that the table came from."
    if record.runs.replicates:
        return population
    counted = "Weak and strong probabilities count wins on held-out rows."
    if record.runs.resamples:
        return f"{population} With a number of resamples: {counted}"
    return f"With resamples=0 the intervals describe this table only. {counted}"


def unfinished(results: Estimates) -> str:
    if not results.missing:
        return ""
    return f"Unfinished: {results.missing:,} fits have not run. The same sweep call finishes them."


def by_task(results: Estimates) -> Iterator[tuple[str, Record, Any]]:
    """Each task that has an answer, with its rows of `Results.summary`."""
    table = results.summary()
    for task, rows in table.groupby("task", sort=False) if len(table) else []:
        yield task, results.records[task], rows


def as_text(results: Estimates) -> str:
    lines = []
    for task, record, rows in by_task(results):
        lines.append(f"{task}: {record.facts.description}; {trials(record)}")
        lines += [f"  {note}" for note in record.facts.notes]
        for (learner, loss), own in rows.groupby(["learner", "loss"], sort=False):
            scale = scale_of(record, loss)
            lines.append(f"  {learner}, {scale.name}")
            width = len(str(own.n.max()))
            lines += [
                f"    n = {row.n:<{width}}  {row.answer:<7}  {sentence(row, scale)}"
                for row in own.itertuples()
            ]
        lines += [f"  {caution}" for caution in cautions(record, rows)]
    lines += [LEGEND, *scopes(results)] if lines else [NO_ANSWER]
    return "\n".join([unfinished(results), *lines]).strip()
