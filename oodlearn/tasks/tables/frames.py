"""Make a `Table` from a DataFrame or a file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from oodlearn.arguments import listing
from oodlearn.reading.cells import find_columns, read_names
from oodlearn.reading.files import TableLike, is_untyped, read_table
from oodlearn.reading.kinds import mark_of, read_times
from oodlearn.tasks.labels import Losses, check_shared_classes
from oodlearn.tasks.tables.domains import Names, as_list, choose_rows
from oodlearn.tasks.tables.examples import Examples
from oodlearn.tasks.tables.features import Choices, learn_features
from oodlearn.tasks.tables.table import Table
from oodlearn.typing import Array, Label


@dataclass(frozen=True)
class Roles:
    """The columns that a user names, as `Task.from_table` describes them."""

    label: Label
    domain: Label
    features: Sequence[Label] | None = None
    groups: Label | None = None
    categorical: Names = None
    time: Label | None = None
    text: Names = None
    subgroups: Label | None = None

    @classmethod
    def among(cls, **options: Any) -> Roles:
        return cls(**{each.name: options.get(each.name) for each in fields(cls)})  # type: ignore[arg-type]

    def read(self, table: TableLike, encoding: str | None) -> pd.DataFrame:
        """The table, in which the columns that hold names stay text, such as "007"."""
        names = self.domain, self.groups, self.categorical, self.text, self.subgroups
        text = [name for each in names for name in as_list(each)]
        return read_table(table, [self.label, self.domain], encoding, text=text)

    def found_in(self, frame: pd.DataFrame) -> Roles:
        """As the table spells them, and with the features listed if they were named."""
        found: dict[str, Any] = {}
        for role, names in vars(self).items():
            columns = list(dict.fromkeys(find_columns(as_list(names), frame)))
            several = role in ("features", "categorical", "text")
            found[role] = None if names is None else columns if several else columns[0]
        for role, names in list(found.items())[1:]:
            if found["label"] in as_list(names):
                raise ValueError(
                    f"{found['label']!r} is the label, so it cannot be in {role}= too."
                )
        if found["features"] is not None:
            found["features"] = list(dict.fromkeys(found["features"] + as_list(found["text"])))
        return Roles(**found)


def table_from_frame(
    table: TableLike,
    roles: Roles,
    target: Names,
    source: Names,
    loss: Losses,
    choices: Choices,
    encoding: str | None,
    separate: bool,
) -> Table:
    """The table of `Task.from_table`, which describes the arguments."""
    whole = roles.read(table, encoding)
    roles, mark = roles.found_in(whole), mark_of(whole)
    choices = _choices(roles, whole, choices)
    labels = whole[roles.label]
    if choices.untyped and labels.dtype.kind in "iu":
        labels = labels.astype(float)  # As they would be with one of them missing.
    rows = choose_rows(labels, whole[roles.domain], target, source, mark)
    frame, spare = whole if rows.wanted.all() else whole[rows.wanted], whole[rows.unlabelled]
    groups, subgroup = (_numbered(frame, name) for name in (roles.groups, roles.subgroups))
    time = None if roles.time is None else read_times(frame[roles.time], mark)
    if roles.groups is not None:  # Otherwise a test row's group would be trained on.
        names = read_names(whole[roles.groups])
        spare = spare[~names[rows.unlabelled].isin(names[rows.wanted]).to_numpy()]

    frame = frame.drop(columns=_no_features(roles))
    frame.attrs = {}  # pandas would copy them for each column.
    choices = choices._replace(groups=groups)
    encoder, together, only_copies, notes = learn_features(
        frame, rows.labels, rows.domain, mark, choices
    )
    examples = Examples(
        encoder.transform(frame), rows.labels, rows.domain, together, only_copies, time, subgroup
    )
    if len(spare) and (only_copies or groups is not None):
        with suppress(ValueError):  # Rows without a label are often remarks, and no data.
            examples = replace(examples, unlabelled=encoder.transform(spare))
    del whole, frame, labels  # `Table` copies X, and a large file should not be held three times.

    data = Table(
        examples, loss, rows.notes + notes, rows.sides, encoder, None, separate, roles.label
    )
    if not separate:
        check_shared_classes(data.y, data.classes, data.domain, rows.sides)
    data.notes[:0] = _headline(data, rows.sides, roles)
    return data


def _choices(roles: Roles, frame: pd.DataFrame, given: Choices) -> Choices:
    features, codes = as_list(roles.features), as_list(roles.categorical)
    if roles.features is not None and not features:
        raise ValueError("features is empty. Name some columns, or leave it out to use them all.")
    others = _no_features(roles)
    usable = features or find_columns([name for name in frame.columns if name not in others], frame)
    if stray := [name for name in codes + as_list(roles.text) if name not in usable]:
        raise ValueError(f"categorical= and text= take features, and {listing(stray)} is none.")
    if given.embed is not None and not (roles.text and given.encode):
        raise ValueError("embed= needs text=, the columns to embed, and encode=True.")
    text, untyped = as_list(roles.text), is_untyped(frame)
    return given._replace(features=features or None, categorical=codes, text=text, untyped=untyped)


def _no_features(roles: Roles) -> list[Label]:
    others = roles.label, roles.domain, roles.groups, roles.time
    return list(
        {name for name in others if name is not None and name not in (roles.features or ())}
    )


def _numbered(frame: pd.DataFrame, name: Label | None) -> Array | None:
    if name is None:
        return None
    codes, _ = pd.factorize(read_names(frame[name]))
    if (codes < 0).any():
        raise ValueError(
            f"Column {name!r} has no group in row {listing([frame.index[codes.argmin()]])}. "
            "Give every row a group, or leave those rows out."
        )
    return codes


def _headline(data: Table, sides: list[Label], roles: Roles) -> list[str]:
    notes = [
        f"Target {listing(sides[:1])}; source {listing(sides[1:], 12)}; label {roles.label!r}."
    ]
    if data.classes is not None:
        counts = np.bincount(data.target_labels(), minlength=len(data.classes))
        shown = [f"{count:,} {listing([k])}" for k, count in zip(data.classes, counts, strict=True)]
        notes.append(
            f"The target's classes: {', '.join(shown[:12])}{' and more' * (len(shown) > 12)}."
        )
    if roles.time is not None and data.layout.testable is not None:
        late = np.count_nonzero(data.layout.testable)
        notes.append(f"By {roles.time!r}, the latest {late:,} target rows are the test rows.")
    return notes
