import math

import numpy as np
import pytest
from scipy.stats import norm

import oodlearn as ood
from oodlearn import theory
from oodlearn.learners import LogisticRegression
from oodlearn.theory import HalfSpaces, Intervals, Stumps, Thresholds


def circle(n):
    turns = 2 * np.pi * np.arange(n) / n + 0.1
    return np.column_stack([np.cos(turns), np.sin(turns)])


@pytest.mark.parametrize("n", range(3, 8))
@pytest.mark.parametrize(
    ("hypotheses", "points", "growth", "vc_dim"),
    [
        (Thresholds(), np.arange, lambda n: n + 1, 1),
        (Intervals(), np.arange, lambda n: math.comb(n + 1, 2) + 1, 2),
        (Stumps(), np.arange, lambda n: 2 * n, 2),
        (HalfSpaces(), circle, lambda n: n * n - n + 2, 3),
    ],
)
def test_counting_gives_the_known_growth_within_sauers_bound(hypotheses, points, growth, vc_dim, n):
    assert (
        theory.growth_function(hypotheses, points(n)) == growth(n) <= theory.sauer_bound(n, vc_dim)
    )
    assert theory.growth_function(hypotheses, points(n), 3) == growth(3)
    assert theory.vc_dimension(hypotheses, points(n)) == vc_dim
    assert theory.break_point(hypotheses, points(n)) == (vc_dim + 1 if n > vc_dim else None)


def test_half_planes_shatter_a_triangle_but_not_a_line():
    assert theory.shatters(HalfSpaces(), circle(3))
    assert not theory.shatters(HalfSpaces(), [[0, 0], [1, 1], [2, 2]])


def test_a_list_of_hypotheses_is_counted_without_its_repeats():
    hypotheses = [lambda X, cut=cut: X[:, 0] > cut for cut in (0.4, 0.6, 5)]
    assert theory.dichotomies(hypotheses, [0, 1]).tolist() == [[False, False], [False, True]]


@pytest.mark.parametrize("hypotheses", [HalfSpaces(), Intervals(4)])
def test_a_count_too_large_is_refused_with_the_limit(hypotheses):
    with pytest.raises(ValueError, match="the limit is"):
        theory.dichotomies(hypotheses, np.random.default_rng(0).normal(size=(300, 6)))


def test_the_errors_of_a_threshold_match_the_closed_form():
    hypotheses = [lambda X, cut=cut: (X[:, 0] > cut).astype(int) for cut in (1.0, 0.5)]
    risks = [(norm.cdf(cut - 1) + norm.sf(cut + 1)) / 2 for cut in (1.0, 0.5, 0.0)]
    parts = theory.decompose(hypotheses[0], hypotheses, ood.tasks.gaussian_shift())
    assert parts == pytest.approx((risks[0], risks[2], *-np.diff(risks)), abs=0.002)
    assert (
        theory.decompose(hypotheses[0], Thresholds(), ood.tasks.gaussian_shift()).approximation
        < 1e-4
    )


def test_the_divergence_is_twice_the_total_variation():
    def side(centre):
        return lambda rng, size: (rng.normal(centre, size=(size, 1)), rng.random(size))

    for gap in (0, 1, 8):
        estimate = theory.estimate_divergence(
            ood.Task(side(0), side(gap)), LogisticRegression(), 4000
        )
        assert estimate == pytest.approx(2 * (2 * norm.cdf(gap / 2) - 1), abs=0.08)
    assert (
        theory.estimate_divergence(ood.tasks.xor(45))
        > 0.7
        > 0.2
        > theory.estimate_divergence(ood.tasks.xor(90))
    )
