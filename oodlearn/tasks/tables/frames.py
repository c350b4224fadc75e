"""Make a `Table` from what users hold: arrays, DataFrames and files."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy.sparse import issparse

from oodlearn.arguments import listing
from oodlearn.reading.cells import (
    decimal_mark,
    merged_spellings,
    read_column,
    read_label,
    read_names,
    spelling,
)
from oodlearn.reading.encoder import encode_features
from oodlearn.sampling.rows import TARGET
from oodlearn.tasks.labels import as_labels
from oodlearn.tasks.tables.table import Table
from oodlearn.typing import Array


def table_from_arrays(target: Any, source: Any, loss: Any) -> Table:
    several = isinstance(source, list) and all(isinstance(each, tuple) for each in source)
    sides = [target, *(source if several else [source])]
    if len(sides) < 2 or not all(isinstance(s, tuple | list) and len(s) == 2 for s in sides):
        raise ValueError("target and source must each be a pair (X, y).")
    if any(issparse(X) for X, _ in sides):
        raise ValueError("Sparse features are not supported. Convert them with X.toarray().")
    ys = [as_labels(y) for _, y in sides]
    for i, ((X, _), y) in enumerate(zip(sides, ys, strict=True)):
        if len(X) != len(y) or not len(y):
            side = "source" if i else "target"
            raise ValueError(f"The {side} has {len(X)} rows of X and {len(y)} labels.")
    if len({y.dtype.kind == "U" for y in ys}) > 1:
        raise ValueError("One side's labels are text and another's are numbers. Use one kind.")
    domain = np.repeat(np.arange(len(sides)) + TARGET, [len(y) for y in ys])
    labels = np.concatenate(ys)
    if labels.dtype.kind == "U":
        labels = as_labels(read_names(pd.Series(labels)))

    features = _stack([X for X, _ in sides])
    if isinstance(features, np.ndarray):
        return Table(features, labels, domain, None, loss, [])
    mark = decimal_mark(features[name] for name in features)
    X, notes = encode_features(features, domain < 0, mark, chosen=False)
    return Table(X, labels, domain, None, loss, notes)


def _stack(sides: list[Any]) -> Any:
    """All sides' features: a finite array as it is, anything else as a DataFrame to encode."""
    if all(isinstance(X, pd.DataFrame) for X in sides):
        for X in sides[1:]:
            if unmatched := set(X.columns) ^ set(sides[0].columns):
                raise ValueError(f"Only one of target and source has {listing(unmatched)}.")
        return pd.concat(sides, ignore_index=True)
    arrays = [X[:, None] if X.ndim == 1 else X for X in map(np.asarray, sides)]
    if len(shapes := {X.shape[1:] for X in arrays}) > 1:
        raise ValueError(f"Target and source rows must have one shape, not {sorted(shapes)}.")
    stacked = np.concatenate(arrays)
    if stacked.dtype.kind not in "biuf":
        return pd.DataFrame(stacked)
    if len(infinite := np.argwhere(np.isinf(stacked))):
        row, column = infinite[0][:2]
        raise ValueError(
            f"Column {column} is infinite in row {row}, counting from the target's first."
        )
    return np.ascontiguousarray(stacked, dtype=float)


