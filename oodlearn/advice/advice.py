"""What `advise` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from oodlearn.advice import wording
from oodlearn.advice.outlook import rows_needed
from oodlearn.arguments import NON_NEGATIVE
from oodlearn.models import Model
from oodlearn.report import Results
from oodlearn.results.records import TaskFacts
from oodlearn.results.scales import Scale
from oodlearn.results.summary import answer
from oodlearn.typing import FilePath
lazy from oodlearn.plots import advice as plots
lazy from oodlearn.report.pages import inline, render, write_page


class Estimate(NamedTuple):
    """A number with its 95% limits."""

    estimate: float
    low: float
    high: float


@dataclass(repr=False, eq=False)
class Advice:
    """Print it for what to do. Its tables hold risks, where lower is better.

    Attributes:
        efficiency: The risk of the best use of the target alone, over that of borrowing.
        risk: What to expect of `model` on new target rows, the act of choosing included.
        option: The name of the chosen option.
        learner: The name of its base model.
        model: That option fitted on every row, as from `fit`.
        options: The risk of each way to use the source, under each loss.
        sources: The efficiency of borrowing each source by itself, best first.
        outlook: The risk with up to four times the target's rows, with borrowing and without.
        shift: What `diagnose` finds.
        calibration: Mean predicted and observed values, in bins of held-out predictions.
        results: The sweep that compared the options.
    """

    efficiency: Estimate
    risk: Estimate
    option: str
    learner: str
    model: Model
    options: pd.DataFrame
    sources: pd.DataFrame
    outlook: pd.DataFrame
    shift: pd.DataFrame
    calibration: pd.DataFrame
    results: Results
    facts: TaskFacts
    scale: Scale

    @property
    def answer(self) -> str:
        """Whether borrowing "helps" or "hurts", or that is "negligible" or "unclear"."""
        return answer(self.efficiency.low, self.efficiency.high)

    def rows_needed(self, risk: float) -> pd.DataFrame:
        """The target `rows` at which the outlook reaches a risk, with `borrowing` and without.

        Beyond the outlook, `bound` says "more than" or "at most".

        Args:
            risk: On the scale of the tables: 0.2 for an AUC of 0.8, and 9 for an RMSE of 3.
        """
        NON_NEGATIVE.check(risk=risk)
        return rows_needed(self.outlook, risk)

    def report(self, path: FilePath) -> Path:
        """Write one HTML file that needs nothing else to show, and return its path.

        Args:
            path: Where it goes.
        """
        figures = {"outlook": plots.outlook(self.outlook, self.scale)}
        if len(self.calibration):
            figures["calibration"] = plots.calibration(self.calibration, wording.outcome(self))
        images = {name: inline(figure) for name, figure in figures.items()}
        return write_page(
            Path(path), render("advice.html", advice=self, words=wording, images=images)
        )

    def __repr__(self) -> str:
        return wording.as_text(self)

    def _repr_html_(self) -> str:
        return render("recommendation.html", advice=self, words=wording, with_options=True)
