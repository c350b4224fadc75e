"""Read numbers as people type them: in either notation, with a currency, per cent or a unit."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from oodlearn.arguments import listing
from oodlearn.reading.cells import MISSING, TRUTH, is_yes_or_no, spelling, tidy
from oodlearn.typing import Array

FEW_VALUES = 15
CURRENCIES = "$€£¥₹"
_SCALES = {"%", "k"}  # A bare number beside these may be on either scale.
_SYMBOL = re.compile(f"[{CURRENCIES}%]")
_DECORATION = re.compile(rf"[{CURRENCIES}%]|(?<=\d)[\s'’](?=\d{{3}}(?!\d))|^'")
_UNIT = re.compile(r"(?<=\d)\s*((?:[^\W\d_]|°)[^\d\s]{0,9}(?:(?<=m)[23])?)$")
_NOTATIONS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
        r"|[+-]?inf(inity)?"
    )
    for mark, other in (".,", ",.")
}


def _parse(value: object, words: bool = True) -> tuple[float, float, str]:
    """A cell's number with a decimal point and with a decimal comma (or NaN), and its unit."""
    if isinstance(value, int | float | np.number):
        return float(value), float(value), ""
    text = unicodedata.normalize("NFKC", tidy(value))
    unit = "".join(_SYMBOL.findall(text))
    bare = _DECORATION.sub("", text).strip().replace("−", "-")
    if words and (word := _UNIT.search(bare)):
        bare, unit = bare[: word.start()], unit + re.sub(r"(?<=\w\w)s?\.?$", "", word[1])
    if bare[:1] == "(" and bare[-1:] == ")":  # An accountant's minus sign.
        bare = "-" + bare[1:-1].strip()
    point, comma = (
        float(bare.replace(other, "").replace(",", ".")) / (100 if "%" in unit else 1)
        if _NOTATIONS[mark].fullmatch(bare)
        else np.nan
        for mark, other in (".,", ",.")
    )
    return point, comma if isinstance(value, str) else point, unit


def decimal_mark(cells: Iterable[object]) -> str | None:
    """The decimal mark that these cells show, if they show one and not the other."""
    # Only the shape of a number matters, and many cells share one.
    text = "\0".join(cell for cell in cells if isinstance(cell, str) and len(cell) < 40)
    shapes = set(text.translate(str.maketrans("23456789", "1" * 8)).split("\0"))
    shown = {tuple(np.isnan(_parse(shape)[:2]).tolist()) for shape in shapes}
    point, comma = (False, True) in shown, (True, False) in shown
    return None if point == comma else "." if point else ","


class _Cells(NamedTuple):
    """A column's distinct values, each read as a number."""

    column: pd.Series
    codes: Array
    values: list[object]
    point: Array
    comma: Array
    units: Array
    given: Array  # False for a code for a missing value.

    @classmethod
    def of(cls, column: pd.Series, words: bool = True) -> _Cells:
        codes, distinct = pd.factorize(column)
        values = distinct.tolist()
        fields = [("point", float), ("comma", float), ("unit", object)]
        parsed = np.fromiter((_parse(value, words) for value in values), fields, len(values))
        given = ~(np.isnan(parsed["point"]) & np.isnan(parsed["comma"]))
        for i in np.flatnonzero(~given):
            given[i] = spelling(values[i]) not in MISSING
        return cls(column, codes, values, parsed["point"], parsed["comma"], parsed["unit"], given)

    @property
    def readable(self) -> Array:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    def refuse(self, wrong: Array, holds: str, advice: str) -> None:
        if wrong.any():
            first = int(wrong.argmax())
            row = self.column.index[(self.codes == first).argmax()]
            raise ValueError(
                f"Column {self.column.name!r} holds {holds}, "
                f"but row {listing([row])} has {self.values[first]!r}. {advice}"
            )


