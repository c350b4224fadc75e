"""What the linear learners share."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import qr

from oodlearn.fitting.learner import CLASSIFIER, REGRESSOR, Learner
from oodlearn.fitting.rules import LinearRule
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

LINEAR_REGRESSOR = replace(REGRESSOR, linear=True, accepts=frozenset({"matrix", "sparse"}))
LINEAR_CLASSIFIER = replace(
    CLASSIFIER, linear=True, decisions=True, accepts=LINEAR_REGRESSOR.accepts
)


class LinearLearner(Learner):
    @property
    def coef_(self) -> Array:
        rule = self._fitted()
        return rule.coef if rule.classifies else rule.coef[0]

    @property
    def intercept_(self) -> Array:
        rule = self._fitted()
        return rule.intercept if rule.classifies else rule.intercept[0]


def is_wide(rows: Rows) -> bool:
    return rows.X.shape[1] > max(32, 1.5 * len(rows))


def in_row_space(rows: Rows, fit: Callable[[Rows], LinearRule]) -> LinearRule:
    """Fit on the span of the rows, where a rule that no rotation changes has its coefficients."""
    if rows.form == "sparse":  # Its basis is dense, and so is kept as combinations of the rows.
        values, vectors = np.linalg.eigh((rows.X @ rows.X.T).toarray().astype(float))
        kept = values >= 1e-12 * values[-1]
        lengths, vectors = np.sqrt(values[kept].clip(1e-300)), vectors[:, kept]
        rule = fit(rows.with_features(np.ascontiguousarray(vectors * lengths)))
        return replace(rule, coef=(rule.coef / lengths) @ vectors.T @ rows.X)
    basis, coordinates = qr(rows.X.T, mode="economic", check_finite=False)
    rule = fit(rows.with_features(np.ascontiguousarray(coordinates.T)))
    return replace(rule, coef=rule.coef @ basis.T)
