"""Make a `Table` from a DataFrame or a file."""

from collections.abc import Sequence

import pandas as pd

from oodlearn.arguments import listing
from oodlearn.reading.cells import find_columns, read_names
from oodlearn.reading.files import TableLike, is_untyped, read_table
from oodlearn.reading.kinds import mark_of
from oodlearn.tasks.labels import Losses, check_shared_classes
from oodlearn.tasks.tables.domains import Names, as_list, choose_rows
from oodlearn.tasks.tables.features import Choices, learn_features
from oodlearn.tasks.tables.table import Table
from oodlearn.typing import Array, Label


def as_frame(
    table: TableLike,
    label: Label,
    domain: Label,
    groups: Label | None = None,
    categorical: Names = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A task's table, in which the columns that hold names stay text, such as "007"."""
    text = [domain, *as_list(groups), *as_list(categorical)]
    return read_table(table, [label, domain], encoding, text=text)


def table_from_frame(
    table: TableLike,
    label: Label,
    domain: Label,
    target: Label,
    source: Names,
    features: Sequence[Label] | None,
    groups: Label | None,
    loss: Losses,
    encode: bool,
    categorical: Names = None,
    encoding: str | None = None,
) -> Table:
    """The table of `Task.from_table`, which describes the arguments."""
    frame = as_frame(table, label, domain, groups, categorical, encoding)
    label, domain, *grouping = roles = find_columns([label, domain, *as_list(groups)], frame)
    if label in roles[1:]:
        raise ValueError(f"{label!r} is the label, so it cannot be the domain or the groups too.")
    others = [name for name in frame.columns if name not in roles]
    chosen = list(
        dict.fromkeys(find_columns(others if features is None else as_list(features), frame))
    )
    if label in chosen:
        raise ValueError(f"{label!r} is the label, so it cannot be a feature too.")
    codes = find_columns(as_list(categorical), frame)
    if stray := [name for name in codes if name not in chosen]:
        raise ValueError(f"categorical= takes features, and {listing(stray)} is not among them.")

    mark, labels = mark_of(frame), frame[label]
    if is_untyped(frame) and labels.dtype.kind in "iu":
        labels = labels.astype(float)  # As they would be with one of them missing.
    rows = choose_rows(labels, frame[domain], target, source, mark)
    frame = frame if rows.wanted.all() else frame[rows.wanted]
    units = _number_groups(frame[grouping[0]]) if grouping else None
    frame = frame.drop(columns=[name for name in roles if name not in chosen])
    choices = Choices(None if features is None else chosen, codes, units, encode, is_untyped(frame))
    frame.attrs = {}  # pandas would copy them for each column.
    encoder, grouped, notes = learn_features(frame, rows.labels, rows.domain, mark, choices)
    X = encoder.transform(frame)
    del frame, labels  # `Table` copies X, and a large file should not be held three times.

    notes = rows.notes + notes
    data = Table(X, rows.labels, rows.domain, grouped, loss, notes, rows.sides, encoder=encoder)
    check_shared_classes(data.y, data.classes, data.domain, rows.sides)
    classes = "" if data.classes is None else f" ({listing(data.classes, 10)})"
    sides = f"Target {listing(rows.sides[:1])}; source {listing(rows.sides[1:])}"
    data.notes.insert(0, f"{sides}; label {label!r}{classes}.")
    return data


def _number_groups(column: pd.Series) -> Array:
    codes, _ = pd.factorize(read_names(column))
    if (codes < 0).any():
        raise ValueError(
            f"Column {column.name!r} has no group "
            f"in row {listing([column.index[codes.argmin()]])}. "
            "Give every row a group, or leave those rows out."
        )
    return codes
