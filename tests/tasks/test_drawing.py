"""Samples are nested, reproducible, and apart from their test rows."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import oodlearn as ood
from oodlearn.learners import LogisticRegression
from oodlearn.tasks.tables.shuffling import among_first
from tests.sweeping import sweep, task_of


def by_class_sampler(rng, size):
    y = np.arange(size) >= size / 3
    return rng.normal(size=(size, 2)) + y[:, None], y


def grouped_table(spanning, seed=0):
    """Its features are each row's number and group."""
    rng = np.random.default_rng(seed)
    site, group = rng.choice(["A", "B", "C"], 400), rng.integers(40, size=400)
    group += 0 if spanning else 100 * (site == "A")
    columns = {"number": np.arange(400) + 0.5, "copy": group + 0.5, "group": group, "site": site}
    return pd.DataFrame(columns | {"ill": rng.random(400) < 0.5})


TASKS = [
    ood.Task(by_class_sampler, [by_class_sampler, by_class_sampler]),
    task_of(grouped_table(False)),
    task_of(grouped_table(False), groups="group"),
    task_of(grouped_table(True), groups="group"),
]


@given(
    st.sampled_from(TASKS),
    st.integers(0, 25),
    st.integers(0, 12),
    st.integers(0, 99),
    st.booleans(),
)
def test_smaller_samples_are_prefixes_of_larger_ones(task, m, n, trial, balanced):
    small, large = (task.amalgamate(*size, 3, trial, balanced) for size in ((m, n), (50, 20)))
    assert (small.sample_domain < 0).tolist() == [True] * n + [False] * m
    kept = np.r_[:n, 20 : 20 + m]
    assert np.array_equal(small.X, large.X[kept]) and np.array_equal(small.y, large.y[kept])
    assert not balanced or (large.y[:20].sum(), large.y[20:].sum()) == (10, 25)


def test_a_samplers_rows_do_not_depend_on_how_many_are_drawn():
    small, large = (TASKS[0].amalgamate(0, n) for n in (100, 5000))
    assert np.array_equal(small.X, large.X[:100])
    assert small.y.mean() == pytest.approx(2 / 3, abs=0.15)


def test_several_distributions_are_drawn_equally_often():
    assert np.bincount(TASKS[0].amalgamate(100, 0).sample_domain).tolist() == [50, 50]


def test_every_row_of_a_table_is_equally_likely():
    drawn = np.concatenate([TASKS[1].amalgamate(0, 10, trial=t).X[:, 0] for t in range(2000)])
    counts = np.unique(drawn, return_counts=True)[1]
    assert len(counts) == TASKS[1].data.units
    assert counts.var() == pytest.approx(counts.mean() * (1 - 10 / len(counts)), rel=0.35)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize(("task", "column"), [(TASKS[1], 0), (TASKS[2], 1), (TASKS[3], 1)])
def test_no_test_row_or_group_is_ever_trained_on(task, column, balanced):
    seen = []

    class Recorder:
        def fit(self, X, y):
            self.trained, self.label = set(X[:, column]), y[0]

        def predict(self, X):
            seen.append((self.trained & set(X[:, column]), len(X)))
            return np.full(len(X), self.label)

    m, n = task.data.largest_sizes(balanced)
    sweep(task, Recorder(), m=[5, m], n=[8, n], trials=20, resamples=10, balanced=balanced)
    assert len(seen) > 250
    assert not any(overlap for overlap, _ in seen)
    assert min(size for _, size in seen) >= 10


def test_a_sweep_trains_on_what_amalgamate_gives(patients):
    samples = []

    class Recorder:
        def fit(self, X, y, sample_domain):
            samples.append((X, y, sample_domain))

        def predict(self, X):
            return np.full(len(X), "no")

    patients.loc[::7, "age"] = np.nan
    sweep(task := task_of(patients), Recorder(), m=20, n=[12, 30], trials=2, seed=4)
    sample = task.amalgamate(20, 12, seed=4, trial=1)
    assert all(
        map(np.array_equal, samples[5], (sample.X, sample.y, sample.sample_domain), strict=True)
    )


def test_gaps_are_filled_from_the_targets_training_rows_alone(patients):
    patients.loc[::4, "age"] = np.nan
    sample = task_of(patients).amalgamate(30, 20)
    filled = ~np.isin(sample.X[:, 0], patients.age)
    assert filled.any()
    assert sample.X[filled, 0] == pytest.approx(sample.X[:20, 0][~filled[:20]].mean())


@pytest.mark.parametrize(
    ("size", "largest"), [({"m": 61}, "m that works is 60"), ({"n": 51}, "n that works is 50")]
)
def test_too_many_rows_are_refused_with_the_most_that_work(patients, size, largest):
    with pytest.raises(ValueError, match=largest):
        sweep(task_of(patients), LogisticRegression(), **size)


def test_a_table_sorted_by_label_is_as_good_as_a_shuffled_one(patients):
    tables = {"sorted": task_of(patients.sort_values("ill")), "shuffled": task_of(patients)}
    risk = sweep(tables, LogisticRegression(), trials=1000).risk().groupby("task").estimate.mean()
    assert risk["sorted"] == pytest.approx(risk["shuffled"], abs=0.01)


@given(st.integers(2, 300), st.integers(0, 2**62))
def test_exactly_the_groups_asked_for_are_set_aside(size, key):
    aside = among_first(np.arange(size + 5), size // 3, size, key)
    assert aside.sum() == aside[:size].sum() == size // 3


@pytest.mark.parametrize(("count", "size"), [(1, 3), (2, 6), (3, 10)])
def test_every_choice_of_groups_to_set_aside_is_equally_likely(count, size):
    draws = [among_first(np.arange(size), count, size, key) for key in range(6000)]
    _, seen = np.unique(draws, axis=0, return_counts=True)
    assert len(seen) == math.comb(size, count) and chisquare(seen).pvalue > 0.001
