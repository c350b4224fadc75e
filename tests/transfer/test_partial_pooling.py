import numpy as np
import pytest
from scipy.ndimage import rotate
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

import oodlearn as ood
from oodlearn.learners import DecisionTreeRegressor, LogisticRegression, Ridge
from oodlearn.transfer import PartialPooling, TargetOnly, mixed_logistic, mixed_model
from tests.sweeping import risks


def test_at_fixed_spreads_it_is_the_normal_posterior(monkeypatch):
    rng, domain = np.random.default_rng(0), np.repeat([0, 1, 2], [8, 2, 20])
    X, y, w = rng.normal(size=(30, 3)) + domain[:, None], rng.normal(size=30), rng.random(30) + 0.5
    for name, value in {"_INTERCEPTS": 0.7, "_SLOPES": 0.6, "_SHARED": 3.0}.items():
        monkeypatch.setattr(mixed_model, name, np.array([value]))
    centred = (
        X - np.array([np.average(X[domain == j], 0, w[domain == j]) for j in range(3)])[domain]
    )
    prior = 1e7 + X @ X.T + (domain == domain[:, None]) * (0.7 + 0.2 * centred @ centred.T)
    gain = prior @ np.linalg.inv(prior + np.diag(1 / w))
    design = np.c_[X, np.ones(30)]
    found = mixed_model.MixedModel(design, y[:, None], w, np.array([0, 8, 10, 30]), (1, 1))
    assert (design * found.coef[domain, :, 0]).sum(axis=1) == pytest.approx(gain @ y, abs=1e-5)
    covariance = design[:8] @ found.first_covariance() @ design[:8].T
    assert covariance == pytest.approx((gain / w)[:8, :8], abs=1e-5)


def schools(spread, classes, seed=0):
    rng = np.random.default_rng(seed)

    def school(rows):
        X, slopes = rng.normal(size=(rows, 4)), np.eye(4, 3) * 2 + spread * rng.normal(size=(4, 3))
        raw = X @ slopes + spread * rng.normal(size=3) + rng.gumbel(size=(rows, 3))
        return X, raw[:, :classes].argmax(axis=1) if classes else raw[:, 0]

    return ood.Task.from_arrays(
        school(1000), [school(40) for _ in range(15)], "brier" if classes else None
    )


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("spread", [0, 0.6, 3])
def test_it_is_near_the_better_of_pooling_and_not(spread, classes):
    base, tasks = (
        LogisticRegression() if classes else Ridge(),
        {s: schools(spread, classes, s) for s in range(4)},
    )
    partial, pooled, alone = (
        risks(tasks, each, m=600, n=25).reshape(4, 2, 5)[:, 1].mean()
        for each in (PartialPooling(base), base, TargetOnly(base))
    )
    assert partial < (1.0 if spread == 0.6 else 1.12) * min(pooled, alone)


@pytest.mark.parametrize("spread", [0, 0.6, 3])
def test_newtons_method_stops_near_where_it_would_end(spread, monkeypatch):
    sample, learner = schools(spread, 2).amalgamate(600, 25), PartialPooling(LogisticRegression())

    def probabilities():
        fitted = learner.fit(sample.X, sample.y, sample_domain=sample.sample_domain)
        return fitted.predict_proba(sample.X)

    early = probabilities()
    monkeypatch.setattr(mixed_logistic, "SETTLED", 1e-6)
    monkeypatch.setattr(mixed_logistic, "MOST_STEPS", 100)
    assert np.abs(early - probabilities()).mean() < 0.01


@pytest.mark.parametrize("classes", [2, 3, 7])
@pytest.mark.parametrize("features", [5, 60])
def test_a_source_with_far_other_class_shares_does_not_throw_it_off(classes, features):
    domain = np.repeat([-1, 0, -1], [100, 2000, 2000])
    seen, new, losses = slice(2100), slice(2100, None), []
    for rng in map(np.random.default_rng, range(6)):
        X = rng.normal(size=(len(domain), features))
        score = X[:, :5] @ rng.normal(size=5) + rng.normal(size=len(X)) / 2 + 2 * (domain == 0)
        y = np.quantile(score, np.arange(1, classes) / classes).searchsorted(score)
        for learner in PartialPooling(LogisticRegression()), LogisticRegression():
            fitted = learner.fit(X[seen], y[seen], sample_domain=domain[seen])
            losses.append(log_loss(y[new], fitted.predict_proba(X[new])))
    partial, pooled = np.reshape(losses, (-1, 2)).T
    assert (partial < pooled).all()


def test_many_classes_that_come_apart_are_not_overfitted():
    X, y = load_digits(return_X_y=True)
    turned = rotate(X[1::2].reshape(-1, 8, 8), 25, (1, 2), reshape=False, order=1).reshape(-1, 64)
    task = ood.Task.from_arrays((X[::2] / 16, y[::2]), (turned / 16, y[1::2]), "zero_one")
    partial, pooled = (
        risks(task, each, m=500, n=160).reshape(2, 5)[1].mean()
        for each in (PartialPooling(LogisticRegression()), LogisticRegression())
    )
    assert partial < pooled


def test_it_takes_only_linear_models():
    with pytest.raises(ValueError, match="linear model"):
        risks(ood.tasks.shifted_regression(), PartialPooling(DecisionTreeRegressor()))
