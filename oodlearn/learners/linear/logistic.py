"""Logistic regression, binary and multinomial."""

from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import FLAG, POSITIVE, one_of, whole
from oodlearn.fitting.hypotheses import Stacked
from oodlearn.fitting.learner import (
    CLASS_WEIGHT,
    RANDOM_STATE,
    Classifier,
    class_weighted,
    fitted_attribute,
)
from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import add_scaled
from oodlearn.learners.linear.logistic_descent import stochastic_descent
from oodlearn.learners.linear.logistic_newton import newton
from oodlearn.learners.linear.rules import (
    LinearLearner,
    LinearRule,
    in_row_space,
    indicators,
    is_wide,
    stack_rules,
)
from oodlearn.sampling.rows import Nest, Rows
from oodlearn.typing import Array


class LogisticRegression(LinearLearner, Classifier):
    """Minimises C·Σ wᵢ·cross-entropyᵢ + ½‖β‖². The intercept has no penalty.

    `solver="newton"` stops when the scores are within about `tol` of the optimum's.
    `solver="sgd"` makes `max_iter` passes of averaged stochastic gradient descent, or stops
    when a pass moves no coefficient by more than `tol`.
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
        class_weight: Any = None,
        solver: str = "newton",
        tol: float = 1e-6,
        max_iter: int = 100,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def _train(self, rows: Rows, seed: int, start: Any) -> LinearRule:
        rows = class_weighted(rows, self.class_weight)
        if is_wide(rows):
            return in_row_space(rows, lambda each: self._solve(each, seed))
        # A start may change the answer unless the solver runs to a unique optimum.
        converges = self.solver == "newton" and np.inf > self.C and self.max_iter >= 100
        warm = converges and self.tol <= 1e-6 and isinstance(start, LinearRule)
        return self._solve(rows, seed, start if warm else None)

    def _train_nest(self, nest: Nest, standardize: bool = False) -> Stacked | None:
        """The cells are fitted in turn, each from the last, and then predict as one."""
        if standardize or self.solver == "sgd":
            return None
        last = None

        def fit(j: int, i: int) -> LinearRule:
            nonlocal last
            last = self._train(nest.cell(nest.m[j], nest.n[i]), 0, last if j else None)
            return last

        return stack_rules(nest, nest.complete(), fit)

    def _solve(
        self, rows: Rows, seed: int, start: LinearRule | None = None, offset: Array | None = None
    ) -> LinearRule:
        """The best rule to add to the logits `offset`, which only Newton's method takes."""
        Y, weights, one = indicators(rows), rows.weights, float(self.fit_intercept)
        centre, penalty = _centre_and_penalty(rows.X, weights, 1 / self.C, one)
        W = np.zeros((len(Y), len(penalty)))
        if start:
            W[:, :-1], W[:, -1] = start.coef, start.intercept + start.coef @ centre
        problem = rows.X, centre, one, Y, weights, penalty, W, float(self.tol), self.max_iter
        if self.solver == "newton":
            steps = newton(*problem, np.zeros(Y.shape) if offset is None else offset)
        else:
            steps = stochastic_descent(*problem, self._seed(seed))
        coef = W[:, :-1].copy()
        return LinearRule(coef, W[:, -1] - coef @ centre, True, steps)


@kernel
def _centre_and_penalty(X: Array, w: Array, strength: float, one: float) -> tuple[Array, Array]:
    """With an intercept the features can be centred, which conditions the problem far better."""
    centre, penalty = np.zeros(X.shape[1]), np.full(X.shape[1] + 1, strength)
    add_scaled(centre, one / w.sum(), np.dot(w, X))
    penalty[-1] = 0.0
    return centre, penalty
