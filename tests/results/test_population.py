"""Intervals for a table's population, from few fits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier, DummyRegressor

import oodlearn as ood
from oodlearn.learners import LogisticRegression, Ridge
from oodlearn.losses import BY_NAME, Loss, Truth
from oodlearn.results.variances import variances
from tests.sweeping import sweep

DEFAULTS = {"trials": "auto", "resamples": "auto"}


def table(seed, rows=(150, 300), task=None, unit=1.0):
    task, rng = task or ood.tasks.shifted_regression(), np.random.default_rng(seed)
    sides = (side(rng, size) for side, size in zip([task.target, *task.sources], rows, strict=True))
    return ood.Task.from_arrays(*((X, y * unit) for X, y in sides), task.losses)


@given(st.integers(0, 10**6), st.sampled_from(["brier", "auc", "zero_one"]))
def test_a_buckets_influence_is_what_leaving_it_out_changes(seed, name):
    rng, loss = np.random.default_rng(seed), BY_NAME[name]
    truth = Truth(rng.integers(2, size=2000), np.arange(2), rng.integers(20, size=2000))
    p = rng.dirichlet([1, 1], (3, 2000))
    outputs = p.argmax(axis=-1) if loss.needs == "predict" else p
    rest = np.flatnonzero(truth.bucket != 7)
    change = loss.risks(truth, outputs) - loss.risks(truth.take(rest), outputs[:, rest])
    assert loss.influence(truth, outputs, 20)[:, 7] == pytest.approx(
        change * len(rest) / 2000, abs=4e-4
    )


def test_a_loss_that_gives_one_number_gets_the_same_interval():
    task = table(0, (30, 60))
    whole = task.with_loss(Loss(lambda y, predicted: np.mean((y - predicted) ** 2), "squared"))
    found, expected = (sweep(each, Ridge(), **DEFAULTS).efficiency() for each in (whole, task))
    assert found.high.tolist() == pytest.approx(expected.high.tolist(), rel=1e-5)


def test_a_fixed_rule_has_the_variance_of_a_mean_over_the_rows():
    task = table(0, (64, 60))
    (curves,) = sweep(
        task, DummyRegressor(strategy="constant", constant=0), n=0, **DEFAULTS
    ).curves()
    expected = np.var(task.data.target_labels() ** 2, ddof=1) / 64
    assert variances(curves.series).error[0, 1] ** 2 == pytest.approx(expected, rel=1e-4)


def test_the_intervals_cover_the_populations_values():
    population = sweep(ood.tasks.shifted_regression(), Ridge(), m=100, n=15, trials=4000)
    covered = []
    for seed in range(60):
        results = sweep(table(seed), Ridge(), m=100, n=15, seed=seed, **DEFAULTS)
        for name in ("risk", "efficiency", "weak"):
            found, truth = (getattr(each, name)().iloc[-1] for each in (results, population))
            covered.append(found.low <= truth.estimate <= found.high)
    assert np.reshape(covered, (-1, 3)).mean(axis=0).min() >= 0.88


def test_the_weak_probability_is_of_the_true_risk_and_not_of_a_few_test_rows():
    task = ood.tasks.shifted_regression(0)
    truth = sweep(task, Ridge(), m=300, n=40, trials=500).weak().estimate[1]
    weak = [
        sweep(table(seed, (52, 300), task), Ridge(), m=300, n=40, **DEFAULTS).weak().iloc[1]
        for seed in range(30)
    ]
    estimate, counted = np.mean([(w.estimate, w.better / (w.better + w.worse)) for w in weak], 0)
    assert truth > 0.95 and abs(estimate - truth) < abs(counted - truth) / 2


@pytest.mark.parametrize("n", [3, 15, 120])
def test_one_cell_takes_at_most_240_fits(n):
    fits = []

    class Counted(Ridge):
        def fit(self, X, y):
            fits.append(len(y))
            return super().fit(X, y)

    sweep(table(0), Counted(), m=100, n=n, **DEFAULTS)
    assert 100 < len(fits) <= 240


def test_automatic_trials_depend_on_no_worker_store_or_other_learner(tmp_path):
    task, learners = (
        table(0, (450, 100)),
        {"steady": DummyRegressor(strategy="constant", constant=0), "unsteady": Ridge(1e-3)},
    )
    options = {"m": 100, "n": 7, **DEFAULTS}
    together = sweep(task, learners, n_jobs=2, **options)
    assert len(set(together.records["task"].trials_run())) == 2
    sweep(task, learners, **options | {"trials": 70, "store": tmp_path})
    assert sweep(task, learners, store=tmp_path, **options).weak().equals(together.weak())
    for name, learner in learners.items():
        own = together.efficiency().query(f"learner == {name!r}").high.tolist()
        assert sweep(task, learner, **options).efficiency().high.tolist() == own


def test_a_store_does_not_grow_with_the_test_rows(tmp_path):
    sizes = []
    for rows in (200, 8000):
        sweep(
            table(0, (rows, 100)), Ridge(), trials=40, resamples="auto", store=tmp_path / str(rows)
        )
        sizes.append(sum(path.stat().st_size for path in (tmp_path / str(rows)).iterdir()))
    assert sizes[1] < 1.2 * sizes[0]


def test_two_positives_settle_nothing():
    answers = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        target, source = (
            (rng.normal(size=(150, 3)), np.arange(150) < 2),
            (rng.normal(size=(99, 3)), np.arange(99) < 20),
        )
        task = ood.Task.from_arrays(target, source, "auc")
        answers += list(sweep(task, LogisticRegression(), m=99, **DEFAULTS).summary().answer)
    assert answers.count("unclear") >= 24


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize(
    "name", ["Ridge", "RidgeCV", "DecisionTreeRegressor", "KNeighborsRegressor"]
)
def test_the_labels_unit_changes_no_answer(name, unit):
    learner = ood.transfer.Adaptive(getattr(ood.learners, name)())
    plain, scaled = (
        sweep(table(0, (60, 60), unit=u), learner, trials=8, resamples="auto") for u in (1, unit)
    )
    for method in ("efficiency", "weak", "summary"):
        columns = ["estimate", "low", "high"]
        assert getattr(scaled, method)()[columns].to_numpy() == pytest.approx(
            getattr(plain, method)()[columns].to_numpy(), rel=1e-4
        )


@pytest.mark.parametrize("seed", range(6))
def test_a_constant_never_beats_the_constant_by_luck_of_the_test_rows(seed):
    task = ood.tasks.label_shift(0.2, 0.2)
    always = DummyClassifier(strategy="constant", constant=0)
    for each in (task, table(0, task=task)):
        assert not sweep(each, always, n=40, seed=seed, test_size=50).summary().beats_constant[0]


def test_a_slight_change_is_negligible_and_a_better_m_is_named():
    task = ood.tasks.gaussian_shift(5, 10, 0)
    slight = sweep(
        task, ood.learners.LinearDiscriminantAnalysis(), m=400, n=100, trials=200, balanced=True
    )
    assert slight.summary().answer[0] == "negligible" and slight.summary().low[0] > 1
    dip = sweep(ood.tasks.shifted_regression(1.0), Ridge(), m=[10, 1000], n=10, trials=200)
    assert dip.summary().best_m[0] == 10 and "Fewer do better: 10 give" in str(dip)


def test_scores_are_shown_as_people_know_them():
    results = sweep(
        table(0, task=ood.tasks.gaussian_shift(loss="auc")), LogisticRegression(), n=[0, 10]
    )
    area = 1 - results.summary().risk[0]
    assert f"the AUC from 0.500 (a guess, with no target rows) to {area:.3f}" in str(results)
