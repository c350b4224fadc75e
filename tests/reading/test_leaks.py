"""What would give a test row's label away is found by its values, and honest columns stay."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oodlearn as ood
from oodlearn.sampling.seeds import trial_keys
from oodlearn.tasks.tables.leaks import with_repeats
from tests.sweeping import task_of
from tests.tasks.test_files import content

ROWS = np.arange(120)
SHUFFLED = np.random.default_rng(2).permutation(120)


def features(table, **options):
    return task_of(table, **options).data.encoder.features


@pytest.mark.parametrize("encode", [True, False])
@pytest.mark.parametrize(
    "values",
    [ROWS // 2, 5000 + SHUFFLED, 900_000 - ROWS**2, np.where(ROWS == 8, 6, ROWS)],
    ids=["starting again", "shuffled", "falling unevenly", "with a slip"],
)
def test_row_numbers_are_left_out_under_any_name(patients, values, encode):
    assert "k" not in features(patients.assign(k=values), encode=encode)
    assert features(patients.assign(k=values), features=["k"], encode=encode) == ["k"]


@pytest.mark.parametrize("name", ["LIPID", "arm_id", "Subject", "index"])
def test_a_name_never_drops_a_column_of_a_few_values(patients, name):
    assert name in features(patients.assign(**{name: SHUFFLED % 4}))


@pytest.mark.parametrize("spread", [3, 30, 300, 30_000])
def test_whole_measurements_are_kept(patients, spread):
    rng = np.random.default_rng(spread)
    counts = pd.DataFrame(rng.normal(0, spread, (120, 50)).round()).add_prefix("count")
    assert len(features(patients.join(counts))) == 53


@pytest.mark.parametrize("name", ["SubjectID", "participant", "id"])
@pytest.mark.parametrize("form", ["{}", "P-{:03}"])
def test_an_id_that_repeats_gives_the_groups(patients, name, form):
    table = patients.assign(**{name: [form.format(row // 6) for row in ROWS]})
    expected = content(task_of(table, groups=name))
    assert content(task_of(table)) == expected
    assert content(task_of(table, features=["age", "dose", "ward"])) == expected


def test_ids_that_leave_a_doubt_ask_for_the_groups(patients):
    with pytest.raises(ValueError, match=r"'eye_id', 'user_id'.*groups="):
        task_of(patients.assign(eye_id=ROWS // 4, user_id=ROWS // 8))
    table = patients.assign(mouse=ROWS // 3, ill=patients.ill[ROWS // 3].to_numpy())
    with pytest.raises(ValueError, match="groups='mouse'"):
        task_of(table)
    assert task_of(table, groups="mouse").data.units == 40


def test_copies_of_the_label_are_left_out_unless_asked_for(patients):
    coded = patients.ill.map({"yes": 2, "no": 5}).mask(ROWS < 5)
    table = patients.assign(code=coded, word=patients.ill.map({"yes": "sick", "no": "well"}))
    assert features(table) == ["age", "dose", "ward"]
    assert features(table, features=["code"]) == ["code"]
    table = patients.assign(inverse=(1000 / patients.age).round(1), close=patients.age + ROWS % 3)
    assert features(table, label="age") == ["dose", "ward", "ill", "close"]


def test_copied_rows_stay_on_one_side_with_or_without_groups(patients):
    X, y = np.random.default_rng(0).normal(size=(60, 3)), ROWS[:60] % 2
    twice = ood.Task.from_arrays((np.tile(X, (2, 1)), np.tile(y, 2)), (X + 1, y))
    assert twice.data.units == 60
    table = patients.assign(family=ROWS // 2, weight=np.sqrt(SHUFFLED))
    copy = table[:1].assign(family=1)
    assert task_of(pd.concat([table, copy]), groups="family").data.units == 59


@pytest.mark.parametrize(("columns", "levels"), [(3, 5), (12, 2), (1, 1000), (2, 100)])
def test_rows_that_match_by_chance_stay_ungrouped(columns, levels):
    table = np.random.default_rng(0).integers(0, levels, (columns, 400))
    assert np.unique(table, axis=1).shape[1] < 400
    assert with_repeats(list(table), None) == (None, [])


@given(st.lists(st.integers(0, 49), min_size=1, max_size=9))
def test_detailed_rows_share_a_group_exactly_if_they_are_equal(repeated):
    origin = np.array([*range(50), *repeated])
    X = np.random.default_rng(0).normal(size=(50, 4))
    X[::3, 0] = np.nan
    groups, _ = with_repeats(list(X[origin].T), None)
    assert ((groups == groups[:, None]) == (origin == origin[:, None])).all()


def test_the_wines_that_repeat_are_not_both_trained_and_tested_on(public_tables):
    wine = ood.datasets.wine(public_tables)
    task = ood.Task.from_table(wine, "quality", "colour", "red", loss="squared")
    drawn = task.draw_cell(4898, 800, trial_keys(0, 0), test_size=9999)
    trained, tested = (
        {row.tobytes() for row in X} for X in (drawn.nest.rows.X, drawn.holdouts[0].X)
    )
    assert len(trained) < 5000 and len(tested) > 500 and not trained & tested
