"""Other libraries' learners, alone and nested."""

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import oodlearn as ood
from oodlearn.fitting.estimators import declares_constraints
from oodlearn.transfer import Adaptive, TargetOnly, Weighted
from tests.sweeping import risks, sweep, task_of

XGBOOST = XGBClassifier(n_estimators=5, min_child_weight=0)
LIGHTGBM = LGBMClassifier(n_estimators=5, min_child_samples=3, verbose=-1)
SEEN = []


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, sample_domain=None, groups=None):
        SEEN.append({"weight": sample_weight, "domain": sample_domain, "groups": groups, "y": y})
        self.model_ = GaussianNB().fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


NESTINGS = {
    "pipeline": lambda inner: make_pipeline(StandardScaler(), inner),
    "vote": lambda inner: VotingClassifier([("a", inner), ("b", GaussianNB())], voting="soft"),
    "search": lambda inner: GridSearchCV(inner, {}, cv=GroupKFold(2), scoring="accuracy"),
    "candidate": lambda inner: GridSearchCV(Pipeline([("a", GaussianNB())]), {"a": [inner]}, cv=2),
    "calibration": lambda inner: CalibratedClassifierCV(inner, cv=2),
    "one against the rest": OneVsRestClassifier,
    "deep": lambda inner: make_pipeline(
        GridSearchCV(VotingClassifier([("a", make_pipeline(inner))]), {}, cv=GroupKFold(2))
    ),
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("nesting", [name for name in NESTINGS if name != "candidate"])
def test_weights_domains_and_groups_reach_any_nesting(patients, nesting, routing):
    SEEN.clear()
    with config_context(enable_metadata_routing=routing):
        sweep(task_of(patients), Weighted(NESTINGS[nesting](Recorder()), 0.25), n=30, trials=1)
    pooled = [fit for fit in SEEN if (fit["domain"] >= 0).any()]
    assert pooled
    for fit in pooled:
        assert (fit["weight"] == np.where(fit["domain"] < 0, 1, 0.25)).all()
        assert len(set(fit["groups"])) == len(fit["y"])


def test_weights_reach_a_searchs_candidates_and_its_scoring(patients):
    weights = []

    def accuracy(y, predicted, sample_weight=None):
        weights.append(sample_weight)
        return np.average(y == predicted, weights=sample_weight)

    search = NESTINGS["candidate"](LogisticRegression()).set_params(
        scoring=make_scorer(accuracy), error_score="raise"
    )
    sweep(task_of(patients), Weighted(search, 0.25), n=30, trials=1)
    assert set(np.concatenate(weights[-2:])) == {0.25, 1}


@pytest.mark.parametrize("labels", [["no", "yes"], [3, 8], [False, True], [-1.0, 1.0]])
@pytest.mark.parametrize("booster", [XGBOOST, LIGHTGBM], ids=["xgboost", "lightgbm"])
def test_boosters_take_any_labels(patients, booster, labels):
    positions = (patients.ill == "yes").to_numpy(int)
    found, expected = (
        risks(task_of(patients.assign(ill=y), loss=["zero_one", "brier"]), booster, trials=2)
        for y in (np.array(labels)[positions], positions)
    )
    assert (found == expected).all()


@pytest.mark.parametrize("booster", [XGBOOST, LIGHTGBM], ids=["xgboost", "lightgbm"])
def test_boosters_take_weights_and_samples_that_lack_a_class(patients, booster):
    patients["ill"] = np.digitize(patients.age, [40, 50]) * 3 // 2
    patients.loc[patients.age.idxmax(), "ill"] = 2
    task = task_of(patients, loss="brier")
    learner = Weighted(make_pipeline(StandardScaler(), booster), 0.25)
    sample = task.amalgamate(20, 10)
    classes, y = np.unique(sample.y, return_inverse=True)
    test = task.draw_cell(20, 10, ood.sampling.seeds.trial_keys(0, 0), test_size=99).holdouts[0]
    weight = np.where(sample.sample_domain < 0, 1, 0.25)
    scaler = StandardScaler().fit(sample.X, sample_weight=weight)
    by_hand = clone(booster).fit(scaler.transform(sample.X), y, sample_weight=weight)
    miss = -np.eye(4)[test.truth.y]
    miss[:, classes] += by_hand.predict_proba(scaler.transform(test.X))
    assert len(classes) < 4
    assert risks(task, learner, trials=1)[1] == pytest.approx((miss**2).sum(axis=1).mean())


def test_a_boosted_regression_goes_inside_adaptive():
    booster = LGBMRegressor(n_estimators=20, min_child_samples=3, verbose=-1)
    found = risks(ood.tasks.shifted_regression(0), Adaptive(booster), m=200, n=20, trials=2)
    assert found[2:].mean() < found[:2].mean()


def test_a_parameter_may_name_a_label(patients):
    share = (patients.query("site == 'A'").ill == "no").mean()
    always = DummyClassifier(strategy="constant", constant="yes")
    assert risks(task_of(patients), always, n=0)[5:] == pytest.approx(share)


def test_a_stack_with_a_default_final_estimator_gives_probabilities(patients):
    members, task = [("a", GaussianNB()), ("b", LIGHTGBM)], task_of(patients, loss="brier")
    default, explicit = (
        risks(task, StackingClassifier(members, final, cv=2), n=30, trials=1)
        for final in (None, LogisticRegression())
    )
    assert (default == explicit).all()


def test_a_learner_that_cannot_be_cloned_is_copied(patients):
    class Untidy(GaussianNB):
        def __init__(self, columns=()):
            super().__init__()
            self.columns = list(columns)

    task = task_of(patients)
    assert (risks(task, Untidy()) == risks(task, GaussianNB())).all()


@pytest.mark.filterwarnings("ignore")
def test_groups_reach_a_learners_own_splitter(patients):
    task = task_of(patients.assign(family=np.arange(120) // 4), groups="family")
    own_search = LogisticRegressionCV(Cs=[1.0], cv=GroupKFold(2), max_iter=1000)
    assert risks(task, own_search, n=30) == pytest.approx(
        risks(task, LogisticRegression(max_iter=1000), n=30), abs=0.04
    )


def test_weights_reach_a_step_that_has_no_routing(patients):
    task, booster = (
        task_of(patients, loss="brier"),
        AdaBoostClassifier(n_estimators=3, random_state=0),
    )
    assert (risks(task, Weighted(make_pipeline(booster))) == risks(task, Weighted(booster))).all()


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (Weighted(make_pipeline(StandardScaler(), KNeighborsClassifier())), "sample_weight"),
        (Weighted(NESTINGS["vote"](KNeighborsClassifier())), "sample_weight"),
        (Weighted(NESTINGS["calibration"](KNeighborsClassifier())), "sample_weight"),
        (Weighted(make_resampling_pipeline(RandomUnderSampler(), GaussianNB())), "resamples"),
        (make_resampling_pipeline(RandomUnderSampler(), TargetOnly(GaussianNB())), "outermost"),
        (AdaBoostClassifier(TargetOnly(GaussianNB())), "through AdaBoostClassifier"),
    ],
)
def test_what_cannot_work_is_refused_before_any_fit(patients, learner, message):
    with pytest.raises(ValueError, match=message):
        sweep(task_of(patients), learner)


def test_adaptive_needs_no_weights():
    pipeline = make_resampling_pipeline(RandomUnderSampler(), GaussianNB())
    assert (
        risks(ood.tasks.gaussian_shift(mu=3), Adaptive(pipeline), m=60, n=30, trials=2).max() < 0.02
    )


def test_a_class_that_inherits_its_constraints_declares_them_unless_its_fit_is_anothers():
    class Refitted(Ridge):
        def fit(self, X, y): ...

    assert declares_constraints(Ridge())
    assert not declares_constraints(Refitted())
    assert not declares_constraints(LIGHTGBM)
