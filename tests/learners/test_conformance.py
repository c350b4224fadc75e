"""Every learner keeps scikit-learn's protocol, and gives in a sweep what it gives alone."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

import oodlearn as ood
from oodlearn import learners as own
from oodlearn.testing import check_learner
from tests.learners.catalogue import CLASSIFIERS, LEARNERS
from tests.sweeping import risks, sweep

WEIGHTS_ARE_NOT_COPIES = {
    "KNeighbors": "A weight is that of a vote; copies would fill several of the k places.",
    "RandomForest": "Copies change the number of rows that a tree draws.",
    "Oversampled": "Copies change the neighbours and the classes' sizes.",
    "'sgd'": "Copies change the order of the steps.",
    "ConvNet": "Copies change the batches.",
    "CV(": "A row is left out with all its weight, but without its copies.",
    "SVC": "The solver stops at a tolerance far wider than the check's.",
}


class AnyWidthConvNet(own.ConvNetClassifier):
    """scikit-learn's checks have rows of any width, so these are images of one line."""

    def _patches(self, pixels):
        return own.ConvNetClassifier(image_shape=(1, pixels), pool_size=1)._patches(pixels)


def rows_for(learner, size=60):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(size, 4))
    return X, np.where(X[:, 0] > 0, "up", "down") if is_classifier(learner) else X[:, 0]


def seeded(learner):
    return clone(learner).set_params(**{k: 0 for k in learner.get_params() if "random_state" in k})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_scikit_learns_checks_pass(learner):
    if isinstance(learner, own.ConvNetClassifier):
        learner = AnyWidthConvNet(pool_size=1)
    excused = {}
    for name, reason in WEIGHTS_ARE_NOT_COPIES.items():
        if name in repr(learner):
            excused["check_sample_weight_equivalence_on_dense_data"] = reason
    excused["check_sample_weight_equivalence_on_sparse_data"] = "Sparse rows are solved by steps."
    if isinstance(learner, own.DecisionTreeClassifier):
        excused["check_class_weight_classifiers"] = "It needs min_weight_fraction_leaf."
    outcomes = check_estimator(learner, expected_failed_checks=excused, on_fail=None)
    assert not {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"}


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_a_sweep_equals_fresh_fits(learner):
    check_learner(learner)


def test_the_check_catches_a_wrong_shortcut(monkeypatch):
    monkeypatch.setattr(own.Ridge, "train_scaled_nest", own.Ridge.train_nest)
    with pytest.raises(AssertionError, match="a fresh fit"):
        check_learner(own.Standardized(own.Ridge()))


def test_a_subclass_that_overrides_fit_gets_no_shortcut():
    class Shifted(own.Ridge):
        def fit(self, X, y):
            return super().fit(X, y + 100)

    assert risks(ood.tasks.shifted_regression(), Shifted()).min() > 9000


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_it_works_in_a_pipeline_a_search_and_a_pickle(learner):
    X, y = rows_for(learner)
    pipeline = make_pipeline(StandardScaler(), learner)
    search = GridSearchCV(
        pipeline, {"standardscaler__with_std": [True, False]}, cv=2, error_score="raise"
    )
    assert search.fit(X, y).score(X, y) > 0.75
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_rows_of_no_weight_are_absent(learner):
    X, y = rows_for(learner)
    weighted = seeded(learner).fit(X, np.append(y[:40], y[:20]), np.arange(60) < 40)
    assert (weighted.predict(X) == seeded(learner).fit(X[:40], y[:40]).predict(X)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_tiny_wide_and_separable_samples_give_sensible_risks(learner):
    X = np.random.default_rng(0).normal(size=(120, 49))
    X[:, 0] += np.resize([-4, 4], 120)
    X[:, 1], X[:, 2:12] = 7.0, X[:, :1]
    y, classifies = (X[:, 0] > 0).astype(int), is_classifier(learner)
    losses = ["zero_one", "auc", *["cross_entropy"] * hasattr(learner, "predict_proba")]
    task = ood.Task.from_arrays(
        (X[:60], y[:60]), (X[60:], y[60:]), losses if classifies else "squared"
    )
    fits = sweep(task, learner, m=[1, 60], n=[0, 1, 2, 3, 10], trials=4).trials
    assert np.isfinite(fits.risk).all()
    assert fits.fallback[(fits.m + fits.n) < 1 + classifies].all()
    assert fits.query("m == 60 and n == 10 and loss in ('zero_one', 'squared')").risk.mean() < 0.15


@pytest.mark.parametrize("learner", CLASSIFIERS, ids=repr)
def test_a_missing_class_has_no_probability_and_one_class_is_predicted(learner):
    X, y = rows_for(learner)
    assert set(clone(learner).fit(X[:3], ["ant"] * 3).predict(X)) == {"ant"}
    if hasattr(learner, "predict_proba") and get_tags(learner).classifier_tags.multi_class:
        y[:5] = "left"
        p = clone(learner).fit(X, y, y != "left").predict_proba(X)
        assert (p[:, 1] == 0).all() and p.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_scikit_learns_vote_works_over_our_learners(voting):
    members = own.LogisticRegression(), own.DecisionTreeClassifier(), own.KNeighborsClassifier()
    vote = VotingClassifier([(type(each).__name__, each) for each in members], voting=voting)
    assert risks(ood.tasks.gaussian_shift(mu=3), vote, n=30, test_size=500).max() < 0.05


def test_a_parameter_that_is_not_supported_is_an_error():
    with pytest.raises(TypeError, match="probability"):
        own.SVC(probability=True)
    with pytest.raises(ValueError, match="solver must be 'newton' or 'sgd'"):
        sweep(ood.tasks.xor(), own.Standardized(own.LogisticRegression(solver="saga")))


@pytest.mark.parametrize(
    "learner",
    [
        own.Ridge(3.0),
        ood.transfer.Weighted(own.Ridge()),
        own.SVC(tol=1e-9),
        own.SVC(kernel="poly", tol=1e-9),
    ],
    ids=repr,
)
@pytest.mark.parametrize("classes", [2, 3])
def test_shared_work_on_wide_rows_equals_fresh_fits(learner, classes):
    X = np.random.default_rng(0).normal(size=(400, 110)) + 3
    y, loss = (
        X[:, :classes].argmax(axis=1),
        ["zero_one", "auc"] if is_classifier(learner) else "squared",
    )
    task = ood.Task.from_arrays((X[:100], y[:100]), (X[100:], y[100:]), loss)
    check_learner(learner, task, m=[7, 110, 150, 300], n=[0, 1, 20], trials=2)
