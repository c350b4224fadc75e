"""Score one learner on the nested samples of one trial."""

from dataclasses import dataclass

import numpy as np

from oodlearn.fitting import Hypothesis, Trainer
from oodlearn.fitting.hypotheses import Constant
from oodlearn.kernels import kernel
from oodlearn.kernels.bits import as_bits, as_float
from oodlearn.losses import Loss, Truth
from oodlearn.sampling.holdouts import Holdout, Measure, Trial
from oodlearn.typing import Array

MOST_STACKED_OUTPUTS = 50_000_000


class CellError(Exception):
    """Its arguments are the m and n at which its cause was raised."""


@dataclass(slots=True)
class Sheet:
    """One trial's part of `Scores`, to be filled in: loss × n × m. None is not asked for."""

    risk: Array
    fallback: Array
    constant: Array | None = None
    influence: Array | None = None

    def part(self, n: slice, m: slice) -> Sheet:
        details = (None if a is None else a[:, n, m] for a in (self.constant, self.influence))
        return Sheet(self.risk[:, n, m], self.fallback[:, n, m], *details)


@dataclass
class Scorer:
    trainer: Trainer
    losses: tuple[Loss, ...]
    constants: list[Array | None]  # For each loss, the best output that ignores the features.

    def score(self, trial: Trial, sheet: Sheet) -> None:
        nest = trial.nest
        done = self._score_together(trial, sheet)
        self._score_test_rows(trial, sheet)
        for i, n in enumerate(nest.n.tolist()):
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
                        self._score_one(hypothesis, test, sheet, i, j)
                except Exception as error:
                    raise CellError(m, n) from error
                if isinstance(hypothesis, Constant):
                    sheet.fallback[:, i, j] = True

    def _score_together(self, trial: Trial, sheet: Sheet) -> list[list[bool]]:
        """Score the cells that the learner can share work between, and say which they are."""
        nest, (sizes, width) = trial.nest, sheet.risk.shape[1:]
        outputs = sizes * width * trial.holdouts[-1].X.shape[0] * max(nest.rows.n_classes, 1)
        if outputs > MOST_STACKED_OUTPUTS or not (stacked := self.trainer.train_nest(nest)):
            return [[False] * width] * sizes
        for holdout in trial.holdouts:
            by_need = stacked.hypothesis.outputs(holdout.X, {m.needs for m in holdout.measures})
            for measure in holdout.measures:
                self._score_stack(measure, holdout, by_need[measure.needs], sheet)
        return stacked.holds.tolist()

    def _score_stack(self, measure: Measure, test: Holdout, outputs: Array, sheet: Sheet) -> None:
        sizes, width = (risk := sheet.risk[measure.loss]).shape
        if measure.by_row and test.fair is not None and sheet.influence is None:
            risk[:] = _fair_means(measure.by_row(test.truth, outputs), test.fair)
            return
        for i in range(sizes):
            rows, own = test.rows(i), outputs[i * width : (i + 1) * width]
            truth, own = (
                test.truth.take(rows),
                own if isinstance(rows, slice) else own.take(rows, 1),
            )
            risk[i] = measure.risks(truth, own)
            if sheet.influence is not None:
                sheet.influence[measure.loss, i] = self._influence(
                    measure, truth, own, sheet.influence
                )

    def _score_one(self, fit: Hypothesis, test: Holdout, sheet: Sheet, i: int, j: int) -> None:
        by_need = fit.outputs(test.X, {measure.needs for measure in test.measures})
        for measure in test.measures:
            outputs, at = by_need[measure.needs][None], (measure.loss, i, j)
            if isinstance(fit, Constant) and fit.is_chance and measure.needs == "predict":
                turns = np.arange(len(fit.counts))  # Each row is given each class in turn.
                outputs = (turns[:, None] + np.arange(test.X.shape[0])) % len(turns)
            risks = measure.risks(test.truth, outputs)
            sheet.risk[at] = risks[0] if len(risks) == 1 else risks.mean()
            if sheet.influence is not None:
                pulls = self._influence(measure, test.truth, outputs, sheet.influence)
                sheet.influence[at] = pulls.mean(axis=0)

    def _influence(self, measure: Measure, truth: Truth, outputs: Array, into: Array) -> Array:
        return self.losses[measure.loss].influence(truth, outputs, into.shape[-1])

    def _score_test_rows(self, trial: Trial, sheet: Sheet) -> None:
        """What the test rows say without any fit."""
        for holdout in trial.holdouts:
            for measure in holdout.measures:
                if measure.needs == "scores" or sheet.constant is not None:
                    for i in range(len(trial.nest.n)):
                        self._score_constant(trial, holdout, measure, sheet, i)

    def _score_constant(
        self, trial: Trial, test: Holdout, measure: Measure, sheet: Sheet, i: int
    ) -> None:
        ranks, guess = measure.needs == "scores", self.constants[measure.loss]
        truth = test.truth.take(test.rows(i))
        if ranks and len(truth.y) and np.ptp(truth.y) == 0:
            sheet.fallback[measure.loss, i] = True  # One class cannot be ranked.
        if sheet.constant is None or guess is None:
            return
        if ranks and not guess.ndim:  # A closed form reads a class off its score.
            guess = np.arange(trial.nest.rows.n_predicted) == guess
        shape = 1, len(truth.y) or test.X.shape[0], *guess.shape
        outputs = np.full(shape, guess, float if guess.ndim else guess.dtype)
        sheet.constant[measure.loss, i] = measure.risks(truth, outputs)[0]


@kernel
def _fair_means(values: Array, fair: Array) -> Array:
    """n × m: each cell's mean over the rows of its n."""
    means = np.empty((len(fair), len(values) // len(fair)))
    for i in range(len(means)):
        own, count = fair[i], 0
        for row in range(len(own)):
            count += own[row]
        for j in range(means.shape[1]):
            cell, total = values[i * means.shape[1] + j], 0.0
            for row in range(len(own)):
                total += as_float(as_bits(cell[row] * 1.0) & -np.int64(own[row]))  # With no branch.
            means[i, j] = total / count
    return means
