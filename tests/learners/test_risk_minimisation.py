from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax
from sklearn import linear_model, svm
from sklearn.base import is_classifier
from sklearn.datasets import load_diabetes, load_wine
from sklearn.preprocessing import scale

from oodlearn import learners as own
from oodlearn.learners import FiniteERM, Intervals, LinearERM, Stumps, Thresholds


@given(st.integers(0, 10**6), st.sampled_from([Thresholds(1), Intervals(), Intervals(2), Stumps()]))
def test_a_ready_class_is_searched_as_brute_force_would(seed, hypotheses):
    rng = np.random.default_rng(seed)
    X, y, weight = rng.integers(6, size=(14, 2)).astype(float), np.arange(14) % 2, rng.random(14)
    least = min(weight @ (each(X) != y) for each in hypotheses.on(X)) / weight.sum()
    model = FiniteERM(hypotheses).fit(X, y, weight)
    assert model.empirical_risk_ == pytest.approx(least)
    assert 1 - model.score(X, y, weight) == pytest.approx(least)


def test_a_list_of_hypotheses_gives_its_best():
    X, lines = (
        np.arange(5.0)[:, None],
        [lambda X, slope=slope: slope * X[:, 0] for slope in range(4)],
    )
    assert FiniteERM(lines, "squared").fit(X, 2.2 * X[:, 0]).best_ is lines[2]
    rules = [lambda X: np.full(len(X), "a"), lambda X: np.where(X[:, 0] > 1, "b", "a")]
    assert FiniteERM(rules).fit(X, list("aabbb")).predict([[0], [9]]).tolist() == ["a", "b"]


def test_structural_risk_minimisation_grows_with_the_evidence():
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 1))
    y = (np.floor(X[:, 0] * 7) % 2 == 1) ^ (rng.random(len(X)) < 0.1)
    few, many = (own.StructuralRiskMinimizer().fit(X[:n], y[:n]) for n in (30, len(X)))
    assert (few.best_index_, many.best_index_) == (0, 2)


def test_penalised_least_squares_is_ridge_and_the_lasso():
    X, y = load_diabetes(return_X_y=True)
    ridge, lasso = (
        linear_model.Ridge(0.01 * len(y)),
        linear_model.Lasso(0.25, tol=1e-12, max_iter=10**5),
    )
    assert LinearERM(alpha=0.01).fit(X, y).coef_ == pytest.approx(ridge.fit(X, y).coef_, abs=1e-4)
    assert LinearERM(penalty="l1", alpha=0.5).fit(X, y).coef_ == pytest.approx(
        lasso.fit(X, y).coef_, abs=1e-3
    )


def test_absolute_loss_is_median_regression():
    X, y = load_diabetes(return_X_y=True)
    ours, theirs = LinearERM("absolute", None), linear_model.QuantileRegressor(alpha=0)
    errors = [np.abs(model.fit(X, y).predict(X) - y).mean() for model in (ours, theirs)]
    assert errors[0] == pytest.approx(errors[1], rel=1e-5)


def test_cross_entropy_and_hinge_are_logistic_regression_and_the_svm():
    X, y = load_wine(return_X_y=True)
    X, alpha = scale(X), 1 / (2 * len(y))
    logistic, machine = (
        linear_model.LogisticRegression(tol=1e-10, max_iter=10**4).fit(X, y),
        svm.SVC(kernel="linear", tol=1e-9).fit(X, y == 1),
    )
    assert LinearERM("cross_entropy", alpha=alpha).fit(X, y).coef_ == pytest.approx(
        logistic.coef_, abs=1e-4
    )
    assert LinearERM("hinge", alpha=alpha).fit(X, y == 1).coef_ == pytest.approx(
        machine.coef_, abs=1e-3
    )


def test_an_l1_penalty_gives_the_sparse_rule_of_scikit_learn():
    X, y = load_wine(return_X_y=True)
    X, options = scale(X), {"solver": "saga", "tol": 1e-9, "max_iter": 10**5, "random_state": 0}
    expected = linear_model.LogisticRegression(C=0.1, l1_ratio=1, **options).fit(X, y).coef_
    found = LinearERM("cross_entropy", "l1", alpha=10 / len(y)).fit(X, y).coef_
    assert found == pytest.approx(expected, abs=1e-4) and ((found == 0) == (expected == 0)).all()


