"""Linear rules that minimise an objective put together from a loss, a penalty and risk terms."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, log_softmax

from oodlearn.arguments import FLAG, NON_NEGATIVE, SHARE, one_of
from oodlearn.learners.linear import LinearLearner, LinearRule, indicators
from oodlearn.learners.standardized import Scaler
from oodlearn.samples import Array, Rows

# Each loss maps outputs, their aims (both outputs × rows) and a smoothing to the rows' losses and
# their gradients. A corner is rounded over a width that shrinks to almost nothing.
Smoothed = Callable[[Array, Array, float], tuple[Array, Array]]
SMOOTHINGS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)


def _ramp(x: Array, width: float) -> tuple[Array, Array]:
    """max(x, 0), rounded, and its slope."""
    return width * np.logaddexp(0, x / width), expit(x / width)


def _squared(raw: Array, Y: Array, width: float) -> tuple[Array, Array]:
    return (raw - Y)[0] ** 2, 2 * (raw - Y)


def _absolute(raw: Array, Y: Array, width: float) -> tuple[Array, Array]:
    size = np.hypot(raw - Y, width)
    return size[0], (raw - Y) / size


def _hinge(raw: Array, Y: Array, width: float) -> tuple[Array, Array]:
    losses, slopes = _ramp(1 - (2 * Y - 1) * raw, width)
    return losses.sum(axis=0), (1 - 2 * Y) * slopes


def _every_class(raw: Array, Y: Array) -> tuple[Array, Array]:
    """Log-probabilities and indicators, with a row for the first of two classes too."""
    if len(raw) == 1:
        raw, Y = np.vstack([0 * raw, raw]), np.vstack([1 - Y, Y])
    return log_softmax(raw, axis=0), Y


def _cross_entropy(raw: Array, Y: Array, width: float) -> tuple[Array, Array]:
    log_p, Y = _every_class(raw, Y)
    return -(Y * log_p).sum(axis=0), (np.exp(log_p) - Y)[-len(raw) :]


def _brier(raw: Array, Y: Array, width: float) -> tuple[Array, Array]:
    log_p, Y = _every_class(raw, Y)
    p = np.exp(log_p)
    slopes = 2 * p * (p - Y - (p * (p - Y)).sum(axis=0))
    return ((p - Y) ** 2).sum(axis=0), slopes[-len(raw) :]


LOSSES: dict[str, Smoothed] = {
    "squared": _squared,
    "absolute": _absolute,
    "cross_entropy": _cross_entropy,
    "brier": _brier,
    "hinge": _hinge,
}


class LinearERM(LinearLearner):
    """Minimises mean loss + alpha·J(β) + variance·Var(loss) + extreme·CVaR(loss).

    `loss` is "squared" or "absolute" for numbers, and "cross_entropy", "brier" or "hinge" for
    classes. J is ‖β‖₁ for `penalty="l1"` and ‖β‖² for "l2". CVaR is the mean of the worst `tail`
    share of the losses. The Brier score and the variance are not convex: the optimum is local.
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
    def _kind(self) -> str:
        return "regressor" if self.loss in ("squared", "absolute") else "classifier"

    def _offers(self, method: str) -> bool:
        return super()._offers(method) and (self.loss, method) != ("hinge", "predict_proba")

    def _train(self, rows: Rows, seed: int, start: Any) -> LinearRule:
        from scipy.optimize import minimize

        problem = _Problem(self, rows)
        x = np.zeros(problem.size)
        has_corner = self.extreme or self.loss in ("absolute", "hinge")
        options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 2000, "maxcor": 20}
        for width in SMOOTHINGS if has_corner else SMOOTHINGS[-1:]:
            x = minimize(
                problem, x, (width,), "L-BFGS-B", jac=True, bounds=problem.bounds, options=options
            ).x
        return problem.rule(x)


class _Problem:
    """The objective in units that keep the search well scaled.

    The unknowns are the coefficients (under L1, their positive and then their negative parts), the
    intercepts, and the level above which a loss is in the tail.
    """

    def __init__(self, learner: LinearERM, rows: Rows) -> None:
        self.learner, self.classifies = learner, rows.n_classes > 0
        self.Y, self.shares = indicators(rows), rows.weights / rows.weights.sum()
        self.scaler = Scaler.of(rows)
        self.scaler.mean *= learner.fit_intercept
        self.Z = self.scaler(rows.X).T
        self.origin, self.spread = 0.0, 1.0
        if not self.classifies:
            self.origin = self.shares @ rows.y * learner.fit_intercept
            self.spread = np.sqrt(self.shares @ (rows.y - self.origin) ** 2) or 1.0
            self.Y = (self.Y - self.origin) / self.spread
        self.loss_unit = self.spread ** (2 if learner.loss == "squared" else 1)
        self.signs = np.array([1.0, -1.0] if learner.penalty == "l1" else [1.0])
        count = len(self.signs) * len(self.Y) * len(self.Z)
        self.size = count + len(self.Y) + 1
        free: list[tuple[Any, Any]] = [(None, None)] * (self.size - count)
        self.bounds = [(0, None)] * count + free if learner.penalty == "l1" else None

    def _unpack(self, x: Array) -> tuple[Array, Array, Array]:
        outputs = len(self.Y)
        parts = x[: -outputs - 1].reshape(len(self.signs), outputs, -1)
        return parts, parts[0] - parts[1:].sum(axis=0), x[-outputs - 1 : -1]

    def rule(self, x: Array) -> LinearRule:
        _, W, bias = self._unpack(x)
        coef = W * self.scaler.unit * self.spread
        intercept = bias * self.spread + self.origin - coef @ self.scaler.mean
        return LinearRule(coef, intercept, self.classifies)

    def __call__(self, x: Array, width: float) -> tuple[float, Array]:
        learner, shares, level = self.learner, self.shares, x[-1]
        parts, W, bias = self._unpack(x)
        losses, slopes = LOSSES[learner.loss](W @ self.Z + bias[:, None], self.Y, width)
        mean, aversion = shares @ losses, learner.variance * self.loss_unit
        beyond, in_tail = _ramp(losses - level, width)
        value = mean + aversion * shares @ (losses - mean) ** 2
        value += learner.extreme * (level + shares @ beyond / learner.tail)
        emphasis = 1 + 2 * aversion * (losses - mean) + learner.extreme * in_tail / learner.tail
        slopes = slopes * (shares * emphasis)

        power = 1 if learner.penalty == "l1" else 2
        alpha = learner.alpha * bool(learner.penalty) / self.loss_unit
        strength = alpha * (self.scaler.unit * self.spread) ** power
        to_parts = self.signs[:, None, None] * (slopes @ self.Z.T)
        to_parts += power * strength * parts ** (power - 1)
        to_bias = slopes.sum(axis=1) * learner.fit_intercept
        to_level = learner.extreme * (1 - shares @ in_tail / learner.tail)
        gradient = np.concatenate([to_parts.ravel(), to_bias, [to_level]])
        return value + (strength * parts**power).sum(), gradient
