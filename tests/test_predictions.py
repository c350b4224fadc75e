import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import oodlearn as ood
from oodlearn.models.predictions import with_predictions, write_table
from tests.sweeping import task_of


def test_a_workbook_takes_control_characters_and_time_zones(tmp_path):
    table = pd.DataFrame({"note": ["a\x0bb"], "seen": [pd.Timestamp("2020-01-02", tz="UTC")]})
    write_table(table, tmp_path / "out.xlsx")
    row = pd.read_excel(tmp_path / "out.xlsx").iloc[0]
    assert row.tolist() == ["a b", "2020-01-02T00:00:00+00:00"]


def test_new_predictions_replace_earlier_ones(patients):
    model = ood.fit(task_of(patients), LogisticRegression())
    once = with_predictions(model, patients, "ill")
    assert with_predictions(model, once, "ill").equals(once)


def test_a_task_of_texts_says_what_it_needs():
    side = [f"{word} thing {i}" for i in range(10) for word in ("good", "bad")], [1, 0] * 10
    task = ood.Task.from_arrays(side, ([f"a {text}" for text in side[0]], side[1]))
    model = ood.fit(task, make_pipeline(CountVectorizer(), LogisticRegression()))
    assert model.predict(["good"]).tolist() == [1]
    with pytest.raises(ValueError, match="list of rows"):
        model.predict("good")
