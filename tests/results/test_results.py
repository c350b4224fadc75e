import numpy as np
import pytest

import oodlearn as ood
from oodlearn.learners import LinearDiscriminantAnalysis, LogisticRegression, Ridge
from oodlearn.results.records import LossFacts, Record, Runs, Settings, TaskFacts
from oodlearn.transfer import TargetOnly
from tests.sweeping import sweep, task_of

KEYS = ["task", "learner", "loss", "m", "n"]


def results_of(risk, units=None):
    """Results with one n, whose risks are m × trial."""
    facts = TaskFacts("made up", [], [LossFacts("zero_one", 1, None, None)], units, [], None)
    record = Record.empty(
        facts, ["learner"], 10 * np.arange(len(risk)), np.array([5]), Runs(len(risk[0]), 0, units)
    )
    record.risk[:] = risk
    return ood.Results({"task": record}, {}, Settings(0, False, 1), {})


@pytest.fixture(scope="module")
def results():
    learners = {
        "pooled": LinearDiscriminantAnalysis(),
        "alone": TargetOnly(LinearDiscriminantAnalysis()),
    }
    return sweep(ood.tasks.gaussian_shift(dim=3), learners, m=[10, 100], n=[10, 30], trials=50)


def test_the_tables_have_their_columns(results):
    estimates = [*KEYS, "estimate", "low", "high"]
    assert list(results.trials) == [*KEYS, "trial", "risk", "fallback"]
    for table in (results.risk(), results.efficiency(), results.strong(0.1)):
        assert list(table) == estimates
    assert list(results.weak()) == [*estimates, "better", "tied", "worse"]
    assert list(results.verdict(0.1, 0.1)) == [*KEYS[:3], "n", "criterion", "verdict", "from_m"]


def test_estimates_follow_their_definitions(results):
    risk = results.trials.pivot(index="trial", columns=["learner", "m", "n"], values="risk")
    best, own, alone = (
        ood.tasks.gaussian_shift().bayes_risk,
        risk["pooled", 100, 10],
        risk["pooled", 0, 10],
    )

    def cell(table):
        return table.query("learner == 'pooled' and m == 100 and n == 10").estimate.item()

    assert cell(results.risk()) == pytest.approx(own.mean())
    assert cell(results.efficiency()) == pytest.approx(alone.mean() / own.mean())
    assert cell(results.efficiency(excess=True)) == pytest.approx(
        (alone - best).mean() / (own - best).mean()
    )
    assert cell(results.efficiency(baseline={"learner": "alone"})) == pytest.approx(
        alone.mean() / own.mean()
    )
    assert cell(results.efficiency(baseline={"m": 10, "n": 30})) == pytest.approx(
        risk["pooled", 10, 30].mean() / own.mean()
    )
    assert cell(results.weak(0.02)) == (own < alone - 0.02).mean()
    assert cell(results.strong(0.02)) == (own < best + 0.02).mean()
    assert cell(results.strong(0.02, reference=0.17)) == (own < 0.19).mean()


def test_a_tie_is_no_win_even_through_rounding():
    weak = results_of([[0.1 + 0.2, 0.3, 0.3], [0.3, 0.1, 0.4]]).weak().iloc[1]
    assert (weak.better, weak.tied, weak.worse) == (1, 1, 1)


@pytest.mark.parametrize(
    ("wins", "verdict", "from_m"),
    [
        ((100, 50, 100, 100), "holds", 30),
        ((100, 100, 100, 50), "fails", np.nan),
        ((100, 100, 100, 90), "inconclusive", np.nan),
        ((97, 97, 97, 97), "inconclusive", np.nan),  # Each would hold alone, but not all at once.
    ],
)
def test_the_verdict_reads_all_m_at_once(wins, verdict, from_m):
    risk = [np.full(100, 0.5), *(np.where(np.arange(100) < count, 0.4, 0.6) for count in wins)]
    (row,) = results_of(risk).verdict(0, 0.1).itertuples()
    assert (row.verdict, row.from_m) == (verdict, pytest.approx(from_m, nan_ok=True))


def test_where_held_out_wins_are_counted_failing_needs_the_mean_to_agree():
    def verdict(lost):
        return (
            results_of([np.full(100, 0.5), np.resize([0.3, lost], 100)], units=80)
            .verdict(0, 0.1)
            .verdict[0]
        )

    assert (verdict(0.55), verdict(0.95)) == ("inconclusive", "fails")


def test_what_needs_a_bayes_risk_asks_for_a_reference(patients):
    results = sweep(task_of(patients), LogisticRegression())
    for ask in (lambda: results.strong(0.1), lambda: results.efficiency(excess=True)):
        with pytest.raises(ValueError, match="reference="):
            ask()
    assert results.verdict(0.1, 0.1).criterion.tolist() == ["weak"]
    assert results.verdict(0.1, 0.1, reference=0.2).criterion.tolist() == ["weak", "strong"]


def test_an_unknown_baseline_lists_what_there_is(results):
    with pytest.raises(ValueError, match="'pooled', 'alone'"):
        results.efficiency(baseline={"learner": "other"})


@pytest.mark.parametrize(("pooled", "word"), [(0.3, "helps"), (0.7, "hurts"), (0.5, "unclear")])
def test_the_summary_gives_one_word(pooled, word):
    noise = np.random.default_rng(0).normal(0, 0.02, (2, 50))
    text = str(results_of(noise + np.array([[0.5], [pooled]])))
    assert [each for each in ("helps", "hurts", "unclear") if each in text] == [word]


def test_the_summary_says_what_the_intervals_cover_and_when_nothing_was_learnt(patients):
    patients["ill"] = np.random.default_rng(0).random(120) < 0.15
    assert "this table only" in (
        text := str(sweep(task_of(patients), LogisticRegression(), trials=30))
    )
    assert "no better than always predicting the same value" in text
    assert "population" in str(sweep(task_of(patients), LogisticRegression(), resamples=3))


def test_without_a_shift_a_source_row_is_worth_a_target_row():
    results = sweep(
        ood.tasks.shifted_regression(0),
        Ridge(),
        m=[10, 40, 1000],
        n=[10, 30, 100, 300],
        trials=1500,
    )
    worth = results.equivalent_rows().query("n == 30").set_index("m")
    assert worth.estimate[[0, 10, 40]].tolist() == pytest.approx([0, 10, 40], rel=0.12)
    assert worth.low[40] < worth.estimate[40] < worth.high[40]
    assert tuple(worth.loc[1000, ["estimate", "high", "bound"]]) == (270, np.inf, "at least")


def test_a_harmful_source_is_worth_less_than_nothing():
    results = sweep(
        ood.tasks.shifted_regression(2), Ridge(), m=[10, 300], n=[10, 30, 100], trials=200
    )
    worth = results.equivalent_rows().query("n == 30").set_index("m")
    assert -20 < worth.estimate[10] < worth.high[10] < 0
    assert tuple(worth.loc[300, ["estimate", "low", "bound"]]) == (-20, -30, "at most")
