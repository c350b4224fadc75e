"""Read an Excel workbook as it looks on the screen."""

from collections.abc import Sequence
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
from openpyxl import load_workbook
from openpyxl.worksheet.worksheet import Worksheet

from oodlearn.reading.headers import Header, only_header
from oodlearn.typing import Label


def read_workbook(path: Path, names: Sequence[Label]) -> pd.DataFrame:
    """The table of the one sheet whose header has the columns `names`."""
    book = load_workbook(path, data_only=True)
    sheets = {sheet.title: _rows(sheet) for sheet in book.worksheets}
    headers = {title: Header.among(rows, names) for title, rows in sheets.items()}
    title = only_header(headers, path.name)
    header, rows = headers[title], sheets[title]
    _check_formulas(path, book[title], header.number)
    body = rows[header.number :]
    skipped, last = header.rows_to_skip(body)
    frame = pd.DataFrame(body, range(header.number + 1, last + 1), header.names, dtype=object)
    return frame.where(frame != "").drop(index=skipped)


def _rows(sheet: Worksheet) -> list[list[object]]:
    rows = [["" if cell is None else cell for cell in row] for row in sheet.values]
    for merged in sheet.merged_cells.ranges:
        left, top, right, bottom = merged.bounds
        if top == bottom and right - left >= sheet.max_column / 2:
            continue  # A title or a note across the table.
        for row in rows[top - 1 : bottom]:
            row[left - 1 : right] = [rows[top - 1][left - 1]] * (right - left + 1)
    return rows


def _check_formulas(path: Path, sheet: Worksheet, header: int) -> None:
    """Programs that write formulas store no result, or a zero and a request to recalculate."""
    book = load_workbook(path, read_only=True)
    try:
        rows = book[sheet.title].iter_rows(min_row=header + 1)
        results = [sheet[cell.coordinate] for row in rows for cell in row if cell.data_type == "f"]
    finally:
        book.close()
    with ZipFile(path) as archive:
        stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    zeros = stale and not any(cell.value for cell in results)
    for cell in results:
        if zeros or (cell.value is None and cell.data_type == "n"):
            raise ValueError(
                f"The formula in cell {cell.coordinate} of {path.name} was never calculated. "
                "Open the file in a spreadsheet program, recalculate it and save it."
            )
