"""A file as users really save it gives the numbers of the clean table."""

import pandas as pd
import pytest

from oodlearn.store.fingerprints import fingerprint
from tests.sweeping import task_of


def content(task):
    return fingerprint(task.identity())


def european(table):
    return table.to_csv(index=False, sep=";", decimal=",")


SAVED = {
    "plain": lambda t: t.to_csv(index=False).encode(),
    "with its index": lambda t: t.to_csv().encode(),
    "semicolons and decimal commas": lambda t: european(t).encode(),
    "quoted decimal commas": lambda t: t.to_csv(index=False, decimal=",").encode(),
    "tabs in UTF-16": lambda t: t.to_csv(index=False, sep="\t").encode("utf-16"),
    "byte-order mark": lambda t: t.to_csv(index=False).encode("utf-8-sig"),
    "Windows": lambda t: t.to_csv(index=False, lineterminator="\r\n").encode("cp1252"),
    "blank rows": lambda t: t.to_csv(index=False).replace("\n", "\n\n,,,,\n", 9).encode(),
    "a title": lambda t: ("Ward survey, spring\n\n" + european(t)).encode(),
    "a footnote": lambda t: (t.to_csv(index=False) + ",,,,Source: the wards\n").encode(),
    "units": lambda t: t.assign(dose=t.dose.astype(str) + " mg").to_csv(index=False).encode(),
    "a stray full stop": lambda t: t.to_csv(index=False).replace(",no,", ",no.,", 1).encode(),
    "a decomposed accent": lambda t: t.to_csv(index=False).replace("ã", "a\u0303", 1).encode(),
    "capitals": lambda t: t.rename(columns=str.upper).to_csv(index=False).encode(),
    "spaces": lambda t: t.to_csv(index=False).replace(",", ", ").encode(),
    "empty last column": lambda t: t.to_csv(index=False).replace("\n", ",\n").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_saved_table_is_read_as_it_was(patients, tmp_path, save):
    patients["site"] = patients.site.replace({"A": "São Paulo", "B": "Zürich"})
    (path := tmp_path / "table.CSV").write_bytes(save(patients))
    assert content(task_of(path, target="São Paulo")) == content(
        task_of(patients, target="São Paulo")
    )


def test_excel_and_parquet_are_read_as_they_were(patients, tmp_path):
    patients.to_parquet(tmp_path / "table.parquet")
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        pd.DataFrame({"About": ["A survey"]}).to_excel(book, sheet_name="About")
        patients.to_excel(book, sheet_name="Rows", index=False, startrow=2, startcol=1)
    for name in ("table.parquet", "table.xlsx"):
        assert content(task_of(str(tmp_path / name))) == content(task_of(patients))


def test_an_accent_far_into_the_file_is_read(patients, tmp_path):
    table = pd.concat([patients] * 100 + [patients.assign(site="Zürich")])
    table.to_csv(tmp_path / "table.csv", index=False, encoding="cp1252")
    assert task_of(tmp_path / "table.csv", target="Zürich").data.units == 120


def test_names_that_look_like_missing_values_stay_text(patients, tmp_path):
    patients.replace({"A": "NA", "B": "EU", "no": "None"}).to_csv(
        tmp_path / "table.csv", index=False
    )
    task = task_of(tmp_path / "table.csv", target="NA")
    assert task.classes.tolist() == ["None", "yes"]
    assert "60 target rows, 60 source rows" in repr(task)


@pytest.mark.parametrize(("held", "asked"), [(2, "2"), (2.0, "2"), (2, 2), (2.0, 2)])
def test_a_numeric_domain_matches_however_it_is_given(patients, tmp_path, held, asked):
    table = patients.assign(site=[held, 3] * 60)
    table.to_csv(tmp_path / "table.csv", index=False)
    for each in (table, tmp_path / "table.csv"):
        assert content(task_of(each, target=asked)) == content(task_of(patients))


def test_without_encoding_a_files_numbers_are_still_numbers(patients, tmp_path):
    (tmp_path / "table.csv").write_text(european(patients))
    read, held = (
        task_of(each, encode=False).amalgamate(5, 5).X
        for each in (tmp_path / "table.csv", patients)
    )
    assert read.to_dict() == held.to_dict()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text.replace("ill", "sick"), "'age', 'dose', 'ward', 'sick', 'site'"),
        (lambda text: text.replace("51.3,", "51,3,", 1), "Row 2 has more cells"),
        (lambda text: text.replace("51.3,", "about 50,", 1), "'age'.*row 2.*'about 50'"),
        (lambda text: text.replace("dose", "age"), "More than one column"),
        (lambda text: "", "empty"),
        (lambda text: text.replace(",B", ',"B', 1), "row 3 has a stray quotation mark"),
        (lambda text: text.partition("\n")[0], "No row has both"),
        (lambda text: text.replace("east", "ea\0st", 1), "cannot be read"),
    ],
)
def test_a_file_that_cannot_be_trusted_says_why(patients, tmp_path, spoil, message):
    (tmp_path / "table.csv").write_text(spoil(patients.to_csv(index=False)))
    with pytest.raises(ValueError, match=message):
        task_of(tmp_path / "table.csv")


def test_a_comma_that_may_be_either_mark_is_not_guessed(patients, tmp_path):
    patients.assign(age=[f"1,{i}" for i in range(100, 220)]).drop(columns="dose").to_csv(
        tmp_path / "t.csv", index=False
    )
    with pytest.raises(ValueError, match="decimal mark or a thousands separator"):
        task_of(tmp_path / "t.csv")
