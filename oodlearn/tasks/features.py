"""Turn feature columns into a matrix of numbers and indicators, with NaN for gaps."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from oodlearn.arguments import listing
from oodlearn.samples import Array
from oodlearn.tasks.cells import read_column, spelling

MOST_CATEGORIES = 200
_ID_NAME = re.compile(r"(^|[\W_])(id|index|row)$|^unnamed\b|^$")
_NUMBER_WITH_UNIT = re.compile(r"[<>~]?\s*[+-]?\d[\d.,]*\s*(?P<unit>[^\d\s]{0,8})")


def encode_features(
    columns: pd.DataFrame, is_target: Array, mark: str | None, chosen: bool
) -> tuple[Array, list[str]]:
    """The matrix, and notes on what was left out. Columns that were `chosen` never are.

    Indicators stand for the values that the target has, so no column comes from the source alone.
    """
    blocks, notes = [], []
    for name in columns:
        column = _without_unit(read_column(columns[name], mark), mark)
        numbers = is_numeric_dtype(column) or is_bool_dtype(column)
        flaw = _row_numbers(column, is_target) if numbers else _no_categories(column)
        if flaw and not chosen:
            notes.append(f"Column {name!r} was left out: {flaw}.")
        elif numbers:
            blocks.append(_finite(column)[:, None])
        elif flaw:
            raise ValueError(f"Column {name!r} cannot be a feature: {flaw}. Leave it out.")
        else:
            codes, values = pd.factorize(column)
            kept = sorted(set(codes[is_target].tolist()) - {-1}, key=lambda k: spelling(values[k]))
            blocks.append(codes[:, None] == np.array(kept, dtype=int))
    if not sum(block.shape[1] for block in blocks):
        raise ValueError(" ".join(["No feature column is left to learn from.", *notes]))
    return np.concatenate(blocks, axis=1, dtype=float), notes


def _without_unit(column: pd.Series, mark: str | None) -> pd.Series:
    """Numbers, where every cell is one with the same unit after it."""
    if is_numeric_dtype(column) or not column.count():
        return column
    match = _NUMBER_WITH_UNIT.fullmatch(str(column.dropna().iloc[0]))
    if not (match and (unit := match["unit"])):
        return column
    values = column.dropna().unique()
    if not all(re.fullmatch(rf"[+-]?\d[\d.,]*\s*{re.escape(unit)}", str(v)) for v in values):
        return column
    return read_column(column.str.removesuffix(unit), mark)


def _finite(column: pd.Series) -> Array:
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if (infinite := np.isinf(values)).any():
        raise ValueError(
            f"Column {column.name!r} is infinite "
            f"in row {listing([column.index[infinite.argmax()]])}. "
            "Correct it, or empty the cell to make it a gap."
        )
    return values


def _row_numbers(column: pd.Series, is_target: Array) -> str | None:
    """Ids would give the label away in a table that is sorted by it."""
    values = column.to_numpy(dtype=float, na_value=np.nan)
    own = values[is_target]
    if not np.isfinite(values).all() or (values % 1).any() or len(pd.unique(own)) < len(own):
        return None
    counts_up = len(own) >= 10 and (
        np.ptp(own) == len(own) - 1 or np.ptp(values) == len(values) - 1
    )
    named = _ID_NAME.search(spelling(column.name)) or str(column.name).endswith(("ID", "Id"))
    return "it numbers the rows" if counts_up or named else None


def _no_categories(column: pd.Series) -> str | None:
    values: Any = column.dropna().unique()
    if len(values) > min(MOST_CATEGORIES, max(10, column.count() // 2)):
        return f"its {len(values):,} different texts look like ids, dates or free text"
    if len(values) > 20 and all(
        isinstance(v, str) and _NUMBER_WITH_UNIT.fullmatch(v) for v in values
    ):
        return f"it mixes numbers and text, as in {values[0]!r}"
    return None
