"""Images, sparse rows, texts, unlabelled rows, separate labels and subgroups."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import oodlearn as ood
from oodlearn import learners as own
from oodlearn.transfer import Adaptive, FineTuned, TargetOnly
from tests.sweeping import risks, sweep, task_of

DIGITS = load_digits()


def recorder(seen):
    class Recorder:
        def fit(self, X, y, X_unlabelled=None):
            seen.append({"X": X, "y": y, "unlabelled": X_unlabelled})
            self.label = y[0]

        def predict(self, X):
            seen[-1]["test"] = X
            return np.full(np.shape(X)[0], self.label)

    return Recorder()


def halves(X, y, loss="zero_one", **options):
    return ood.Task.from_arrays((X[::2], y[::2]), (X[1::2], y[1::2]), loss, **options)


def reviews(rows=200):
    rng = np.random.default_rng(0)
    good = rng.random(rows) < 0.5
    texts = [
        f"thing{i} is {rng.choice(['fine', 'great'] if g else ['poor', 'bad'])}"
        for i, g in enumerate(good)
    ]
    return pd.DataFrame({"review": texts, "ill": good, "site": ["A", "B"] * (rows // 2)})


@pytest.mark.parametrize(
    "X",
    [
        DIGITS.images.astype(np.uint8),
        DIGITS.data.astype(np.float32),
        sparse.csr_matrix(DIGITS.data),
    ],
    ids=["images", "float32", "sparse"],
)
def test_others_get_features_as_given_and_ours_give_what_floats_give(X):
    sweep(halves(X, DIGITS.target), recorder(seen := []), trials=1)
    for got in (seen[0]["X"], seen[0]["test"]):
        assert (type(got), got.dtype, got.shape[1:]) == (type(X), X.dtype, X.shape[1:])
    learner = own.Standardized(own.LogisticRegression())
    assert risks(halves(X, DIGITS.target), learner, m=100) == pytest.approx(
        risks(halves(DIGITS.data, DIGITS.target), learner, m=100), abs=0.003
    )


@pytest.mark.parametrize("shape", [(8, 8), (1, 8, 8), (8, 8, 1)])
def test_the_convolutional_network_takes_images_as_they_come(shape):
    net = own.ConvNetClassifier(n_filters=4, max_iter=5)
    found, flat = (
        risks(halves(X, DIGITS.target), net, trials=1)
        for X in (DIGITS.data.reshape(-1, *shape).astype(np.uint8), DIGITS.data)
    )
    assert (found == flat).all()


def test_it_sees_every_colour():
    rng = np.random.default_rng(0)
    X, y = rng.integers(50, size=(120, 6, 6, 3), dtype=np.uint8), np.arange(120) // 2 % 2
    X[y == 1, :, :, 2] += 50
    assert risks(halves(X, y), own.ConvNetClassifier(n_filters=4), n=30, trials=1).max() < 0.1


def test_images_take_little_more_than_their_own_size():
    X = np.random.default_rng(0).integers(256, size=(8000, 28, 28), dtype=np.uint8)
    y = np.arange(8000) % 4 // 2
    sweep(halves(X[:100], y[:100]), recorder([]), trials=1)
    tracemalloc.start()
    sweep(halves(X, y), recorder([]), trials=1, test_size=1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes


@pytest.mark.parametrize(
    "learner",
    [
        *(own.Ridge(), own.LinearRegression(), own.LogisticRegression(), own.LinearERM("hinge")),
        *(own.LinearDiscriminantAnalysis(), own.LinearERM(penalty="l1"), own.RidgeCV([3.0])),
        own.Standardized(own.LogisticRegression()),
    ],
    ids=repr,
)
def test_linear_learners_fit_sparse_rows_as_dense_ones(learner, monkeypatch):
    X = sparse.random(60, 150, 0.1, "csr", random_state=0)
    y = (X @ np.random.default_rng(0).normal(size=150) > 0).astype(int)
    dense = learner.fit(X.toarray(), y).hypothesis_.raw(X.toarray())
    monkeypatch.setattr("oodlearn.sampling.features.MOST_DENSE", 0)
    assert learner.fit(X, y).hypothesis_.raw(X) == pytest.approx(dense, abs=2e-3)


def test_adaptive_and_tuning_keep_words_sparse(monkeypatch):
    monkeypatch.setattr("oodlearn.sampling.features.MOST_DENSE", 0)
    task = task_of(reviews(), text="review")
    assert risks(task, Adaptive(own.LogisticRegressionCV()), m=100, n=6, trials=1)[1] == 0


def test_a_list_of_texts_reaches_a_pipeline_and_is_refused_by_a_linear_learner():
    table = reviews()
    task = halves(table.review.tolist(), table.ill.to_numpy())
    assert risks(task, make_pipeline(CountVectorizer(), MultinomialNB()), m=100)[5:].max() == 0
    with pytest.raises(ValueError, match="text="):
        sweep(task, own.LogisticRegression())
    with pytest.raises(ValueError, match="text="):
        task_of(table, features=["review"])


def test_the_vocabulary_comes_from_the_training_rows():
    table = reviews().assign(stars=np.where(np.arange(200) % 7, np.arange(200) % 5, np.nan))
    sweep(task := task_of(table, text="review"), recorder(seen := []), trials=2)
    for fit in seen:
        assert fit["X"].shape[1] <= len(fit["y"]) + 6 and fit["X"].getnnz(axis=0).min() > 0
        assert np.isfinite(fit["test"].data).all()
    assert (
        sweep(task, TargetOnly(own.LogisticRegression())).efficiency().estimate.round(9) == 1
    ).all()
    new = pd.DataFrame({"review": ["unheard of, but great", "bad"], "stars": [np.nan, 1]})
    assert ood.fit(task, own.LogisticRegression()).predict(new).tolist() == [True, False]


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match="pip install sentence-transformers"):
        task_of(reviews(), text="review", embed="any")


def test_no_extra_is_imported_unless_used():
    script = (
        "import sys, oodlearn as ood; ood.advise; "
        "ood.sweep(ood.tasks.xor(), ood.learners.SVC(), m=9, n=9, trials=1); "
        "assert not {'torch', 'skorch', 'skada', 'sentence_transformers'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_column_of_vectors_is_that_many_features(patients):
    packed = patients.assign(both=patients[["age", "dose"]].to_numpy().tolist())
    found, expected = (
        risks(task_of(packed, features=names), own.LogisticRegression())
        for names in (["both"], ["age", "dose"])
    )
    assert (found == expected).all()


def test_unlabelled_rows_are_neither_trained_nor_tested_on_and_a_tables_own_come_first(patients):
    patients["row"] = np.arange(120) + 0.5
    patients.loc[[0, 2, 4], "ill"] = None
    sweep(task_of(patients, features=["row"]), recorder(seen := []), n=[6, 10], unlabelled=20)
    for fit in seen:
        rows = [set(fit[name].ravel()) for name in ("X", "unlabelled", "test")]
        assert sum(map(len, rows)) == len(set.union(*rows))
        assert len(rows[1]) == 20 and {0.5, 2.5, 4.5} < rows[1]
        assert all(row % 2 == 0.5 for row in rows[1])
    with pytest.raises(ValueError, match="fewer unlabelled"):
        sweep(task_of(patients), recorder([]), unlabelled=60)


def separate_digits(**options):
    own_rows, other = np.isin(DIGITS.target, [3, 8]), DIGITS.target < 2
    sides = [(DIGITS.data[rows], DIGITS.target[rows]) for rows in (own_rows, other)]
    return ood.Task.from_arrays(*sides, ["zero_one", "brier"], **options)


@pytest.mark.parametrize(
    "learner",
    [
        *(
            own.LogisticRegression(),
            Adaptive(own.LogisticRegression()),
            own.KNeighborsClassifier(1),
        ),
        FineTuned(own.Standardized(own.MLPClassifier((16,), learning_rate_init=0.02))),
    ],
    ids=repr,
)
def test_separate_labels_are_judged_among_the_targets_classes(learner):
    found = sweep(separate_digits(labels="separate"), learner, m=100, n=[0, 20], trials=2).risk()
    assert found.query("n == 0").estimate.tolist() == pytest.approx([0.5] * 4)
    assert found.query("n == 20").estimate.max() < 0.3


def test_a_source_with_classes_of_its_own_is_not_also_marked_by_a_column(monkeypatch):
    widths, train = set(), own.LogisticRegression.train

    def watched(self, rows, *more):
        widths.add(rows.X.shape[1])
        return train(self, rows, *more)

    monkeypatch.setattr(own.LogisticRegression, "train", watched)
    ood.fit(separate_digits(labels="separate"), Adaptive(own.LogisticRegression()))
    assert widths == {DIGITS.data.shape[1]}


def test_classes_that_are_not_shared_ask_for_separate_labels():
    with pytest.raises(ValueError, match="labels='separate'"):
        separate_digits()


def test_the_worst_group_is_the_highest_of_the_subgroups_risks(patients):
    class No:
        def fit(self, X, y): ...

        def predict(self, X):
            return np.full(len(X), "no")

    worst = ood.losses.worst_group("zero_one")
    found = risks(task_of(patients, loss=worst, subgroups="ward"), No(), n=0)[-1]
    assert found == pytest.approx((patients.ill == "yes")[::2].groupby(patients.ward).mean().max())
    with pytest.raises(ValueError, match="subgroups="):
        task_of(patients, loss=worst)
