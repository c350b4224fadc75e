"""Find the header among a file's rows, and the rows under it that hold no data."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from oodlearn.arguments import listing
from oodlearn.reading.cells import spelling
from oodlearn.typing import Label

DEEPEST_HEADER = 100  # Rows that may stand above the header.
Row = Sequence[object]


class Header(NamedTuple):
    """The row that comes closest to naming the wanted columns."""

    number: int  # From 1, as a spreadsheet shows it.
    cells: Row
    lacking: list[Label]

    @classmethod
    def among(cls, rows: Iterable[Row], names: Sequence[Label]) -> Header:
        keys = [spelling(name) for name in names]
        best = cls(0, [], list(names))
        for number, row in enumerate(islice(rows, DEEPEST_HEADER), start=1):
            present = set(map(spelling, row))
            lacking = [name for name, key in zip(names, keys, strict=True) if key not in present]
            best = min(best, cls(number, row, lacking), key=cls.distance)
            if best.number and not best.lacking:
                break
        return best

    def distance(self) -> tuple[int, int]:
        return len(self.lacking), -sum(cell != "" for cell in self.cells)

    @property
    def names(self) -> list[str]:
        return [str(cell).strip() for cell in self.cells]

    def check(self, file: str) -> None:
        if self.lacking or not self.number:
            raise ValueError(
                f"{file} has no column {listing(self.lacking, 10)}. "
                f"Its header seems to be: {listing(filter(None, self.names)) or 'empty'}."
            )

    def rows_to_skip(self, rows: Iterable[Row]) -> tuple[list[int], int]:
        """The numbers of empty rows and repeated headers under this one, and of the last row."""
        width, number, skipped = len(self.cells), self.number, []
        named = {cell for cell in self.cells if cell != ""}
        probe = next(cell for cell in reversed(self.cells) if cell != "")
        for number, row in enumerate(rows, start=self.number + 1):
            if len(row) > width and any(str(cell).strip() for cell in row[width:]):
                raise ValueError(
                    f"Row {number} has more cells than the header's {width}. "
                    "Put quotes around a cell that holds the separator."
                )
            if not row or (row[0] == "" and row.count("") == len(row)):
                skipped.append(number)
            elif probe in row and len(named.intersection(row)) > max(1, len(named) / 2):
                if any(a != b and b in named for a, b in zip(self.cells, row, strict=False)):
                    raise ValueError(
                        f"Row {number} repeats the header in another order. "
                        "Give all rows the same columns."
                    )
                skipped.append(number)
        return skipped, number


def only_header(headers: Mapping[str, Header], file: str) -> str:
    """The name of the one sheet that holds the table."""
    if len(found := [name for name, header in headers.items() if not header.lacking]) > 1:
        raise ValueError(
            f"The sheets {listing(found)} of {file} each hold such a table. "
            "Keep one, or stack them."
        )
    closest = min(headers, key=lambda name: headers[name].distance())
    headers[closest].check(file)
    return closest
