"""Maps: the two probabilities over m and n, and which source helps which target."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colorbar import Colorbar
from matplotlib.colorizer import Colorizer, ColorizingArtist
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from seaborn.utils import relative_luminance

from oodlearn.arguments import PROBABILITY, listing
from oodlearn.plots.panels import choose, facets, panels, wrapped
from oodlearn.results import Estimates
from oodlearn.results.estimates import Reference

MOST_ANNOTATED = 9  # Cells along a side.


def weak(
    results: Estimates, epsilon: float = 0.0, delta: float = 0.1, **only: str | Sequence[str]
) -> Figure:
    """The weak OOD probability. Cells whose estimate is at least 1 − delta are outlined.

    Args:
        results: What `sweep` or `load` gave.
        epsilon: The margin ε, in the loss's own unit.
        delta: The probability δ of failure that is allowed.
        **only: `task=`, `learner=` or `loss=`: a name, or a list of names, to draw.
    """
    table = choose(results.weak(epsilon), **only)
    return _probabilities(choose(table[table.m > 0]), f"P(source wins by over {epsilon:g})", delta)


def strong(
    results: Estimates,
    epsilon: float,
    delta: float = 0.1,
    reference: Reference = None,
    **only: str | Sequence[str],
) -> Figure:
    """The strong OOD probability. Cells whose estimate is at least 1 − delta are outlined.

    Args:
        results: What `sweep` or `load` gave.
        epsilon: The margin ε, in the loss's own unit.
        delta: The probability δ of failure that is allowed.
        reference: A risk that stands in for the Bayes risk: a number, or a dict by loss.
        **only: `task=`, `learner=` or `loss=`: a name, or a list of names, to draw.
    """
    table = choose(results.strong(epsilon, reference), **only)
    return _probabilities(table, f"P(within {epsilon:g} of the best)", delta)


def _probabilities(table: pd.DataFrame, quantity: str, delta: float) -> Figure:
    PROBABILITY.check(delta=delta)
    shown, colours = facets(table), Colorizer("cividis", Normalize(0, 1))
    with panels(list(shown), columns=table.learner.nunique()) as (figure, axes):
        for ax, rows in zip(axes, shown.values(), strict=True):
            grid = rows.pivot(index="n", columns="m", values="estimate").iloc[::-1]
            _heatmap(ax, grid, grid.map("{:.2f}".format), colours)
            _outline(ax, grid.to_numpy() >= 1 - delta)
            ax.set(xlabel="source rows m", ylabel="target rows n")
        label = f"{quantity}\noutlined: at least {1 - delta:g}"
        bar = _colour_bar(figure, axes, colours, label)
        bar.ax.axhline(1 - delta, color="black", linewidth=2)
    return figure


def _colour_bar(figure: Figure, axes: list[Axes], colours: Colorizer, label: str) -> Colorbar:
    """About one panel high, however many rows of panels there are."""
    return figure.colorbar(
        ColorizingArtist(colours), ax=axes, label=label, shrink=min(1, 3.2 / figure.get_figheight())
    )


def _outline(ax: Axes, inside: Any) -> None:
    padded = np.pad(inside, 1)
    across = [[(j - 1, i), (j, i)] for i, j in np.argwhere(np.diff(padded, axis=0))]
    upright = [[(j, i - 1), (j, i)] for i, j in np.argwhere(np.diff(padded, axis=1))]
    halo = [withStroke(linewidth=3.5, foreground="white", capstyle="butt")]
    outline = LineCollection(across + upright, colors="black", linewidths=2, path_effects=halo)
    outline.set_clip_on(False)
    ax.add_collection(outline, autolim=False)


def transfer_matrix(
    results: Estimates, n: int | None = None, m: int | None = None, **only: str | Sequence[str]
) -> Figure:
    """The efficiency of each source on each target, for tasks from `ood.tasks.pairs`.

    By default n is the smallest above 0 that every task has, and m is each task's largest. A
    star marks an interval that leaves out 1.

    Args:
        results: What `sweep` or `load` gave.
        n: The number of target rows, which every task must have.
        m: The number of source rows.
        **only: `task=`, `learner=` or `loss=`: a name, or a list of names, to draw.
    """
    table = choose(results.efficiency(), **only)
    sides = {task: results.records[task].facts.domains for task in table.task.unique()}
    if not all(sides.values()) or len(set(map(tuple, sides.values()))) < len(sides):
        raise ValueError("transfer_matrix needs one task for each pair, as ood.tasks.pairs gives.")
    shared = sorted(set.intersection(*table.groupby("task").n.agg(set)), key=lambda n: (not n, n))
    if not shared or (n is not None and n not in shared):
        raise ValueError(
            f"Every task must be swept at that n. They share: {listing(shared) or 'none'}."
        )
    table = table[table.n == (n := shared[0] if n is None else n)]
    table = table[
        table.m == (table.groupby(["task", "learner"]).m.transform("max") if m is None else m)
    ]
    if table.empty:
        raise ValueError(f"No task was swept at m={m}.")
    table = table.assign(
        target=[wrapped(sides[task][0], 14) for task in table.task],
        source=[wrapped(" + ".join(sides[task][1:]), 14) for task in table.task],
        text=table.estimate.map("{:.2f}".format)
        + np.where((table.low > 1) | (table.high < 1), "*", ""),
        estimate=table.estimate.clip(1 / 3, 3),
        task=f"n = {n}",
    )
    shown, colours = facets(table), Colorizer("RdBu", LogNorm(1 / 3, 3))
    side = max(3.4, 1.2 + 0.25 * table.target.nunique())
    with panels(list(shown), (side + 0.5, side), table.learner.nunique()) as (figure, axes):
        for ax, rows in zip(axes, shown.values(), strict=True):
            grid = rows.pivot(index="target", columns="source")
            _heatmap(ax, grid["estimate"], grid["text"], colours)
            for name in ax.get_xticklabels():
                name.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")
        label = f"efficiency at n = {n}\n* the 95% interval leaves out 1"
        bar = _colour_bar(figure, axes, colours, label)
        bar.set_ticks([1 / 3, 0.5, 1, 2, 3], labels=["≤ 0.33", "0.5", "1", "2", "≥ 3"])
        bar.minorticks_off()
    return figure


def _heatmap(ax: Axes, grid: pd.DataFrame, texts: pd.DataFrame, colours: Colorizer) -> None:
    """seaborn's would draw the whole figure once for each panel."""
    values = np.ma.masked_invalid(grid.to_numpy(float))
    ax.pcolormesh(values, colorizer=colours)
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)
    look: Any = {"ha": "center", "va": "center", "size": 9 if grid.shape[1] < 7 else 7}
    for i, j in np.argwhere(~values.mask) if max(grid.shape) <= MOST_ANNOTATED else ():
        is_dark = relative_luminance(colours.to_rgba(values[i, j])) < 0.408
        ink = "white" if is_dark else ".15"
        ax.text(j + 0.5, i + 0.5, texts.iat[i, j], color=ink, in_layout=False, **look)
    for axis, names in ((ax.xaxis, grid.columns), (ax.yaxis, grid.index)):
        step = 1 + (len(names) - 1) // 7 if pd.api.types.is_numeric_dtype(names) else 1
        axis.set_ticks(
            np.arange(len(names))[::step] + 0.5, map(str, names[::step]), parse_math=False
        )
        axis.set_label_text(names.name)
    ax.grid(False)
