"""Check that a learner's shortcuts in a sweep give what fresh fits give."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags

from oodlearn.engine import sweep
from oodlearn.fitting.adapter import estimator_type, routes, unfitted, unseeded_parts
from oodlearn.tasks import Task
from oodlearn.typing import Array


def check_learner(
    learner: Any,
    task: Task | None = None,
    *,
    m: Any = (4, 25, 80),
    n: Any = (0, 3, 8, 30),
    trials: int = 3,
    tolerance: float = 1e-5,
) -> None:
    """Raise an AssertionError unless each risk of a sweep is that of a fresh `fit` and `predict`.

    Both sides get the same `random_state`. Without a `task`, the learner meets small tables with
    two sources and awkward columns, and samples with fewer rows than features.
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
        differs = ~np.isclose(swept.risk, fresh.risk, tolerance, tolerance) & ~swept.fallback
        for fit in swept[differs].itertuples():
            raise AssertionError(
                f"At m={fit.m}, n={fit.n}, trial={fit.trial} the sweep's {fit.loss} risk is "
                f"{fit.risk}, but a fresh fit of {learner!r} has {fresh.risk[fit.Index]}."
            )


class _ThroughFit:
    """Hides all of a learner but its public methods."""

    def __init__(self, learner: Any) -> None:
        self.hidden = learner

    def fit(self, X: Any, y: Array, sample_domain: Array) -> "_ThroughFit":
        self.hidden = unfitted(self.hidden)
        self.hidden.fit(X, y, **dict.fromkeys(routes(self.hidden, "sample_domain"), sample_domain))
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

    def table(y: Array, loss: list[str]) -> Task:
        sources = [(X[100:200] + np.eye(1, 9, 1), y[100:200]), (X[200:], y[200:])]
        return Task.from_arrays((X[:100], y[:100]), sources, loss)

    kind = estimator_type(learner)
    if kind == "regressor":
        return [table(signal, ["squared"])]
    losses = ["zero_one", "auc", *["brier"] * hasattr(learner, "predict_proba")]
    multiclass = kind == "classifier" and get_tags(learner).classifier_tags.multi_class
    return [table(np.digitize(signal, cuts), losses) for cuts in ([4], [3, 5])[: 1 + multiclass]]
