"""Linear rules that minimise an objective put together from a loss, a penalty and risk terms."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
lazy from scipy.optimize import Bounds, minimize

from oodlearn.arguments import FLAG, NON_NEGATIVE, SHARE, one_of
from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.protocol import Capabilities
from oodlearn.fitting.rules import LinearRule, MarginRule, indicators
from oodlearn.fitting.scaling import Scaler
from oodlearn.kernels.design import Design, apply, design_of, pull_back
from oodlearn.learners.linear.erm_objective import (
    ABSOLUTE,
    BRIER,
    HINGE,
    LOSSES,
    Terms,
    newton,
    risk,
)
from oodlearn.learners.linear.least_squares import Ridge
from oodlearn.learners.linear.linear_learner import (
    LINEAR_CLASSIFIER,
    LINEAR_REGRESSOR,
    LinearLearner,
    in_row_space,
    is_wide,
)
from oodlearn.learners.linear.logistic import LogisticRegression
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

MOST_UNKNOWNS = 1200  # For Newton's method, whose every step takes their cube.
WIDTHS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)  # Of the corners, as L-BFGS narrows them.
NEGLIGIBLE = 1e-6  # A scaled coefficient below this sits in the corner of an L1 penalty.


class LinearERM(LinearLearner):
    """Minimises mean loss + alpha·J(β) + variance·Var(loss) + extreme·CVaR(loss).

    The Brier score and the variance are not convex: the optimum is local.

    Args:
        loss: "squared" or "absolute" for regression; "cross_entropy", "brier" or "hinge"
            for classes.
        penalty: "l1" for J = ‖β‖₁, "l2" for J = ‖β‖², or None.
        alpha: The strength of the penalty.
        variance: The weight of the variance of the loss.
        extreme: The weight of CVaR, the mean of the worst losses.
        tail: The share of the losses that counts as the worst.
        fit_intercept: Whether to fit an intercept.
    """

    _rules: ClassVar = {
        "loss": one_of(*LOSSES),
        "penalty": one_of("l1", "l2", None),
        "alpha": NON_NEGATIVE,
        "variance": NON_NEGATIVE,
        "extreme": NON_NEGATIVE,
        "tail": SHARE,
        "fit_intercept": FLAG,
    }

    def __init__(
        self,
        loss: str = "squared",
        penalty: str | None = "l2",
        *,
        alpha: float = 1e-3,
        variance: float = 0.0,
        extreme: float = 0.0,
        tail: float = 0.1,
        fit_intercept: bool = True,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.variance = variance
        self.extreme = extreme
        self.tail = tail
        self.fit_intercept = fit_intercept

    @property
    def capabilities(self) -> Capabilities:
        if self.loss in ("squared", "absolute"):
            return LINEAR_REGRESSOR
        return replace(LINEAR_CLASSIFIER, probabilities=self.loss != "hinge")

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> LinearRule:
        if self.penalty == "l1":
            return self._solve(rows)
        if same := self._same_learner(rows.weights.sum()):
            return same.train(rows, seed, start)
        return (
            in_row_space(rows, self._solve)
            if is_wide(rows) and rows.form == "matrix"
            else self._solve(rows)
        )

    @property
    def _strength(self) -> float:
        return self.alpha if self.penalty else 0.0

    def _same_learner(self, weight: float) -> Ridge | LogisticRegression | None:
        """The learner whose objective this is, on rows of that total weight."""
        if self.variance or self.extreme:
            return None
        if self.loss == "squared":
            return Ridge(self._strength * weight, fit_intercept=self.fit_intercept)
        if self.loss == "cross_entropy":
            C = 1 / (2 * self._strength * weight) if self._strength else np.inf
            return LogisticRegression(C=C, fit_intercept=self.fit_intercept)
        return None

    def _solve(self, rows: Rows) -> LinearRule:
        """Minimise in units that keep the features and a numeric y near 1."""
        scaler, Y, shares = Scaler.of(rows), indicators(rows), rows.weights / rows.weights.sum()
        if not self.fit_intercept:
            scaler = Scaler(0 * scaler.mean, 1 / np.hypot(1 / scaler.unit, scaler.mean))
        one = float(self.fit_intercept)
        if rows.form == "sparse":
            design = sparse.hstack([scaler(rows.X), np.full((len(rows), 1), one)], "csr")
        else:
            design = design_of(rows.X, scaler.mean, scaler.unit, one)
        origin, spread = 0.0, 1.0
        if not rows.n_classes:
            origin = shares @ rows.y * self.fit_intercept
            spread = np.sqrt(shares @ (rows.y - origin) ** 2) or 1.0
        Y = 2 * Y - 1 if self.loss == "hinge" else (Y - origin) / spread
        unit, loss_unit = scaler.unit * spread, spread ** (2 if self.loss == "squared" else 1)
        variance, power = float(self.variance * loss_unit), 1 if self.penalty == "l1" else 2
        terms = Terms(LOSSES.index(self.loss), variance, float(self.extreme), float(self.tail))
        strengths = np.zeros((2, len(Y), len(unit) + 1))
        strengths[power - 1, :, :-1] = self._strength / loss_unit * unit**power

        W = _minimise(design, Y, shares, terms, *strengths)
        coef = W[:, :-1] * unit
        if self.penalty == "l1":
            coef[np.abs(W[:, :-1]) < NEGLIGIBLE] = 0
        rule = MarginRule if self.loss == "hinge" else LinearRule
        return rule(coef, W[:, -1] * spread + origin - coef @ scaler.mean, rows.n_classes > 0)


def _minimise(design: Any, Y: Array, shares: Array, terms: Terms, l1: Array, l2: Array) -> Array:
    """W, for penalties of its shape."""
    if len(Y) > 1 and terms.loss == HINGE and not (terms.variance or terms.extreme):
        classes = zip(Y[:, None], l1[:, None], l2[:, None], strict=True)  # Each has its own rule.
        return np.vstack([_minimise(design, y, shares, terms, *own) for y, *own in classes])
    suits = isinstance(design, Design) and terms.loss != BRIER and l1.size <= MOST_UNKNOWNS
    method = newton if suits else _search
    return method(design, Y, shares, terms, l1.ravel(), l2.ravel())[:-1].reshape(l1.shape)


def _search(design: Any, Y: Array, shares: Array, terms: Terms, l1: Array, l2: Array) -> Array:
    """What `newton` finds, by L-BFGS. Under L1, W is a positive part less a negative part."""
    signs = np.array([1.0, -1.0] if l1.any() else [1.0])

    def joined(x: Array) -> Array:
        return signs @ x[:-1].reshape(len(signs), -1)

    def objective(x: Array, width: float) -> tuple[float, Array]:
        W, dense = joined(x), isinstance(design, Design)
        rules = W.reshape(len(Y), -1)
        raw = apply(rules, design) if dense else np.ascontiguousarray(rules @ design.T)
        now = risk(raw, x[-1], Y, shares, terms, width)
        pulls = now.slopes * now.emphasis
        slopes = (pull_back(pulls, design) if dense else (pulls @ design).ravel()) + 2 * l2 * W
        value = now.value + l2 @ W**2 + (x[:-1].reshape(len(signs), -1) @ l1).sum()
        return value, np.append(signs[:, None] * slopes + l1, now.to_level)

    x = np.zeros(len(signs) * len(l1) + 1)
    bounds = Bounds(np.append(x[:-1], -np.inf)) if l1.any() else None
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 2000, "maxcor": 20}
    for width in WIDTHS if terms.extreme or terms.loss in (ABSOLUTE, HINGE) else WIDTHS[-1:]:
        x = minimize(objective, x, (width,), "L-BFGS-B", True, bounds=bounds, options=options).x
    return np.append(joined(x), x[-1])
