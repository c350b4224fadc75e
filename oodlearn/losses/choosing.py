"""From what a user gives as `loss=` to losses."""

import warnings
from typing import Any

import numpy as np

from oodlearn.arguments import listing
from oodlearn.losses.built_in import BY_NAME, BuiltIn
from oodlearn.losses.loss import Loss, Truth


def as_losses(loss: Any) -> tuple[Loss, ...]:
    """What `loss=` accepts: a name, a function, a `Loss`, or a list of these."""
    losses = tuple(map(_as_loss, loss if isinstance(loss, list | tuple) else [loss]))
    names = [each.name for each in losses]
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"loss needs one or more losses with different names, not [{listing(names)}]. "
            "Name your own with ood.Loss(function, name=...)."
        )
    return losses


def _as_loss(loss: Any) -> Loss:
    if isinstance(loss, Loss):
        return loss
    if callable(loss):
        return Loss(loss)
    if not isinstance(loss, str) or loss not in BY_NAME:
        raise ValueError(f"Unknown loss {loss!r}. Use a function or one of {listing(BY_NAME)}.")
    return BY_NAME[loss]


def refuse_score(loss: Loss, truth: Truth) -> None:
    """A function under which right answers do worse than wrong ones would reverse every verdict."""
    if isinstance(loss, BuiltIn):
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
