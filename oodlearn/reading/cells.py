"""Read a column as people type it: numbers in either notation, gaps, and careless spellings."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from oodlearn.arguments import listing

NO_VALUE = {"", "?", "n/a", "#n/a"}
NO_NUMBER = NO_VALUE | {"na", "nan", "null", "-", "–", "—", "."}  # Among text, "NA" is a name.

_DECORATION = re.compile(r"[$€£%]|(?<=\d)[\s'’](?=\d{3}(?!\d))")
_NOTATIONS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
        r"|[+-]?inf(inity)?"
    )
    for mark, other in (".,", ",.")
}


def _tidy(value: Any) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return " ".join(str(value).split()).casefold()


def spelling(value: Any) -> str:
    """What is left of a name without its case, spacing, Unicode form and closing full stop."""
    name = unicodedata.normalize("NFKC", _tidy(value))
    return name.removesuffix(".") or name


def _number(text: str, mark: str) -> float | None:
    """The number that `text` spells if `mark` is the decimal mark."""
    bare = _DECORATION.sub("", text).strip().replace("−", "-")
    if bare[:1] == "(" and bare[-1:] == ")":  # An accountant's minus sign.
        bare = "-" + bare[1:-1].strip()
    if not _NOTATIONS[mark].fullmatch(bare):
        return None
    number = float(bare.replace("," if mark == "." else ".", "").replace(",", "."))
    return number / 100 if "%" in text else number


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """The decimal mark of a table, where its first rows show one and not the other."""
    shown = set()
    for column in columns:
        if not is_numeric_dtype(column):
            for text in {_tidy(v) for v in column.iloc[:1000].tolist() if isinstance(v, str)}:
                readable = [mark for mark in ".," if _number(text, mark) is not None]
                shown.update(readable if len(readable) == 1 else [])
    return shown.pop() if len(shown) == 1 else None


def read_column(column: pd.Series, mark: str | None) -> pd.Series:
    """Numbers if that is what the column mostly holds, otherwise text. Gaps become missing."""
    if is_bool_dtype(column) or is_numeric_dtype(column):
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        return read_names(column)
    codes, values = pd.factorize(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    numbers = _read_numbers(column, values.tolist(), counts, mark)
    if numbers is None:
        return read_names(column)
    return pd.Series(np.append(numbers, np.nan)[codes], column.index, name=column.name)


def read_names(column: pd.Series) -> pd.Series:
    """Values that differ only in case or spacing become one, under their commonest spelling."""
    if is_bool_dtype(column) or is_numeric_dtype(column):
        return column
    codes, values = pd.factorize(column)
    keys = [spelling(value) for value in values]
    names: dict[str, Any] = dict.fromkeys(NO_VALUE)
    for i in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable"):
        names.setdefault(keys[i], values[i].strip() if isinstance(values[i], str) else values[i])
    merged = np.array([*(names[key] for key in keys), None], dtype=object)
    return pd.Series(merged[codes], column.index, name=column.name, dtype=object)


def merged_spellings(raw: pd.Series, names: pd.Series) -> list[str]:
    """A note on the values that `read_names` took to be one, if there are any."""
    if is_numeric_dtype(names) or raw[names.notna().to_numpy()].nunique() == names.nunique():
        return []
    others = set(raw[names.notna().to_numpy()].unique()) - set(names.unique())
    shown = listing(sorted(others, key=str), 5)
    return [f"In column {raw.name!r}, other spellings were merged into the commonest: {shown}."]


def read_label(column: pd.Series, mark: str | None) -> pd.Series:
    """As any column, except that "NA" beside yes and no can only be a gap."""
    labels = read_column(column, mark)
    if not is_numeric_dtype(labels):
        names = {spelling(value): value for value in labels.dropna().unique()}
        if set(names) - {"na"} in ({"yes", "no"}, {"true", "false"}) and "na" in names:
            return labels.mask(labels == names["na"])
    return labels


def _read_numbers(column: pd.Series, values: list[Any], counts: Any, mark: str | None) -> Any:
    if values and mark != ",":
        with suppress(ValueError, TypeError):  # Plain numbers, at the speed of numpy.
            if "_" not in "".join(values):
                return np.array(
                    [value if value not in NO_NUMBER else "nan" for value in values], float
                )
    texts = [_tidy(value) for value in values]
    gap = np.array([text in NO_NUMBER for text in texts], dtype=bool)

    def read(mark: str) -> Any:  # A spreadsheet's cell may hold a number already.
        cells = zip(values, texts, strict=True)
        return np.array([_number(t, mark if isinstance(v, str) else ".") for v, t in cells], float)

    point = read(".")
    comma = read(",") if mark == "," or any("," in text for text in texts) else point
    readable = ~(np.isnan(point) & np.isnan(comma))
    if 2 * readable.sum() <= (~gap).sum() and 2 * counts[readable].sum() <= counts[~gap].sum():
        return None if (~gap).any() or not len(values) else point
    whole = [each for each in (point, comma) if not np.isnan(each[~gap]).any()]
    if not whole:
        best = min((point, comma), key=lambda each: counts[np.isnan(each)].sum())
        stray = values[int((np.isnan(best) & ~gap).argmax())]
        raise ValueError(
            f"Column {column.name!r} holds numbers, "
            f"but row {listing([(column == stray).idxmax()])} "
            f"has {stray!r}. Correct it, or empty the cell to make it a gap."
        )
    if len(whole) == 1 or np.array_equal(point, comma, equal_nan=True):
        return whole[0]
    if mark is None:
        raise ValueError(
            f"In column {column.name!r}, {values[int(((point != comma) & ~gap).argmax())]!r} may "
            "have a decimal mark or a thousands separator. Save it without thousands separators "
            "and with decimal points."
        )
    return point if mark == "." else comma
