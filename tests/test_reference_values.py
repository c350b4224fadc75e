"""Whole sweeps against closed forms and against figures measured with scikit-learn."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import discriminant_analysis

import oodlearn as ood
from experiments import interval_coverage
from oodlearn.learners import LinearDiscriminantAnalysis, LogisticRegression, Ridge, Standardized
from tests.sweeping import sweep

# For each shift and m: the excess efficiency, weak(0), weak(0.0005) and strong(0.001).
GAUSSIANS = {
    1.6: {
        28: (1.106, 0.518, 0.221, 0.737),
        100: (0.877, 0.413, 0.235, 0.643),
        400: (0.544, 0.232, 0.153, 0.317),
        2000: (0.422, 0.136, 0.094, 0.018),
    },
    0: {100: (1.993, 0.648, 0.319, 0.869), 400: (4.973, 0.750, 0.391, 0.983)},
}


def gaussian_risk(m, n, shift, source_weight=1.0, mu=5, sigma=10):
    total = n + source_weight * m
    bias = source_weight * m * shift / total
    spread = sigma * np.sqrt(1 + (n + source_weight**2 * m) / total**2)
    return (norm.cdf((bias - mu) / spread) + norm.cdf((-bias - mu) / spread)) / 2


def assert_covers(table, expected, slack=0.0):
    assert (table.low - slack <= expected).all() and (expected <= table.high + slack).all(), table


@pytest.mark.parametrize("shift", GAUSSIANS)
@pytest.mark.parametrize(
    ("learner", "trials"),
    [
        (LinearDiscriminantAnalysis(), 4000),
        (discriminant_analysis.LinearDiscriminantAnalysis(), 500),
    ],
)
def test_shifted_gaussians_match_the_closed_form(shift, learner, trials):
    task, m = ood.tasks.gaussian_shift(5, 10, shift), list(GAUSSIANS[shift])
    results = sweep(task, learner, m=m, n=100, trials=trials, balanced=True)
    efficiency, weak, weak_by_margin, strong = np.transpose(list(GAUSSIANS[shift].values()))
    assert task.bayes_risk == pytest.approx(norm.cdf(-0.5))
    assert_covers(results.risk(0.999), gaussian_risk(np.array([0, *m]), 100, shift))
    assert_covers(results.efficiency(excess=True, confidence=0.999)[1:], efficiency)
    assert_covers(results.weak(0, 0.999)[1:], weak)
    assert_covers(results.weak(0.0005, 0.999)[1:], weak_by_margin)
    assert_covers(results.strong(0.001, confidence=0.999), [0.715, *strong])


def test_weak_learning_holds_where_strong_learning_fails():
    task = ood.tasks.gaussian_shift(shift=1)
    results = sweep(task, LinearDiscriminantAnalysis(), m=[100, 3000], n=0, trials=200)
    risk = results.risk().estimate
    assert risk[0] == 0.5
    assert risk[2] == pytest.approx((norm.cdf(0) + norm.cdf(-2)) / 2, abs=0.002)
    verdict = results.verdict(0.05, 0.1).set_index("criterion")
    assert verdict.verdict.to_dict() == {"weak": "holds", "strong": "fails"}
    assert verdict.from_m["weak"] == 100


def assert_row(task, learner, m, risks, efficiency, weak, slack=0.05):
    results = sweep(task, Standardized(learner), m=m, n=20, trials=1500)
    assert results.risk().estimate.tolist() == pytest.approx(risks, rel=1.5 * slack)
    assert results.efficiency().estimate[1] == pytest.approx(efficiency, abs=slack)
    assert results.weak().estimate[1] == pytest.approx(weak, abs=0.04)
    return results.trials


def test_cleveland_helps_hungary(heart):
    task = ood.Task.from_table(heart, "disease", "site", "hungarian", "cleveland")
    assert_row(task, LogisticRegression(), 300, [0.223, 0.163], 1.37, 0.98)


def test_cleveland_hurts_switzerland(heart):
    task = ood.Task.from_table(heart, "disease", "site", "switzerland", "cleveland")
    fits = assert_row(task, LogisticRegression(), 300, [0.087, 0.214], 0.41, 0.0)
    assert fits.fallback[fits.m == 0].mean() == pytest.approx(0.25, abs=0.05)


def test_adelies_hurt_chinstraps(chinstrap_from_adelie):
    assert_row(chinstrap_from_adelie, LogisticRegression(), 140, [0.124, 0.218], 0.57, 0.06)


def test_white_wine_helps_red(public_tables):
    task = ood.Task.from_table(
        ood.datasets.wine(public_tables), "quality", "colour", "red", loss="squared"
    )
    assert_row(task, Ridge(), 1000, [1.006, 0.623], 1.61, 0.83, slack=0.12)


def test_intervals_on_a_table_cover_the_population_where_plain_error_bars_do_not():
    form = interval_coverage.FORMS["plain"]
    ((loss, (truth, limit)),) = interval_coverage.population_values(form).items()
    assert truth[1:3] == pytest.approx([1.12, 0.60], abs=0.03)

    def coverage(**options):
        swept = [interval_coverage.swept_table(form, table, **options) for table in range(60)]
        found = np.array([interval_coverage.intervals(each, {loss: limit})[0] for each in swept])
        return ((found[..., 1] <= truth) & (truth <= found[..., 2])).mean(axis=0)

    assert coverage().min() >= 0.85
    assert coverage(trials=100, resamples=0).max() < 0.75
