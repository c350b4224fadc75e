"""Sweeps of other shapes: how many times faster each learner is than scikit-learn's.

python experiments/benchmarks/shapes.py [PART OF A NAME ...]

Both sides run in `ood.sweep`, which sweeps.py shows to be as fast as a hand-written loop.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from models import plain_pairs, wrapped_pairs
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from timing import halves, header, row, side_by_side, swept

import oodlearn as ood
from oodlearn.learners import LinearERM, Standardized, StructuralRiskMinimizer
from oodlearn.results.records import Runs
from oodlearn.transfer.base import Transfer

SHAPES = [
    "2 features",
    "100 features",
    "10 classes",
    "standardised",
    "every loss",
    "untidy",
    "distribution",
]
WITHOUT_A_PEER = {
    "StructuralRiskMinimizer": StructuralRiskMinimizer(),
    "LinearERM, Brier": LinearERM("brier"),
    "LinearERM, variance": LinearERM(variance=1),
    "LinearERM, extreme": LinearERM(extreme=1),
}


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


def standardised(model, ours):
    """A transfer learner stays outermost."""
    if isinstance(model, Transfer):
        return clone(model).set_params(learner=standardised(model.learner, ours))
    return Standardized(model) if ours else make_pipeline(StandardScaler(), model)


def seconds_a_run(task, learners, **options):
    """Resamples add runs of their own, so the times are compared run for run."""
    runs = [partial(swept, task, learner, **options) for learner in learners]
    return [
        seconds * len(risks) / len(Runs(len(risks), options.get("resamples", 0)))
        for seconds, risks in side_by_side(*runs, seconds=0.2, rounds=3)
    ]


def measure(shape, ours, theirs=None):
    """How many times faster ours is, or with no peer its milliseconds a trial."""
    if (
        shape == "10 classes"
        and is_classifier(ours)
        and not get_tags(ours).classifier_tags.multi_class
    ):
        return "–"
    task, learners = task_for(shape, ours), [ours] if theirs is None else [ours, theirs]
    if shape == "standardised":
        learners = [standardised(each, each is ours) for each in learners]
    # scikit-learn's discriminant needs more rows than classes.
    options = {"untidy": {"resamples": 2}, "10 classes": {"n": [20, 30, 100]}}.get(shape, {})
    own, *peer = seconds_a_run(task, learners, **options)
    return f"{peer[0] / own:.3g}" if peer else f"{own * 1e3:.0f} ms"


def main(*wanted):
    alone = {title: [learner] for title, learner in WITHOUT_A_PEER.items()}
    header("Learner", *SHAPES)
    for title, learners in (plain_pairs() | wrapped_pairs() | alone).items():
        if not wanted or any(part in title for part in wanted):
            row(title, *(measure(shape, *learners) for shape in SHAPES))


if __name__ == "__main__":
    main(*sys.argv[1:])
