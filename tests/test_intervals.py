import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from oodlearn.results import intervals
from oodlearn.results.records import Runs
from oodlearn.results.variances import Series


@given(st.integers(0, 40), st.integers(1, 40))
def test_independent_trials_get_exact_binomial_limits(wins, others):
    values = np.repeat([1.0, 0.0], [wins, others])
    exact = binomtest(wins, len(values)).proportion_ci(0.9)
    assert intervals.probability(Series(values, Runs(len(values))), np.zeros(()), 0.9)[
        1:
    ] == pytest.approx(exact)


def test_paired_limits_cover_a_ratio_of_means():
    rng = np.random.default_rng(0)
    shared = rng.exponential(size=(2000, 100))
    above, below = (
        2 * shared + rng.exponential(size=shared.shape),
        shared + rng.random(shared.shape),
    )
    _, low, high = intervals.ratio(Series(above, Runs(100)), Series(below, Runs(100)), 0.95)
    assert ((low < 3 / 1.5) & (high > 3 / 1.5)).mean() == pytest.approx(0.95, abs=0.015)


@given(st.integers(0, 10**6), st.integers(1, 20), st.sampled_from([0, 2, 10]), st.floats(0, 1))
def test_limits_are_in_range_and_apart_whatever_the_runs(seed, trials, resamples, share):
    rng, runs = np.random.default_rng(seed), Runs(trials, resamples, 30)
    a, b = (rng.random((2, 50, len(runs))) < share).astype(float)
    a[:, 1:][rng.random((50, len(runs) - 1)) < 0.2] = np.nan
    a, b = Series(a, runs), Series(b, runs)
    found = [
        (intervals.mean(a, 0.95, 1), 1),
        (intervals.mean(a, 0.95), np.inf),
        (intervals.probability(a, np.zeros(50), 0.95), 1),
        (intervals.ratio(a, b, 0.95), np.inf),
    ]
    for (estimate, low, high), upper in found:
        assert ((low >= 0) & (low <= estimate) & (estimate <= high) & (high <= upper)).all()
        assert (low < high).all()


@pytest.mark.parametrize(
    ("above", "below", "expected"), [(0.2, 0.2, 1), (0, 0, 1), (0.2, 0, np.inf)]
)
def test_ratios_of_equal_and_zero_risks(above, below, expected):
    estimate, low, high = intervals.ratio(
        *(Series(np.full(50, each), Runs(50)) for each in (above, below)), 0.95
    )
    assert low <= estimate == expected <= high


@given(st.integers(1, 50), st.integers(0, 6), st.integers(0, 40))
def test_each_run_has_one_name_and_one_place(trials, resamples, replicates):
    runs = Runs(trials, resamples, None, min(trials, replicates))
    assert sorted(runs.positions(*runs.names(runs.order()))) == list(range(len(runs)))
