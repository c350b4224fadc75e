"""Fit sparse rows with scikit-learn's iterative solvers, which never make them dense."""

import warnings

import numpy as np
from sklearn import config_context

from oodlearn.fitting.rules import LinearRule
from oodlearn.sampling.rows import Rows


def sparse_ridge(rows: Rows, alpha: float, intercept: bool) -> LinearRule:
    from sklearn.linear_model import Ridge

    model = Ridge(alpha, fit_intercept=intercept, solver="lsqr", tol=1e-10)
    model.fit(rows.X.astype(float, copy=False), rows.y, rows.weight)
    return LinearRule(model.coef_[None], np.ravel(model.intercept_), False, penalty=alpha)


def sparse_logistic(
    rows: Rows, C: float, intercept: bool, start: LinearRule | None, tol: float, max_iter: int
) -> LinearRule:
    from sklearn.linear_model import LogisticRegression

    # Its tolerance is on the mean loss's gradient, and ours on the scores.
    options = {"tol": tol / rows.weights.sum(), "max_iter": max_iter, "warm_start": True}
    model = LogisticRegression(C=C, fit_intercept=intercept, solver="newton-cg", **options)
    if start:
        model.coef_, model.intercept_ = start.coef, start.intercept
    with config_context(skip_parameter_validation=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?i).*line search")  # It has reached rounding error.
        model.fit(rows.X.astype(float, copy=False), rows.y, rows.weight)
    return LinearRule(model.coef_, model.intercept_, True, int(model.n_iter_[0]), 1 / C)
