"""Write a table's rows with their predictions, for a spreadsheet to open."""

import io
import re
from pathlib import Path
from typing import Any

import pandas as pd

from oodlearn.models.model import Model
from oodlearn.writing import write_whole

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_NUMBER = re.compile(r"\s*[+-]?[\d.,]*%?\s*")


def with_predictions(model: Model, rows: pd.DataFrame, label: str) -> pd.DataFrame:
    added = {f"predicted {label}": model.predict(rows)}
    if hasattr(model, "predict_proba"):
        shares = zip(model.classes_, model.predict_proba(rows).T.round(6), strict=True)
        added |= {f"probability of {name}": column for name, column in shares}
    return pd.concat(
        [rows.drop(columns=list(added), errors="ignore"), pd.DataFrame(added, rows.index)], axis=1
    )


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Text stays text: a spreadsheet would run a cell that starts like a formula."""
    content = io.BytesIO()
    if path.suffix.lower() == ".xlsx":
        with pd.ExcelWriter(content, engine="openpyxl") as writer:
            table.map(_for_excel).rename(columns=_for_excel).to_excel(writer, index=False)
            for row in writer.book.active.iter_rows():
                for cell in (cell for cell in row if cell.data_type == "f"):
                    cell.data_type = "s"
    else:
        table.map(_as_text).rename(columns=_as_text).to_csv(
            content, index=False, encoding="utf-8-sig"
        )
    write_whole(path, content.getvalue())


def _for_excel(cell: Any) -> Any:
    """A workbook holds no control character and no time zone."""
    if getattr(cell, "tzinfo", None):
        return cell.isoformat()
    return _CONTROL.sub(" ", cell) if isinstance(cell, str) else cell


def _as_text(cell: Any) -> Any:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
