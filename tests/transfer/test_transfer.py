import pickle

import numpy as np
import pytest
from sklearn import linear_model, neighbors, neural_network
from sklearn.base import clone, is_classifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import oodlearn as ood
from oodlearn import learners as own
from oodlearn import tasks
from oodlearn.learners import LogisticRegression, Ridge, Standardized
from oodlearn.testing import check_learner
from oodlearn.transfer import (
    Adaptive,
    FeatureAugmentation,
    FineTuned,
    ImportanceWeighted,
    LifelongForest,
    PartialPooling,
    SourceOnly,
    TargetOnly,
    TrAdaBoost,
    Weighted,
)
from tests.sweeping import risks, sweep, task_of
from tests.test_reference_values import assert_covers, gaussian_risk

WRAPPERS = [
    TargetOnly,
    Weighted,
    Adaptive,
    TrAdaBoost,
    FeatureAugmentation,
    ImportanceWeighted,
    FineTuned,
    PartialPooling,
    SourceOnly,
]
BASES = [Ridge(), Standardized(Ridge()), Standardized(LogisticRegression()), linear_model.Ridge()]
LEARNERS = [
    *(wrap(base) for wrap in WRAPPERS for base in BASES),
    *(wrap(own.KNeighborsClassifier()) for wrap in (TargetOnly, Weighted, FeatureAugmentation)),
    *(wrap(LogisticRegression()) for wrap in (FeatureAugmentation, FineTuned)),
    Standardized(Weighted(Ridge())),
    FineTuned(own.LinearERM("hinge")),
    Adaptive(own.SVC()),
    Adaptive(own.LinearDiscriminantAnalysis()),
    FineTuned(Standardized(own.MLPClassifier((8,), learning_rate_init=0.02))),
    LifelongForest(),
]


def efficiency(task, learner, **options):
    return sweep(task, learner, **{"test_size": 1000} | options).summary().estimate.iloc[-1]


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_a_sweep_equals_fresh_fits(learner):
    check_learner(learner, trials=2)


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_it_needs_the_domains_and_does_without_either_side(learner):
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = X[:, 0] > 0 if is_classifier(learner) else X[:, 0]
    with pytest.raises(ValueError, match="sample_domain"):
        clone(learner).fit(X, y)
    for domain in ([-1], [0], [-1, 0, 3]):
        model = pickle.loads(
            pickle.dumps(clone(learner).fit(X, y, sample_domain=np.resize(domain, 60)))
        )
        ignores_all = isinstance(learner, TargetOnly) and domain == [0]
        assert (model.score(X, y) > 0.8) != ignores_all


@pytest.mark.parametrize("weight", [0.1, 0.5])
def test_weighted_gaussians_match_the_closed_form(weight):
    learner, m = Weighted(own.LinearDiscriminantAnalysis(), weight), np.array([0, 100, 1000])
    results = sweep(
        tasks.gaussian_shift(5, 10, 1.6), learner, m=m, n=100, trials=3000, balanced=True
    )
    assert_covers(results.risk(0.999), gaussian_risk(m, 100, 1.6, weight))


@pytest.mark.parametrize(
    "nest",
    [
        lambda wrap: wrap(Standardized(LogisticRegression())),
        lambda wrap: wrap(own.LinearDiscriminantAnalysis()),
        lambda wrap: wrap(own.RandomForestClassifier(5)),
        lambda wrap: wrap(make_pipeline(StandardScaler(), neighbors.KNeighborsClassifier())),
    ],
)
def test_no_weight_is_the_target_alone_even_with_gaps(patients, nest):
    patients.loc[::5, "age"] = np.nan
    task = task_of(patients, loss=["zero_one", "brier"])
    alone = sweep(task, nest(TargetOnly), m=[5, 40], resamples=2)
    assert (alone.efficiency().estimate == 1).all()
    assert (alone.trials.risk == risks(task, nest(lambda base: Weighted(base, 0)), m=[5, 40])).all()
    assert alone.trials.query("m == 40").risk.to_numpy() == pytest.approx(
        risks(task, nest(lambda base: base), m=0)
    )


def test_domains_reach_a_step_of_a_pipeline(patients):
    task, steps = (
        task_of(patients, loss="brier"),
        (TargetOnly(LogisticRegression()), Weighted(LogisticRegression(), 0)),
    )
    alone, unweighted = (risks(task, make_pipeline(StandardScaler(), step)) for step in steps)
    assert (alone == unweighted).all()
    assert (alone != risks(task, make_pipeline(StandardScaler(), LogisticRegression()))).any()


def test_weights_reach_every_step_of_a_pipeline():
    pipeline, task = (
        make_pipeline(StandardScaler(), linear_model.Ridge(30)),
        tasks.shifted_regression(),
    )
    assert risks(task, Weighted(pipeline, 0.1)) == pytest.approx(
        risks(task, Weighted(Standardized(Ridge(30)), 0.1))
    )


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (
            AdaBoostClassifier(TargetOnly(LogisticRegression())),
            "cannot reach it through AdaBoostClassifier",
        ),
        (Weighted(neighbors.KNeighborsClassifier()), "cannot take sample_weight"),
        (
            make_pipeline(StandardScaler(), Weighted(neighbors.KNeighborsClassifier())),
            "cannot take sample_weight",
        ),
        (TrAdaBoost(Standardized(neighbors.KNeighborsClassifier())), "cannot take sample_weight"),
        (FineTuned(own.DecisionTreeClassifier()), "linear model, a network"),
    ],
)
def test_what_cannot_work_is_refused_before_any_fit(learner, message):
    with pytest.raises(ValueError, match=message):
        sweep(tasks.xor(), learner)


