"""Figures of single fits: each trains on one sample S(m, n), as a sweep's trial would."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.metrics import auc, roc_curve

from oodlearn.arguments import listing
from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.preparing import name_learners, prepare
from oodlearn.plots.panels import MARKERS, panels, wrapped
from oodlearn.sampling.holdouts import Trial
from oodlearn.sampling.seeds import trial_keys
from oodlearn.tasks import Task
from oodlearn.typing import Estimator, Label

TEST_ROWS = 10_000
_DASHES = "-", "--", "-.", ":"


def _fit(
    task: Task, learners: Any, m: int, n: int, seed: int, trial: int
) -> tuple[Trial, dict[str, Hypothesis]]:
    if task.classes is None:
        raise ValueError("This figure needs classes, and the task is a regression.")
    keys, fits = trial_keys(seed, trial), {}
    drawn = task.draw_cell(m, n, keys, test_size=TEST_ROWS)
    task.check_learners(learners := name_learners(learners))
    for name, learner in learners.items():
        fits[name] = prepare(learner).train(drawn.nest.cell(m, n), keys.learner)
    return drawn, fits


def decision_regions(
    task: Task,
    learner: Estimator | Mapping[str, Estimator],
    m: int,
    n: int,
    seed: int = 0,
    trial: int = 0,
) -> Figure:
    """What a learner, or each of a dict of them, predicts on a task of one or two features.

    Target rows are solid, and source rows small and faint.

    Args:
        task: The task.
        learner: A learner, or a dict of them by name.
        m: The number of source rows.
        n: The number of target rows.
        seed: Decides the rows.
        trial: The number of the trial whose sample is used.
    """
    drawn, fits = _fit(task, learner, m, n, seed, trial)
    rows = drawn.nest.rows
    assert rows.classes is not None
    if rows.form not in ("matrix", "array") or rows.X.shape[1:] not in ((1,), (2,)):
        raise ValueError(
            "Decision regions need one or two numeric features. Choose them with features=."
        )
    width = rows.X.shape[1]
    low, high = np.quantile(np.vstack([rows.X, drawn.holdouts[0].X]), [0.001, 0.999], axis=0)
    margin = np.where(high > low, (high - low) / 12, 1)
    across, up = [*np.linspace(low - margin, high + margin, 300).T, np.linspace(-0.6, 1.6, 2)][:2]
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)[:, :width].copy()
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    x, y = rows.X[:, 0], rows.X[:, 1] if width == 2 else rows.is_target + jitter
    colours = sns.color_palette("colorblind", rows.n_classes)
    looks = [{"color": c, "marker": MARKERS[k % len(MARKERS)]} for k, c in enumerate(colours)]
    with panels([f"{name}\nm = {m:,}, n = {n:,}" for name in fits], (3.3, 3.4)) as (figure, axes):
        for ax, hypothesis in zip(axes, fits.values(), strict=True):
            regions = hypothesis.predict(grid).reshape(len(up), -1)
            shading: Any = {
                "cmap": ListedColormap(colours),
                "vmin": -0.5,
                "vmax": len(colours) - 0.5,
            }
            box = across[0], across[-1], up[0], up[-1]
            ax.imshow(
                regions,
                origin="lower",
                extent=box,
                aspect="auto",
                alpha=0.22,
                interpolation="nearest",
                **shading,
            )
            for k, look in enumerate(looks):
                source, target = (rows.y == k) & ~rows.is_target, (rows.y == k) & rows.is_target
                ax.scatter(x[source], y[source], s=7, alpha=0.45, linewidths=0, **look)
                ax.scatter(
                    x[target], y[target], s=26, edgecolors="black", linewidths=0.7, zorder=3, **look
                )
            ax.set(
                xlim=box[:2],
                ylim=box[2:],
                xlabel="first feature",
                ylabel="second feature" * (width - 1),
            )
            ax.grid(False)
            if width == 1:
                ax.set_yticks([0, 1], ["source", "target"])
        handles = [Line2D([], [], linestyle="", **look) for look in looks]
        handles += [
            Line2D(
                [],
                [],
                linestyle="",
                marker="o",
                color=".6",
                markeredgecolor="black",
                markeredgewidth=0.7,
            ),
            Line2D([], [], linestyle="", marker="o", color=".6", markersize=3),
        ]
        labels = [*map(str, rows.classes), "target", "source"]
        figure.legend(handles, labels, title="class", loc="outside right center", frameon=False)
    return figure


def roc(
    task: Task,
    learner: Estimator | Mapping[str, Estimator],
    m: int,
    n: int,
    seed: int = 0,
    trial: int = 0,
    positive: Label | None = None,
) -> Figure:
    """ROC curves of a learner, or a dict of them, on the trial's test rows.

    The class `positive`, by default the last, stands against the rest.

    Args:
        task: The task.
        learner: A learner, or a dict of them by name.
        m: The number of source rows.
        n: The number of target rows.
        seed: Decides the rows.
        trial: The number of the trial whose sample is used.
        positive: A class.
    """
    drawn, fits = _fit(task, learner, m, n, seed, trial)
    test, classes = drawn.holdouts[0].for_size(0), np.asarray(drawn.nest.rows.classes).tolist()
    positive = classes[-1] if positive is None else positive
    if positive not in classes:
        raise ValueError(f"positive={positive!r} is none of {listing(classes)}.")
    k = classes.index(positive)
    truth = test.truth.y == k
    if truth.all() or not truth.any():
        raise ValueError("The test rows hold one class. Use a smaller n, or another trial.")
    colours = sns.color_palette("colorblind", len(fits))
    with panels([f"{positive} against the rest; m = {m:,}, n = {n:,}"], (6.0, 3.8)) as (
        figure,
        (ax,),
    ):
        handles, labels = [], []
        for i, (name, hypothesis) in enumerate(fits.items()):
            false, true, _ = roc_curve(truth, hypothesis.scores(test.X)[:, k])
            handles += ax.plot(false, true, color=colours[i], linestyle=_DASHES[i % len(_DASHES)])
            labels.append(wrapped(f"{name} ({auc(false, true):.3f})", 28))
        ax.plot([0, 1], [0, 1], color=".6", linewidth=0.8, zorder=0)
        ax.set(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
        figure.legend(
            handles, labels, title="area under the curve", loc="outside right center", frameon=False
        )
    return figure
