import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import pairwise_kernels

from oodlearn.learners import SVC
from oodlearn.learners.svm.screening import rough_expand


@pytest.mark.parametrize("rows", [200, 3000])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_the_solution_meets_the_kkt_conditions(kernel, rows):
    X, y = make_classification(rows, 6, random_state=0)
    weight, sign = np.resize([1, 0.5], rows), 2 * y - 1
    model = SVC(kernel=kernel, C=2.0, gamma=0.1, tol=1e-5).fit(X, y, weight)
    alpha = np.zeros(rows)
    alpha[model.support_] = model.dual_coef_[0] * sign[model.support_]
    gram = pairwise_kernels(
        X, model.support_vectors_, kernel, filter_params=True, gamma=0.1, coef0=0
    )
    margin = sign * (gram @ model.dual_coef_[0] + model.intercept_)
    assert margin == pytest.approx(sign * model.decision_function(X))
    assert (alpha >= 0).all() and (alpha <= 2 * weight).all() and abs(alpha @ sign) < 1e-9
    assert margin[alpha < 2 * weight].min() > 1 - 1e-4
    assert margin[alpha > 0].max() < 1 + 1e-4


def test_the_hard_margin_bisects_the_nearest_rows():
    model = SVC(kernel="linear", C=np.inf, tol=1e-9).fit(
        [[0, 0], [-3, 1], [2, 2], [5, 4]], [0, 0, 1, 1]
    )
    assert model.support_.tolist() == [0, 2]
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([0.5, 0.5, -1])


def test_the_hard_margin_needs_classes_that_separate():
    X, y = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [0, 0, 1, 1]
    with pytest.raises(ValueError, match="do not separate"):
        SVC(kernel="linear", C=np.inf).fit(X, y)
    for kernel in ("rbf", "poly"):
        assert SVC(kernel=kernel, degree=2, C=np.inf).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("gamma", [1e-6, 0.1, 30.0, 1e40])
@pytest.mark.parametrize("features", [2, 100])
def test_rough_sums_err_by_no_more_than_they_say(features, gamma):
    rng = np.random.default_rng(0)
    X, coef = rng.normal(size=(500, features)) + 1e4, rng.normal(size=(2, 200))
    values = np.exp(-gamma * cdist(X[:200], X[150:], "sqeuclidean"))
    *sums, errors = rough_expand(X[150:], X[:200], coef, X[0], gamma)
    assert not (np.abs(sums - coef @ values) > errors).any()
    assert gamma > 1 or errors.max() < 0.02


@pytest.mark.parametrize("classes", [2, 3])
def test_rows_on_a_boundary_are_predicted_in_full_precision(classes):
    X, y = make_classification(300, 6, n_informative=4, n_classes=classes, random_state=0)
    model = SVC().fit(X, y)
    inside, outside = (X[(model.predict(X) == 0) == side][:60] for side in (True, False))
    for _ in range(32):
        middle = (inside + outside) / 2
        is_in = np.array([model.predict(row[None]) == 0 for row in middle])
        inside, outside = np.where(is_in, middle, inside), np.where(is_in, outside, middle)
    predicted = model.predict(np.concatenate([inside, outside]))
    assert (predicted[:60] == 0).all() and (predicted[60:] != 0).all()
