"""Linear learners that choose their own penalty, by leaving out each row or group."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import NONE, POSITIVE, Rule
from oodlearn.fitting import Hypothesis, LinearRule, Nest, Rows, Stacked, Trainer
from oodlearn.fitting.rules import stack_rules
from oodlearn.fitting.scaling import Scaler
from oodlearn.fitting.validation import by_folds, likelihood
from oodlearn.learners.linear.least_squares import Ridge
from oodlearn.learners.linear.leave_out import Groups, LeavingOut, can_leave_out
from oodlearn.learners.linear.linear_learner import (
    LINEAR_CLASSIFIER,
    LINEAR_REGRESSOR,
    LinearLearner,
    in_row_space,
    is_wide,
)
from oodlearn.learners.linear.logistic import LogisticRegression
from oodlearn.typing import Array

FEW_SPARSE_ROWS = 400  # Up to so many are tuned faster as dense coordinates in their own span.
_GRID = NONE | Rule(
    "a list of numbers above 0",
    lambda v: np.ndim(v) == 1 and len(v) > 0 and all(map(POSITIVE.allows, v)),
)


class _Tuned(LinearLearner):
    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> LinearRule:
        wide = is_wide(rows) if rows.form == "matrix" else len(rows) <= FEW_SPARSE_ROWS
        return in_row_space(rows, self._tune) if wide else self._tune(rows)

    def train_nest(self, nest: Nest) -> Stacked | None:
        """The cells share no work, but they predict and are scored as one."""
        return _each_cell(nest, partial(self.train, seed=0))

    def train_scaled_nest(self, nest: Nest) -> Stacked | None:
        def fit(rows: Rows) -> Any:
            scaler = Scaler.of(rows)
            return scaler.absorbed(self.train(rows.with_features(scaler(rows.X)), 0))

        return _each_cell(nest, fit)

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        known = hypothesis.held_out if isinstance(hypothesis, LinearRule) else None
        return None if known is None else known[rows.is_target]

    def _penalties(self) -> Array:
        """Those to choose among, in rising order."""
        raise NotImplementedError

    def _at(self, penalty: float) -> Ridge | LogisticRegression:
        raise NotImplementedError

    def _tune(self, rows: Rows) -> LinearRule:
        """Walk from the penalty nearest 1 for as long as the held-out likelihood rises."""
        penalties, every_row, last = self._penalties(), np.ones(len(rows), bool), None
        leaving_out = LeavingOut(rows, every_row) if can_leave_out(rows, every_row) else None

        @cache
        def tried(step: int) -> tuple[float, LinearRule]:
            nonlocal last
            learner = self._at(penalties[step])
            rule = last = learner.train(rows, 0, last)
            if leaving_out:
                rule.held_out = leaving_out.outputs(rule.raw(rows.X), penalties[step])
            else:
                refit = partial(Trainer(learner).train, seed=0, start=rule)
                rule.held_out = by_folds(refit, rows, every_row)
            return likelihood(rule.held_out, rows, every_row), rule

        best = first = int(np.abs(np.log(penalties)).argmin())
        for direction in (1, -1):
            while (
                0 <= best + direction < len(penalties)
                and tried(best)[0] < tried(best + direction)[0]
            ):
                best += direction
            if best != first:
                break
        return tried(best)[1]


def _each_cell(nest: Nest, fit: Callable[[Rows], LinearRule]) -> Stacked | None:
    if nest.rows.form != "matrix":  # A dense stack of sparse rows' rules could be huge.
        return None
    return stack_rules(nest, nest.complete(), lambda j, i: fit(nest.cell(nest.m[j], nest.n[i])))


class RidgeCV(_Tuned):
    """Ridge regression with the penalty of least leave-one-out error, `alpha_`.

    Rows that share a value in `groups` are left out together. Over 400 sparse rows are left out
    a fifth at a time.

    Args:
        alphas: The penalties to choose among. By default 10⁻³ to 10⁵, in steps of √10.
    """

    capabilities = replace(
        LINEAR_REGRESSOR, rotation_invariant=True, leaves_out=True, uses_groups=True
    )
    _rules: ClassVar = {"alphas": _GRID}

    def __init__(self, alphas: Sequence[float] | None = None) -> None:
        self.alphas = alphas

    @property
    def alpha_(self) -> float:
        return float(self._fitted().penalty)

    def _penalties(self) -> Array:
        return _ALPHAS if self.alphas is None else np.sort(np.array(self.alphas, float))

    def _at(self, penalty: float) -> Ridge | LogisticRegression:
        return Ridge(penalty)

    def _tune(self, rows: Rows) -> LinearRule:
        """One eigendecomposition serves every penalty."""
        if not can_leave_out(rows, every_row := np.ones(len(rows), bool)):
            return super()._tune(rows)
        alphas, w, total = self._penalties(), rows.weights, rows.weights.sum()
        centre, level = w @ rows.X / total, w @ rows.y / total
        X, y = rows.X - centre, rows.y - level
        values, axes = np.linalg.eigh((X.T * w) @ X)
        if values[-1] > 1e11 * alphas[0]:  # Beside so large a feature, squares lose the others.
            _, roots, rotation = np.linalg.svd(X * np.sqrt(w)[:, None], full_matrices=False)
            values, axes = roots**2, rotation.T
        X, inverse = X @ axes, 1 / (values.clip(0) + alphas[:, None])
        coefs = inverse * ((w * y) @ X)
        misses = coefs @ X.T - y
        if (groups := Groups(rows.groups, every_row)).largest > 1:
            Z = np.vstack([X.T.take(groups.rows, axis=1), np.ones(len(X))])
            for miss, own in zip(misses, inverse, strict=True):
                white = Z * np.sqrt(np.append(own, 1 / total))[:, None]
                miss += groups.moves(white, (w * miss)[None], w)[0]
        else:
            misses /= np.maximum(1 - w * (inverse @ (X * X).T + 1 / total), 1e-12)
        errors = (misses * misses) @ w
        best = np.flatnonzero(errors <= errors.min() * (1 + 1e-9))[-1]  # Of equals, the simplest.
        coef = axes @ coefs[best]
        intercept = np.array([level - coef @ centre])
        return LinearRule(coef[None], intercept, False, 1, alphas[best], rows.y + misses[best])


class LogisticRegressionCV(_Tuned):
    """Logistic regression with the penalty of best leave-one-out likelihood, `C_`.

    One Newton step stands in for each refit. Rows that share a value in `groups` are left out
    together. Over 400 sparse rows are left out a fifth at a time.

    Args:
        Cs: The inverse penalties to choose among. By default 4⁻⁵ to 4⁵, in steps of 4. The search
            starts nearest 1, and stops at the first optimum.
    """

    capabilities = replace(
        LINEAR_CLASSIFIER, rotation_invariant=True, leaves_out=True, uses_groups=True
    )
    _rules: ClassVar = {"Cs": _GRID}

    def __init__(self, Cs: Sequence[float] | None = None) -> None:
        self.Cs = Cs

    @property
    def C_(self) -> float:
        return 1 / self._fitted().penalty

    def _penalties(self) -> Array:
        return _PENALTIES if self.Cs is None else np.sort(1 / np.array(self.Cs, float))

    def _at(self, penalty: float) -> Ridge | LogisticRegression:
        return LogisticRegression(C=1 / penalty)


_ALPHAS, _PENALTIES = np.geomspace(1e-3, 1e5, 17), 4.0 ** np.arange(-5, 6)