def objective(model, X, y, weight, parameters):
    """Straight from the definition."""
    raw, shares = parameters[:, :-1] @ X.T + parameters[:, -1:], weight / weight.sum()
    Y = np.eye(3)[y].T if len(raw) == 3 else y[None]
    logits = raw if len(raw) == 3 else np.vstack([0 * raw, raw])
    P, own = softmax(logits, axis=0), np.eye(len(logits))[y].T
    losses = {
        "squared": (raw - Y) ** 2,
        "absolute": np.abs(raw - Y),
        "hinge": np.maximum(1 - (2 * Y - 1) * raw, 0),
        "cross_entropy": -own * log_softmax(logits, axis=0),
        "brier": (P - own) ** 2,
    }[model.loss].sum(axis=0)
    mean, power = shares @ losses, 1 if model.penalty == "l1" else 2
    tail = min(level + shares @ np.maximum(losses - level, 0) / model.tail for level in losses)
    aversion = model.variance * shares @ (losses - mean) ** 2 + model.extreme * tail
    return mean + aversion + model.alpha * (np.abs(parameters[:, :-1]) ** power).sum()


@pytest.mark.parametrize("most_unknowns", [0, 1000], ids=["L-BFGS", "Newton"])
@pytest.mark.parametrize("loss", ["squared", "absolute", "hinge", "cross_entropy", "brier"])
@settings(max_examples=8)
@given(
    seed=st.integers(0, 10**6),
    penalty=st.sampled_from(["l1", "l2"]),
    aversion=st.sampled_from([{}, {"variance": 0.1}, {"extreme": 1.0, "tail": 0.3}]),
)
def test_no_nearby_rule_has_a_lower_objective(most_unknowns, loss, seed, penalty, aversion):
    rng, model = np.random.default_rng(seed), LinearERM(loss, penalty, alpha=0.03, **aversion)
    y = np.arange(30) % (2 + seed % 2 * is_classifier(model))
    X, weight = (rng.normal(size=(30, 3)) + y[:, None]) * [0.1, 1, 10], rng.random(30) + 0.1
    with patch("oodlearn.learners.linear.erm.MOST_UNKNOWNS", most_unknowns):
        model.fit(X, y, weight)
    found = np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)])
    steps = 0.01 * np.eye(found.size).reshape(-1, *found.shape)
    nearby = min(objective(model, X, y, weight, found + step) for step in [*steps, *-steps])
    assert objective(model, X, y, weight, found) <= nearby + 1e-5


@pytest.mark.parametrize("options", [{"penalty": "l1"}, {"extreme": 0.5}])
def test_many_rows_give_the_rule_of_their_weights(options):
    rng, model = np.random.default_rng(0), LinearERM("cross_entropy", **options)
    X, y = rng.normal(size=(301, 30)) + 5, rng.integers(3, size=301)
    many = model.fit(np.tile(X, (60, 1)), np.tile(y, 60)).coef_
    assert many == pytest.approx(model.fit(X, y).coef_, abs=1e-5)


def test_the_brier_objective_has_the_lower_brier_score():
    X, y = load_wine(return_X_y=True)
    brier, other = (
        LinearERM(loss, None).fit(X[:, :2], y).predict_proba(X[:, :2])
        for loss in ("brier", "cross_entropy")
    )
    assert ((brier - np.eye(3)[y]) ** 2).sum() < ((other - np.eye(3)[y]) ** 2).sum()


@pytest.mark.parametrize("aversion", [{"extreme": 3.0, "tail": 0.05}, {"variance": 0.05}])
def test_risk_aversion_lowers_the_tail_loss_on_new_rows(aversion):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(24_000, 2))
    y = X[:, 0] + rng.lognormal(0, 0.9, len(X))

    def tail_loss(model):
        losses = (model.fit(X[:4000], y[:4000]).predict(X[4000:]) - y[4000:]) ** 2
        return np.sort(losses)[-1000:].mean()

    assert tail_loss(LinearERM(**aversion)) < 0.85 * tail_loss(LinearERM())
