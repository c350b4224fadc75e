"""The results of a sweep, as tidy tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oodlearn.arguments import NON_NEGATIVE, PROBABILITY
from oodlearn.results import summary
from oodlearn.results.aggregates import aggregate
from oodlearn.results.curves import Curves
from oodlearn.results.equivalence import equivalent_rows
from oodlearn.results.records import Record, Settings
from oodlearn.results.sequences import sequence_efficiencies
from oodlearn.results.verdicts import verdicts
from oodlearn.typing import Array

NAMES = ["task", "learner", "loss"]
Reference = float | Mapping[str, float] | None
Baseline = Mapping[str, str | int] | None


@dataclass(repr=False, eq=False)
class Estimates:
    """The tables of a sweep's `Results`.

    Every table starts with the columns task, learner and loss. `low` and `high` bound an interval
    of the given `confidence`. `reference` stands in for the Bayes risk: a number, or a dict by
    loss. Losses that have neither are left out of what needs one.
    """

    records: dict[str, Record]
    learners: dict[str, str]  # Each one's parameters, as text.
    settings: Settings
    versions: dict[str, str]
    missing: int = 0  # Fits that were asked for and have not run.

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each fit on the task itself and each loss. Fits on resamples are not shown."""

        def fits(curves: Curves) -> dict[str, Array]:
            record = curves.record
            risk, fallback = (
                record.runs.split(each[curves.at])[0].swapaxes(0, 1)
                for each in (record.risk, record.fallback)
            )
            done = ~np.isnan(risk)
            m, n, trial = done.nonzero()
            cells = {"m": record.m[m], "n": record.n[n], "trial": trial}
            return cells | {"risk": risk[done], "fallback": fallback[done]}

        return _stack((curves, fits(curves)) for curves in self.curves())

    def risk(self, confidence: float = 0.95) -> pd.DataFrame:
        """The mean risk on the target.

        Args:
            confidence: That of the intervals.
        """
        return self._grid(lambda curves: curves.risk(confidence)._asdict(), confidence)

    def efficiency(
        self,
        excess: bool = False,
        reference: Reference = None,
        baseline: Baseline = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """The baseline's mean risk over each cell's. Above 1 the cell is the better one.

        Args:
            excess: Take the Bayes risk off both risks first.
            reference: A risk that stands in for the Bayes risk: a number, or a dict by loss.
            baseline: Fixes any of "learner", "m" and "n" for the comparison. By default `{"m": 0}`.
            confidence: That of the intervals.
        """

        def estimate(curves: Curves) -> dict[str, Array]:
            best = curves.best_risk(reference) if excess else None
            return curves.efficiency(confidence, baseline, best or 0.0)._asdict()

        return self._grid(estimate, confidence, self._with_best(reference) if excess else None)

    def weak(self, epsilon: float = 0.0, confidence: float = 0.95) -> pd.DataFrame:
        """The probability that the source lowers the risk by more than `epsilon`.

        Args:
            epsilon: The margin ε, in the loss's own unit.
            confidence: That of the intervals.
        """
        NON_NEGATIVE.check(epsilon=epsilon)
        return self._grid(
            lambda curves: curves.weak(epsilon, confidence)._asdict() | curves.tally(epsilon),
            confidence,
        )

    def strong(
        self, epsilon: float, reference: Reference = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """The probability that the risk is within `epsilon` of the Bayes risk.

        Args:
            epsilon: The margin ε, in the loss's own unit.
            reference: A risk that stands in for the Bayes risk: a number, or a dict by loss.
            confidence: That of the intervals.
        """
        NON_NEGATIVE.check(epsilon=epsilon)

        def estimate(curves: Curves) -> dict[str, Array]:
            limit = (curves.best_risk(reference) or 0.0) + epsilon
            return curves.strong(limit, confidence)._asdict()

        return self._grid(estimate, confidence, self._with_best(reference))

    def verdict(
        self, epsilon: float, delta: float, reference: Reference = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """For each n, whether the two probabilities reach 1 − `delta` from some m on.

        Args:
            epsilon: The margin ε, in the loss's own unit.
            delta: The probability δ of failure that is allowed.
            reference: A risk that stands in for the Bayes risk: a number, or a dict by loss.
            confidence: That of the intervals.
        """
        NON_NEGATIVE.check(epsilon=epsilon)
        PROBABILITY.check(delta=delta, confidence=confidence)
        return self._listed(
            lambda c: verdicts(c, epsilon, delta, c.best_risk(reference), confidence)
        )

    def equivalent_rows(self, confidence: float = 0.95) -> pd.DataFrame:
        """How many more target rows would give the same mean risk as the m source rows.

        Off the end of the n grid, `bound` says that the estimate is "at least" or "at most" that.

        Args:
            confidence: That of the intervals.
        """
        return self._grid(lambda curves: equivalent_rows(curves, confidence), confidence)

    def sequence_efficiency(self, confidence: float = 0.95) -> pd.DataFrame:
        """Forward, backward and overall efficiency on each stage of an `ood.tasks.sequence`.

        Args:
            confidence: That of the intervals.
        """
        PROBABILITY.check(confidence=confidence)
        return self._listed(lambda curves: sequence_efficiencies(curves, confidence))

    def summary(self, confidence: float = 0.95) -> pd.DataFrame:
        """For each n, the `answer` at the largest m: "helps", "hurts", "negligible" or "unclear".

        `best_m` is a smaller m where that does clearly better than the largest.

        Args:
            confidence: That of the intervals.
        """
        PROBABILITY.check(confidence=confidence)
        return self._listed(lambda curves: summary.answers(curves, confidence))

    def aggregate(self, confidence: float = 0.95) -> pd.DataFrame:
        """The geometric mean of efficiency over the tasks, at each m and n that they all have.

        The interval is for these tasks, and respects the rows and draws that they share.

        Args:
            confidence: That of the intervals.
        """
        PROBABILITY.check(confidence=confidence)
        alike: dict[tuple[str, str], list[Curves]] = {}
        for curves in self.curves():
            alike.setdefault((curves.learner, curves.loss.name), []).append(curves)
        rows = [
            {"learner": learner, "loss": loss} | row
            for (learner, loss), tasks in alike.items()
            for row in aggregate(tasks, confidence)
        ]
        if not any(row["m"] for row in rows):
            raise ValueError("The tasks share no m and n. Sweep them with numbers for both.")
        return pd.DataFrame(rows)

    def table(
        self, m: int | None = None, n: int | None = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """Efficiencies as text, such as "1.32 (1.10, 1.58)", tasks by learners.

        It suits pandas' `to_latex(escape=True)` and `to_markdown`. Several losses or n each add a
        level to the index.

        Args:
            m: The number of source rows. By default each task's largest.
            n: The number of target rows. By default every one.
            confidence: That of the intervals.
        """
        cells = self.efficiency(confidence=confidence)
        largest = cells.groupby(NAMES).m.transform("max")
        cells = cells[(cells.m == (largest if m is None else m)) & ((cells.n == n) | (n is None))]
        if cells.empty:
            raise ValueError(f"No task was swept at m={m} and n={n}.")
        texts = [f"{c.estimate:.2f} ({c.low:.2f}, {c.high:.2f})" for c in cells.itertuples()]
        index = ["task", *(name for name in ("loss", "n") if cells[name].nunique() > 1)]
        table = cells.assign(text=texts).pivot(index=index, columns="learner", values="text")
        order = cells[index].drop_duplicates().set_index(index).index
        return table.reindex(index=order, columns=cells.learner.unique()).fillna("")

    def curves(self) -> Iterator[Curves]:
        """The arrays behind the tables, for each task, learner and loss."""
        for task, record in self.records.items():
            for learner, loss in np.ndindex(record.risk.shape[:2]):
                yield Curves(task, record, (learner, loss))

    def _with_best(self, reference: Reference) -> list[Curves]:
        known = [curves for curves in self.curves() if curves.best_risk(reference) is not None]
        if not known:
            raise ValueError(
                "The Bayes risk of this task is not known. Give reference=, the lowest risk that "
                "you take to be possible."
            )
        return known

    def _grid(
        self,
        estimate: Callable[[Curves], dict[str, Array]],
        confidence: float,
        among: list[Curves] | None = None,
    ) -> pd.DataFrame:
        """A row for each m and n that has an estimate."""
        PROBABILITY.check(confidence=confidence)

        def cells(curves: Curves) -> dict[str, Array]:
            columns = estimate(curves)
            m, n = np.nonzero(~np.isnan(columns["estimate"].T))
            sizes = {"m": curves.record.m[m], "n": curves.record.n[n]}
            return sizes | {name: values[n, m] for name, values in columns.items()}

        return _stack((curves, cells(curves)) for curves in among or self.curves())

    def _listed(self, rows: Callable[[Curves], Iterable[dict[str, Any]]]) -> pd.DataFrame:
        return pd.DataFrame([_names(c) | row for c in self.curves() for row in rows(c)])


def _names(curves: Curves) -> dict[str, Any]:
    names = dict(zip(NAMES, (curves.task, curves.learner, curves.loss.name), strict=True))
    return names | curves.record.facts.parameters


def _stack(parts: Iterable[tuple[Curves, dict[str, Array]]]) -> pd.DataFrame:
    owners, tables = zip(*parts, strict=True)
    names = pd.DataFrame(map(_names, owners))
    owner = np.arange(len(names)).repeat([len(table["m"]) for table in tables])
    columns = {name: names[name].array.take(owner) for name in names}
    for name in list(tables[0]):  # Each part is freed once it is copied: there may be millions.
        columns[name] = np.concatenate([table.pop(name) for table in tables])
    return pd.DataFrame(columns, copy=False)
