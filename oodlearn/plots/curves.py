"""Efficiency and risk against m, with a line and a band for each n."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from oodlearn.plots.panels import MARKERS, choose, facets, panels
from oodlearn.results import Estimates
from oodlearn.results.estimates import Baseline, Reference

_REFERENCE: dict[str, Any] = {"color": ".25", "linewidth": 1, "linestyle": "--"}


def efficiency(
    results: Estimates,
    excess: bool = False,
    reference: Reference = None,
    baseline: Baseline = None,
    confidence: float = 0.95,
    **only: str | Sequence[str],
) -> Figure:
    """Learning efficiency. Above the dashed line at 1, the source helps.

    Args:
        results: What `sweep` or `load` gave.
        excess: Take the Bayes risk off both risks first.
        reference: A risk that stands in for the Bayes risk: a number, or a dict by loss.
        baseline: Fixes any of "learner", "m" and "n" for the comparison. By default `{"m": 0}`.
        confidence: That of the intervals.
        **only: `task=`, `learner=` or `loss=`: a name, or a list of names, to draw.
    """
    table = results.efficiency(excess, reference, baseline, confidence).assign(line=1.0)
    return _curves(table, only, "excess efficiency" if excess else "efficiency", None)


def risk(results: Estimates, confidence: float = 0.95, **only: str | Sequence[str]) -> Figure:
    """The mean risk on the target, with the Bayes risk dashed where it is known.

    Args:
        results: What `sweep` or `load` gave.
        confidence: That of the intervals.
        **only: `task=`, `learner=` or `loss=`: a name, or a list of names, to draw.
    """
    table = results.risk(confidence)
    best = {
        (task, loss.name): loss.bayes_risk
        for task, record in results.records.items()
        for loss in record.facts.losses
    }
    lines = np.array([best[key] for key in zip(table.task, table.loss, strict=True)], float)
    return _curves(table.assign(line=lines), only, "risk", "Bayes risk")


def _curves(table: pd.DataFrame, only: dict[str, Any], quantity: str, line: str | None) -> Figure:
    chosen = choose(table, **only)
    shown, sizes = facets(chosen), np.unique(chosen.n)
    colours = sns.color_palette("colorblind" if len(sizes) < 5 else "viridis", len(sizes))
    looks: dict[int, dict[str, Any]] = {
        n: {"color": colours[i], "marker": MARKERS[i % len(MARKERS)], "markersize": 4.5}
        for i, n in enumerate(sizes)
    }
    with panels(list(shown), columns=chosen.learner.nunique()) as (figure, axes):
        for ax, rows in zip(axes, shown.values(), strict=True):
            first = rows.iloc[0]
            peers = table[(table.task == first.task) & (table.loss == first.loss)]
            low, high = _scale_y(ax, peers, logarithmic=line is None)
            for n, own in rows.groupby("n"):
                band = own.low.clip(low, high), own.high.clip(low, high)
                ax.fill_between(own.m, *band, color=looks[n]["color"], alpha=0.17, linewidth=0)
                ax.plot(own.m, own.estimate.clip(low, high), **looks[n])
            if not np.isnan(first.line):
                ax.axhline(first.line, **_REFERENCE)
            _scale_x(ax, np.unique(rows.m))
            ax.set_ylabel(quantity)
        entries = {str(n): Line2D([], [], **look) for n, look in looks.items()}
        if line and chosen.line.notna().any():
            entries[line.replace(" ", "\n")] = Line2D([], [], **_REFERENCE)
        figure.legend(
            entries.values(),
            entries,
            title="target\nrows n",
            loc="outside right center",
            frameon=False,
        )
    return figure


def _scale_x(ax: Axes, m: Any) -> None:
    """Logarithmic, with 0 one step to the left of the smallest m."""
    smallest = m[m > 0].min(initial=max(m.max(), 1))
    ax.set_xscale("symlog", linthresh=smallest, linscale=0.4)
    places = ax.xaxis.get_transform().transform(m.astype(float))
    span, kept = max(np.ptp(places), 1), [len(m) - 1]
    for i in reversed(range(len(m))):
        if places[kept[-1]] - places[i] > span / 7.5:
            kept.append(i)
    ax.set_xticks(m[kept], [f"{size:,}" for size in m[kept]])
    ax.set_xlim(
        *ax.xaxis.get_transform().inverted().transform(places[[0, -1]] + [-span / 20, span / 20])
    )
    ax.minorticks_off()
    ax.set_xlabel("source rows m")


def _scale_y(ax: Axes, peers: pd.DataFrame, logarithmic: bool) -> tuple[float, float]:
    """One range for all the learners, which an endless band does not stretch."""

    def usable(columns: list[str]) -> Any:
        values = peers[columns].to_numpy().ravel()
        return values[np.isfinite(values) & ((values > 0) | (not logarithmic))]

    centres, limits = usable(["estimate", "line"]), usable(["estimate", "line", "low", "high"])
    low, high = max(limits.min(), centres.min() / 3), min(limits.max(), centres.max() * 3)
    if low > 0 and high / low > (3.5 if logarithmic else 30):
        low, high = low / 1.08, high * 1.08
        ax.set_yscale("log")
        steps = (1, 1.5, 2, 3, 5, 7) if high / low < 12 else (1, 2, 5) if high / low < 500 else (1,)
        ax.yaxis.set_major_locator(ticker.LogLocator(subs=steps))
    else:
        margin = 0.06 * (high - low) or 0.1
        low, high = low - margin, high + margin
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set_ylim(low, high)
    return low, high
