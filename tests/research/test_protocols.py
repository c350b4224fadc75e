"""Streams, grids, leaving a domain out, aggregates and tables."""

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier

import oodlearn as ood
from oodlearn.learners import LogisticRegression, MLPClassifier, Ridge
from oodlearn.sampling.seeds import trial_keys
from oodlearn.transfer import LifelongForest
from tests.sweeping import sweep

OWN_GRID = {"m": None, "n": None}


def turning(angles, rows=60):
    rng = np.random.default_rng(0)
    stages = [ood.tasks.concept_shift(angle).sources[0](rng, 200) for angle in angles]
    return ood.tasks.sequence(stages, rows, stream=True)


def test_a_stream_is_partial_fit_on_each_stage_in_turn():
    task = turning([0, 60, 120])["stage 2"]
    fits = sweep(task, SGDClassifier(random_state=0), trials=1, **OWN_GRID).trials
    sample, model = task.amalgamate(120, 60), SGDClassifier(random_state=0)
    test = task.draw_cell(120, 60, trial_keys(0, 0), test_size=999).holdouts[0]
    expected = []
    for domain in (0, -1, 1):
        own = sample.sample_domain == domain
        model.partial_fit(sample.X[own], sample.y[own], classes=[0, 1])
        expected.append((model.predict(test.X) != test.truth.y).mean())
    assert fits.query("n == 60 and m > 0").risk.tolist() == expected[1:]


def test_a_network_forgets_and_the_lifelong_forest_does_not():
    learners = {"net": MLPClassifier((8,), learning_rate_init=0.05), "forest": LifelongForest()}
    results = sweep(turning([0, 180]), learners, trials=4, **OWN_GRID)
    backward = results.sequence_efficiency().query("task == 'stage 1' and direction == 'backward'")
    assert backward.estimate.iloc[0] < 0.3 and backward.estimate.iloc[1] == 1
    first_stage = ood.plots.forgetting(results, learner="net").axes[0].lines[0].get_ydata()
    assert first_stage[0] < 0.25 and first_stage[1] > 0.75


def test_a_stream_refuses_a_learner_that_cannot_continue():
    with pytest.raises(ValueError, match="partial_fit"):
        sweep(turning([0, 90]), LogisticRegression(), **OWN_GRID)


@pytest.fixture(scope="module")
def shifts():
    tasks = ood.tasks.grid(ood.tasks.shifted_regression, shift=[0, 0.5, 2], dim=3, loss="squared")
    return sweep(tasks, {"b": Ridge(), "a": Ridge(9)}, m=[20, 80], trials=30)


def test_a_grids_parameters_are_columns_and_axes(shifts):
    table = shifts.efficiency().query("learner == 'b' and m == 80")
    assert table["shift"].tolist() == [0, 0.5, 2] and set(table.dim) == {3}
    line = ood.plots.efficiency(shifts, x="shift", learner="b").axes[0].lines[1]
    assert np.array(line.get_data()) == pytest.approx(table[["shift", "estimate"]].to_numpy().T)


def test_the_aggregate_is_the_geometric_mean_and_the_table_its_parts(shifts):
    cells = shifts.efficiency().query("learner == 'a' and m == 80")
    found = shifts.aggregate().query("learner == 'a' and m == 80")
    assert found.estimate.item() == pytest.approx(cells.estimate.prod() ** (1 / 3))
    assert list(found) == ["learner", "loss", "m", "n", "estimate", "low", "high"]
    table, last = shifts.table(), cells.iloc[-1]
    assert list(table) == ["b", "a"] and table.index.tolist() == cells.task.tolist()
    assert table.a.iloc[-1] == f"{last.estimate:.2f} ({last.low:.2f}, {last.high:.2f})"
    assert len(ood.plots.aggregate(shifts).axes) == 1


def test_copies_of_one_task_add_no_evidence(patients):
    task = ood.Task.from_table(patients, "ill", "site", "A", loss="brier")
    results = sweep(dict.fromkeys("abcd", task), LogisticRegression(), trials=40, resamples="auto")
    columns = ["estimate", "low", "high"]
    together, alone = results.aggregate()[columns], results.efficiency()[columns]
    assert together.iloc[-1].tolist() == pytest.approx(alone.iloc[-1].tolist(), rel=1e-3)


def test_each_domain_takes_a_turn_as_the_target():
    tasks = ood.tasks.leave_one_out(ood.datasets.penguins(), "sex", "species")
    assert list(tasks) == ["Adelie", "Chinstrap", "Gentoo"]
    assert tasks["Chinstrap"].source_names == ["Adelie", "Gentoo"]
    assert len(sweep(tasks, LogisticRegression(), resamples="auto").aggregate()) == 2
