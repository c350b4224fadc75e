"""How well a fit would predict some of its own rows, had it not seen them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.trainer import Trainer
from oodlearn.sampling.features import take
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

FOLDS = 5
LEAST_PROBABILITY = 0.01  # One confident miss must not outvote all the other rows.
VOTE_PROBABILITY = 0.85  # What the choice of a learner that has no probabilities is taken to mean.


def held_out_likelihood(trainer: Trainer, fitted: Hypothesis, rows: Rows, seed: int) -> float:
    """Of the target's rows. `fitted` is the trainer's hypothesis for all the rows."""
    target, by_vote = rows.is_target, not trainer.capabilities.probabilities
    outputs = trainer.leave_out(fitted, rows)
    if outputs is None:
        outputs = by_folds(lambda part: trainer.train(part, seed, fitted), rows, target, by_vote)
    return likelihood(outputs, rows, target)


def likelihood(outputs: Array, rows: Rows, wanted: Array) -> Any:
    """The log-likelihood of the `wanted` rows, from each one's number or class's probability.

    `outputs` may have a leading axis of fits.
    """
    weights = np.ones(outputs.shape[-1]) if rows.weight is None else rows.weight[wanted]
    if not rows.n_classes:  # Normal errors, at their likeliest variance.
        return -len(weights) / 2 * np.log((outputs - rows.y[wanted]) ** 2 @ weights + 1e-300)
    logarithms = np.log(outputs + LEAST_PROBABILITY / rows.n_predicted)
    return logarithms @ weights * len(weights) / weights.sum()


def by_folds(
    fit: Callable[[Rows], Hypothesis], rows: Rows, wanted: Array, by_vote: bool = False
) -> Array:
    """For each `wanted` row, its predicted number or the probability of its class."""
    target = np.flatnonzero(wanted)
    folds, outputs = rows.take(target).folds(FOLDS), np.empty(len(target))
    for fold in range(folds.max() + 1):
        held, kept = target[folds == fold], np.ones(len(rows), bool)
        kept[held] = False
        if rows.groups is not None:  # A group may have rows in the source too.
            kept &= ~np.isin(rows.groups, rows.groups[held])
        hypothesis, X, y = fit(rows.where(kept)), take(rows.X, held), rows.y[held]
        if not rows.n_classes:
            outputs[folds == fold] = hypothesis.predict(X)
        elif by_vote:
            wrong = (1 - VOTE_PROBABILITY) / (rows.n_predicted - 1)
            outputs[folds == fold] = np.where(hypothesis.predict(X) == y, VOTE_PROBABILITY, wrong)
        else:
            outputs[folds == fold] = hypothesis.probabilities(X)[np.arange(len(y)), y]
    return outputs
