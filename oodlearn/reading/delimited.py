"""Read CSV and its relatives. Plain numbers are parsed here, and other cells stay text."""

import bz2
import codecs
import csv
import gzip
import lzma
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import IO

import chardet
import numpy as np
import pandas as pd

from oodlearn.reading.cells import spelling
from oodlearn.reading.headers import Header
from oodlearn.reading.numbers import decimal_mark
from oodlearn.typing import Label

_OPENERS: dict[str, Callable[..., IO]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5"),
]
_NO_NUMBER = ["", "NA", "N/A", "NaN", "nan", "NULL", "?", "."]  # Others are found later, slowly.
_SAMPLE = 20_000  # Cells that decide how each column is parsed.


def read_delimited(
    path: Path,
    names: Sequence[Label],
    encoding: str | None,
    text: Sequence[Label],
    mark: str | None,
) -> pd.DataFrame:
    """The table under its header; see `read_table` for the arguments."""
    opener = _OPENERS.get(path.suffix.lower(), open)
    if encoding is None:
        with opener(path, "rb") as file:
            encoding = _encoding_of(file)
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise UnicodeError(error) from None

    def rows(separator: str, strict: bool) -> Iterator[list[str]]:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield from _rows(map(_without_nul, file), separator, strict)

    header, separator = _header(rows, names)
    header.check(path.name)
    body = islice(rows(separator, True), header.number, None)
    sample = list(islice(body, max(3, min(1000, _SAMPLE // len(header.cells)))))
    skipped, last = header.rows_to_skip(chain(sample, body))
    sample = [row for i, row in enumerate(sample, header.number + 1) if i not in skipped]
    mark = decimal_mark(chain.from_iterable(sample)) or mark
    index = np.delete(np.arange(last + 1), [*range(header.number + 1), *skipped])
    if not len(index):
        return pd.DataFrame(columns=header.names)

    textual = _text_columns(header.names, sample, text, mark)

    def parse(columns: Iterable[int], missing: list[str]) -> pd.DataFrame:
        with opener(path, "rt", encoding=encoding, newline="") as file, warnings.catch_warnings():
            # Text far down a column of numbers is judged later, cell by cell.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            list(islice(_rows(file, separator, False), header.number - 1))
            return pd.read_csv(
                file,
                sep=separator,
                decimal=mark or ".",
                header=0,
                names=range(len(header.cells)),
                usecols=columns,
                index_col=False,
                skiprows={number - header.number for number in skipped},
                skip_blank_lines=False,
                skipinitialspace=True,
                dtype=dict.fromkeys(textual, pd.StringDtype("pyarrow")),
                keep_default_na=False,
                na_values=missing,
            )

    frame = parse(range(len(header.cells)), _NO_NUMBER)
    # Among text, "NA" may be a name. Giving pandas codes for each column is slow on wide files.
    if doubtful := [i for i in sorted(textual) if frame[i].hasnans]:
        frame[doubtful] = parse(doubtful, [""])
    frame.index, frame.columns = index, header.names
    frame.attrs["mark"] = mark
    return frame


def _encoding_of(file: IO[bytes]) -> str:
    blocks = iter(lambda: file.read(2**14) + file.readline(), b"")
    start = next(blocks, b"")  # Later blocks of plain ASCII would say nothing more.
    content = b"".join([start, *islice((b for b in blocks if not b.isascii()), 10)])
    guess = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    if guess["encoding"] is None:
        raise UnicodeError("it is not text")
    return guess["encoding"]


def _without_nul(line: str) -> str:
    if "\0" in line:  # pandas would end the cell there.
        raise UnicodeError("it holds a NUL character")
    return line


def _rows(file: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    count = 0
    try:
        for row in csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict):
            count += 1
            yield row
    except csv.Error as error:
        if strict:
            raise ValueError(f"In the file, row {count + 1} has a stray quotation mark.") from error


def _header(
    rows: Callable[[str, bool], Iterator[list[str]]], names: Sequence[Label]
) -> tuple[Header, str]:
    """The header, and the separator under which it names the columns."""
    found = []
    for separator in ",;\t|":
        found.append((header := Header.among(rows(separator, False), names), separator))
        if names and not header.lacking:
            break
    return min(found, key=lambda each: each[0].distance())


def _text_columns(
    header: list[str], sample: list[list[str]], text: Sequence[Label], mark: str | None
) -> set[int]:
    """The columns that were asked for as text, or whose first cells are not all plain numbers."""
    number = rf"[+-]?\d*[{mark or '.'}]?\d+([eE][+-]?\d+)? *"
    plain = re.compile("|".join([number, *map(re.escape, _NO_NUMBER)])).fullmatch
    columns = enumerate(islice(zip_longest(*sample, fillvalue=""), len(header)))
    asked = set(map(spelling, text))
    return {i for i, cells in columns if not all(map(plain, cells))} | {
        i for i, name in enumerate(header) if spelling(name) in asked
    }
