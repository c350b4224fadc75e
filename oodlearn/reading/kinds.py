"""Decide from a column's cells what kind it is."""

import re
import warnings
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from oodlearn.arguments import listing
from oodlearn.reading.cells import changed_spellings, read_names, spelling
from oodlearn.reading.columns import AsGiven, Categories, Column, Numbers, Vectors
from oodlearn.reading.numbers import Notation, decimal_mark, notation_of
from oodlearn.reading.texts import Embedded, Words, as_texts
from oodlearn.typing import Array

MOST_CATEGORIES = 200
_DATE_WORDS = {"date", "datum", "fecha", "day", "dob", "dt", "datetime", "timestamp", "time"}


class Reading(NamedTuple):
    """What a column turned out to be."""

    kind: Column | None  # None if it cannot be a feature.
    values: Array  # Its numbers, or a number for each distinct text; NaN where missing.
    flaw: str = ""  # Why it has no kind.
    notes: tuple[str, ...] = ()
    detailed: bool = False  # Whether each of `values` stands for many features.


def words_of(name: object) -> list[str]:
    """The words of a column's name, whether they are joined by signs or in camel case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())


def mark_of(frame: pd.DataFrame) -> str | None:
    """The decimal mark of a table, where its first rows show one and not the other."""
    text = [not is_numeric_dtype(dtype) for dtype in frame.dtypes]
    return frame.attrs.get("mark") or decimal_mark(frame.iloc[:1000, text].to_numpy().ravel())


def read_feature(
    cells: pd.Series, is_target: Array, mark: str | None, categorical: bool, chosen: bool
) -> Reading:
    """Learn a column's encoder.

    Args:
        cells: The column as it was given.
        is_target: A mask of the target's rows. Only their categories get an indicator.
        mark: The table's decimal mark, if known.
        categorical: Whether the user said that the column holds categories.
        chosen: Whether the user named it as a feature. Then its numbers are never dates.
    """
    if cells.dtype == object and not all(isinstance(cell, Hashable) for cell in cells.array):
        return _read_vectors(cells)
    if categorical or isinstance(cells.dtype, pd.CategoricalDtype):
        return _read_categories(cells, is_target, categorical)
    notation = Notation() if cells.dtype.kind in "mfiub" else notation_of(cells, mark)
    if notation is None:
        return _read_categories(cells, is_target, False)
    notation = notation._replace(mark=notation.mark or mark)
    values = Numbers(notation).encode(cells)[:, 0]
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(low):
        return Reading(Numbers(notation) if chosen else None, values, "it holds no value")
    if not chosen and not notation.unit and _are_dates(cells.name, values, low, high):
        dates = _read_categories(pd.Series(values, name=cells.name), is_target, False)
        return dates._replace(flaw="its numbers look like dates") if dates.flaw else dates
    binary = low >= 0 and high <= 1 and not (values % 1 > 0).any()
    return Reading(Numbers(notation, bool(binary)), values)


def read_text(cells: pd.Series, encode: bool, embed: str | None) -> Reading:
    """Learn the encoder of a column of free text."""
    texts = as_texts(cells)
    kind = AsGiven(cells.dtype) if not encode else Embedded.of(embed) if embed else Words.of(texts)
    return Reading(kind, pd.factorize(np.array(texts, object))[0].astype(float), detailed=True)


def _read_vectors(cells: pd.Series) -> Reading:
    try:
        kind = Vectors(len(cells.dropna().iloc[0]))
        key = kind.encode(cells) @ np.random.default_rng(0).random(kind.width)
    except ValueError, TypeError:
        flaw = "it holds lists or records"
        return Reading(None, np.full(len(cells), np.nan), flaw)
    return Reading(kind, key, detailed=kind.width > 2)


def _are_dates(name: object, values: Array, low: float, high: float) -> bool:
    """Whether numbers are a spreadsheet's days since 1900, Unix times, or as in 20240131."""
    if low < 10_000:
        return False
    whole, named = not (values % 1 > 0).any(), bool(_DATE_WORDS.intersection(words_of(name)))
    if high < 55_000:  # Salaries lie here too, but not all within ten years' worth of days.
        close = whole and low > 36_526 and 0 < high - low < 3653 and (values % 10 > 0).any()
        return bool(close or (named and words_of(name)[-1] not in ("time", "day")))
    if whole and 1900_01_01 <= low <= high <= 2100_12_31:
        return not ((values % 100 > 31) | (values // 100 % 100 > 12)).any()
    return named and any(0.5 * second < low <= high < 3 * second for second in (1e9, 1e12))


def _read_categories(cells: pd.Series, is_target: Array, declared: bool) -> Reading:
    names = cells
    if not isinstance(cells.dtype, pd.CategoricalDtype) and cells.nunique() <= 50 * MOST_CATEGORIES:
        names = read_names(cells)
        if names.nunique() == 1:  # Then case is all that it says, as in the genotypes AA and Aa.
            names = cells.where(names.notna()).astype("string").str.strip()
    codes, distinct = pd.factorize(names)
    values, count = np.where(codes < 0, np.nan, codes), len(distinct)
    if not count:
        return Reading(None, values, "it holds no value")
    if not declared and count > min(MOST_CATEGORIES, max(10, (codes >= 0).sum() // 2)):
        return Reading(
            None, values, f"its {count:,} different texts look like ids, dates or free text"
        )
    texts = distinct.tolist()
    if not declared and count > 20 and all(_is_bound(text) for text in texts):
        return Reading(None, values, f"it mixes numbers and text, as in {texts[0]!r}")

    order = sorted(range(count), key=lambda k: (spelling(texts[k]), str(texts[k])))
    own, borrowed = (
        set(np.unique(codes[side]).tolist()) - {-1} for side in (is_target, ~is_target)
    )
    kind = Categories(
        tuple(texts[k] for k in order if k in own), tuple(texts[k] for k in order if k not in own)
    )
    notes = [] if names is cells else changed_spellings(cells, names)
    if own and borrowed and not own & borrowed:
        notes.append(
            f"In column {cells.name!r}, source and target share no value "
            f"({kind.others[0]!r} against {kind.values[0]!r}), so the source says nothing about it."
        )
    return Reading(kind, values, "", tuple(notes))


def _is_bound(text: object) -> bool:
    return isinstance(text, str) and bool(
        re.fullmatch(r"[<>~]?\s*[+-]?\d[\d.,]*\s*[^\d\s]{0,8}", text)
    )


def read_times(cells: pd.Series, mark: str | None) -> Array:
    """Numbers that rise with time, from numbers, dates or ordered categories."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        times = cells.cat.codes.where(cells.notna())
    elif (
        is_numeric_dtype(cells)
        or cells.dtype.kind in "mM"
        or isinstance(cells.dtype, pd.PeriodDtype)
    ):
        times = cells
    else:
        times = _parse_times(cells.astype("string").str.strip().replace("", None), mark)
    if times.isna().any():
        raise ValueError(
            f"Column {cells.name!r} has no time in row {listing([times.isna().idxmax()])}. "
            "Give every row a date or a number, or leave those rows out."
        )
    return times.rank(method="dense").to_numpy(np.int64)


def _parse_times(texts: pd.Series, mark: str | None) -> pd.Series:
    if (
        numbers := pd.to_numeric(texts.str.replace(mark or ".", "."), "coerce")
    ).count() == texts.count():
        return numbers
    if (
        iso := pd.to_datetime(texts, "coerce", utc=True, format="ISO8601")
    ).count() == texts.count():
        return iso
    with warnings.catch_warnings(action="ignore"):  # That a first date does not fit the guess.
        readings = [
            pd.to_datetime(texts, "coerce", dayfirst, utc=True) for dayfirst in (True, False)
        ]
    first, second = sorted(readings, key=lambda each: -each.count())
    if second.count() == texts.count() and not first.rank().equals(second.rank()):
        raise ValueError(
            f"In column {texts.name!r}, {texts[first != second].iloc[0]!r} may have its day or its "
            "month first. Save the dates as in 2024-01-31."
        )
    return first


def read_label(cells: pd.Series, mark: str | None) -> pd.Series:
    """Numbers if that is what the labels mostly are, otherwise names. NaN where missing."""
    if not is_numeric_dtype(cells):
        categories = isinstance(cells.dtype, pd.CategoricalDtype)
        if categories or (notation := notation_of(cells, mark, words=False)) is None:
            return read_names(cells)
        cells = pd.Series(notation.read(cells), cells.index, name=cells.name)
    # A survey's codes for no answer, far from a few small whole numbers.
    coded = cells.isin([-9999, -999, -99, -9, 99, 999, 9999])
    others = cells[~coded].dropna()
    if coded.any() and others.nunique() > 1 and others.isin(range(11)).all():
        return cells.mask(coded)
    return cells
