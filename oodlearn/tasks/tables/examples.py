"""A table's rows, with all that is known of each."""

from dataclasses import dataclass, replace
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

    def take(self, index: Array) -> Examples:
        by_row = ("X", "labels", "domain", "groups", "time", "subgroup")
        known = {name: values for name in by_row if (values := getattr(self, name)) is not None}
        return replace(self, **{name: take(values, index) for name, values in known.items()})
