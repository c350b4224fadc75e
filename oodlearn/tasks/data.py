"""Where a task's rows come from: distributions or a finite table."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from oodlearn.losses import Loss, Truth, best_constant
from oodlearn.losses.choosing import refuse_score
from oodlearn.sampling.holdouts import Trial
from oodlearn.sampling.seeds import Keys
from oodlearn.tasks.labels import as_targets, read_labels
from oodlearn.typing import Array, Label


class Stage(NamedTuple):
    """A task's place in a sequence. Each source gives its `rows` before the next."""

    position: int
    stages: int
    rows: int
    stream: bool = False  # Whether a learner meets the stages one by one.

    def as_list(self) -> list[int]:
        """As a store keeps it."""
        return list(self[: 3 + self.stream])


class Request(NamedTuple):
    """What is asked of each trial."""

    m: Array
    n: Array
    balanced: bool = False
    test_size: int = 1
    unlabelled: int = 0
    linear: bool = False  # Whether the hypotheses are, so that a closed form may measure them.


class Data(ABC):
    losses: tuple[Loss, ...]
    classes: Array | None
    has_default_loss: bool
    notes: list[str]
    domains: list[str]  # The target's name and then the sources', where they have names.
    features: list[Any]
    n_sources: int
    label: Label | None = None  # The name of its column.
    stage: Stage | None = None
    units: int | None = None  # The independent rows or groups of a table's target.
    sizes: list[int] | None = None  # The rows of a table's target, and of its sources together.
    row_bytes: float  # What one row of features takes as floats.

    def _read_labels(self, labels: Array, loss: Any, subgroup: Array | None = None) -> None:
        self.losses, self.classes = read_labels(labels, loss)
        self.has_default_loss = loss is None
        for each in self.losses:
            refuse_score(
                each, Truth(as_targets(labels, self.classes), self.classes, None, subgroup)
            )

    def with_loss(self, loss: Any) -> Self:
        other = copy.copy(self)
        vars(other).pop("constants", None)
        other._read_labels(self.labels(), loss)
        return other

    def target_truth(self) -> Truth:
        return Truth(self.target_labels(), self.classes)

    @cached_property
    def constants(self) -> list[Array | None]:
        """For each loss, the best output for the target if the features are ignored."""
        return [best_constant(loss, self.target_truth()) for loss in self.losses]

    def first_row(self) -> Any:
        """Its features, where they may be anything but numbers."""
        return np.zeros((1, 1))

    def stripped(self, unlabelled: int) -> int:
        """How many of a finite target's labelled rows it takes to have so many unlabelled."""
        return 0

    def bayes_risk(self, loss: Loss) -> float | None:
        return None

    @abstractmethod
    def labels(self) -> Array:
        """Those of every row, or of a pilot sample."""

    @abstractmethod
    def target_labels(self) -> Array:
        """The target's, as `Rows` holds them."""

    @abstractmethod
    def default_grid(self, balanced: bool) -> tuple[list[int], list[int]]: ...

    @abstractmethod
    def largest_sizes(self, balanced: bool) -> tuple[int, int]: ...

    @abstractmethod
    def check_sizes(self, m: int, n: int, balanced: bool, unlabelled: int = 0) -> None: ...

    @abstractmethod
    def draw(self, request: Request, keys: Keys) -> list[Trial]:
        """One trial over the grid, in as many parts as have features of their own."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What decides the rows, under the names by which a store reports a change."""
