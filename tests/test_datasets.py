import pytest

import oodlearn as ood


def test_the_tables_have_their_rows(heart, public_tables):
    assert heart.groupby("site").size().tolist() == [303, 294, 123, 200]
    assert heart.chol[heart.site == "switzerland"].isna().all()
    assert ood.datasets.wine(public_tables / "wine").shape == (6497, 13)


def test_files_are_fetched_by_address_and_checked(monkeypatch, tmp_path):
    def fetch(url):
        asked.append(url)
        (tmp_path / "cut.csv").write_text("alcohol;quality\n9.4;5\n")
        return tmp_path / "cut.csv"

    asked = []
    monkeypatch.setattr("sklearn.datasets.fetch_file", fetch)
    with pytest.raises(ValueError, match="1 rows, not 1599"):
        ood.datasets.wine()
    assert asked == [f"{ood.datasets.ARCHIVE}/wine-quality/winequality-red.csv"]


def test_a_folder_without_the_files_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"processed\.cleveland\.data"):
        ood.datasets.heart(tmp_path)
