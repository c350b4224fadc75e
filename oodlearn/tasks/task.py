"""A task: a target, its sources and the losses that score a hypothesis on the target."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from oodlearn.arguments import NON_NEGATIVE, listing, whole
from oodlearn.fitting.preparing import capabilities_of, check_features, check_suits
from oodlearn.losses import Loss
from oodlearn.reading.files import TableLike
from oodlearn.sampling.holdouts import Trial
from oodlearn.sampling.rows import Sample
from oodlearn.sampling.seeds import REPLICATE, Keys, trial_keys
from oodlearn.tasks.data import Data, Request
from oodlearn.tasks.labels import Labels, Losses, are_separate
from oodlearn.tasks.population import Population, Sampler
from oodlearn.tasks.tables.arrays import Pair, table_from_arrays
from oodlearn.tasks.tables.features import Choices
from oodlearn.tasks.tables.frames import Roles, table_from_frame
from oodlearn.typing import Array, Estimator, FilePath, Label


class Task:
    """A target distribution and the out-of-task sources that might help on it.

    For finite data see `Task.from_table` and `Task.from_arrays`.

    Args:
        target: A distribution from `ood.tasks`, or a function `(rng, size) -> (X, y)`.
        source: The same, or a list of them.
        loss: A name, a scorer, a function `(y_true, y_pred)`, a `Loss`, or a list of these. By
            default "zero_one" for classes and "squared" for regression.
        bayes_risk: The least possible risk, if you know it; with several losses, a dict by name.
    """

    data: Data
    parameters: Mapping[str, Any] = {}  # Its place in a grid of tasks.
    _bayes_risk: Mapping[str, float] = {}

    def __init__(
        self,
        target: Sampler,
        source: Sampler | Sequence[Sampler],
        loss: Losses = None,
        bayes_risk: float | Mapping[str, float] | None = None,
    ) -> None:
        sources = list(source) if isinstance(source, Sequence) else [source]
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
    def from_arrays(
        cls, target: Pair, source: Pair | list[Pair], loss: Losses = None, labels: Labels = "shared"
    ) -> Task:
        """A task of finite data, which are taken as they are.

        Args:
            target: A pair `(X, y)`. X is an array of any shape and dtype, a sparse matrix, a list
                of texts, or a DataFrame, whose columns are matched by name.
            source: Such a pair, or a list of them.
            loss: As for `Task`.
            labels: "separate" if each domain has classes of its own. The target's are predicted.
        """
        return cls.of(table_from_arrays(target, source, loss, None, are_separate(labels)))

    @classmethod
    def from_table(
        cls,
        table: TableLike,
        label: Label,
        domain: Label,
        target: Label | Sequence[Label],
        source: Label | Sequence[Label] | None = None,
        features: Sequence[Label] | None = None,
        groups: Label | None = None,
        loss: Losses = None,
        encode: bool = True,
        categorical: Sequence[Label] | None = None,
        encoding: str | None = None,
        time: Label | None = None,
        text: Label | Sequence[Label] | None = None,
        embed: FilePath | None = None,
        labels: Labels = "shared",
        subgroups: Label | None = None,
    ) -> Task:
        """A task of one table, with a column that says where each row is from.

        Args:
            table: A pandas or polars DataFrame, or the path of a CSV, Excel or Parquet file.
            label: The column to predict.
            domain: The column that says where a row is from.
            target: The domain that you care about, or a list of domains that count as one.
            source: A domain to borrow from, or a list of them. By default all the others.
            features: The columns to learn from. By default all that remain and can serve.
            groups: Rows that share a value in this column are never split between training and
                testing.
            loss: As for `Task`.
            encode: With False, learners get the feature columns as a DataFrame.
            categorical: Columns whose numbers are codes for categories.
            encoding: That of a text file, such as "cp1251". By default it is detected.
            time: A column of dates or numbers. Test rows are then later than all training rows.
            text: Columns of free text, which become sparse word features.
            embed: The name or folder of a sentence-transformers model, whose embeddings of the
                text are used instead of its words.
            labels: "separate" if each domain has classes of its own. The target's are predicted.
            subgroups: The column over whose values `ood.losses.worst_group` takes the worst.
        """
        roles = Roles(label, domain, features, groups, categorical, time, text, subgroups)
        choices = Choices(encode=encode, embed=None if embed is None else str(embed))
        reading = loss, choices, encoding, are_separate(labels)
        return cls.of(table_from_frame(table, roles, target, source, *reading))

    @classmethod
    def of(cls, data: Data, parameters: Mapping[str, Any] | None = None) -> Task:
        task = cls.__new__(cls)
        task.data, task.parameters = data, parameters or {}
        return task

    def with_loss(self, loss: Losses) -> Task:
        """A new task of the same rows.

        Args:
            loss: As for `Task`.
        """
        task = self.of(self.data.with_loss(loss), self.parameters)
        task._bayes_risk = self._bayes_risk
        return task

    @property
    def features(self) -> list[Label]:
        """The names of the columns that are learned from; for arrays, their positions."""
        return list(self.data.features)

    @property
    def source_names(self) -> list[str]:
        """The sources, in the order in which `sample_domain` counts them."""
        return self.data.domains[1:] or [f"source {i}" for i in range(self.data.n_sources)]

    @property
    def notes(self) -> list[str]:
        """What was done in reading the table, such as the rows and columns that were left out."""
        return list(self.data.notes)

    @property
    def losses(self) -> tuple[Loss, ...]:
        """Those by which each fit is scored."""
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
        """The m and n of a sweep that is given none.

        Args:
            balanced: The sweep's setting.
        """
        if self.data.stage is None:
            return self.data.default_grid(balanced)
        _, stages, rows, stream = self.data.stage
        return [rows * count for count in range(1, stages)], [0, rows] if stream else [rows]

    def identity(self) -> dict[str, Any]:
        """Everything that decides a fit's risk on this task."""
        stage = self.data.stage
        losses = [(loss.name, loss.needs, loss.function) for loss in self.losses]
        return self.data.identity() | {
            "the loss": losses,
            "the sequence": stage and stage.as_list(),
        }

    @property
    def target(self) -> Sampler:
        """The target's distribution or sampler. A table has none."""
        return self._population().target

    @property
    def sources(self) -> list[Sampler]:
        """The sources' distributions or samplers. A table has none."""
        return self._population().sources

    def _population(self) -> Population:
        if not isinstance(self.data, Population):
            raise AttributeError("This task is a table, so it has no distributions.")
        return self.data

    def check_learners(self, learners: Mapping[str, Estimator]) -> None:
        for name, learner in learners.items():
            check_suits(name, learner, self.losses, self.classes, self.data.target_labels())
            check_features(name, learner, self.data.first_row())
            if (
                self.data.stage
                and self.data.stage.stream
                and not capabilities_of(learner).continues
            ):
                raise ValueError(
                    f"A stream needs partial_fit, which {name!r} lacks. Use a network, "
                    "an SGD model or LifelongForest, or give stream=False."
                )

    def check_sizes(self, m: int, n: int, balanced: bool, unlabelled: int = 0) -> None:
        if balanced and self.classes is None:
            raise ValueError("balanced=True needs classes, and this task is a regression.")
        self.data.check_sizes(m, n, balanced, unlabelled)

    def draw_cell(
        self,
        m: int,
        n: int,
        keys: Keys,
        balanced: bool = False,
        test_size: int = 1,
        unlabelled: int = 0,
    ) -> Trial:
        """S(m, n) with its holdouts."""
        whole(0).check(m=m, n=n, unlabelled=unlabelled)
        self.check_sizes(m, n, balanced, unlabelled)
        request = Request(np.array([m]), np.array([n]), balanced, test_size, unlabelled)
        return self.data.draw(request, keys)[0]

    def amalgamate(
        self,
        m: int,
        n: int,
        seed: int = 0,
        trial: int = 0,
        balanced: bool = False,
        resample: int = 0,
        unlabelled: int = 0,
    ) -> Sample:
        """The m source and n target rows that a sweep trains on in that trial.

        Args:
            m: The number of source rows.
            n: The number of target rows.
            seed: The sweep's seed.
            trial: The trial's number, from 0.
            balanced: The sweep's setting.
            resample: The number of a resampled table, from 1; 0 is the table itself, and -1
                resamples its source alone.
            unlabelled: The sweep's setting.
        """
        whole(0).check(seed=seed, trial=trial)
        whole(REPLICATE).check(resample=resample)
        keys = trial_keys(seed, trial, resample)
        rows = self.draw_cell(m, n, keys, balanced, 1, unlabelled).nest.rows
        assert rows.domain is not None
        return Sample(rows.X, rows.labels, rows.domain, rows.groups, rows.unlabelled)

    def __repr__(self) -> str:
        return f"Task({self.data}, loss {listing(loss.name for loss in self.losses)})"
