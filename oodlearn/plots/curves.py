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

from oodlearn.arguments import listing, one_of
from oodlearn.plots.panels import MARKERS, choose, facets, panels, wrapped
from oodlearn.results import Estimates
from oodlearn.results.estimates import NAMES, Baseline, Reference
from oodlearn.results.scales import Scale
from oodlearn.results.sequences import risks_by_stage

_REFERENCE: dict[str, Any] = {"color": ".25", "linewidth": 1, "linestyle": "--"}
_TITLES = {"m": "source\nrows m", "n": "target\nrows n"}


def efficiency(
    results: Estimates,
    excess: bool = False,
    reference: Reference = None,
    baseline: Baseline = None,
    confidence: float = 0.95,
    x: str = "m",
    **only: str | Sequence[str],
) -> Figure:
    """Learning efficiency. Above the dashed line at 1, the source helps.

    Args:
        results: What `sweep` or `load` gave.
        excess: Take the Bayes risk off both risks first.
        reference: A risk that stands in for the Bayes risk: a number, or a dict by loss.
        x: A parameter of `ood.tasks.grid` to draw against, with a line for each m.
        baseline: Fixes any of "learner", "m" and "n" for the comparison. By default `{"m": 0}`.
        confidence: That of the intervals.
        **only: `task=`, `learner=` or `loss=`: a name, or a list of names, to draw.
    """
    table = results.efficiency(excess, reference, baseline, confidence).assign(line=1.0)
    quantity = "excess efficiency" if excess else "efficiency"
    if x == "m":
        return _curves(table.assign(quantity=quantity), only, None)
    parameters = list(table.columns[3 : table.columns.get_loc("m")])
    if x not in parameters:
        raise ValueError(f"x must be one of {listing(['m', *parameters])}, not {x!r}.")
    table = choose(table[table.m > 0], **only)
    fixed = [
        name
        for name in [*parameters, "n"]
        if name != x and (name == "n" or table[name].nunique() > 1)
    ]
    titles = [
        ", ".join(f"{k} = {v}" for k, v in row.items()) for row in table[fixed].to_dict("records")
    ]
    return _curves(table.assign(task=titles, quantity=quantity), {}, None, x, "m")


def aggregate(results: Estimates, confidence: float = 0.95, **only: str | Sequence[str]) -> Figure:
    """The geometric mean of efficiency over all the tasks, with a line for each learner.

    Args:
        results: What `sweep` or `load` gave.
        confidence: That of the intervals.
        **only: `learner=` or `loss=`: a name, or a list of names, to draw.
    """
    table = choose(results.aggregate(confidence), **only)
    titles = [f"{len(results.records)} tasks, n = {n:,}" for n in table.n]
    table = table.assign(task=titles, line=1.0, quantity="geometric mean of efficiency")
    return _curves(table, {}, None, "m", "learner")


def forgetting(results: Estimates, confidence: float = 0.95, **only: str | Sequence[str]) -> Figure:
    """Each stage's score after each stage of an `ood.tasks.sequence`.

    Args:
        results: What `sweep` or `load` gave.
        confidence: That of the intervals.
        **only: `task=`, `learner=` or `loss=`: a name, or a list of names, to draw.
    """
    rows = [
        (curves.task, curves.learner, curves.loss.name, after + 1, *risk)
        for curves in results.curves()
        for after, *risk in risks_by_stage(curves, confidence)
    ]
    table = pd.DataFrame(rows, columns=[*NAMES, "stages met", "estimate", "low", "high"])
    table = _as_scores(choose(table, **only).assign(line=np.nan), results)
    return _curves(table.assign(stage=table.task, task=""), {}, "", "stages met", "stage")


def risk(
    results: Estimates, confidence: float = 0.95, x: str = "m", **only: str | Sequence[str]
) -> Figure:
    """The mean risk as the score that people know, with the best possible dashed where known.

    Args:
        results: What `sweep` or `load` gave.
        confidence: That of the intervals.
        x: "n" draws against the target rows, at the largest m, with a line for each learner.
        **only: `task=`, `learner=` or `loss=`: a name, or a list of names, to draw.
    """
    table = results.risk(confidence)
    best = {
        (task, loss.name): loss.bayes_risk
        for task, record in results.records.items()
        for loss in record.facts.losses
    }
    lines = np.array([best[key] for key in zip(table.task, table.loss, strict=True)], float)
    table = _as_scores(table.assign(line=lines), results)
    one_of("m", "n").check(x=x)
    if x == "m":
        return _curves(table, only, "best possible")
    largest = table[table.m == table.groupby("task").m.transform("max")]
    return _curves(largest, only, "best possible", "n", "learner")


def _as_scores(table: pd.DataFrame, results: Estimates) -> pd.DataFrame:
    scales = {
        loss.name: Scale.of(loss) for r in results.records.values() for loss in r.facts.losses
    }
    table, columns = (
        table.assign(quantity=[scales[k].name for k in table.loss]),
        ["estimate", "low", "high", "line"],
    )
    for name, scale in scales.items():
        table.loc[table.loss == name, columns] = scale(
            table.loc[table.loss == name, columns].to_numpy()
        )
    return table


def _curves(
    table: pd.DataFrame, only: dict[str, Any], line: str | None, x: str = "m", by: str = "n"
) -> Figure:
    """A line for each value of `by`. `line` names the dashed one, which is at 1 if it is None."""
    chosen = choose(table, **only)
    shown, levels = facets(chosen, by != "learner"), chosen[by].unique().tolist()
    ordered = by in ("m", "n")
    levels = sorted(levels) if ordered else levels
    colours = sns.color_palette(
        "viridis" if ordered and len(levels) > 4 else "colorblind", len(levels)
    )
    looks: dict[Any, dict[str, Any]] = {
        level: {"color": colours[i], "marker": MARKERS[i % len(MARKERS)], "markersize": 4.5}
        for i, level in enumerate(levels)
    }
    columns = None if by == "learner" else chosen.learner.nunique()
    with panels(list(shown), columns=columns) as (figure, axes):
        for ax, rows in zip(axes, shown.values(), strict=True):
            first = rows.iloc[0]
            peers = table[(table.task == first.task) & (table.loss == first.loss)]
            low, high = _scale_y(ax, peers, logarithmic=line is None)
            for level, own in rows.sort_values(x).groupby(by):
                band = own.low.clip(low, high), own.high.clip(low, high)
                ax.fill_between(own[x], *band, color=looks[level]["color"], alpha=0.17, linewidth=0)
                ax.plot(own[x], own.estimate.clip(low, high), **looks[level])
            if not np.isnan(first.line):
                ax.axhline(first.line, **_REFERENCE)
            if x in ("m", "n"):
                _scale_x(ax, np.unique(rows[x]))
            elif rows[x].nunique() < 9:
                ax.set_xticks(np.unique(rows[x]))
            ax.set(xlabel=_TITLES.get(x, x).replace("\n", " "), ylabel=first.quantity)
        entries = {wrapped(str(level), 18): Line2D([], [], **look) for level, look in looks.items()}
        if line and chosen.line.notna().any():
            entries[line.replace(" ", "\n")] = Line2D([], [], **_REFERENCE)
        place: Any = {"loc": "outside right center", "frameon": False}
        figure.legend(entries.values(), entries, title=_TITLES.get(by, by), **place)
        figure.set_figwidth(figure.get_figwidth() + 0.9 * (not ordered))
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
        ax.yaxis.set_minor_locator(ticker.NullLocator())
    else:
        margin = 0.06 * (high - low) or 0.1
        low, high = low - margin, high + margin
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set_ylim(low, high)
    return low, high
