import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import pairwise_kernels

from oodlearn.learners import SVC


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
