"""From what a user gives as `loss=` to losses."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from oodlearn.arguments import listing, parameter_names
from oodlearn.losses.built_in import BY_NAME, SCORERS, BuiltIn
from oodlearn.losses.loss import Loss, Truth
from oodlearn.losses.scorers import ScorerLoss
from oodlearn.typing import Array


def as_losses(loss: Any, labels: Array | None = None) -> tuple[Loss, ...]:
    """What `loss=` accepts: a name, a scorer, a function, a `Loss`, or a list of these."""
    losses = tuple(
        _as_loss(each, labels) for each in (loss if isinstance(loss, list | tuple) else [loss])
    )
    names = [each.name for each in losses]
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"loss needs one or more losses with different names, not [{listing(names)}]. "
            "Name your own with ood.Loss(function, name=...)."
        )
    return losses


def _as_loss(loss: Any, labels: Array | None) -> Loss:
    if isinstance(loss, WorstGroup):
        return WorstGroup(_as_loss(loss.given, labels))
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str) and loss in BY_NAME | SCORERS:
        return (BY_NAME | SCORERS)[loss]
    if callable(loss) and not _is_scorer(loss):
        return Loss(loss)
    if labels is None or not (
        callable(loss) or (isinstance(loss, str) and loss in get_scorer_names())
    ):
        raise ValueError(
            f"Unknown loss {loss!r}. Use one of {listing(BY_NAME)}; a scorer of scikit-learn's or "
            "its name, such as 'average_precision'; or a function (y_true, y_pred)."
        )
    return ScorerLoss(get_scorer(loss), loss if isinstance(loss, str) else None, labels)


def _is_scorer(function: Any) -> bool:
    """Whether it is called as `scorer(estimator, X, y)`."""
    return parameter_names(function)[:1] == ["estimator"]


def worst_group(loss: str | Loss | Callable[..., object]) -> Loss:
    """The highest risk among the subgroups of the test rows, for a table with `subgroups=`.

    Args:
        loss: Any one loss that a task takes.
    """
    return WorstGroup(loss)


class WorstGroup(Loss):
    def __init__(self, given: Any) -> None:
        self.given = given
        if isinstance(given, Loss):  # Otherwise it is yet to be looked up, with the task's labels.
            super().__init__(given.function, f"worst_{given.name}", upper=given.upper)
            self.needs, self.kind = given.needs, given.kind
            self.score = given.score and f"worst {given.score}"

    def __repr__(self) -> str:
        return f"worst_group({self.given!r})"

    def values(self, truth: Truth, outputs: Array) -> Array:
        assert truth.subgroup is not None
        members = (np.flatnonzero(truth.subgroup == each) for each in np.unique(truth.subgroup))
        return np.max(
            [self.given.risks(truth.take(i), outputs.take(i, axis=1)) for i in members], 0
        )

    def evidence(self, truth: Truth) -> int:
        return int(np.unique(np.asarray(truth.subgroup), return_counts=True)[1].min())


def refuse_score(loss: Loss, truth: Truth) -> None:
    """A function under which right answers do worse than wrong ones would reverse every verdict."""
    if isinstance(loss, WorstGroup):
        if truth.subgroup is None:
            raise ValueError(f"{loss.name} needs Task.from_table(..., subgroups=COLUMN).")
        loss = loss.given
    if isinstance(loss, BuiltIn | ScorerLoss):
        return
    y, classes, *_ = truth = truth.take(np.argsort(truth.y)[:: len(truth.y) // 500 + 1])
    wrong = y[::-1] if classes is None else (y + 1) % len(classes)
    outputs = np.stack([y, wrong])
    if classes is not None and loss.needs != "predict":
        outputs = 0.98 * np.eye(len(classes))[outputs] + 0.02 / len(classes)
    try:
        with warnings.catch_warnings(action="ignore"):
            if_right, if_wrong = loss.risks(truth, outputs)
    except Exception:  # The first trial reports it, with the sample that it fails on.
        return
    if if_right > if_wrong:
        raise ValueError(
            f"{loss.name} is a score and not a loss: it is {if_right:.3g} for right answers and "
            f"{if_wrong:.3g} for wrong ones. Give a loss, where lower is better, or a scorer such "
            f"as make_scorer({loss.name})."
        )
