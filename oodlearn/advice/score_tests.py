"""Score tests by flipping signs. They assume no distribution, and respect groups."""

from dataclasses import dataclass

import numpy as np

from oodlearn.fitting import Rows
from oodlearn.learners import Ridge
from oodlearn.learners.linear.leave_out import derivatives
from oodlearn.learners.linear.logistic import fit_logistic
from oodlearn.typing import Array

FLIPS = 2000
PENALTY = 0.1  # Slight, on standardised features: it only keeps a fit finite.


def by_unit(values: Array, units: Array) -> Array:
    totals = np.zeros((units.max() + 1, values.shape[1]))
    np.add.at(totals, units, values)
    return totals


def flip_test(
    scores: Array, units: Array, rng: np.random.Generator, alarms: float
) -> tuple[float, list[int]]:
    """Whether any column's mean is not 0: a p-value, and the columns of which that is clear.

    It looks both for one column that stands out, and for many that lean a little.
    """
    scores = by_unit(scores, units)
    sizes = np.linalg.norm(scores, axis=0)
    scores = scores / np.where(sizes > 1e-9 * sizes.max(), sizes, np.inf)
    signs = 2 * rng.integers(2, size=(FLIPS + 1, len(scores)), dtype=np.int8) - 1
    signs[0] = 1  # What was observed.
    z = np.abs(signs.astype(np.float32) @ scores.astype(np.float32))
    statistics = np.sort(z.max(axis=1)), np.sort((z**2).sum(axis=1))
    extremity = np.maximum(
        statistics[0].searchsorted(z.max(axis=1)), statistics[1].searchsorted((z**2).sum(axis=1))
    )
    p = float((extremity >= extremity[0]).mean())
    order = np.argsort(-z[0], kind="stable")
    clear = max(np.count_nonzero(z[0] > np.quantile(statistics[0], 0.95)), 1)
    return p, order[:clear].tolist() if p < alarms else []


@dataclass
class Regression:
    """A linear or logistic fit, with what is needed to test it."""

    coef: Array
    design: Array
    curvatures: Array
    residuals: Array
    inverse: Array  # Of the Hessian.
    units: Array

    @classmethod
    def of(cls, rows: Rows) -> Regression:
        rule = (
            fit_logistic(rows, PENALTY) if rows.n_classes else Ridge(PENALTY / 100).train(rows, 0)
        )
        slopes, curvatures = derivatives(rows, rule.raw(rows.X))
        design = np.column_stack([rows.X, np.ones(len(rows))])
        inverse = np.linalg.inv(
            (design.T * curvatures) @ design + np.asarray(rule.penalty) * np.eye(len(design.T))
        )
        return cls(rule.coef[0], design, curvatures, -slopes[0], inverse, rows.units())

    @property
    def pulls(self) -> Array:
        """Units × coefficients: how far leaving each out would move them."""
        solved = self.design @ self.inverse
        leverage = self.curvatures * np.einsum("ij,ij->i", solved, self.design)
        return by_unit(
            solved * (self.residuals / np.sqrt(1 - leverage.clip(max=0.99)))[:, None], self.units
        )

    def scores(self, more: Array) -> Array:
        """Each row's evidence for further columns, net of what the fit's own could explain."""
        explained = self.design @ (self.inverse @ ((self.design.T * self.curvatures) @ more))
        net = more - explained
        is_new = np.linalg.norm(net, axis=0) > 0.02 * np.linalg.norm(more, axis=0)
        return net * is_new * self.residuals[:, None]
