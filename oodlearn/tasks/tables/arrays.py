"""Make a `Table` from pairs of features and labels, which are taken as they are."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix, issparse

from oodlearn.arguments import listing
from oodlearn.reading import read_table
from oodlearn.reading.kinds import mark_of
from oodlearn.sampling.features import as_features, stack
from oodlearn.sampling.rows import TARGET
from oodlearn.tasks.data import Stage
from oodlearn.tasks.labels import Losses, as_labels, check_shared_classes
from oodlearn.tasks.tables.examples import Examples
from oodlearn.tasks.tables.features import Choices, learn_features
from oodlearn.tasks.tables.leaks import with_repeats
from oodlearn.tasks.tables.table import Table
from oodlearn.typing import Array, Features

Pair = tuple[Features, ArrayLike]


def table_from_arrays(
    target: Pair,
    source: Pair | list[Pair],
    loss: Losses,
    stage: Stage | None = None,
    separate: bool = False,
) -> Table:
    """The table of `Task.from_arrays`, which describes the arguments."""
    several = isinstance(source, list) and all(isinstance(each, tuple) for each in source)
    sides: list = [target, *(source if several else [source])]
    if len(sides) < 2 or not all(isinstance(s, tuple | list) and len(s) == 2 for s in sides):
        raise ValueError("target and source must each be a pair (X, y).")
    ys = [as_labels(y) for _, y in sides]
    for i, ((X, _), y) in enumerate(zip(sides, ys, strict=True)):
        if (rows := X.shape[0] if issparse(X) else len(X)) != len(y) or not len(y):
            side = "source" if i else "target"
            raise ValueError(f"The {side} has {rows} rows of X and {len(y)} labels.")
    if len({y.dtype.kind == "U" for y in ys}) > 1:
        raise ValueError("One side's labels are text and another's are numbers. Use one kind.")
    domain = np.repeat(np.arange(len(sides)) + TARGET, [len(y) for y in ys])
    labels = np.concatenate(ys)
    features, encoder = _stack([X for X, _ in sides]), None
    if not isinstance(features, pd.DataFrame):
        X, only_copies = features, True
        groups, notes = with_repeats(_keys(X), None)
    else:
        choices = Choices()
        if not all(hasattr(X, "columns") for X, _ in sides):
            features = features.infer_objects()
            text = features.select_dtypes(exclude=["number", "bool"]).columns
            features = features.astype(dict.fromkeys(text, "category"))
            choices = Choices(features=list(features.columns))
        encoder, groups, only_copies, notes = learn_features(
            features, labels, domain, mark_of(features), choices
        )
        X = encoder.transform(features)
    examples = Examples(X, labels, domain, groups, only_copies)
    table = Table(examples, loss, notes, (), encoder, stage, separate)
    if not (separate or stage):  # The stages of a sequence may each bring new classes.
        check_shared_classes(table.y, table.classes, table.domain)
    return table


def _keys(X: Any) -> list[Array]:
    """Columns in which copies of a row agree. A hash of many features counts as two."""
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return list(X.T)
    if issparse(X):
        return [X @ np.random.default_rng(0).random(X.shape[1])] * 2
    rows = X if X.ndim == 1 else np.array([blake2b(row.tobytes()).digest() for row in X], object)
    return [pd.factorize(rows)[0].astype(float)] * 2


def _stack(sides: Sequence[Features]) -> Any:
    """All sides' features: as they are, but for frames and mixed cells, which are to be encoded."""
    if all(hasattr(X, "columns") for X in sides):
        frames = [read_table(X, ()) for X in sides]
        for frame in frames[1:]:
            if unmatched := set(frame.columns) ^ set(frames[0].columns):
                raise ValueError(f"Only one of target and source has {listing(unmatched)}.")
        return pd.concat(frames, ignore_index=True)
    arrays = [as_features(X) for X in sides]
    if len(shapes := {X.shape[1:] for X in arrays}) > 1:
        raise ValueError(f"Target and source rows must have one shape, not {sorted(shapes)}.")
    stacked = stack([csr_matrix(X) for X in arrays] if any(map(issparse, arrays)) else arrays)
    if issparse(stacked) or stacked.ndim == 1:
        return stacked
    if stacked.dtype.kind not in "biuf":
        return pd.DataFrame(stacked)
    if stacked.dtype.kind == "f" and len(infinite := np.argwhere(np.isinf(stacked))):
        row, column = infinite[0][:2]
        raise ValueError(
            f"Column {column} is infinite in row {row}, counting from the target's first."
        )
    return np.ascontiguousarray(stacked)
