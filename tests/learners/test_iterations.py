"""Linear fits by iteration, in the rows' span or many at once, against plain dense fits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import linear_model

from oodlearn.fitting import Nest, Rows, prepare
from oodlearn.kernels.inverses import inverses
from oodlearn.kernels.linalg import solve_min_norm
from oodlearn.kernels.products import add_combinations, inner_products
from oodlearn.learners import (
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
    RidgeCV,
)
from oodlearn.learners.linear.linear_learner import row_space

SEEDS, SMALL = st.integers(0, 10**6), st.integers(1, 9)


@given(SEEDS, st.integers(1, 60), SMALL, st.integers(0, 9))
def test_inverses_side_by_side_are_lapacks(seed, count, size, penalised):
    X, ridges = np.random.default_rng(seed).normal(size=(count, size, 12)), np.array([0.1, 1, 30])
    A = X @ X.swapaxes(1, 2)
    found, volumes = inverses(np.concatenate([A, X], axis=2), ridges, penalised)
    added = np.concatenate([A + np.diag(r * (np.arange(size) < penalised)) for r in ridges])
    assert found == pytest.approx(np.linalg.inv(added))
    assert volumes == pytest.approx(np.linalg.slogdet(added)[1])


@given(SEEDS, SMALL, SMALL, SMALL)
def test_thin_products_equal_numpys(seed, vectors, rows, columns):
    rng = np.random.default_rng(seed)
    A, B = rng.normal(size=(vectors, columns)), rng.normal(size=(rows, columns))
    R, total = np.empty((vectors, rows)), A.copy()
    inner_products(R, A, B)
    add_combinations(total, R, B)
    assert pytest.approx(A @ B.T) == R
    assert total == pytest.approx(A + R @ B)


@pytest.mark.parametrize("origin", [3e3, 1e7])
@pytest.mark.parametrize("C", [1, np.inf])
def test_features_far_from_zero_change_only_the_intercept(origin, C):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 40)), rng.integers(3, size=600)
    X[:, 0] = 0
    near, far = (LogisticRegression(C=C).fit(X + shift, y).coef_ for shift in (0, origin))
    assert far == pytest.approx(near, abs=1e-6)


@given(SEEDS, SMALL, SMALL)
def test_the_shortest_solution_is_the_pseudo_inverses(seed, rank, size):
    rng = np.random.default_rng(seed)
    X = np.linalg.qr(rng.normal(size=(size, size)))[0][:rank] * rng.uniform(0.5, 2, size)
    found = (y := rng.normal(size=(2, len(X)))) @ X
    solve_min_norm(X.T @ X, found, 1e-12)
    assert found == pytest.approx(y @ np.linalg.pinv(X).T, abs=1e-8)


@given(SEEDS, SMALL, st.sampled_from([1, 1e8]), st.booleans())
def test_the_row_space_keeps_every_feature_whatever_its_scale(seed, distinct, scale, is_sparse):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(distinct, 20))[rng.integers(distinct, size=6)]
    X[:, 0] *= scale
    coordinates, to_features = row_space(sparse.csr_matrix(X) if is_sparse else X)
    assert to_features(coordinates) == pytest.approx(X, abs=1e-6)


@pytest.mark.parametrize("beside", [0, 1], ids=["alone", "beside a date and an income"])
@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        (Ridge(), 0),
        (Ridge(1e-8), 0),
        (Ridge(fit_intercept=False), 0),
        (LinearRegression(), 0),
        (RidgeCV(), 0),
        (LogisticRegression(), 2),
        (LogisticRegression(C=100), 3),
        (LogisticRegressionCV(), 2),
    ],
    ids=str,
)
def test_sparse_words_are_fitted_as_dense_ones_are(learner, classes, beside):
    rng = np.random.default_rng(0)
    words = (rng.random((220, 80)) < 2 / np.arange(3, 83)) * 0.3
    y = words @ rng.normal(size=80) + 0.2 * rng.normal(size=220)
    y = y.argsort().argsort() * classes // 220 if classes else y
    large = np.c_[rng.normal(1.6e9, 1e7, 220), 5e4 * rng.lognormal(size=220)] * beside
    X, weight, outputs = np.c_[words, large], rng.uniform(0.5, 2, 200), []
    for form in (np.asarray, sparse.csr_matrix):
        learner.fit(form(X[:200]), y[:200], weight)
        outputs.append((learner.predict_proba if classes else learner.predict)(form(X[200:])))
    assert outputs[1] == pytest.approx(outputs[0], abs=1e-4)


def test_a_size_that_a_nest_repeats_gets_the_same_fit_again():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3)), rng.normal(size=60)
    nest = Nest(Rows(X, y), np.array([40, 40]), np.array([20, 20]))
    found = prepare(Ridge()).train_nest(nest).hypothesis.predict(X)
    assert found == pytest.approx(np.tile(linear_model.Ridge().fit(X, y).predict(X), (4, 1)))


@settings(max_examples=12)
@given(SEEDS, st.sampled_from([0, 2, 4]), st.sampled_from([1, 30]), st.booleans())
def test_each_cell_of_a_wide_nest_is_scikit_learns_fit(seed, classes, length, weighted):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1200, 8)) @ rng.normal(size=(8, 120)) + rng.normal(1, 1, (1200, 120))
    X *= length / np.linalg.norm(X, axis=1, keepdims=True)
    y = np.arange(1200) % classes if classes else X[:, 0] + rng.normal(size=1200)
    weight = rng.uniform(0.5, 2, 1200) if weighted else None
    rows = Rows(X, y, np.arange(classes) if classes else None, weight=weight)
    nest = Nest(rows, np.array([0, 50, 1160]), np.array([8, 40]), 0)
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    own, peer = (LogisticRegression(), peer) if classes else (Ridge(), linear_model.Ridge())
    stack = prepare(own).train_nest(nest).hypothesis
    found = iter(stack.probabilities(X[:9]) if classes else stack.predict(X[:9]))
    for n in nest.n:
        for m in nest.m:
            cell = nest.cell(m, n)
            peer.fit(cell.X, cell.y, cell.weight)
            expected = peer.predict_proba(X[:9]) if classes else peer.predict(X[:9])
            assert next(found) == pytest.approx(expected, abs=1e-5)


@settings(max_examples=40)
@given(
    SEEDS,
    st.lists(st.sampled_from([0, 1, 60, 110, 111, 300]), min_size=1, max_size=4).map(sorted),
    st.lists(st.sampled_from([0, 1, 30, 150]), min_size=1, max_size=3).map(sorted),
    st.sampled_from([1e-30, 0.1, 1, 30, 1e30]),
    st.sampled_from([0.3, 100]),
    st.booleans(),
)
def test_wide_ridge_keeps_five_digits_on_any_grid_and_scale(seed, m, n, scale, alpha, intercept):
    rng, size = np.random.default_rng(seed), m[-1] + n[-1]
    X = rng.normal(size=(size, 3)) @ rng.normal(size=(3, 110)) + rng.normal(1, 1, (size, 110))
    X, w = X * scale / 10, rng.uniform(0.5, 2, size)
    y = (X[:, 0] + scale * rng.normal(size=size)) * scale
    nest, alpha = Nest(Rows(X, y, weight=w), np.array(m), np.array(n)), alpha * scale**2
    stacked = prepare(Ridge(alpha, fit_intercept=intercept)).train_nest(nest)
    peer = linear_model.Ridge(alpha, fit_intercept=intercept)
    for i, j in np.argwhere(nest.complete()):
        cell, found = nest.cell(m[j], n[i]), stacked.hypothesis.predict(X)[i * len(m) + j]
        expected = peer.fit(cell.X, cell.y, cell.weight).predict(X)
        assert found == pytest.approx(expected, rel=0, abs=2e-5 * np.abs(y).max())
