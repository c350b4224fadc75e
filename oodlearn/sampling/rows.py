"""Training rows: as users see them, and as learners get them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oodlearn.sampling.features import Form, form_of, take
from oodlearn.typing import Array, Features

TARGET = -1  # The `sample_domain` of a target row.


@dataclass(frozen=True)
class Sample:
    """The amalgamated dataset S(m, n): n target rows, then m source rows.

    `sample_domain` is -1 on target rows and counts the sources from 0. On a table, rows that
    share a number in `groups` are one group, or copies of one row.
    """

    X: Features
    y: Array
    sample_domain: Array
    groups: Array | None = None
    X_unlabelled: Features | None = None


@dataclass(slots=True)
class Rows:
    """Checked training rows.

    Attributes:
        X: The features, in one of the forms that the learner accepts.
        y: Positions in `classes`, or in regression the labels themselves.
        classes: The sorted classes, or None in regression.
        weight: A positive weight for each row, or None if all are 1.
        domain: Negative on target rows, and 0, 1, … on the sources'.
        groups: Rows that share a number are never split between training and validation.
        form: "matrix" (finite, C-ordered float64), "sparse", "frame" or "array".
        unlabelled: The features of further target rows, or None.
        target_classes: Where each domain has classes of its own, how many are the target's. They
            come first, and only they are predicted.
    """

    X: Any
    y: Array
    classes: Array | None = None
    weight: Array | None = None
    domain: Array | None = None
    groups: Array | None = None
    form: Form = "matrix"
    unlabelled: Any = None
    target_classes: int = 0

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> Array:
        """Each row's weight, never None."""
        return np.ones(len(self.y)) if self.weight is None else self.weight

    @property
    def labels(self) -> Array:
        """The labels as the user gave them."""
        return self.y if self.classes is None else self.classes[self.y]

    @property
    def n_classes(self) -> int:
        """The number of classes, which is 0 in regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def n_predicted(self) -> int:
        """The number of classes that a hypothesis chooses among."""
        return self.target_classes or self.n_classes

    @property
    def is_target(self) -> Array:
        """Whether each row is the target's."""
        assert self.domain is not None
        return self.domain < 0

    def lacks_class(self) -> bool:
        """Whether one of `classes` has no row here."""
        return self.classes is not None and not np.bincount(self.y, minlength=self.n_classes).all()

    def of_present_classes(self) -> tuple[Rows, Array]:
        """These rows without the classes that they lack, and the positions of the others."""
        assert self.classes is not None
        present = np.bincount(self.y).nonzero()[0]
        y, classes = present.searchsorted(self.y), self.classes[present]
        return replace(self, y=y, classes=classes, target_classes=0), present

    def sources(self) -> Array:
        """The numbers of the sources that have rows here."""
        assert self.domain is not None
        ordered = np.sort(self.domain[self.domain >= 0])  # Several times quicker than np.unique.
        return ordered[run_starts(ordered)[:-1]]

    def by_source(self, values: Array, target: Any) -> Array:
        """For each row its source's value, where `values` follow `sources`; or else `target`."""
        assert self.domain is not None
        return np.append(target, values)[self.sources().searchsorted(self.domain, "right")]

    def take(self, index: Array) -> Rows:
        """A copy of the rows at these positions."""
        return Rows(
            take(self.X, index),
            self.y[index],
            self.classes,
            None if self.weight is None else self.weight[index],
            None if self.domain is None else self.domain[index],
            None if self.groups is None else self.groups[index],
            self.form,
            self.unlabelled,
            self.target_classes,
        )

    def where(self, mask: Array) -> Rows:
        """The rows at which `mask` is true."""
        return self if mask.all() else self.take(mask.nonzero()[0])

    def with_features(self, X: Any, form: Form = "matrix", unlabelled: Any = None) -> Rows:
        """The same labels, weights, domains and groups."""
        return Rows(
            X,
            self.y,
            self.classes,
            self.weight,
            self.domain,
            self.groups,
            form,
            unlabelled,
            self.target_classes,
        )

    def transform(self, function: Callable[[Any], Any], form: Form | None = None) -> Rows:
        """With `function` applied to the features, those of the unlabelled rows too."""
        X, more = function(self.X), None if self.unlabelled is None else function(self.unlabelled)
        return self.with_features(X, form or form_of(X), more)

    def weighted(self, factor: Array) -> Rows:
        """These rows with their weights multiplied. Rows of weight zero are gone."""
        rows = self.with_features(self.X, self.form, self.unlabelled)
        rows.weight = weight = factor if self.weight is None else factor * self.weight
        if weight.min(initial=1) <= 0:
            rows = rows.take(weight.nonzero()[0])
        if not np.count_nonzero(rows.weights != 1):
            rows.weight = None
        return rows

    def units(self) -> Array:
        """Each row's group, numbered from 0 in order of appearance."""
        if self.groups is None:
            return np.arange(len(self))
        _, first, unit = np.unique(self.groups, return_index=True, return_inverse=True)
        return first.argsort().argsort()[unit]

    def folds(self, count: int) -> Array:
        """Each row's fold. Groups, and copies of one row, stay together."""
        return self.units() % count

    def as_numbers(self) -> Rows:
        """Numeric classes read as the values of a regression."""
        return replace(self, y=self.labels.astype(float), classes=None)


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values starts, and then where the last one ends."""
    is_first = np.ones(len(ordered) + 1, bool)
    is_first[1:-1] = ordered[1:] != ordered[:-1]
    return is_first.nonzero()[0]


def same_classes(a: Array | None, b: Array | None) -> bool:
    return a is b if a is None or b is None else np.array_equal(a, b)
