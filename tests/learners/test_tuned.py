import numpy as np
import pytest
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

from oodlearn.fitting import Rows
from oodlearn.learners import LogisticRegressionCV, Ridge, RidgeCV

ALPHAS = [0.01, 0.1, 1, 10, 100, 1000]


@pytest.mark.parametrize("shape", [(40, 5), (25, 20), (20, 90)])
@pytest.mark.parametrize("seed", range(3))
def test_ridge_chooses_as_scikit_learn_does(shape, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=shape)
    y = X[:, :3].sum(axis=1) + rng.normal(size=len(X))
    ours, theirs = RidgeCV(ALPHAS).fit(X, y), linear_model.RidgeCV(ALPHAS).fit(X, y)
    assert ours.alpha_ == theirs.alpha_ and ours.coef_ == pytest.approx(theirs.coef_)


@pytest.mark.parametrize("size", [3, 20])
def test_groups_are_left_out_whole(size):
    rng, groups = np.random.default_rng(0), np.arange(120) // size
    X = rng.normal(size=(40, 12))[groups] + 0.05 * rng.normal(size=(120, 12))
    y = 0.5 * X[:, 0] + rng.normal(size=40)[groups]
    search = GridSearchCV(
        linear_model.Ridge(),
        {"alpha": ALPHAS},
        cv=LeaveOneGroupOut(),
        scoring="neg_mean_squared_error",
    )
    expected = search.fit(X, y, groups=groups).best_params_["alpha"]
    assert (
        RidgeCV(ALPHAS).fit(X, y, groups=groups).alpha_
        == expected
        > RidgeCV(ALPHAS).fit(X, y).alpha_
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_penalises_noise_and_frees_signal(classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 20))
    clear = X[:, :classes].argmax(axis=1)
    signal, noise = (LogisticRegressionCV().fit(X, y) for y in (clear, rng.permutation(clear)))
    assert noise.C_ < 0.05 and signal.C_ >= 1
    expected = linear_model.LogisticRegression(C=signal.C_, tol=1e-10, max_iter=9999).fit(X, clear)
    assert signal.predict_proba(X) == pytest.approx(expected.predict_proba(X), abs=1e-4)


@pytest.mark.parametrize("shape", [(40, 5), (30, 90), (200, 170)])
@pytest.mark.parametrize("size", [1, 3, 10])
def test_leaving_out_equals_refitting_without_the_group(shape, size):
    rng, count = np.random.default_rng(size), shape[0]
    X, y, weight = rng.normal(size=shape), rng.normal(size=count), rng.uniform(0.5, 2, count)
    groups, domain = rng.permutation(count) // size, np.where(np.arange(count) < 6, -1, 0)
    rows = Rows(X, y, weight=weight, domain=domain, groups=groups)
    found = Ridge().leave_out(Ridge().train(rows, 0), rows)
    for i in range(6):
        rest = groups != groups[i]
        refit = linear_model.Ridge().fit(X[rest], y[rest], weight[rest])
        assert found[i] == pytest.approx(refit.predict(X[[i]])[0])
