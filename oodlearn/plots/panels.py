"""The frame that all figures share: a grid of titled panels in one style."""

import io
import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from oodlearn.arguments import listing
from oodlearn.results.estimates import NAMES

MOST_PANELS = 100
MARKERS = "osD^vP*X"


class _Figure(Figure):
    def _repr_png_(self) -> bytes:  # A notebook shows it, though pyplot has never heard of it.
        self.savefig(image := io.BytesIO(), format="png", dpi=100)
        return image.getvalue()


@contextmanager
def panels(
    titles: Sequence[str], size: tuple[float, float] = (3.7, 3.0), columns: int | None = None
) -> Iterator[tuple[Figure, list[Axes]]]:
    if len(titles) > MOST_PANELS:
        raise ValueError(
            f"That is {len(titles)} panels, and a figure holds {MOST_PANELS}. "
            "Choose some with task=, learner= or loss=."
        )
    if not columns or not 1 < columns <= 4:
        columns = math.ceil(len(titles) / math.ceil(len(titles) / 4))
    rows = math.ceil(len(titles) / columns)
    style = {
        **sns.axes_style("whitegrid"),
        **sns.plotting_context("paper", 1.1),
        "grid.color": ".92",
    }
    # Dollar signs in a user's names are no formula.
    with mpl.rc_context(style | {"font.family": "DejaVu Sans", "text.parse_math": False}):
        figure = _Figure((size[0] * columns + 0.6, size[1] * rows), dpi=150, layout="constrained")
        FigureCanvasAgg(figure)
        axes = [figure.add_subplot(rows, columns, i + 1) for i in range(len(titles))]
        for ax, title in zip(axes, titles, strict=True):
            # With no `y`, each drawing measures every tick to place the title.
            ax.set_title(wrapped(title, int(10 * size[0])), y=1)
        yield figure, axes


def wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.fill(line, width) for line in text.splitlines())


def choose(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    for column, names in wanted.items():
        if column not in NAMES:
            raise TypeError(f"There is no option {column}=. Choose with task=, learner= or loss=.")
        names = [names] if isinstance(names, str) else names
        if unknown := set(names) - set(table[column]):
            raise ValueError(
                f"There is no {column} {listing(unknown)}. "
                f"There are: {listing(table[column].unique())}."
            )
        table = table[table[column].isin(names)]
    if table.empty:
        raise ValueError("There is nothing to draw: no trial has finished, or none has m above 0.")
    return table


def facets(table: pd.DataFrame, by_learner: bool = True) -> dict[str, pd.DataFrame]:
    """The rows of each task, loss and learner, by title. A task's learners stand side by side."""
    several = table.task.nunique() > 1
    by_loss = table.groupby(["task", "loss"], sort=False)
    if not by_learner:
        return {f"{task}, {loss}": rows for (task, loss), rows in by_loss}
    return {
        f"{task}\n" * several + f"{learner}, {loss}": rows
        for (task, loss), shared in by_loss
        for learner, rows in shared.groupby("learner", sort=False)
    }
