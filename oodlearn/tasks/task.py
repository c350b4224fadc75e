"""A task: a target, its sources and the losses that score a hypothesis on the target."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from oodlearn.arguments import NON_NEGATIVE, listing, whole
from oodlearn.losses import Loss
from oodlearn.sampling.holdouts import Trial
from oodlearn.sampling.rows import Sample
from oodlearn.sampling.seeds import Keys, trial_keys
from oodlearn.tasks.population import Population
from oodlearn.tasks.tables.arrays import table_from_arrays
from oodlearn.tasks.tables.frames import table_from_frame
from oodlearn.typing import Array


class Data(Protocol):
    """Where a task's rows come from: distributions or a finite table."""

    losses: tuple[Loss, ...]
    classes: Array | None
    units: int | None  # The independent rows or groups of a table's target.
    turn: int | None  # With this, each source gives that many rows before the next.
    notes: list[str]
    domains: list[str]  # The target's name and then the sources', where they have names.

    def default_grid(self, balanced: bool) -> tuple[list[int], list[int]]: ...

    def largest_sizes(self, balanced: bool) -> tuple[int, int]: ...

    def check_sizes(self, m: int, n: int, balanced: bool) -> None: ...

    def draw(
        self, m: Array, n: Array, keys: Keys, balanced: bool, test_size: int, linear: bool
    ) -> list[Trial]:
        """One trial over the grid, in as many parts as have features of their own."""

    def bayes_risk(self, loss: Loss) -> float | None: ...

    def target_labels(self) -> Array: ...

    def identity(self) -> dict[str, Any]:
        """What decides the rows, under the names by which a store reports a change."""


class Task:
    """A target distribution and the out-of-task sources that might help on it.

    Each side is a distribution from `ood.tasks` or a function `(rng, size) -> (X, y)`; `source`
    may be a list. `bayes_risk` is a number, or a dict by name when there are several losses.
    For finite data see `Task.from_table` and `Task.from_arrays`.
    """

    data: Data
    _bayes_risk: Mapping[str, float] = {}
    stage: list[int] | None = None  # In a sequence: its place, the stages, the rows of each.

    def __init__(
        self,
        target: Any,
        source: Any,
        loss: Any = None,
        bayes_risk: float | Mapping[str, float] | None = None,
    ) -> None:
        sources = list(source) if isinstance(source, list | tuple) else [source]
        self.data = Population(target, sources, loss)
        if bayes_risk is None:
            return
        names = [each.name for each in self.losses]
        known = dict(bayes_risk) if isinstance(bayes_risk, Mapping) else {names[0]: bayes_risk}
        if not set(known) <= set(names) or (names[1:] and not isinstance(bayes_risk, Mapping)):
            raise ValueError(f"Give bayes_risk as a dict with keys among {listing(names)}.")
        for risk in known.values():
            NON_NEGATIVE.check(bayes_risk=risk)
        self._bayes_risk = known

    @classmethod
    def from_arrays(cls, target: Any, source: Any, loss: Any = None) -> "Task":
        """Two finite tables, each `(X, y)`. `source` may be a list of them.

        The columns of DataFrames are matched by name.
        """
        return cls.of(table_from_arrays(target, source, loss))

    @classmethod
    def from_table(
        cls,
        table: Any,
        label: Any,
        domain: Any,
        target: Any,
        source: Any = None,
        features: Sequence[Any] | None = None,
        groups: Any = None,
        loss: Any = None,
        encode: bool = True,
        categorical: Sequence[Any] | None = None,
        encoding: str | None = None,
    ) -> "Task":
        """One DataFrame, or the path of a CSV, TSV, Excel or Parquet file.

        Rows whose `domain` column holds `target` are the target. `source` is a value or a list,
        and by default every other domain. `features` defaults to all remaining columns. Rows
        that share a value in the column `groups` are never split between training and testing.
        With `encode=False` learners get the feature columns as a DataFrame, untouched.
        """
        roles = label, domain, target, source, features, groups
        return cls.of(table_from_frame(table, *roles, loss, encode, categorical, encoding))

    @classmethod
    def of(cls, data: Data) -> "Task":
        task = cls.__new__(cls)
        task.data = data
        return task

    @property
    def losses(self) -> tuple[Loss, ...]:
        return self.data.losses

    @property
    def classes(self) -> Array | None:
        """The sorted classes of target and sources together, or None in regression."""
        return self.data.classes

    @property
    def bayes_risks(self) -> dict[str, float | None]:
        """The least possible risk under each loss, where it is known."""
        return {
            loss.name: self._bayes_risk.get(loss.name, self.data.bayes_risk(loss))
            for loss in self.losses
        }

    @property
    def bayes_risk(self) -> float | None:
        """The least possible risk under the first loss, where it is known."""
        return self.bayes_risks[self.losses[0].name]

    def default_grid(self, balanced: bool = False) -> tuple[list[int], list[int]]:
        """The m and n of a sweep that is given none."""
        if self.stage is None:
            return self.data.default_grid(balanced)
        _, stages, rows = self.stage
        return [rows * count for count in range(1, stages)], [rows]

    def identity(self) -> dict[str, Any]:
        """Everything that decides a fit's risk on this task."""
        losses = [(loss.name, loss.needs, loss.function) for loss in self.losses]
        return self.data.identity() | {"the loss": losses, "the sequence": self.stage}

    @property
    def target(self) -> Any:
        """The target's distribution or sampler. A table has none."""
        return self._population().target

    @property
    def sources(self) -> list[Any]:
        """The sources' distributions or samplers. A table has none."""
        return self._population().sources

    def _population(self) -> Population:
        if not isinstance(self.data, Population):
            raise AttributeError("This task is a table, so it has no distributions.")
        return self.data

    def check_sizes(self, m: int, n: int, balanced: bool) -> None:
        if balanced and self.classes is None:
            raise ValueError("balanced=True needs classes, and this task is a regression.")
        self.data.check_sizes(m, n, balanced)

    def draw_cell(
        self, m: int, n: int, keys: Keys, balanced: bool = False, test_size: int = 1
    ) -> Trial:
        """S(m, n) with its holdouts."""
        whole(0).check(m=m, n=n)
        self.check_sizes(m, n, balanced)
        return self.data.draw(np.array([m]), np.array([n]), keys, balanced, test_size, False)[0]

    def amalgamate(
        self,
        m: int,
        n: int,
        seed: int = 0,
        trial: int = 0,
        balanced: bool = False,
        resample: int = 0,
    ) -> Sample:
        """The m source and n target rows that a sweep trains on in that trial.

        `resample` counts the resampled copies of a table from 1; 0 is the table itself.
        """
        whole(0).check(seed=seed, trial=trial, resample=resample)
        rows = self.draw_cell(m, n, trial_keys(seed, trial, resample), balanced).nest.rows
        assert rows.domain is not None
        return Sample(rows.X, rows.labels, rows.domain, rows.groups)

    def __repr__(self) -> str:
        return f"Task({self.data}, loss {listing(loss.name for loss in self.losses)})"
