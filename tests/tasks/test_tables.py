"""DataFrames as users hold them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import oodlearn as ood
from oodlearn.learners import LogisticRegression, Ridge
from tests.sweeping import risks, sweep, task_of


def risks_of(table, **options):
    return risks(task_of(table, **options), LogisticRegression()).tolist()


@pytest.mark.parametrize("kind", [int, "Int64", bool, "boolean", "category", str, float])
def test_the_labels_type_makes_no_difference(patients, kind):
    assert risks_of(patients.assign(ill=(patients.ill == "yes").astype(kind))) == risks_of(patients)


def test_two_fractional_labels_are_classes_to_anyones_classifier(patients):
    from sklearn.naive_bayes import GaussianNB

    halves = patients.assign(ill=np.where(patients.ill == "yes", 1.5, 0.5))
    assert (risks(task_of(halves), GaussianNB()) == risks(task_of(patients), GaussianNB())).all()


def test_a_repeated_index_makes_no_difference(patients):
    assert risks_of(patients.set_axis([*range(60)] * 2)) == risks_of(patients)


def test_spellings_of_a_label_or_domain_are_one_value(patients):
    careless = patients.copy()
    careless.loc[::5, "ill"] = " " + careless.ill[::5].str.title()
    careless.loc[::7, "site"] = careless.site[::7].str.lower()
    assert risks_of(careless) == risks_of(patients)


def test_columns_of_two_frames_are_matched_by_name(patients):
    target, source = (patients[patients.site == site] for site in "AB")
    names = ["age", "dose", "ward"]
    task = ood.Task.from_arrays((target[names], target.ill), (source[names[::-1]], source.ill))
    assert risks(task, LogisticRegression()).tolist() == risks_of(patients)


def test_a_class_that_only_the_source_has_is_matched_by_name(patients):
    patients.loc[1:9:2, "ill"] = "maybe"
    task = task_of(patients, loss=["zero_one", "cross_entropy"])
    alone = risks(task, LogisticRegression(), m=0, n=30)
    assert task.classes.tolist() == ["maybe", "no", "yes"]
    target = patients[patients.site == "A"]
    without = task_of(
        pd.concat([target, target.assign(site="B")]), loss=["zero_one", "cross_entropy"]
    )
    assert alone == pytest.approx(risks(without, LogisticRegression(), m=0, n=30))


def test_rows_without_label_or_domain_are_left_out_and_counted(patients):
    extra = patients[:5].assign(ill=[None, None, "", "no", "no"], site=["A", "B", "A", None, " "])
    results = sweep(task_of(pd.concat([patients, extra])), LogisticRegression())
    assert results.trials.risk.tolist() == risks_of(patients)
    assert "3 row(s) with no label" in str(results) and "2 row(s) with no domain" in str(results)


def test_ids_and_free_text_are_left_out_and_named(patients):
    wordy = patients.assign(number=range(120), remark=[f"seen by {i}" for i in range(120)])
    results = sweep(task_of(wordy), LogisticRegression())
    assert results.trials.risk.tolist() == risks_of(patients)
    assert "'number' was left out" in str(results) and "'remark' was left out" in str(results)


@pytest.mark.parametrize(
    "column",
    [{"number": [None, *range(1, 120)]}, {"formula": None}],
)
def test_an_id_with_a_missing_value_and_an_empty_column_are_left_out_too(patients, column):
    results = sweep(task_of(patients.assign(**column)), LogisticRegression())
    assert results.trials.risk.tolist() == risks_of(patients)
    assert f"{next(iter(column))!r} was left out" in str(results)


def test_units_and_durations_are_numbers(patients):
    days = pd.Series([np.nan, *np.arange(119) % 12])
    with_unit = pd.Series(["NA", "0", *(f"{day:g} days" for day in days[2:])])
    for column in (with_unit, pd.to_timedelta(days, "D")):
        assert risks_of(patients.assign(stay=column)) == risks_of(patients.assign(stay=days))


def test_case_is_kept_where_it_is_all_that_a_feature_says_and_merges_are_named(patients):
    patients["gene"] = np.where(patients.ill == "yes", "aa", "Aa")
    patients.loc[4, "ward"] = "EAST"
    results = sweep(task_of(patients, features=["gene", "ward"]), LogisticRegression(C=100), n=30)
    assert results.trials.risk.max() == 0 and "merged into the commonest: 'EAST'" in str(results)


def test_na_is_missing_beside_yes_and_no_and_otherwise_a_class_that_is_shown(patients):
    patients.loc[:3, "ill"] = "NA"
    assert risks_of(patients) == risks_of(patients[4:])
    regions = task_of(patients.replace({"yes": "EU", "no": "SA"}))
    assert ", 2 'NA'" in str(sweep(regions, LogisticRegression()))


def test_question_marks_among_numbers_are_missing(patients):
    typed, clean = patients.astype({"age": object}), patients.copy()
    typed.loc[[2, 9], "age"], clean.loc[[2, 9], "age"] = ["?", "n/a"], np.nan
    assert risks_of(typed) == risks_of(clean)


@pytest.mark.parametrize(
    ("value", "message"), [("old", r"'age'.*row 7.*'old'"), (np.inf, "'age' is infinite in row 7")]
)
def test_a_stray_value_is_named_with_its_column_and_row(patients, value, message):
    patients = patients.astype({"age": object})
    patients.loc[7, "age"] = value
    with pytest.raises(ValueError, match=message):
        task_of(patients)


@pytest.mark.parametrize(
    ("wrong", "listed"),
    [({"label": "sick"}, "'ill'"), ({"target": "Z"}, "'A', 'B'"), ({"features": ["ag"]}, "'age'")],
)
def test_a_misspelt_name_lists_what_there_is(patients, wrong, listed):
    with pytest.raises(ValueError, match=listed):
        task_of(patients, **wrong)


def test_whole_numbers_with_many_values_need_a_loss(patients):
    patients["ill"] = patients.dose.round().astype(int)
    with pytest.raises(ValueError, match="loss="):
        task_of(patients)
    assert task_of(patients, loss="squared").classes is None
    assert task_of(patients, loss="zero_one").classes is not None


def test_a_regressor_on_classes_is_refused_before_any_fit(patients):
    with pytest.raises(ValueError, match="is a regressor"):
        sweep(task_of(patients), Ridge())


def test_without_encoding_the_learner_gets_the_frame(patients):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, ["ward"]), remainder="passthrough")
    by_pipeline = risks(
        task_of(patients, encode=False), make_pipeline(columns, LogisticRegression())
    )
    assert by_pipeline.tolist() == risks_of(patients)


def test_pairs_has_every_source_against_every_target(patients):
    tasks = ood.tasks.pairs(patients, "ill", "ward", features=["age"])
    assert len(tasks) == 6
    assert set(tasks["east ← west"].amalgamate(20, 0).X[:, 0]) <= set(
        patients.age[patients.ward == "west"]
    )


def test_a_table_sorted_by_its_label_makes_no_id_of_a_measurement():
    rng = np.random.default_rng(0)
    columns = {"age": rng.integers(30, 70, 600), "ill": np.repeat(["no", "yes"], 300)}
    assert task_of(pd.DataFrame(columns | {"site": ["A", "B"] * 300})).features == ["age"]
