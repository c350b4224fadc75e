"""Score one learner on the nested samples of one trial."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oodlearn.fitting.hypotheses import Constant, Hypothesis
from oodlearn.fitting.training import train, train_nest
from oodlearn.sampling.holdouts import Holdout, Trial
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

MOST_STACKED_OUTPUTS = 50_000_000


class CellError(Exception):
    """Its arguments are the m and n at which its cause was raised."""


@dataclass
class Scorer:
    learner: Any  # From `prepare`.
    kind: str | None  # "classifier" or "regressor", where the learner says.
    before_fit: Callable[[int], None] | None

    def score(self, trial: Trial, seed: int, risk: Array, fallback: Array) -> None:
        """Fill in `risk` and `fallback`, which are loss × n × m."""
        nest = trial.nest
        if self.kind == "regressor" and nest.rows.classes is not None:
            trial.nest = nest = replace(nest, rows=nest.rows.as_numbers())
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
                    hypothesis = self._train(nest.cell(m, n), seed, hypothesis)
                    for test in tests:
                        _measure(hypothesis, test, risk[:, i, j])
                except Exception as error:
                    raise CellError(m, n) from error
                if isinstance(hypothesis, Constant):
                    fallback[:, i, j] = True

    def _score_together(self, trial: Trial, risk: Array) -> list[list[bool]]:
        """Score the cells that the learner can share work between, and say which they are."""
        nest, grid = trial.nest, risk.shape[1:]
        outputs = risk[0].size * len(trial.holdouts[-1].X) * max(nest.rows.n_classes, 1)
        possible = outputs <= MOST_STACKED_OUTPUTS and not self._classifies_numbers(nest.rows)
        if not (possible and (stacked := train_nest(self.learner, nest))):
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

    def _classifies_numbers(self, rows: Rows) -> bool:
        return self.kind == "classifier" and rows.classes is None

    def _train(self, rows: Rows, seed: int, start: Hypothesis | None) -> Hypothesis:
        if self.before_fit:
            self.before_fit(seed)
        if self._classifies_numbers(rows) and len(rows):
            values, y = np.unique(rows.y, return_inverse=True)
            return _Valued(train(self.learner, replace(rows, y=y, classes=values), seed), values)
        return train(self.learner, rows, seed, start)


@dataclass
class _Valued(Hypothesis):
    """A classifier of whole numbers, scored as a regression."""

    inner: Hypothesis
    values: Array

    def predict(self, X: Any) -> Array:
        return self.values[self.inner.predict(X)]


def _measure(hypothesis: Hypothesis, holdout: Holdout, risk: Array) -> None:
    by_need = hypothesis.outputs(holdout.X, {measure.needs for measure in holdout.measures})
    guesses = isinstance(hypothesis, Constant) and hypothesis.is_chance
    for measure in holdout.measures:
        if guesses and measure.needs == "predict":  # Each row is given each class in turn.
            turns = np.arange(len(hypothesis.counts))  # type: ignore[attr-defined]
            outputs = (turns[:, None] + np.arange(len(holdout.X))) % len(turns)
            risk[measure.loss] = measure.risks(holdout.y, outputs).mean()
        else:
            risk[measure.loss] = measure.risks(holdout.y, by_need[measure.needs][None])[0]