def as_frame(table: Any, label: Any, domain: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    from oodlearn.reading.files import read_file

    return read_file(table, label, domain)


def find(wanted: Any, among: Sequence[Any], what: str) -> Any:
    """The one of `among` that the user means, whatever its case, spacing or number type."""
    exact = [each for each in among if type(each) is type(wanted) and each == wanted]
    close = exact or [each for each in among if spelling(each) == spelling(wanted)]
    with suppress(ValueError, TypeError):
        number = float(wanted)
        close = close or [each for each in among if pd.to_numeric(each, errors="coerce") == number]
    if len(close) > 1:
        raise ValueError(f"More than one {what} is called {wanted!r}. Rename one of them.")
    if not close:
        raise ValueError(f"There is no {what} {wanted!r}. There are: {listing(among)}.")
    return close[0]


def table_from_frame(
    table: Any,
    label: Any,
    domain: Any,
    target: Any,
    source: Any,
    features: Sequence[Any] | None,
    groups: Any,
    loss: Any,
    encode: bool,
) -> Table:
    frame = as_frame(table, label, domain)
    names = list(frame.columns)
    roles = [find(name, names, "column") for name in (label, domain, groups) if name is not None]
    columns = _feature_names(features, names, roles)
    mark = decimal_mark(frame[name] for name in [roles[0], *columns])
    rows = _choose_rows(frame[roles[0]], frame[roles[1]], target, source, mark)

    X, notes = frame[columns][rows.wanted], rows.notes
    if encode:
        X, left_out = encode_features(X, rows.domain < 0, mark, chosen=features is not None)
        notes += left_out
    elif frame.attrs.get("cells") == "text":
        X = X.apply(read_column, mark=mark)
    units = None if groups is None else _number_groups(frame[roles[2]][rows.wanted])
    data = Table(X, rows.labels, rows.domain, units, loss, notes, rows.sides)
    classes = "" if data.classes is None else f" ({listing(data.classes, 10)})"
    sides = f"Target {listing(rows.sides[:1])}; source {listing(rows.sides[1:])}"
    data.notes.insert(0, f"{sides}; label {roles[0]!r}{classes}.")
    return data


class _ChosenRows(NamedTuple):
    wanted: Array  # A mask of the frame's rows.
    labels: Array
    domain: Array
    sides: list[Any]  # The target's name, then the sources'.
    notes: list[str]


def _choose_rows(
    raw_labels: pd.Series, raw_domains: pd.Series, target: Any, source: Any, mark: str | None
) -> _ChosenRows:
    """The rows of the target and the sources that have a label."""
    domains = read_names(raw_domains)
    # A line of notes under the table may look like a domain, but has no label.
    unlabelled = raw_labels.isna() & domains.notna()
    number, sides = _number_domains(domains.mask(unlabelled), target, source)
    wanted = ~np.isnan(number)
    labels = read_label(raw_labels[wanted], mark)

    unlabelled &= domains.isin(sides) | (source is None)
    lacking = {"domain": domains.isna().sum(), "label": labels.isna().sum() + unlabelled.sum()}
    notes = [f"{n:,} row(s) with no {what} were left out." for what, n in lacking.items() if n]
    notes += merged_spellings(raw_domains, domains) + merged_spellings(raw_labels[wanted], labels)

    wanted[wanted] = labels.notna().to_numpy()
    labels, number, name = labels.dropna(), number[wanted].astype(np.int64), raw_labels.name
    for side in np.flatnonzero(np.bincount(number - TARGET, minlength=len(sides)) == 0):
        raise ValueError(f"No row of the domain {sides[side]!r} has a label in {name!r}.")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError(f"Column {name!r} is infinite in row {np.isinf(labels).idxmax()}.")
    return _ChosenRows(wanted, as_labels(labels), number, sides, notes)


def _feature_names(features: Sequence[Any] | None, names: list[Any], roles: list[Any]) -> list[Any]:
    if roles[0] in roles[1:]:
        raise ValueError(
            f"{roles[0]!r} is the label, so it cannot be the domain or the groups too."
        )
    if isinstance(features, str):
        features = [features]
    wanted = [name for name in names if name not in roles] if features is None else features
    columns = list(dict.fromkeys(find(name, names, "column") for name in wanted))
    if roles[0] in columns:
        raise ValueError(f"{roles[0]!r} is the label, so it cannot be a feature too.")
    return columns


def _number_domains(domains: pd.Series, target: Any, source: Any) -> tuple[Array, list[Any]]:
    """Each row's `sample_domain`, or NaN outside the task; and the domains in that order."""
    present = domains.dropna().unique().tolist()
    if not present:
        raise ValueError(f"No row has both a label and a value in {domains.name!r}.")
    target = find(target, present, "domain")
    if source is None:
        sources = sorted((each for each in present if each != target), key=spelling)
    else:
        wanted = sorted(source, key=str) if isinstance(source, set) else source
        wanted = wanted if is_list_like(wanted) else [wanted]
        sources = list(dict.fromkeys(find(each, present, "domain") for each in wanted))
    if not sources or target in sources:
        raise ValueError(
            f"The source must be one or more domains other than the target {target!r}. "
            f"There are: {listing(present)}."
        )
    numbers = {name: TARGET + i for i, name in enumerate([target, *sources])}
    return np.array(domains.map(numbers).to_numpy(float, na_value=np.nan)), [target, *sources]


def _number_groups(column: pd.Series) -> Array:
    codes, _ = pd.factorize(read_names(column))
    if (codes < 0).any():
        raise ValueError(
            f"Column {column.name!r} has no group "
            f"in row {listing([column.index[codes.argmin()]])}. "
            "Give every row a group, or leave those rows out."
        )
    return codes
