"""Turn feature columns into a matrix of numbers and indicators, with NaN for gaps."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from oodlearn.arguments import listing
from oodlearn.reading.cells import NO_NUMBER, merged_spellings, read_column, spelling
from oodlearn.typing import Array

MOST_CATEGORIES = 200
_ID_NAME = re.compile(r"(^|[\W_])id$")
_INDEX_NAME = re.compile(r"(^|[\W_])(index|row)$|^unnamed\b|^$")
_NUMBER_WITH_UNIT = re.compile(r"[<>~]?\s*[+-]?\d[\d.,]*\s*(?P<unit>[^\d\s]{0,8})")


def encode_features(
    columns: pd.DataFrame, is_target: Array, mark: str | None, chosen: bool
) -> tuple[Array, list[str]]:
    """The matrix, and notes on what was left out. Columns that were `chosen` never are.

    Indicators stand for the values that the target has, so no column comes from the source alone.
    """
    blocks, notes = [], []
    for name in columns:
        column = _read_feature(columns[name], mark)
        numbers = is_numeric_dtype(column) or is_bool_dtype(column)
        flaw = _row_numbers(column, is_target) if numbers else _no_categories(column)
        flaw = flaw if column.count() else "it holds no value"
        if flaw and not chosen:
            notes.append(f"Column {name!r} was left out: {flaw}.")
        elif numbers:
            blocks.append(_finite(column)[:, None])
        elif flaw:
            raise ValueError(f"Column {name!r} cannot be a feature: {flaw}. Leave it out.")
        else:
            notes += merged_spellings(columns[name], column)
            codes, values = pd.factorize(column)
            kept = sorted(
                set(codes[is_target].tolist()) - {-1},
                key=lambda k: (spelling(values[k]), str(values[k])),
            )
            blocks.append(codes[:, None] == np.array(kept, dtype=int))
    if not sum(block.shape[1] for block in blocks):
        raise ValueError(" ".join(["No feature column is left to learn from.", *notes]))
    return np.concatenate(blocks, axis=1, dtype=float), notes


def _read_feature(raw: pd.Series, mark: str | None) -> pd.Series:
    if raw.dtype.kind == "m":
        return raw / pd.Timedelta(days=1)
    if isinstance(raw.dtype, pd.CategoricalDtype):
        return raw
    column = read_column(raw, mark)
    if is_numeric_dtype(column):
        return column
    if column.nunique() == 1:  # Then case is all that it says, as in the genotypes AA, Aa and aa.
        return raw.where(column.notna()).astype("string").str.strip()
    texts = [str(value) for value in column.dropna().unique()[:100_000]]
    found = [_NUMBER_WITH_UNIT.fullmatch(text) for text in texts if spelling(text) not in NO_NUMBER]
    units = {match["unit"] if match and match[0][0] not in "<>~" else None for match in found} - {
        ""
    }
    if len(units) != 1 or not (unit := units.pop()):
        return column
    return read_column(column.astype("string").str.removesuffix(unit), mark)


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
    own, values = values[is_target & ~np.isnan(values)], values[~np.isnan(values)]
    if np.isinf(values).any() or (values % 1).any():
        return None
    name = spelling(column.name)
    if _ID_NAME.search(name) or str(column.name).endswith(("ID", "Id")):
        return "it is named like an id"
    if len(own) < 10 or len(pd.unique(own)) < len(own):
        return None
    counts_up = np.ptp(own) < is_target.sum() or (
        np.ptp(values) < len(column) and column.dropna().is_unique
    )
    return "it numbers the rows" if counts_up or _INDEX_NAME.search(name) else None


def _no_categories(column: pd.Series) -> str | None:
    values: Any = column.dropna().unique()
    if len(values) > min(MOST_CATEGORIES, max(10, column.count() // 2)):
        return f"its {len(values):,} different texts look like ids, dates or free text"
    if len(values) > 20 and all(
        isinstance(v, str) and _NUMBER_WITH_UNIT.fullmatch(v) for v in values
    ):
        return f"it mixes numbers and text, as in {values[0]!r}"
    return None
