"""Decide from the labels and the losses whether a task has classes or numbers."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from oodlearn.arguments import listing, one_of
from oodlearn.losses import Loss, as_losses
from oodlearn.typing import Array, Label

MOST_CLASSES = 1000
type _OneLoss = str | Loss | Callable[..., object]
type Losses = _OneLoss | Sequence[_OneLoss] | None
type Labels = Literal["shared", "separate"]


def are_separate(labels: Labels) -> bool:
    one_of("shared", "separate").check(labels=labels)
    return labels == "separate"


def as_labels(y: ArrayLike) -> Array:
    """A flat array of plain numbers, booleans or text."""
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must hold one label a row, but has shape {labels.shape}.")
    if labels.dtype.kind in "Of" and (missing := pd.isna(labels)).any():
        raise ValueError(f"y has no value in row {missing.argmax()}. Leave such rows out.")
    if labels.dtype.kind == "O":
        labels = pd.Series(labels).infer_objects().to_numpy()
    if labels.dtype.kind not in "biuf":
        return labels.astype(str)
    if np.isinf(labels).any():
        raise ValueError(f"y is infinite in row {np.isinf(labels).argmax()}. Leave that row out.")
    return labels


def read_labels(labels: Array, loss: Losses) -> tuple[tuple[Loss, ...], Array | None]:
    """The losses, and the sorted classes or None for a regression."""
    values = np.sort(pd.unique(labels)).astype(labels.dtype)
    text = labels.dtype.kind == "U"
    fractional = labels.dtype.kind == "f" and bool((values != values.round()).any())
    surely_classes = text or len(values) <= 2
    if loss is None and not surely_classes and not fractional:
        raise ValueError(
            f"The labels are {len(values)} whole numbers ({listing(values, 5)}), which may be "
            "classes or a regression. Say which with loss='zero_one' or loss='squared'."
        )
    losses = as_losses(
        ("zero_one" if surely_classes else "squared") if loss is None else loss, labels
    )
    kinds = {each.kind for each in losses}
    if text and "numbers" in kinds:
        raise ValueError(
            f"Squared and absolute loss need numbers, but the labels are {listing(values, 5)}. "
            "Use loss='zero_one'."
        )
    if "classes" not in kinds and ("numbers" in kinds or not surely_classes):
        return losses, None
    if len(values) > MOST_CLASSES or (fractional and not surely_classes):
        raise ValueError(
            f"The labels take {len(values):,} values ({listing(values, 3)}). Classes must be text "
            f"or whole numbers, at most {MOST_CLASSES:,} of them. "
            "For regression use loss='squared'."
        )
    if len(values) < 2:
        raise ValueError(f"Every label is {listing(values)}; a classifier needs two classes.")
    return losses, values


def check_shared_classes(
    y: Array, classes: Array | None, domain: Array, names: Sequence[Label] = ()
) -> None:
    """Refuse a source that has none of the target's classes: its labels mean something else.

    Args:
        y: Each row's position in `classes`.
        classes: The sorted classes, or None in regression.
        domain: Each row's domain: -1 for the target, and the sources from 0.
        names: The target's name and then the sources', where they have names.
    """
    if classes is None:
        return
    present = np.zeros((domain.max() + 2, len(classes)), bool)
    present[domain + 1, y] = True
    # A small source may lack the target's classes by chance, while another links its own to them.
    linked = present[(present & present[0]).any(axis=1)].any(axis=0)
    for side in np.flatnonzero(~(present & linked).any(axis=1)).tolist():
        source = f"The source {names[int(side)]!r}" if names else f"Source {side}"
        raise ValueError(
            f"{source} has the classes {listing(classes[present[side]], 5)} and the target has "
            f"{listing(classes[present[0]], 5)}, so they share none. Give each class one name in "
            "both, or leave that source out. If they are different things, give labels='separate'."
        )


def as_targets(labels: Array, classes: Array | None) -> Array:
    """Labels as `Rows` holds them."""
    return labels.astype(float) if classes is None else classes.searchsorted(labels)


def number_separately(labels: Array, domain: Array) -> Array:
    """A number for each class of each domain: the target's first, in their sorted order."""
    classes, positions = np.unique(labels, return_inverse=True)
    return np.unique((domain + 1) * len(classes) + positions, return_inverse=True)[1]
