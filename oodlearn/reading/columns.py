"""An encoder for each kind of column. What it has learned is fixed, so rows are independent."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype
from pandas.api.types import is_numeric_dtype

from oodlearn.arguments import listing
from oodlearn.reading.cells import TRUTH, is_yes_or_no, spelling
from oodlearn.reading.numbers import Notation, as_zero_or_one
from oodlearn.typing import Array

NO_CATEGORY = "(missing)"  # CatBoost refuses NaN in a categorical column.


class Column(Protocol):
    """What `Encoder` asks of each kind."""

    @property
    def width(self) -> int:
        """The number of columns that it adds to the matrix."""

    def encode(self, cells: pd.Series) -> Array:
        """Those columns, with a row for each cell."""

    def convert(self, cells: pd.Series) -> pd.Series:
        """The column for a learner that takes a DataFrame."""


@dataclass(frozen=True)
class Numbers:
    """One column of floats. Durations are in days."""

    notation: Notation
    binary: bool = False  # Then yes and no may stand for 1 and 0.
    width = 1

    def encode(self, cells: pd.Series) -> Array:
        if cells.dtype.kind == "m":
            cells = cells / pd.Timedelta(days=1)
        values = self.notation.read(as_zero_or_one(cells) if self.binary else cells)
        if (infinite := np.isinf(values)).any():
            raise ValueError(
                f"Column {cells.name!r} is infinite "
                f"in row {listing([cells.index[infinite.argmax()]])}. "
                "Correct it, or empty the cell to make it a missing value."
            )
        return values[:, None]

    def convert(self, cells: pd.Series) -> pd.Series:
        return pd.Series(self.encode(cells)[:, 0], cells.index)


@dataclass(frozen=True)
class Categories:
    """An indicator for each of `values`. All are zero for any other value, or a missing one."""

    values: tuple[object, ...]
    others: tuple[object, ...] = ()  # Known values that get no indicator.

    @property
    def width(self) -> int:
        return len(self.values)

    def positions(self, cells: pd.Series) -> Array:
        """Each cell's place in `values` and then `others`, or -1: by its closest spelling."""
        codes, distinct = pd.factorize(cells)
        known = (*self.values, *self.others)
        readings = [lambda value: str(value).strip(), spelling]
        if is_yes_or_no([spelling(value) for value in known]):
            readings.append(lambda value: str(TRUTH.get(spelling(value))))
        readings.append(_as_number)
        found = np.full(len(distinct) + 1, -1)
        for reading in readings:
            places = {reading(value): place for place, value in enumerate(known)}
            for i in np.flatnonzero(found[:-1] < 0):
                found[i] = places.get(reading(distinct[i]), -1)
        return found[codes]

    def encode(self, cells: pd.Series) -> Array:
        return self.positions(cells)[:, None] == np.arange(self.width)

    def convert(self, cells: pd.Series) -> pd.Series:
        names = [spelling(v) if isinstance(v, float) else str(v) for v in self.values + self.others]
        names = list(dict.fromkeys([*names, NO_CATEGORY]))
        codes = self.positions(cells)
        codes[codes < 0] = names.index(NO_CATEGORY)
        return pd.Series(pd.Categorical.from_codes(codes, names), cells.index)


@dataclass(frozen=True)
class Vectors:
    """A cell holds `width` numbers, such as an embedding."""

    width: int

    def encode(self, cells: pd.Series) -> Array:
        X, known = np.full((len(cells), self.width), np.nan), cells.notna().to_numpy()
        vectors = np.array(cells[known].tolist(), float)
        if known.any() and (vectors.shape[1:] != (self.width,) or np.isinf(vectors).any()):
            raise ValueError(
                f"Column {cells.name!r} needs {self.width} finite numbers in each cell."
            )
        X[known] = vectors.reshape(-1, self.width)
        return X

    def convert(self, cells: pd.Series) -> pd.Series:
        return cells


def _as_number(value: object) -> str:
    """A spelling under which 7, "7.0" and "007" are one."""
    try:
        return repr(float(str(value)))
    except ValueError:
        return spelling(value)


@dataclass(frozen=True)
class AsGiven:
    """A column for a learner that does its own encoding, in the dtype that it first had."""

    dtype: np.dtype | ExtensionDtype
    width = 1

    def encode(self, cells: pd.Series) -> Array:
        return self.convert(cells).to_numpy()[:, None]

    def convert(self, cells: pd.Series) -> pd.Series:
        if isinstance(self.dtype, pd.CategoricalDtype):
            codes = Categories(tuple(self.dtype.categories)).positions(cells)
            return pd.Series(pd.Categorical.from_codes(codes, dtype=self.dtype), cells.index)
        if cells.dtype == self.dtype:
            return cells
        if not is_numeric_dtype(self.dtype):
            return cells.astype(self.dtype)
        numbers = Numbers(Notation(), binary=self.dtype.kind == "b").convert(cells)
        # Fractions and missing values do not fit a column of integers.
        fits = self.dtype.kind == "f" or (numbers % 1 == 0).all()
        return numbers.astype(self.dtype) if fits else numbers
