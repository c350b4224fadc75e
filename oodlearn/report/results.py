"""The results of a sweep, with the ways to show them."""

from pathlib import Path

from oodlearn.report import wording
from oodlearn.results import Estimates
from oodlearn.typing import FilePath
lazy from oodlearn.report.pages import notebook_view, write_report


class Results(Estimates):
    """What `sweep` and `load` return. Print it for the answer in words.

    Each method gives a tidy DataFrame that starts with the columns `task`, `learner` and `loss`.
    `low` and `high` bound an interval.
    """

    def report(self, path: FilePath) -> Path:
        """Write one HTML file that needs nothing else to show, and return its path.

        Args:
            path: Where it goes.
        """
        return write_report(self, Path(path))

    def __repr__(self) -> str:
        return wording.as_text(self)

    def _repr_html_(self) -> str:
        return notebook_view(self)