class Notation(NamedTuple):
    """How a column writes its numbers."""

    mark: str | None = None  # The decimal mark, where it is known.
    unit: str = ""

    def read(self, column: pd.Series) -> Array:
        """The column as floats, with NaN for missing values. Each cell is read on its own."""
        if column.dtype == float:
            return column.to_numpy()
        if is_numeric_dtype(column):
            return column.to_numpy(dtype=float, na_value=np.nan)
        cells = _Cells.of(column)
        cells.refuse(cells.given & ~cells.readable, "numbers", _CORRECT)
        allowed = ["", self.unit] if self.unit else ["", *CURRENCIES]
        holds = f"numbers in {self.unit!r}" if self.unit else "plain numbers"
        cells.refuse(cells.readable & ~np.isin(cells.units, allowed), holds, _CONVERT)
        first, second = (cells.point, cells.comma)[:: -1 if self.mark == "," else 1]
        for i in np.flatnonzero((first < second) | (first > second)) if self.mark is None else ():
            if "," in str(cells.values[i]):
                raise ValueError(
                    f"In column {column.name!r}, {cells.values[i]!r} may have a decimal mark or a "
                    "thousands separator. Save it without thousands separators and with decimal "
                    "points."
                )
        return np.append(np.where(np.isnan(first), second, first), np.nan)[cells.codes]


_CORRECT = "Correct it, or empty the cell to make it a missing value."
_CONVERT = "Convert the column to one unit."
_OR_CATEGORIES = " If its values are categories, name it in categorical=."


def notation_of(column: pd.Series, mark: str | None, words: bool = True) -> Notation | None:
    """How a column writes its numbers, or None if it holds text.

    Args:
        column: The cells as they were given.
        mark: The decimal mark of the rest of the table, if known.
        words: Whether a word after a number may be its unit.
    """
    if is_numeric_dtype(column):
        return Notation(mark)
    if len(column) > 1000 and not _Cells.of(column.dropna().iloc[:1000], words).readable.any():
        return None
    cells = _Cells.of(column, words)
    if not cells.given.any():
        return Notation(mark)
    if not _holds_numbers(cells):
        return None
    units = sorted(set(cells.units[cells.readable]) - {""})
    if units and _are_suffixes(cells, units):
        return None
    otherwise = _OR_CATEGORIES * words
    cells.refuse(cells.given & ~cells.readable, "numbers", _CORRECT + otherwise)
    unit = cells.units[cells.readable & (cells.units != "")][0] if units else ""
    bare = (cells.units == "") & ((cells.point == 0) | (unit not in _SCALES))
    other = cells.readable & (cells.units != unit) & ~bare
    cells.refuse(other, f"numbers in {unit!r}", _CONVERT + otherwise)

    no_point, no_comma = (np.isnan(each) & cells.readable for each in (cells.point, cells.comma))
    if no_point.any() and no_comma.any():
        rarer = min(no_point, no_comma, key=np.sum)
        cells.refuse(rarer, "numbers with another decimal mark", "Use one decimal mark.")
    return Notation("," if no_point.any() else "." if no_comma.any() else mark, unit)


def _holds_numbers(cells: _Cells) -> bool:
    """Whether the column is mostly numbers, and any text in it is a slip and no category."""
    counts = np.bincount(cells.codes[cells.codes >= 0])
    readable, given = cells.readable, cells.given
    if 2 * readable.sum() <= given.sum() and 2 * counts[readable].sum() <= counts[given].sum():
        return False
    text = np.flatnonzero(given & ~readable)
    if not len(text) or given.sum() > FEW_VALUES:
        return True
    if is_yes_or_no([spelling(cells.values[i]) for i in np.flatnonzero(given)]):
        return False
    return not all(counts[i] > 2 or re.search(r"\d", str(cells.values[i])) for i in text)


def _are_suffixes(cells: _Cells, units: list[str]) -> bool:
    """Whether what follows the numbers is part of a name, as in 2nd or 3b, and no unit."""
    if any(map(_SYMBOL.search, units)):
        return False
    values = int(cells.readable.sum())
    if len(units) == 1:
        return values <= FEW_VALUES and 2 * (cells.units[cells.readable] != "").sum() < values
    letters = all(len(unit) == 1 for unit in units)
    spaced = all(" " in str(cells.values[i]) for i in np.flatnonzero(cells.units == units[0]))
    if len(units) > 3 and not (spaced and len(units) <= 6):
        return True
    return values <= (FEW_VALUES if letters and not spaced else 3 * len(units))


def as_zero_or_one(column: pd.Series) -> pd.Series:
    """Any spelling of no or yes as 0 or 1, and other cells as they are."""
    if is_numeric_dtype(column):
        return column
    return column.astype(object).map(lambda cell: TRUTH.get(spelling(cell), cell))
