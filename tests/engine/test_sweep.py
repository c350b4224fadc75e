import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context, linear_model, svm
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_info

import oodlearn as ood
from oodlearn import learners as own
from oodlearn.engine.schedule import rectangles
from tests.sweeping import risks, sweep, task_of


def unseeded_learners():
    class Guesser:
        def fit(self, X, y):
            self.label = np.random.choice(y)

        def predict(self, X):
            return np.full(len(X), self.label)

    return {
        "forest": make_pipeline(StandardScaler(), RandomForestClassifier(3)),
        "search": GridSearchCV(own.LogisticRegression(), {"C": [0.01, 100]}, cv=ShuffleSplit(1)),
        "lone": RandomForestClassifier(3),
        "ours": own.RandomForestClassifier(3),
        "logistic": own.LogisticRegression(),
        "guesser": Guesser(),
    }


def test_workers_other_learners_and_the_grid_change_nothing(patients):
    xor = ood.tasks.xor()
    tasks = {
        "table": task_of(patients),
        "sampler": ood.Task(lambda *a: xor.target(*a), xor.sources),
    }
    options = {"m": [5, 30], "n": [6, 20], "resamples": 2, "test_size": 200}
    serial = sweep(tasks, unseeded_learners(), **options)
    parallel = sweep(tasks, unseeded_learners(), n_jobs=2, **options)
    assert serial.trials.equals(parallel.trials) and serial.efficiency().equals(
        parallel.efficiency()
    )
    for name, learner in unseeded_learners().items():
        part = serial.trials.query(f"learner == {name!r} and m != 5 and n == 20").risk
        assert part.tolist() == risks(tasks, learner, m=30, n=20, test_size=200).tolist()


def test_each_trial_has_its_own_learner_seed_and_the_callers_generator_is_left_alone():
    seeds = []

    class Seeded(linear_model.Ridge):
        def fit(self, X, y):
            seeds.append(self.random_state)
            return super().fit(X, y)

    np.random.seed(0)
    sweep(ood.tasks.shifted_regression(), {"free": Seeded(), "fixed": Seeded(random_state=7)}, m=0)
    assert len(set(seeds)) == 6 and seeds.count(7) == 5
    assert np.random.random() == np.random.RandomState(0).random()


def test_a_learner_that_overwrites_its_input_harms_nothing():
    X = np.random.default_rng(0).normal(5, 3, (40_000, 8))
    before, task = (
        X.copy(),
        ood.Task.from_arrays((X[:20_000], X[:20_000, 0]), (X[20_000:], X[20_000:, 1])),
    )
    in_place, copying = (
        make_pipeline(StandardScaler(copy=copy), linear_model.Ridge()) for copy in (False, True)
    )
    for workers in (1, 2):
        assert (
            risks(task, in_place, m=[10, 20_000], n_jobs=workers)
            == risks(task, copying, m=[10, 20_000])
        ).all()
    assert np.array_equal(before, X)


@pytest.mark.parametrize("workers", [1, 2])
def test_each_fit_has_one_thread(workers):
    class Threads:
        def fit(self, X, y): ...

        def predict(self, X):
            return np.full(len(X), max(pool["num_threads"] for pool in threadpool_info()))

    task = ood.Task(*[lambda rng, size: (np.zeros(size), np.zeros(size))] * 2, "absolute")
    assert (risks(task, Threads(), n_jobs=workers, trials=2) == 1).all()


def test_samples_of_one_class_predict_it_and_stay_in():
    fits = sweep(ood.tasks.gaussian_shift(), svm.SVC(), m=0, n=2, trials=200, test_size=2000).trials
    assert len(fits) == 200 and fits.fallback.mean() == pytest.approx(0.5, abs=0.1)
    assert fits.risk[fits.fallback].to_numpy() == pytest.approx(0.5, abs=0.04)


def test_no_rows_are_chance_and_one_class_is_smoothed(patients):
    patients["ill"] = ["dog", "cat", "dog", "ant"] * 29 + ["dog"] * 4
    task = task_of(patients, loss=["zero_one", "cross_entropy"])
    fits = risks(task, own.LogisticRegression(), m=0, n=[0, 7], trials=1)
    assert fits == pytest.approx([2 / 3, 0, np.log(3), -np.log(8 / 10)])


