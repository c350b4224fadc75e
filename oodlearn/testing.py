"""Check that a learner's shortcuts in a sweep give what fresh fits give."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from oodlearn.engine import sweep
from oodlearn.fitting import capabilities_of
from oodlearn.fitting.adapter import Adapter
from oodlearn.fitting.estimators import unfitted, unseeded_parts
from oodlearn.sampling.rows import Rows
from oodlearn.tasks import Task
from oodlearn.tasks.tables.arrays import Pair
from oodlearn.typing import Array, Estimator, Sizes


def check_learner(
    learner: Estimator,
    task: Task | None = None,
    *,
    m: Sizes = (4, 25, 80),
    n: Sizes = (0, 3, 8, 30),
    trials: int = 3,
    tolerance: float = 1e-5,
) -> None:
    """Raise an AssertionError unless each risk of a sweep is that of a fresh `fit` and `predict`.

    Both sides get the same `random_state`.

    Args:
        learner: The learner to check.
        task: By default small tables with two sources and awkward columns, with and without
            groups, and with samples of fewer rows than features.
        m: Numbers of source rows.
        n: Numbers of target rows.
        trials: How many samples of each size.
        tolerance: The difference that two risks may have, as a share of the largest.
    """
    learner = unfitted(learner)
    for part in unseeded_parts(learner):
        part.random_state = 0
    for each in _tables(learner) if task is None else [task]:
        learners = {"swept": learner, "fresh": _ThroughFit(learner)}
        options: Any = {
            "balanced": task is None and each.classes is not None,
            "resamples": 0,
            "n_jobs": 1,
        }
        fits = sweep(each, learners, m=m, n=n, trials=trials, progress=False, **options).trials
        swept, fresh = (fits[fits.learner == name].reset_index(drop=True) for name in learners)
        scale = fresh.groupby("loss").risk.transform("max")
        differs = (
            ~np.isclose(swept.risk, fresh.risk, tolerance, tolerance * scale) & ~swept.fallback
        )
        for fit in swept[differs].itertuples():
            raise AssertionError(
                f"At m={fit.m}, n={fit.n}, trial={fit.trial} the sweep's {fit.loss} risk is "
                f"{fit.risk}, but a fresh fit of {learner!r} has {fresh.risk[fit.Index]}."
            )


class _ThroughFit:
    """Hides all of a learner but its public methods."""

    def __init__(self, learner: Any) -> None:
        self.hidden = learner

    def fit(self, X: Any, y: Array, sample_domain: Array, groups: Array) -> _ThroughFit:
        adapter = Adapter(self.hidden)
        rows = Rows(X, y, domain=sample_domain, groups=groups)
        self.hidden = adapter.train(rows, 0).model
        return self

    def __getattr__(self, name: str) -> Any:
        if name in (
            "predict",
            "predict_proba",
            "decision_function",
            "classes_",
            "__sklearn_tags__",
        ):
            return getattr(self.hidden, name)
        raise AttributeError(name)


def _tables(learner: Any) -> list[Task]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 9)) * np.geomspace(0.3, 3, 9) + 1
    X[:, 7], X[:, 8] = 2.5, X[:, 0]
    signal = X[:, 0] * 3 + X[:, 4] + rng.normal(size=300)

    def tables(y: Array, loss: list[str]) -> list[Task]:
        sources: list[Pair] = [(X[100:200] + np.eye(1, 9, 1), y[100:200]), (X[200:], y[200:])]
        frame = pd.DataFrame(X).assign(y=y, site=np.arange(300) // 100, ward=np.arange(300) // 4)
        grouped = Task.from_table(frame, "y", "site", 0, None, range(9), "ward", loss)
        return [Task.from_arrays((X[:100], y[:100]), sources, loss), grouped]

    can = capabilities_of(learner)
    if can.kind == "regressor":
        return tables(signal, ["squared"])
    losses = ["zero_one", "auc", *["brier"] * can.probabilities]
    multiclass = can.kind == "classifier" and get_tags(learner).classifier_tags.multi_class
    labels = [np.digitize(signal, cuts) for cuts in ([4], [3, 5])[: 1 + multiclass]]
    return [task for y in labels for task in tables(y, losses)]
