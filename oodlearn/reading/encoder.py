"""Turn rows into what a learner takes, in the same way for a task's rows and for new ones."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from oodlearn.arguments import listing
from oodlearn.reading.cells import find_columns
from oodlearn.reading.columns import Column, Numbers
from oodlearn.reading.files import TableLike, read_table
from oodlearn.reading.texts import Words
from oodlearn.typing import Array, Label


@dataclass(frozen=True)
class Encoder:
    """What a task has learned about its table's columns.

    Args:
        kinds: The encoder of each input column, by name.
        encode: Whether rows become a float matrix, or stay a DataFrame.
        mark: The table's decimal mark, for a file that shows none of its own.
    """

    kinds: Mapping[Label, Column]
    encode: bool = True
    mark: str | None = None

    @property
    def features(self) -> list[Label]:
        """The names of the input columns that are used."""
        return list(self.kinds)

    @property
    def columns(self) -> list[Label]:
        """For each column of the matrix, the name of the input column that it came from."""
        if not self.encode:
            return self.features
        return [name for name, kind in self.kinds.items() for _ in range(kind.width)]

    @property
    def width(self) -> int:
        """The number of columns of the matrix."""
        return sum(kind.width for kind in self.kinds.values())

    def dense_columns(self) -> Array:
        """The positions of the matrix's columns that are no words."""
        kinds = self.kinds.values()
        dense = [not isinstance(kind, Words) for kind in kinds]
        return np.flatnonzero(np.repeat(dense, [kind.width for kind in kinds]))

    def transform(
        self, rows: TableLike | ArrayLike, encoding: str | None = None
    ) -> Array | pd.DataFrame:
        """Encode rows as the task's own were. No row affects another.

        Args:
            rows: A file's path, a pandas or polars DataFrame, or a 2-D array whose columns are
                `features`. A table's columns are found by name, and others are ignored.
            encoding: The encoding of a text file. By default it is detected.

        Returns:
            A float matrix with NaN for missing values, sparse if it has words;
            or with `encode=False` a DataFrame.
        """
        frame = self._frame(rows, encoding)
        columns = zip(self.kinds.items(), find_columns(self.kinds, frame), strict=True)
        if not self.encode:
            frame = frame.reset_index(drop=True)
            return pd.DataFrame({name: kind.convert(frame[own]) for (name, kind), own in columns})
        if any(isinstance(kind, Words) for kind in self.kinds.values()):
            blocks = [
                sparse.csr_matrix(kind.encode(frame[own]), dtype=float)
                for (_, kind), own in columns
            ]
            return sparse.hstack(blocks, "csr")
        X, start = np.empty((len(frame), self.width)), 0
        for (_, kind), own in columns:
            X[:, start : start + kind.width] = kind.encode(frame[own])
            start += kind.width
        return X

    def read(
        self, table: TableLike, encoding: str | None = None, as_written: bool = False
    ) -> pd.DataFrame:
        """A table of new rows. `as_written` keeps a text file's other columns as text too."""
        text = [name for name, kind in self.kinds.items() if not isinstance(kind, Numbers)]
        frame = read_table(table, self.features, encoding, text=text, mark=self.mark)
        if not as_written:
            return frame
        text += frame.columns.difference(find_columns(self.kinds, frame)).tolist()
        return read_table(table, self.features, encoding, text=text, mark=self.mark)

    def _frame(self, rows: TableLike | ArrayLike, encoding: str | None) -> pd.DataFrame:
        if isinstance(rows, str | os.PathLike | pd.DataFrame) or hasattr(rows, "to_pandas"):
            return self.read(rows, encoding)
        array = rows if isinstance(rows, np.ndarray) else np.array(rows, dtype=object)
        if array.ndim != 2 or array.shape[1] != len(self.kinds):
            raise ValueError(
                f"An array of rows needs a column for each of the {len(self.kinds)} features "
                f"({listing(self.features, 10)}), but this one has shape {array.shape}."
            )
        return pd.DataFrame(array, columns=self.features)
