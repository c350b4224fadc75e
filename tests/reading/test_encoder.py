"""New rows are encoded as the task's own were."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier

from oodlearn.reading.numbers import notation_of
from tests.sweeping import risks, task_of

NAN = np.nan


@pytest.fixture
def encoder(patients):
    table = patients.assign(
        dose=patients.dose.astype(str) + " mg", smokes=["Yes"] * 50 + ["No"] * 70
    )
    return pickle.loads(pickle.dumps(task_of(table).data.encoder))


def test_the_encoder_gives_the_tasks_matrix_and_names_its_columns(patients):
    table = task_of(patients.assign(number=range(120))).data
    assert table.encoder.features == ["age", "dose", "ward"]
    assert table.encoder.columns == ["age", "dose", "ward", "ward", "ward"]
    assert_array_equal(
        table.encoder.transform(patients.sort_values("site", kind="stable")), table.X
    )


def test_new_rows_may_be_careless_and_each_stands_alone(encoder, tmp_path):
    new = pd.DataFrame(
        {
            "SMOKES": ["TRUE", "n", "?"],
            "name": ["Ann", "Bo", "Cy"],
            "ward": [" West", "annex", None],
            "dose": ["1,5 mg", "2", "NULL"],
            "age": [40, None, 60],
        }
    )
    expected = [[40, 1.5, 0, 0, 1, 0, 1], [NAN, 2, 0, 0, 0, 1, 0], [60, NAN, 0, 0, 0, 0, 0]]
    for rows in ([0, 1, 2], [0], [1], [2]):
        part = new.iloc[rows]
        (tmp_path / "new.csv").write_text("Admissions\n\n" + part.to_csv(index=False, sep=";"))
        array = part[["age", "dose", "ward", "SMOKES"]].to_numpy()
        for each in (part, array, array.tolist(), tmp_path / "new.csv"):
            assert_array_equal(encoder.transform(each), np.array(expected)[rows])


def test_a_missing_column_or_another_unit_is_named(encoder, patients, tmp_path):
    patients.to_csv(tmp_path / "new.csv")
    for rows in (patients, tmp_path / "new.csv"):
        with pytest.raises(ValueError, match="no column 'smokes'"):
            encoder.transform(rows)
    with pytest.raises(ValueError, match=r"'dose'.*'mg'.*'2 g'"):
        encoder.transform([[50, "2 g", "east", "No"]])
    with pytest.raises(ValueError, match="each of the 4 features"):
        encoder.transform(np.zeros((2, 7)))


def test_a_category_that_looks_like_a_number_stays_a_category(patients):
    encoder = task_of(patients.assign(ward=["1", "2", "4 or more"] * 40)).data.encoder
    assert encoder.transform([[50, 2, 2.0]]).tolist() == [[50, 2, 0, 1, 0]]


def test_without_encoding_a_files_text_is_categorical_in_new_rows_too(patients, tmp_path):
    patients.loc[::9, "ward"] = None
    patients.assign(number=range(120)).to_csv(tmp_path / "t.csv", index=False)
    task = task_of(tmp_path / "t.csv", encode=False)
    new = task.data.encoder.transform(patients[:2].assign(ward=["WEST", "annex"]))
    assert new.dtypes.to_dict() == task.data.X.dtypes.to_dict()
    assert list(new) == ["age", "dose", "ward"] and new.ward.tolist() == ["west", "(missing)"]
    boosting = HistGradientBoostingClassifier(max_iter=20, min_samples_leaf=5)
    assert risks(task, boosting, m=60, n=30).mean() < 0.4


def test_without_encoding_a_frames_dtypes_are_kept(patients):
    table = task_of(patients.astype({"ward": "category", "age": "float32"}), encode=False).data
    assert table.encoder.transform(patients[:1]).dtypes.to_dict() == table.X.dtypes.to_dict()


def test_polars_frames_are_read(patients):
    other = pytest.importorskip("polars").from_pandas(patients)
    encoder = task_of(other).data.encoder
    assert_array_equal(encoder.transform(other), task_of(patients).data.encoder.transform(patients))


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=20),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "{} kg"]),
)
def test_numbers_survive_any_notation(cents, marks, form):
    local = str.maketrans(",.", marks)
    cells = pd.Series([form.format(f"{each / 100:,.2f}".translate(local)) for each in cents])
    notation = notation_of(cells, None)
    assert notation.read(cells).tolist() == [each / 100 for each in cents]
