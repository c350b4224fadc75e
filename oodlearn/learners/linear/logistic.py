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
from oodlearn.kernels import kernel
from oodlearn.kernels.design import design_of
from oodlearn.kernels.linalg import add_scaled
from oodlearn.learners.linear.leave_out import by_newton_step
from oodlearn.learners.linear.linear_learner import (
    LINEAR_CLASSIFIER,
    LinearLearner,
    in_row_space,
    is_wide,
)
from oodlearn.learners.linear.logistic_descent import stochastic_descent
from oodlearn.learners.linear.logistic_newton import newton
from oodlearn.learners.linear.sparse import sparse_logistic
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
        # A start may change the answer unless the solver runs to a unique optimum.
        converges = self.solver == "newton" and np.inf > self.C and self.max_iter >= 100
        warm = converges and self.tol <= 1e-6
        return self._solve(rows, seed, start if warm and isinstance(start, LinearRule) else None)

    def train_nest(self, nest: Nest) -> Stacked | None:
        """The cells are fitted in turn, each from the last, and then predict as one."""
        if self.solver == "sgd":
            return None
        last = None

        def fit(j: int, i: int) -> LinearRule:
            nonlocal last
            last = self.train(nest.cell(nest.m[j], nest.n[i]), 0, last if j else None)
            return last

        return stack_rules(nest, nest.complete(), fit)

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        return by_newton_step(hypothesis, rows, rows.is_target)

    def _solve(self, rows: Rows, seed: int, start: LinearRule | None = None) -> LinearRule:
        if rows.form == "sparse":
            return sparse_logistic(rows, self.C, self.fit_intercept, start, self.tol, self.max_iter)
        key = None if self.solver == "newton" else self._seed(seed)
        return fit_logistic(
            rows, 1 / self.C, self.fit_intercept, start, None, self.tol, self.max_iter, key
        )


def fit_logistic(
    rows: Rows,
    strength: float,
    intercept: bool = True,
    start: LinearRule | None = None,
    offset: Array | None = None,
    tol: float = 1e-6,
    max_iter: int = 100,
    descent_seed: int | None = None,
) -> LinearRule:
    """The best rule to add to the logits `offset`, by Newton's method unless there is a seed."""
    Y, weights, one = indicators(rows), rows.weights, float(intercept)
    centre, penalty = _centre_and_penalty(rows.X, weights, float(strength), one)
    W = np.zeros((len(Y), len(penalty)))
    if start:
        W[:, :-1], W[:, -1] = start.coef, start.intercept + start.coef @ centre
    problem = design_of(rows.X, centre, np.ones(len(centre)), one), Y, weights, penalty, W
    if descent_seed is None:
        steps = newton(
            *problem, float(tol), max_iter, np.zeros(Y.shape) if offset is None else offset
        )
    else:
        steps = stochastic_descent(*problem, float(tol), max_iter, descent_seed)
    coef = W[:, :-1].copy()
    return LinearRule(coef, W[:, -1] - coef @ centre, True, steps, strength)


@kernel
def _centre_and_penalty(X: Array, w: Array, strength: float, one: float) -> tuple[Array, Array]:
    """With an intercept the features can be centred, which conditions the problem far better."""
    centre, penalty = np.zeros(X.shape[1]), np.full(X.shape[1] + 1, strength)
    add_scaled(centre, one / w.sum(), np.dot(w, X))
    penalty[-1] = 0.0
    return centre, penalty
