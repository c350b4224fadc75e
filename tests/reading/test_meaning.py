"""Cells mean what their authors meant, or are refused."""

import numpy as np
import pandas as pd
import pytest

import oodlearn as ood
from tests.sweeping import task_of
from tests.tasks.test_files import content


def notes(table, **options):
    return " ".join(task_of(table, **options).data.notes)


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (False, True), ("F", "T"), ("Nein", "Ja")])
def test_yes_and_no_are_one_thing_in_every_spelling(patients, no, yes):
    patients["smokes"] = np.where(patients.dose > 2, "yes", "no")
    mixed = patients.astype({"ill": object, "smokes": object})
    for name in ("ill", "smokes"):
        mixed.loc[1::2, name] = patients[name][1::2].map({"no": no, "yes": yes})
    assert content(task_of(mixed)) == content(task_of(patients))


@pytest.mark.parametrize("code", ["Refused", "N.A.", "--", "#DIV/0!", "nan", "Don't know", "NA"])
@pytest.mark.parametrize("column", ["ill", "site", "ward", "age"])
def test_codes_for_no_answer_are_missing_values(patients, column, code):
    patients["ill"] = patients.ill.map({"no": "benign", "yes": "malignant"})
    coded = patients.astype({column: object})
    coded.loc[[10, 11], column], patients.loc[[10, 11], column] = code, None
    assert content(task_of(coded)) == content(task_of(patients))


def test_a_numeric_code_for_no_answer_is_no_class(patients):
    patients["ill"] = (patients.ill == "yes") * 1
    patients.loc[:4, "ill"] = -99
    assert task_of(patients).classes.tolist() == [0, 1]


@pytest.mark.parametrize("classes", [("+", "-"), ("known", "unknown")])
def test_a_code_is_a_class_where_it_is_one_side_of_a_pair(patients, classes):
    patients["ill"] = np.where(patients.ill == "yes", *classes)
    assert tuple(task_of(patients).classes) == classes


def test_each_source_must_share_a_class_with_the_target(patients):
    third = patients[:20].assign(site="C", ill=["sick", "sound"] * 10, age=50.0)
    with pytest.raises(ValueError, match=r"'C'.*'sick', 'sound'.*'no', 'yes'"):
        task_of(pd.concat([patients, third]))
    X = patients[["age"]].to_numpy()
    with pytest.raises(ValueError, match="share none"):
        ood.Task.from_arrays((X, [0, 1] * 60), (X + 1, [2, 3] * 60), "zero_one")


def test_a_column_with_other_words_in_the_source_is_named(patients):
    assert "share no value" not in notes(patients)
    patients.loc[1::2, "ward"] += " wing"
    assert "'ward', source and target share no value" in notes(patients)


@pytest.mark.parametrize(
    "forms", [("{} cm", "{}in"), ("{}%", "{}"), ("${}", "{} €"), ("{}", "{}k")]
)
def test_mixed_units_are_refused(patients, forms):
    patients["size"] = [forms[i % 2].format(age) for i, age in enumerate(patients.age)]
    with pytest.raises(ValueError, match=r"'size'.*one unit"):
        task_of(patients)


@pytest.mark.parametrize(
    "values", [("1", "2", ">2"), ("1", "2", "2b"), ("1st", "2nd", "3rd"), ("0", "1", "many")]
)
def test_a_few_values_that_are_not_all_numbers_are_categories(patients, values):
    renamed = patients.assign(ward=patients.ward.replace(["east", "north", "west"], values))
    assert content(task_of(renamed)) == content(task_of(patients))


def test_codes_are_categories_when_asked(patients, tmp_path):
    coded = patients.assign(ward=patients.ward.map({"east": 1, "north": 2, "west": 7}))
    coded.to_csv(tmp_path / "t.csv", index=False)
    assert task_of(coded).data.X.shape[1] == 3
    for table in (coded, tmp_path / "t.csv"):
        assert content(task_of(table, categorical="Ward")) == content(task_of(patients))
    with pytest.raises(ValueError, match="take features"):
        task_of(coded, categorical=["site"])


@pytest.mark.parametrize(
    "save",
    [
        lambda dates: (dates - pd.Timestamp("1899-12-30")).days,
        lambda dates: dates.strftime("%Y%m%d").astype(int),
    ],
)
def test_dates_saved_as_numbers_are_dates(patients, save):
    days = np.random.default_rng(1).integers(0, 900, 120)
    table = patients.assign(admitted=save(pd.Timestamp("2021-03-01") + pd.to_timedelta(days, "D")))
    assert "'admitted' was left out: its numbers look like dates" in notes(table)
    assert "Features: 'admitted'." in notes(table, features=["admitted"])


def test_salaries_are_no_dates(patients):
    salary = np.random.default_rng(1).integers(30_000, 52_000, 120)
    assert "Features: 'age', 'dose', 'ward', 'salary'." in notes(patients.assign(salary=salary))


def test_nothing_is_guessed_about_arrays(patients):
    X = patients[["age", "ward"]].to_numpy()
    X[:, 1], y = ["NA", "na", "x"] * 40, ["Y", "yes", "no", "?"] * 30
    table = ood.Task.from_arrays((X[:60], y[:60]), (X[60:], y[60:])).data
    assert len(table.classes) == 4 and table.X.shape[1] == 4
