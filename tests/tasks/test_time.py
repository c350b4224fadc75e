import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oodlearn as ood
from oodlearn.sampling.seeds import trial_keys
from tests.sweeping import task_of


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0, -1, 3]))
def test_every_test_row_is_later_than_every_training_row(seed, grouped, resample):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"day": rng.integers(40, size=400), "person": rng.integers(150, size=400)})
    table = table.assign(row=np.arange(400), ill=rng.random(400) < 0.5, site=["A", "B"] * 200)
    task = task_of(
        table, features=["day", "person", "row"], time="day", groups="person" if grouped else None
    )
    drawn = task.draw_cell(
        *task.data.largest_sizes(False), trial_keys(seed, 0, resample), False, 99
    )
    trained, tested = drawn.nest.rows.X, drawn.holdouts[0].X
    assert trained[:, 0].max() < tested[:, 0].min()
    assert not grouped or not set(trained[:, 1]) & set(tested[:, 1])


@pytest.mark.parametrize(
    "layout", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d.%m.%Y %H:%M"]
)
def test_dates_in_any_usual_spelling_give_the_same_split(patients, layout):
    days = pd.date_range("2023-11-01", periods=120)
    found, expected = (
        task_of(patients.assign(visit=each), time="visit") for each in (days.strftime(layout), days)
    )
    assert (found.amalgamate(30, 30).X == expected.amalgamate(30, 30).X).all()
    assert "visit" not in found.features


@pytest.mark.parametrize(
    ("visits", "message"),
    [
        (["01/02/2024", "02/01/2024", "03/01/2024"] * 40, "day or its month"),
        (["2024-01-01", "soon", "2024-03-01"] * 40, "no time in row 1"),
        ([1, 2] * 60, "No source row is earlier"),
    ],
)
def test_times_that_cannot_serve_are_refused(patients, visits, message):
    with pytest.raises(ValueError, match=message):
        task_of(patients.assign(visit=visits), time="visit")


def test_several_domains_make_one_target():
    task = ood.Task.from_table(ood.datasets.penguins(), "sex", "species", ["Gentoo", "Adelie"])
    assert task.source_names == ["Chinstrap"] and len(task.data.target_labels()) == 119 + 146
