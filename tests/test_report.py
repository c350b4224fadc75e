import shutil

import pytest
from playwright.sync_api import sync_playwright

import oodlearn as ood
from oodlearn.learners import LogisticRegression
from tests.sweeping import sweep, task_of

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def results(patients):
    patients["site"] = ["<b>A&E</b>", "$5_$10"] * 60
    patients.loc[3, "ill"] = None
    task = task_of(patients, target="<b>A&E</b>", loss=["zero_one", "auc"])
    return sweep(
        task,
        {"<script>alert(1)</script>": LogisticRegression()},
        m=[10, 50],
        n=[2, 20],
        resamples=3,
        seed=7,
    )


@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_shows_offline_in_a_browser(results, tmp_path, width):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("There is no chromium on the PATH.")
    address, events = results.report(tmp_path / "new" / "report.html").as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser, args=QUIET).new_page(
            viewport={"width": width, "height": 800}
        )
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda happening: events.append(getattr(happening, "url", happening)))
        page.goto(address)
        text = page.inner_text("body")
        images = page.evaluate(
            "[...document.images].map(image => image.width / image.naturalWidth)"
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert events == [address]
    assert len(images) == 6 and min(images) > 0.75
    assert text.startswith("Does data from $5_$10 help on <b>A&E</b>?")
    order = [
        "With 2 target rows",
        "Figures and tables",
        "1 row(s) with no label",
        "seed 7",
        "population",
    ]
    assert [text.index(each) for each in order] == sorted(text.index(each) for each in order)
    assert "<script>alert(1)</script>" in text and "fell back" in text


def test_a_notebook_shows_the_answers_as_text(results):
    view = results._repr_html_()
    assert "&lt;script&gt;" in view and "<script>" not in view and "efficiency" in view


def test_pairs_get_a_matrix_and_a_run_with_no_trials_gets_a_page(patients, tmp_path):
    pairs = sweep(ood.tasks.pairs(patients, "ill", "site"), LogisticRegression())
    assert "Which source helps which target" in pairs.report(tmp_path / "a.html").read_text("utf-8")
    for record in pairs.records.values():
        record.risk[:] = float("nan")
    assert "No trial has source rows" in pairs.report(tmp_path / "b.html").read_text("utf-8")
