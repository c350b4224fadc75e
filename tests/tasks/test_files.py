"""A file as users really save it gives the numbers of the clean table."""

import openpyxl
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
    "two exports joined": lambda t: (european(t[:50]) + european(t[50:])).encode(),
    "a row of descriptions": lambda t: (
        t.to_csv(index=False).replace("\n", "\nYears,mg,Where?,Ill?,Which?\n", 1).encode()
    ),
    "a total": lambda t: (t.to_csv(index=False) + "6012,240,,57,Total\n").encode(),
    "short rows": lambda t: t.to_csv(index=False).replace("\n", ",remark\n", 1).encode(),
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


@pytest.mark.parametrize("name", ["table.csv.bz2", "table.tsv.xz", "table.csv.gz"])
def test_compressed_files_are_read(patients, tmp_path, name):
    patients.to_csv(tmp_path / name, sep="\t" if "tsv" in name else ",")
    assert content(task_of(tmp_path / name)) == content(task_of(patients))


@pytest.mark.parametrize(
    ("encoding", "sites"),
    [
        ("cp1253", ["Θεσσαλονίκη", "Αθήνα"]),
        ("cp1250", ["Łódź", "Wrocław"]),
        ("cp932", ["東京の病院", "大阪の病院"]),
        ("gbk", ["北京医院", "上海医院"]),
    ],
)
def test_other_code_pages_are_detected(patients, tmp_path, encoding, sites):
    patients.assign(site=sites * 60).to_csv(tmp_path / "t.csv", encoding=encoding)
    assert task_of(tmp_path / "t.csv", target=sites[0]).data.domains == sites


def test_an_encoding_that_is_given_is_used(patients, tmp_path):
    patients.assign(site=["Köln", "B"] * 60).to_csv(tmp_path / "t.csv", encoding="cp850")
    assert task_of(tmp_path / "t.csv", target="Köln", encoding="cp850").data.units == 60
    for wrong in ("utf-8", "western"):
        with pytest.raises(ValueError, match="encoding="):
            task_of(tmp_path / "t.csv", target="Köln", encoding=wrong)


def test_a_header_repeated_in_another_order_is_refused(patients, tmp_path):
    swapped = patients[["dose", "age", "ward", "ill", "site"]]
    (tmp_path / "t.csv").write_text(patients.to_csv(index=False) + swapped.to_csv(index=False))
    with pytest.raises(ValueError, match="Row 122 repeats the header in another order"):
        task_of(tmp_path / "t.csv")


def test_merged_cells_and_error_cells_are_read_as_they_look(patients, tmp_path):
    patients = patients.sort_values("site", kind="stable", ignore_index=True)
    patients.to_excel(tmp_path / "t.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    book.active.merge_cells("E2:E61")
    book.active["A4"], patients.loc[2, "age"] = "#VALUE!", None
    book.save(tmp_path / "t.xlsx")
    assert content(task_of(tmp_path / "t.xlsx")) == content(task_of(patients))
    book.active["B9"] = "=B8*2"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="formula in cell B9"):
        task_of(tmp_path / "t.xlsx")


def test_formulas_that_were_calculated_give_their_results(patients, tmp_path):
    pytest.importorskip("xlsxwriter")
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="xlsxwriter") as book:
        patients.to_excel(book, index=False)
        book.sheets["Sheet1"].write_formula("A2", "=50+1.3", None, 51.3)
    assert content(task_of(tmp_path / "t.xlsx")) == content(task_of(patients))


def test_a_parquet_folder_is_read_without_its_nested_columns(patients, tmp_path):
    nested = patients.assign(visit=[{"week": row % 3} for row in range(120)])
    nested[:70].to_parquet(tmp_path / "part-0.parquet")
    nested[70:].to_parquet(tmp_path / "part-1.parquet", index=False)
    assert content(task := task_of(tmp_path)) == content(task_of(patients))
    assert "Column 'visit' was left out: it holds lists or records." in task.data.notes


def test_text_and_commas_far_down_a_file_are_seen(patients, tmp_path):
    table = pd.concat([patients] * 20, ignore_index=True).astype({"age": object})
    for cell, value in [("unknown", None), ("1,051.5", 1051.5)]:
        table.loc[2300, "age"] = cell
        table.to_csv(tmp_path / "t.csv", index=False)
        table.loc[2300, "age"] = value
        assert content(task_of(tmp_path / "t.csv")) == content(task_of(table))
