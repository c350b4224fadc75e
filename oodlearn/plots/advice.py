"""The figures of an advice's report."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from oodlearn.plots.panels import panels
from oodlearn.results.scales import Scale


def outlook(table: pd.DataFrame, scale: Scale) -> Figure:
    top = 2 * table.estimate.max()  # An open limit would flatten the curves.
    with panels([""], (4.0, 3.0)) as (figure, (ax,)):
        for borrowing, colour in zip(
            (True, False), sns.color_palette("colorblind", 2), strict=True
        ):
            own = table[table.borrowing == borrowing]
            n, (risk, low, high) = (
                own.n.to_numpy(),
                scale(own[["estimate", "low", "high"]].clip(upper=top).to_numpy().T),
            )
            measured, name = (
                np.count_nonzero(~own.extrapolated),
                "with borrowing" if borrowing else "own rows alone",
            )
            ax.fill_between(n, low, high, color=colour, alpha=0.15, linewidth=0)
            ax.plot(n[:measured], risk[:measured], "o-", color=colour, markersize=4, label=name)
            ax.plot(n[measured - 1 :], risk[measured - 1 :], "--", color=colour)
        better = "higher" if scale.higher_is_better else "lower"
        ax.set(xlabel="own rows with a label", ylabel=f"{scale.name} ({better} is better)")
        figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def calibration(table: pd.DataFrame, outcome: str) -> Figure:
    with panels([""], (4.0, 3.0)) as (figure, (ax,)):
        ends = [table.min().min(), table.max().max()]
        ax.plot(ends, ends, "--", color=".4", linewidth=1)
        ax.plot(table.predicted, table.observed, "o-", color=sns.color_palette("colorblind")[0])
        ax.set(xlabel=f"predicted {outcome}", ylabel=f"observed {outcome}")
    return figure