def test_an_unseen_class_costs_the_clipped_cross_entropy(patients):
    patients["ill"] = ["cat", "dog", "cat", "ant"] * 29 + ["cat"] * 4
    task = task_of(patients, loss="cross_entropy")
    lacks_cat = np.array(["cat" not in task.amalgamate(20, 0, trial=t).y for t in range(5)])
    found = risks(task, linear_model.LogisticRegression(max_iter=500), n=0)[5:]
    assert lacks_cat.any() and found[lacks_cat] == pytest.approx(-np.log(1e-6))


def test_a_classifier_of_whole_numbers_can_be_scored_as_a_regression(patients):
    patients["ill"] = patients.dose.round()
    as_numbers, as_classes = (
        task_of(patients, loss="squared"),
        task_of(patients, loss=["squared", "zero_one"]),
    )
    learner = own.LinearDiscriminantAnalysis()
    assert risks(as_numbers, learner) == pytest.approx(risks(as_classes, learner)[:10])


@pytest.mark.parametrize("workers", [1, 2])
def test_anothers_error_says_how_to_rebuild_its_sample(patients, workers):
    task = task_of(patients)
    with pytest.raises(
        ood.SweepError, match=r"'five' failed on task 'ward' at m=0, n=3, trial=\d.*n_neighbors"
    ) as stop:
        sweep({"ward": task}, {"five": KNeighborsClassifier()}, n=3, seed=2, n_jobs=workers)
    sample = eval(str(stop.value).partition("Rebuild its sample with ")[2].rstrip("."))
    assert len(sample.y) == 3 and len(set(sample.y)) == 2
    assert "Unfinished" in str(stop.value.results)


def test_a_nan_that_arises_between_steps_is_still_caught():
    spoiled = make_pipeline(FunctionTransformer(lambda X: X * np.nan), svm.SVC())
    with pytest.raises(ood.SweepError, match="contains NaN"):
        sweep(ood.tasks.xor(), spoiled)


def test_a_search_gets_the_groups_even_with_metadata_routing_on(patients):
    task = task_of(patients.assign(family=np.arange(120) // 4), groups="family")
    search = GridSearchCV(own.LogisticRegression(), {"C": [1]}, cv=GroupKFold(2))
    with config_context(enable_metadata_routing=True):
        assert (risks(task, make_pipeline(search)) == risks(task, own.LogisticRegression())).all()


def test_a_warning_is_given_once_a_sweep(patients):
    with warnings.catch_warnings(record=True, action="always") as raised:
        sweep(task_of(patients), linear_model.LogisticRegression(max_iter=1), trials=20)
    assert [each.category.__name__ for each in raised] == ["ConvergenceWarning"]


def test_the_default_grid_fits_the_table_and_the_bar_counts_the_fits(patients, capsys):
    results = ood.sweep(task_of(patients), own.LogisticRegression(), trials=8, resamples=2)
    assert sorted(set(results.trials.m)) == [0, 10, 30, 60] and sorted(set(results.trials.n)) == [
        10,
        30,
        48,
    ]
    printed = capsys.readouterr()
    assert "0 of 144 fits" in printed.err and "144 of 144 fits" in printed.err and not printed.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"m": [-1]}, "Each m"),
        ({"n": [2.5]}, "Each n"),
        ({"n": []}, "at least one size"),
        ({"trials": 0}, "trials"),
        ({"trials": 10**9}, "the limit is"),
        ({"test_size": 10**12}, "this machine has"),
        ({"m": "all"}, "needs a table"),
        ({"resamples": 1}, "resamples"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"executor": "dask"}, "Dask Client"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        sweep(ood.tasks.xor(), own.SVC(), **options)


def test_what_is_no_learner_or_lacks_probabilities_is_refused():
    with pytest.raises(TypeError, match="not its class"):
        sweep(ood.tasks.xor(), own.SVC)
    with pytest.raises(ValueError, match="decision_function_shape='ovr'"):
        sweep(ood.tasks.spirals(arms=3, loss="auc"), svm.SVC(decision_function_shape="ovo"))
    with pytest.raises(ValueError, match="needs predict_proba"):
        sweep(ood.tasks.xor(loss="brier"), own.SVC())


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_rectangles_cover_each_missing_fit_once(seed, share):
    missing = np.random.default_rng(seed).random((3, 4, 6)) < share
    covered = np.zeros(missing.shape, int)
    for rectangle in rectangles(missing):
        covered[np.ix_(*rectangle)] += 1
    assert (covered == missing).all()


def test_an_interrupt_that_a_kernel_wraps_is_still_an_interrupt():
    class Interrupted(own.Ridge):
        def train_nest(self, nest):
            raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        sweep(ood.tasks.label_shift().with_loss("squared"), Interrupted())
