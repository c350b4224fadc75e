"""Logistic regression, binary and multinomial."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from oodlearn.arguments import FLAG, POSITIVE, one_of, whole
from oodlearn.fitting.hypotheses import Hypothesis, Stacked
from oodlearn.fitting.learner import (
    CLASS_WEIGHT,
    RANDOM_STATE,
    class_weighted,
    fitted_attribute,
)
from oodlearn.fitting.protocol import Capabilities
from oodlearn.fitting.rules import LinearRule, indicators, stack_rules
from oodlearn.kernels.design import centred_columns
from oodlearn.learners.linear.conjugate_gradients import NewtonSystem
from oodlearn.learners.linear.leave_out import by_newton_step
from oodlearn.learners.linear.linear_learner import (
    LINEAR_CLASSIFIER,
    LinearLearner,
    in_row_space,
    is_wide,
    penalty_of,
)
from oodlearn.learners.linear.logistic_descent import stochastic_descent
from oodlearn.learners.linear.logistic_nests import logistic_nest
from oodlearn.learners.linear.logistic_newton import (
    is_small,
    small_newton,
    truncated_newton,
)
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array, ClassWeight, Seed


class LogisticRegression(LinearLearner):
    """Minimises C·Σ wᵢ·cross-entropyᵢ + ½‖β‖². The intercept has no penalty.

    `solver="newton"` stops when the scores are within about `tol` of the optimum's.
    `solver="sgd"` makes `max_iter` passes of averaged stochastic gradient descent, or stops
    when a pass moves no coefficient by more than `tol`.

    Args:
        C: The inverse strength of the penalty.
        fit_intercept: Whether to fit an intercept.
        class_weight: A weight for each class, or "balanced" to make their totals equal.
        solver: "newton" or "sgd".
        tol: The tolerance at which the solver stops.
        max_iter: The most Newton steps, or passes over the rows.
        random_state: A seed. In a sweep, None takes the trial's.
    """

    _rules: ClassVar = {
        "C": POSITIVE | one_of(np.inf),
        "fit_intercept": FLAG,
        "class_weight": CLASS_WEIGHT,
        "solver": one_of("newton", "sgd"),
        "tol": POSITIVE,
        "max_iter": whole(1),
        "random_state": RANDOM_STATE,
    }
    n_iter_ = fitted_attribute("steps")

    def __init__(
        self,
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        solver: str = "newton",
        tol: float = 1e-6,
        max_iter: int = 100,
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    @property
    def capabilities(self) -> Capabilities:
        plain = self.fit_intercept and self.class_weight is None
        return replace(
            LINEAR_CLASSIFIER, rotation_invariant=self.solver == "newton", leaves_out=plain
        )

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> LinearRule:
        rows = class_weighted(rows, self.class_weight)
        if is_wide(rows) and rows.form == "matrix":
            return in_row_space(rows, lambda each: self._solve(each, seed))
        warm = start if self._converges and isinstance(start, LinearRule) else None
        return self._solve(rows, seed, warm)

    def train_nest(self, nest: Nest) -> Stacked | None:
        """The cells start from one another, and then predict as one."""
        if self.solver == "sgd":
            return None
        if self._converges and self.class_weight != "balanced":
            weighted = replace(nest, rows=class_weighted(nest.rows, self.class_weight))
            if found := logistic_nest(
                weighted, 1 / self.C, self.fit_intercept, self.tol, self.max_iter
            ):
                return found
        last = None

        def fit(j: int, i: int) -> LinearRule:
            nonlocal last
            last = self.train(nest.cell(nest.m[j], nest.n[i]), 0, last if j else None)
            return last

        return stack_rules(nest, nest.complete(), fit)

    @property
    def _converges(self) -> bool:
        """A start may change the answer unless the solver runs to a unique optimum."""
        return (
            self.solver == "newton"
            and np.inf > self.C
            and self.max_iter >= 100
            and self.tol <= 1e-6
        )

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        return by_newton_step(hypothesis, rows, rows.is_target)

    def _solve(self, rows: Rows, seed: int, start: LinearRule | None = None) -> LinearRule:
        stopping = self.tol, self.max_iter
        if self.solver == "sgd" and rows.form == "matrix":
            return stochastic_descent(
                rows, 1 / self.C, self.fit_intercept, *stopping, self._seed(seed)
            )
        return fit_logistic(rows, 1 / self.C, self.fit_intercept, start, None, *stopping)


def fit_logistic(
    rows: Rows,
    strength: float,
    intercept: bool = True,
    start: LinearRule | None = None,
    offset: Array | None = None,
    tol: float = 1e-6,
    max_iter: int = 100,
) -> LinearRule:
    """The best rule to add to the logits `offset`."""
    X, Y, weights, one = rows.X, indicators(rows), rows.weights, float(intercept)
    offset = np.zeros(Y.shape) if offset is None else offset.copy()
    W = np.zeros((len(Y), X.shape[1] + 1))
    if start:
        W[:, :-1], W[:, -1] = start.coef, start.intercept
    if is_small(X, len(Y)):
        columns = centred_columns(X, np.arange(len(X)), weights, one)
        penalty = penalty_of(X, strength)
        steps = small_newton(*columns, Y, weights, penalty, W, offset, float(tol), max_iter)
    else:
        system = NewtonSystem.of(X, weights, strength, one).with_axes(weights)
        steps = truncated_newton(system, Y, weights[None], W[None], offset, tol, max_iter)
    return LinearRule(W[:, :-1].copy(), W[:, -1].copy(), True, steps, strength)
