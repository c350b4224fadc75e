"""Sweeps of other shapes: how many times faster each learner is than scikit-learn's.

python experiments/benchmarks/shapes.py [PART OF A NAME ...]

Both sides run in `ood.sweep`, which sweeps.py shows to be as fast as a hand-written loop. A
transfer learner's peer is the same learner around scikit-learn's model.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from models import FLOORS, OTHERS, pair
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import halves, header, row, side_by_side, swept

import oodlearn as ood
from oodlearn.learners import Oversampled, Standardized
from oodlearn.records import Runs

SHAPES = [
    "2 features",
    "100 features",
    "10 classes",
    "standardised",
    "every loss",
    "untidy",
    "distribution",
]
WRAPPERS = [
    getattr(ood.transfer, name) for name in ood.transfer.__all__ if name != "LifelongForest"
]


def untidy(loss):
    """With a text column, gaps and groups."""
    (X, y), (source_X, source_y) = halves()
    rng, table = np.random.default_rng(0), pd.DataFrame(np.vstack([X, source_X]))
    table = table.mask(rng.random(table.shape) < 0.05).assign(
        kind=rng.choice(list("abcd"), 6000),
        group=np.arange(6000) // 3,
        y=[*y, *source_y],
        own=np.arange(6000) < 3000,
    )
    return ood.Task.from_table(table, "y", "own", True, groups="group", loss=loss)


def task_for(shape, model):
    classifies = is_classifier(model)
    loss = "zero_one" if classifies else "squared"
    if shape == "every loss":
        by_probability = ["cross_entropy", "brier"] * hasattr(model, "predict_proba")
        loss = [loss, "f1", "auc", *by_probability] if classifies else [loss, "absolute"]
    if shape == "untidy":
        return untidy(loss)
    if shape == "distribution":
        return (ood.tasks.gaussian_shift if classifies else ood.tasks.shifted_regression)(dim=10)
    sizes = {"2 features": (2, 2), "100 features": (100, 2), "10 classes": (10, 10)}
    return ood.Task.from_arrays(*halves(*sizes.get(shape, (10, 2))), loss)


def speedup(shape, name, wrap):
    ours, theirs = pair(name)
    task = task_for(shape, theirs)
    if shape == "standardised":
        ours, theirs = Standardized(ours), make_pipeline(StandardScaler(), theirs)
    # scikit-learn's discriminant needs more rows than classes.
    options = {"untidy": {"resamples": 2}, "10 classes": {"n": [20, 30, 100]}}.get(shape, {})
    runs = [partial(swept, task, wrap(each), **options) for each in (ours, theirs)]
    # Resamples add runs of their own, so the times are compared run for run.
    own_time, peer_time = (
        seconds * len(risks) / len(Runs(len(risks), options.get("resamples", 0)))
        for seconds, risks in side_by_side(*runs, seconds=0.4, rounds=1)
    )
    return peer_time / own_time


def main(*wanted):
    cases = {name: (name, lambda learner: learner) for name in [*FLOORS, *OTHERS]}
    for wrap in WRAPPERS:
        cases |= {
            f"{wrap.__name__}({name})": (name, wrap) for name in ("Ridge", "LogisticRegression")
        }
    cases["Oversampled(LogisticRegression)"] = "LogisticRegression", Oversampled
    header("Learner", *SHAPES)
    for title, case in cases.items():
        if not wanted or any(part in title for part in wanted):
            row(title, *(f"{speedup(shape, *case):.3g}" for shape in SHAPES))


if __name__ == "__main__":
    main(*sys.argv[1:])
