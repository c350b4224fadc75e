"""A table's rows, with all that is known of each."""

from dataclasses import dataclass
from typing import Any

from oodlearn.sampling.features import take
from oodlearn.typing import Array


@dataclass(frozen=True)
class Examples:
    X: Any
    labels: Array
    domain: Array
    groups: Array | None = None  # Rows that share a number are never both trained and tested on.
    only_copies: bool = False  # Whether a number stands for a row and its copies, and no group.
    time: Array | None = None  # Numbers that rise with it.
    subgroup: Array | None = None
    unlabelled: Any = None  # The features of target rows that have no label.

    def take(self, index: Array) -> "Examples":
        def own(values: Array | None) -> Array | None:
            return None if values is None else values[index]

        labelled = take(self.X, index), self.labels[index], self.domain[index]
        facts = own(self.groups), self.only_copies, own(self.time), own(self.subgroup)
        return Examples(*labelled, *facts, self.unlabelled)
