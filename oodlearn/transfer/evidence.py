"""How well a fit would predict each target row had it not seen it, as a log-likelihood."""

from collections.abc import Callable

import numpy as np

from oodlearn.fitting import Hypothesis, Rows, Trainer
from oodlearn.sampling.features import take
from oodlearn.typing import Array

FOLDS = 5
LEAST_PROBABILITY = 0.01  # One confident miss must not outvote all the other rows.
VOTE_PROBABILITY = 0.85  # What the choice of a learner that has no probabilities is taken to mean.


def held_out_likelihood(trainer: Trainer, fitted: Hypothesis, rows: Rows, seed: int) -> float:
    """`fitted` is the trainer's hypothesis for all the rows. Groups are left out whole."""
    target, by_vote = np.flatnonzero(rows.is_target), not trainer.capabilities.probabilities
    outputs = trainer.leave_out(fitted, rows)
    if outputs is None:
        outputs = _by_folds(lambda part: trainer.train(part, seed, fitted), rows, target, by_vote)
    weights = rows.weights[target]
    if not rows.n_classes:  # Normal errors, at their likeliest variance.
        return -len(target) / 2 * np.log(weights @ (outputs - rows.y[target]) ** 2 + 1e-300)
    logarithms = np.log(outputs + LEAST_PROBABILITY / rows.n_classes)
    return weights @ logarithms * len(target) / weights.sum()


def _by_folds(fit: Callable[[Rows], Hypothesis], rows: Rows, target: Array, by_vote: bool) -> Array:
    """For each target row, its predicted number or the probability of its class."""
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
            wrong = (1 - VOTE_PROBABILITY) / (rows.n_classes - 1)
            outputs[folds == fold] = np.where(hypothesis.predict(X) == y, VOTE_PROBABILITY, wrong)
        else:
            outputs[folds == fold] = hypothesis.probabilities(X)[np.arange(len(y)), y]
    return outputs