def test_importance_weights_rescue_a_line_under_covariate_shift():
    task, options = tasks.covariate_shift(), {"m": 300, "n": 10, "trials": 50}
    weighted, pooled = (
        risks(task, each, **options)[50:].mean()
        for each in (ImportanceWeighted(Ridge(1e-3)), Ridge(1e-3))
    )
    assert weighted - task.bayes_risk < (pooled - task.bayes_risk) / 3


@pytest.mark.parametrize("base", [Ridge(), linear_model.Ridge()])
def test_augmented_ridge_is_ridge_on_daumes_copies(base):
    rng = np.random.default_rng(0)
    X, y, domain = rng.normal(size=(30, 2)), rng.normal(size=30), np.arange(30) % 3 - 1
    own_copy = np.column_stack([X, np.ones(30)])
    copies = [own_copy * (domain == each)[:, None] for each in (-1, 0, 1)]
    expected = linear_model.Ridge().fit(np.hstack([X, *copies]), y)
    model = FeatureAugmentation(base).fit(X, y, sample_domain=domain)
    assert model.predict(X) == pytest.approx(
        expected.predict(np.hstack([X, own_copy, 0 * own_copy, 0 * own_copy]))
    )


@pytest.mark.parametrize(
    ("task", "base"),
    [(tasks.concept_shift(90), LogisticRegression()), (tasks.shifted_regression(2), Ridge())],
)
def test_boosting_recovers_from_a_misleading_source(task, base):
    boosted, pooled = (
        risks(task, each, m=200, n=30, trials=30, test_size=500)[30:].mean()
        for each in (TrAdaBoost(base), base)
    )
    assert boosted < 0.75 * pooled


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("task", "base"),
    [
        (tasks.shifted_regression(), Ridge()),
        (tasks.concept_shift(35, dim=10), LogisticRegression()),
        (tasks.xor(35), own.MLPClassifier((16,), "tanh", learning_rate_init=0.003, max_iter=150)),
        (
            tasks.xor(35),
            neural_network.MLPClassifier((16,), "tanh", learning_rate_init=0.003, max_iter=150),
        ),
    ],
)
def test_fine_tuning_beats_both_the_target_alone_and_the_source_alone(task, base):
    trials = 4 if hasattr(base, "partial_fit") else 40
    results = sweep(task, FineTuned(base), m=400, n=[0, 20], trials=trials, test_size=1000)
    _, target_alone, source_alone, tuned = results.risk().estimate
    assert tuned < min(target_alone, source_alone)


def test_the_lifelong_forest_learns_xnor_from_xor_where_pooling_fails():
    options = {"m": 750, "n": 25, "trials": 100}
    assert efficiency(tasks.xor(), LifelongForest(), **options) >= 2.3
    pooled = sweep(
        tasks.xor(), own.RandomForestClassifier(20), m=750, n=[25, 75], trials=30
    ).summary()
    # At n = 25 the target alone errs 0.24 of the time, so no efficiency can be much below that.
    assert (pooled.risk > 0.9).all() and (pooled.estimate < [0.3, 0.2]).all()


def test_the_lifelong_forest_transfers_forward_and_backward():
    stages = tasks.sequence({"xor": tasks.xor(0).target, "xnor": tasks.xor(90).target}, rows=100)
    results = sweep(stages, LifelongForest(), m=None, n=None, trials=100, test_size=1000)
    table = results.sequence_efficiency().set_index(["task", "direction"])
    assert table.low["xor", "backward"] > 1 and table.low["xnor", "forward"] > 1
    assert table.estimate["xor", "forward"] == table.estimate["xnor", "backward"] == 1


def test_overall_efficiency_is_forward_times_backward():
    stages = tasks.sequence(
        [tasks.gaussian_shift(shift=s).sources[0] for s in (0, 0.3, 0.6)], rows=8
    )
    table = ood.sweep(stages, LogisticRegression(), trials=20, progress=False).sequence_efficiency()
    by = table.pivot(index="task", columns="direction", values="estimate")
    assert by.overall.to_numpy() == pytest.approx(by.forward * by.backward)


@pytest.mark.parametrize(
    "base",
    [
        LogisticRegression(),
        own.MLPClassifier((16,), "tanh", learning_rate_init=0.02),
        linear_model.SGDClassifier(),
    ],
)
def test_fine_tuning_learns_a_class_that_the_source_lacks_and_does_not_pool(base):
    rng, y = np.random.default_rng(0), np.arange(330) % 2
    y[:30], domain = np.arange(30) % 3, np.where(np.arange(330) < 30, -1, 0)
    X = 4 * np.eye(3)[np.where(domain < 0, y, 1 - y)] + 0.3 * rng.normal(
        size=(330, 3)
    )  # The source is flipped.
    model = FineTuned(base, stiffness=0.01).fit(X, y, sample_domain=domain)
    assert model.score(X[:30], y[:30]) > 0.9
