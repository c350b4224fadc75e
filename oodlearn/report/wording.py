"""The answer in plain words. The printed summary and the report share these sentences."""

import math
from collections.abc import Iterator
from typing import Any

from oodlearn.results import Estimates
from oodlearn.results.records import Record

LEGEND = "Efficiency is the risk without the source over the risk with it, with a 95% interval."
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


def sentence(row: Any) -> str:
    """What stands behind one row of `Results.summary`."""
    estimate, low, high = near_one(row)
    return (
        f"{row.m:,} source rows take the risk from {row.risk_alone:#.3g} to {row.risk:#.3g}: "
        f"efficiency {estimate} ({low} to {high})."
    )


def cautions(record: Record, rows: Any) -> list[str]:
    """What a reader of one task's `rows` of `Results.summary` must not miss."""
    found = []
    constant = {loss.name: loss.constant_risk for loss in record.facts.losses}
    for (learner, loss), poor in rows[~rows.beats_constant].groupby(
        ["learner", "loss"], sort=False
    ):
        found.append(
            f"At n = {', '.join(map(str, poor.n))}, {learner} does no better than always "
            f"predicting the same value ({loss} risk {constant[loss]:#.3g})."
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
            lines.append(f"  {learner}, {loss} loss")
            width = len(str(own.n.max()))
            lines += [
                f"    n = {row.n:<{width}}  {row.answer:<7}  {sentence(row)}"
                for row in own.itertuples()
            ]
        lines += [f"  {caution}" for caution in cautions(record, rows)]
    lines += [LEGEND, *scopes(results)] if lines else [NO_ANSWER]
    return "\n".join([unfinished(results), *lines]).strip()
