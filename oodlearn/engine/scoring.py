"""Score one learner on the nested samples of one trial."""

from dataclasses import dataclass

import numpy as np

from oodlearn.fitting import Trainer
from oodlearn.fitting.hypotheses import Constant, Hypothesis
from oodlearn.sampling.holdouts import Holdout, Trial
from oodlearn.typing import Array

MOST_STACKED_OUTPUTS = 50_000_000


class CellError(Exception):
    """Its arguments are the m and n at which its cause was raised."""


@dataclass
class Scorer:
    trainer: Trainer

    def score(self, trial: Trial, risk: Array, fallback: Array) -> None:
        """Fill in `risk` and `fallback`, which are loss × n × m."""
        nest = trial.nest
        done = self._score_together(trial, risk)
        for i, n in enumerate(nest.n.tolist()):
            for holdout in trial.holdouts:
                for measure in holdout.measures:
                    ranks = measure.needs == "scores" and len(holdout.y)
                    if ranks and np.ptp(holdout.y[holdout.rows[i]]) == 0:
                        fallback[measure.loss, i] = True  # One class cannot be ranked.
            if all(done[i]):
                continue
            tests = [holdout.for_size(i) for holdout in trial.holdouts]
            hypothesis = None
            for j, m in enumerate(nest.m.tolist()):
                if done[i][j]:
                    continue
                try:
                    self.trainer.seed_globals(nest.seed)
                    hypothesis = self.trainer.train(nest.cell(m, n), nest.seed, hypothesis)
                    for test in tests:
                        _measure(hypothesis, test, risk[:, i, j])
                except Exception as error:
                    raise CellError(m, n) from error
                if isinstance(hypothesis, Constant):
                    fallback[:, i, j] = True

    def _score_together(self, trial: Trial, risk: Array) -> list[list[bool]]:
        """Score the cells that the learner can share work between, and say which they are."""
        nest, grid = trial.nest, risk.shape[1:]
        outputs = risk[0].size * trial.holdouts[-1].X.shape[0] * max(nest.rows.n_classes, 1)
        if outputs > MOST_STACKED_OUTPUTS or not (stacked := self.trainer.train_nest(nest)):
            return [[False] * grid[1]] * grid[0]
        for holdout in trial.holdouts:
            by_need = stacked.hypothesis.outputs(holdout.X, {m.needs for m in holdout.measures})
            for measure in holdout.measures:
                cells = by_need[measure.needs]
                for i, rows in enumerate(holdout.rows):
                    own = cells[i * grid[1] : (i + 1) * grid[1]]
                    own = own if isinstance(rows, slice) else own.take(rows, axis=1)
                    risk[measure.loss, i] = measure.risks(holdout.y[rows], own)
        return stacked.holds.tolist()


def _measure(hypothesis: Hypothesis, holdout: Holdout, risk: Array) -> None:
    by_need = hypothesis.outputs(holdout.X, {measure.needs for measure in holdout.measures})
    guesses = isinstance(hypothesis, Constant) and hypothesis.is_chance
    for measure in holdout.measures:
        if guesses and measure.needs == "predict":  # Each row is given each class in turn.
            turns = np.arange(len(hypothesis.counts))  # type: ignore[attr-defined]
            outputs = (turns[:, None] + np.arange(holdout.X.shape[0])) % len(turns)
            risk[measure.loss] = measure.risks(holdout.y, outputs).mean()
        else:
            risk[measure.loss] = measure.risks(holdout.y, by_need[measure.needs][None])[0]
