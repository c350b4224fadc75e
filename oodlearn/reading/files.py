"""Read a user's file. Cells stay text here: `cells` decides which columns are numbers."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import chardet
import pandas as pd
from clevercsv import Detector
from clevercsv import Error as DialectError

from oodlearn.arguments import listing
from oodlearn.reading.cells import spelling

LARGEST_TEXT = 2**30  # Bytes.
DEEPEST_HEADER = 100  # Rows that may stand above the header.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
Cells = Sequence[Sequence[Any]]


def read_file(file: Any, label: Any, domain: Any) -> pd.DataFrame:
    """The table under the first row that names both columns, indexed as a spreadsheet shows it."""
    if not isinstance(file, str | Path):
        raise TypeError(f"table must be a DataFrame or a file's path, not a {type(file).__name__}.")
    path = Path(file).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    kind = path.suffix.lower()
    if kind in (".xls", ".ods", ".numbers", ".zip", ".gz", ".json"):
        raise ValueError(f"{path.name} is not a CSV, TSV, .xlsx or Parquet file. Save it as one.")
    try:
        if kind in (".parquet", ".pq"):
            frame = pd.read_parquet(path)
            return frame.reset_index(drop=not any(frame.index.names))
        sheets = _sheets(path) if kind in (".xlsx", ".xlsm") else {"": _text_cells(path)}
    except (ValueError, BadZipFile, csv.Error, DialectError) as error:
        raise ValueError(
            f"{path.name} cannot be read ({error}). Save it again, as a CSV file in UTF-8."
        ) from error
    headers = {name: _header(cells, label, domain) for name, cells in sheets.items()}
    found = {name: row for name, row in headers.items() if row is not None}
    if len(found) > 1:
        raise ValueError(
            f"The sheets {listing(found)} of {path.name} each hold such a table. "
            "Keep one, or stack them."
        )
    for name, header in found.items():
        return _as_frame(sheets[name], header)
    rows = [[cell for cell in row if cell != ""] for cells in sheets.values() for row in cells[:20]]
    widest = max(rows, key=len) if rows else []
    raise ValueError(
        f"No row of {path.name} names both the columns {label!r} and {domain!r}. "
        f"Its header seems to be: {listing(widest) or 'empty'}."
    )


def _sheets(path: Path) -> dict[str, Cells]:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    return {name: sheet.to_numpy().tolist() for name, sheet in sheets.items()}


def _text_cells(path: Path) -> Cells:
    if path.stat().st_size > LARGEST_TEXT:
        raise ValueError(f"text files may have up to {LARGEST_TEXT:,} bytes; Parquet has no limit")
    content = path.read_bytes()
    guess = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    text = content.decode(guess["encoding"] or "utf-8")
    start = "".join(islice(io.StringIO(text, newline=None), 2 * DEEPEST_HEADER))
    dialect = Detector().detect(start, delimiters=[",", ";", "\t", "|"])
    separator = (dialect and dialect.delimiter) or ","
    rows: list[list[str]] = []
    try:
        rows += csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
        )
    except csv.Error as error:
        raise ValueError(f"row {len(rows) + 1} has a stray quotation mark: {error}") from error
    return rows


def _header(cells: Iterable[Sequence[Any]], label: Any, domain: Any) -> int | None:
    for number, row in enumerate(islice(cells, DEEPEST_HEADER)):
        if {spelling(label), spelling(domain)} <= set(map(spelling, row)):
            return number
    return None


def _as_frame(cells: Cells, header: int) -> pd.DataFrame:
    names = [str(name).strip() for name in cells[header]]
    width = max(map(len, cells[header:]))
    frame = pd.DataFrame(
        [[*row, *[""] * (width - len(row))] for row in cells[header + 1 :]],
        index=range(header + 2, len(cells) + 1),
        columns=range(width),
        dtype=object,
    )
    filled = frame.notna() & (frame != "")
    if (beyond := filled.iloc[:, len(names) :].any(axis=1)).any():
        raise ValueError(
            f"Row {beyond.idxmax()} has more cells than the header's {len(names)}. "
            "Put quotes around a cell that holds the separator."
        )
    kept = {i: name or f"Unnamed: {i}" for i, name in enumerate(names) if name or filled[i].any()}
    frame = frame.where(filled)[list(kept)].set_axis(list(kept.values()), axis=1)
    frame.attrs["cells"] = "text"
    return frame
