import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.stats import binom, norm

import oodlearn as ood
from oodlearn import theory
from oodlearn.learners import FiniteERM, LinearRegression, Thresholds

DELTA, ROWS, TRIALS = 0.1, 200, 300


def threshold_risk(cut, shift=0.0):
    return (norm.cdf(cut - shift - 1) + norm.sf(cut - shift + 1)) / 2


@cache
def simulation():
    """By trial: ERM's gap and excess over 41 thresholds, their largest gap, and that of all."""
    task, cuts, found = ood.tasks.gaussian_shift(), np.linspace(-2, 2, 41), []
    hypotheses = [lambda X, cut=cut: (X[:, 0] > cut).astype(int) for cut in cuts]
    for trial in range(TRIALS):
        sample = task.amalgamate(0, ROWS, trial=trial)
        erm = FiniteERM(hypotheses).fit(sample.X, sample.y)
        risk = threshold_risk(cuts[hypotheses.index(erm.best_)])
        largest = [
            np.abs(
                threshold_risk(each) - ((each < sample.X) != sample.y[:, None]).mean(axis=0)
            ).max()
            for each in (cuts, np.append(sample.X, sample.X - 1e-9))
        ]
        found.append((risk - erm.empirical_risk_, risk - threshold_risk(0), *largest))
    return np.transpose(found)


@pytest.mark.parametrize(
    ("measured", "bound"),
    [
        (0, theory.finite_class_bound(ROWS, 41, DELTA)),
        (2, theory.finite_class_bound(ROWS, 41, DELTA, two_sided=True)),
        (3, theory.vc_bound(ROWS, 1, DELTA)),
    ],
)
def test_erm_keeps_to_each_bound_but_not_to_a_shrunken_one(measured, bound):
    assert (simulation()[measured] > bound).mean() <= DELTA
    assert (simulation()[measured] > bound / 12).mean() > DELTA


def test_erms_excess_is_at_most_twice_the_largest_gap():
    _, excess, largest, _ = simulation()
    assert (excess <= 2 * largest).all() and excess.max() > 0


def test_weighted_erm_keeps_to_the_adaptation_bound_but_not_to_a_shrunken_one():
    task, m, n, cuts = ood.tasks.gaussian_shift(shift=0.5), 2000, 200, np.linspace(-5, 5, 2001)
    differences = (
        norm.cdf(cuts - 1) + norm.cdf(cuts + 1) - norm.cdf(cuts - 1.5) - norm.cdf(cuts + 0.5)
    ) / 2
    terms = (
        m,
        n,
        1,
        DELTA,
        2 * np.ptp(differences),
        min(threshold_risk(cuts) + threshold_risk(cuts, 0.5)),
    )
    alpha, excess = 0.5, []
    for trial in range(100):
        sample = task.amalgamate(m, n, trial=trial)
        weight = np.where(sample.sample_domain < 0, alpha / n, (1 - alpha) / m)
        cut = FiniteERM(Thresholds()).fit(sample.X, sample.y, weight).best_.cuts[0]
        excess.append(threshold_risk(cut) - threshold_risk(0))
    bound = theory.domain_adaptation_bound(*terms, alpha=alpha)
    assert np.mean(excess > bound) <= DELTA < np.mean(excess > bound / 200)


def test_the_formulas_are_as_stated():
    assert theory.hoeffding_tail(50, 0.1) == pytest.approx(math.exp(-1))
    assert theory.finite_class_bound(100, 20, 0.05) == pytest.approx(math.sqrt(math.log(400) / 200))
    assert theory.vc_bound(100, 1, 0.05) == pytest.approx(math.sqrt(0.08 * math.log(80 * 201)))
    spread, capacity = (
        math.sqrt(0.16 / 0.1 + 0.36 / 0.9),
        math.sqrt((6 * math.log(2002) + 2 * math.log(80)) / 1000),
    )
    assert theory.domain_adaptation_bound(900, 100, 3, 0.1, 0.4, 0.05, 0.4) == pytest.approx(
        4 * spread * capacity + 1.2 * 0.25
    )


@given(st.integers(1, 300), st.floats(0, 1), st.floats(0.01, 0.5))
def test_hoeffdings_tail_is_above_the_binomials(n, p, t):
    assert binom.sf(n * (p + t), n, p) <= theory.hoeffding_tail(n, t)


@given(st.integers(1, 10**6), st.integers(1, 10**4), st.floats(0, 2))
def test_the_best_alpha_is_the_numerical_minimum(m, n, divergence):
    def bound(alpha):
        return theory.domain_adaptation_bound(m, n, 3, 0.05, divergence, alpha=alpha)

    assert bound(None) <= minimize_scalar(bound, bounds=(0, 1)).fun + 1e-12


@given(st.integers(0, 60), st.integers(0, 12))
def test_sauers_sum_is_the_recursion(n, vc_dim):
    @cache
    def most(n, k):
        return 1 if n == 0 or k == 1 else most(n - 1, k) + most(n - 1, k - 1)

    assert theory.sauer_bound(n, vc_dim) == most(n, vc_dim + 1) <= n**vc_dim + 1
    assert theory.sauer_bound(n, vc_dim, log=True) == pytest.approx(math.log(most(n, vc_dim + 1)))


@given(st.floats(0.01, 1), st.floats(0.001, 0.5), st.integers(1, 50))
def test_the_sample_complexity_is_the_smallest_n_that_works(epsilon, delta, capacity):
    n = theory.sample_complexity(epsilon, delta, vc_dim=capacity)
    assert (
        2 * theory.vc_bound(n, capacity, delta)
        <= epsilon
        < 2 * theory.vc_bound(n - 1, capacity, delta)
    )
    n = theory.sample_complexity(epsilon, delta, size=capacity)
    assert n == math.ceil(2 * math.log(2 * capacity / delta) / epsilon**2)


def test_bounds_take_arrays_and_stay_finite():
    bounds = theory.vc_bound([[10], [10**9]], [1, 10**4], 0.05)
    assert bounds.shape == (2, 2) and 0 < bounds[1, 0] < bounds[1, 1] < 0.05
    assert np.isfinite(theory.domain_adaptation_bound(10**9, 10**9, 10**4, 0.05, 0.1))


@pytest.mark.parametrize(
    ("name", "arguments"), [("n", (0, 3, 0.1)), ("vc_dim", (9, 1.5, 0.1)), ("delta", (9, 3, 1))]
)
def test_an_argument_out_of_range_is_named(name, arguments):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        theory.vc_bound(*arguments)


def test_least_squares_is_unbiased_and_varies_least():
    rng = np.random.default_rng(0)
    X, slopes, weight = rng.normal(size=(30, 2)), np.array([1.0, -2.0]), rng.exponential(size=30)
    samples = X @ slopes + rng.uniform(-2, 2, (1500, 30))
    plain, weighted = (
        np.array([LinearRegression().fit(X, y, w).coef_ for y in samples]) for w in (None, weight)
    )
    for estimates in (plain, weighted):
        assert (
            np.abs(estimates.mean(axis=0) - slopes) < 4 * estimates.std(axis=0) / np.sqrt(1500)
        ).all()
    assert (plain.var(axis=0) < weighted.var(axis=0)).all()
