"""Get a DataFrame from whatever holds a user's table."""

import os
from collections.abc import Sequence
from gzip import BadGzipFile
from lzma import LZMAError
from pathlib import Path
from typing import Protocol
from zipfile import BadZipFile

import pandas as pd
from pyarrow import ArrowInvalid

from oodlearn.typing import FilePath, Label
lazy from oodlearn.reading.delimited import read_delimited
lazy from oodlearn.reading.workbooks import read_workbook


class OtherFrame(Protocol):
    """A polars DataFrame or a pyarrow Table."""

    def to_pandas(self) -> pd.DataFrame: ...


type TableLike = FilePath | pd.DataFrame | OtherFrame


def read_table(
    table: TableLike,
    names: Sequence[Label],
    encoding: str | None = None,
    *,
    text: Sequence[Label] = (),
    mark: str | None = None,
) -> pd.DataFrame:
    """A table as a DataFrame. A file's rows are indexed as a spreadsheet numbers them.

    Args:
        table: A pandas or polars DataFrame, or the path of a CSV, TSV, `.xlsx` or Parquet file or
            of a Parquet folder. Text files may be compressed.
        names: Columns that the table has. A file's header is the first row that names them all.
        encoding: The encoding of a text file. By default it is detected.
        text: Columns of a text file that stay text even if they look like numbers.
        mark: The decimal mark of a text file whose own numbers do not show one.
    """
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, str | os.PathLike):
        return _read_file(Path(table).expanduser(), names, encoding, text, mark)
    if hasattr(table, "to_pandas"):
        return table.to_pandas()
    advice = " Call its collect() first." if hasattr(table, "collect") else ""
    raise TypeError(
        f"table must be a DataFrame or a file's path, not a {type(table).__name__}.{advice}"
    )


def is_untyped(frame: pd.DataFrame) -> bool:
    """Whether the frame came from a file whose columns have no types of their own."""
    return frame.attrs.get("cells") == "text"


def _read_file(
    path: Path,
    names: Sequence[Label],
    encoding: str | None,
    text: Sequence[Label],
    mark: str | None,
) -> pd.DataFrame:
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    kind = path.suffix.lower()
    if kind in (".xls", ".ods", ".numbers", ".zip", ".json"):
        raise ValueError(f"{path.name} is not a CSV, TSV, .xlsx or Parquet file. Save it as one.")
    try:
        if kind in (".parquet", ".pq") or path.is_dir():
            frame = pd.read_parquet(path)
            return frame.reset_index(drop=not any(frame.index.names))
        if kind in (".xlsx", ".xlsm"):
            frame = read_workbook(path, names)
        else:
            frame = read_delimited(path, names, encoding, text, mark)
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} cannot be read ({error}). Give its encoding=, or save it in UTF-8."
        ) from error
    except (
        *(ArrowInvalid, BadGzipFile, BadZipFile, EOFError, LZMAError),
        pd.errors.ParserError,
    ) as error:
        raise ValueError(f"{path.name} cannot be read ({error}). Save it again.") from error
    frame.attrs["cells"] = "text"
    return _name_blank_columns(frame)


def _name_blank_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns with no name get one, or are dropped if they are empty too."""
    names = list(frame.columns)
    if "" not in names:
        return frame
    frame.columns = [name or f"Unnamed: {i}" for i, name in enumerate(names)]
    for i, name in enumerate(names):
        if not name and not frame[f"Unnamed: {i}"].count():
            del frame[f"Unnamed: {i}"]
    return frame
