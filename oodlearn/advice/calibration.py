"""Whether a learner's predictions come true on target rows that it has not seen."""

from typing import Any

import numpy as np
import pandas as pd

from oodlearn.fitting import prepare
from oodlearn.fitting.conditions import fixed_conditions
from oodlearn.sampling.seeds import trial_keys
from oodlearn.tasks import Task

TRIALS = 12


def calibration(task: Task, learner: Any, m: int, n: int, seed: int) -> pd.DataFrame:
    """Mean `predicted` and `observed` values in bins of held-out predictions.

    For two classes they are of the second, and for more, of the predicted class.
    """
    trainer, classes, pairs = prepare(learner), task.classes, []
    if classes is not None and not trainer.capabilities.probabilities:
        return pd.DataFrame(columns=["predicted", "observed"])
    with fixed_conditions(trainer.capabilities.seeded):
        for trial in range(TRIALS):
            keys = trial_keys(seed, trial)
            drawn = task.draw_cell(m, n, keys, test_size=2000)
            trainer.seed_globals(keys.learner)
            fitted, test = (
                trainer.train(drawn.nest.rows, keys.learner),
                drawn.holdouts[0].for_size(0),
            )
            if classes is None:
                pairs.append((fitted.predict(test.X), test.truth.y))
            else:
                shares = fitted.probabilities(test.X)
                k = np.ones(len(shares), int) if len(classes) == 2 else shares.argmax(axis=1)
                pairs.append((shares[np.arange(len(k)), k], test.truth.y == k))
    predicted, observed = map(np.concatenate, zip(*pairs, strict=True))
    bins = np.array_split(predicted.argsort(), int(np.clip(np.sqrt(n) / 1.5, 2, 10)))
    means = [(predicted[own].mean(), observed[own].mean()) for own in bins]
    return pd.DataFrame(means, columns=["predicted", "observed"])
