import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn.neighbors import KNeighborsRegressor

import oodlearn as ood
from oodlearn.learners import Ridge
from tests.sweeping import task_of
from tests.test_report import QUIET as BROWSER_FLAGS

QUIET = {"n_jobs": 1, "progress": False}
SLOPES = np.array([1, 1, 1, 1, 0.5, 0.5, 0, 0])


def site(rng, name, rows, slopes=SLOPES, level=0.0, move=0.0):
    X = rng.normal(size=(rows, 8)) + move * np.eye(8)[7]
    return (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(y=X @ slopes + level + rng.normal(size=rows), site=name)
    )


def task_with(*sites, **options):
    return ood.Task.from_table(pd.concat(sites), "y", "site", "<new>", **options)


@pytest.fixture(scope="module")
def advice():
    rng = np.random.default_rng(0)
    sources = site(rng, "twin", 400), site(rng, "small twin", 30), site(rng, "flipped", 60, -SLOPES)
    return ood.advise(task_with(site(rng, "<new>", 16), *sources), **QUIET)


def test_it_borrows_from_a_twin_and_its_risk_is_the_models(advice):
    assert advice.answer == "helps" and advice.sources.source.iloc[-1] == "flipped"
    assert advice.sources.set_index("source").rows["twin"] == 400
    new = site(np.random.default_rng(1), "", 4000)
    true = ((advice.model.predict(new) - new.y) ** 2).mean()
    assert advice.risk.low < true < min(advice.risk.high, 1.4)
    options = advice.options.set_index("option")
    assert list(options.index) == [
        "target alone",
        "source alone",
        "pooled",
        "partial pooling",
        "adaptive",
    ]
    assert options.chosen.sum() == 1 and options.estimate[advice.option] <= advice.risk.estimate


def test_the_outlook_reaches_four_times_the_rows_and_says_how_many_are_needed(advice):
    alone = advice.outlook.query("not borrowing").set_index("n")
    assert alone.index[-1] == 64 and alone.extrapolated[64] and not alone.extrapolated[12]
    assert advice.rows_needed(alone.estimate[32]).rows[0] == 32
    assert advice.rows_needed(0).bound.tolist() == ["more than"] * 2


def test_it_does_not_follow_a_flipped_source():
    rng = np.random.default_rng(0)
    found = ood.advise(
        task_with(site(rng, "<new>", 60), site(rng, "b", 500, -SLOPES)), Ridge(), **QUIET
    )
    assert found.answer != "helps" and found.risk.estimate < 2
    assert found.shift.set_index("aspect").differs.relation


@pytest.mark.parametrize("options", [{}, {"loss": ["auc", "zero_one"]}, {"groups": "family"}])
def test_ten_rows_of_classes_are_enough(patients, options):
    table = patients.assign(family=np.arange(120) // 4 + 100 * (patients.site == "B")).query(
        "site == 'B' or index < 20"
    )
    task = task_of(table, features=["age", "dose"], **options)
    found = ood.advise(task, **QUIET)
    assert found.options.loss[0] == options.get("loss", ["brier"])[0]
    assert (found.model.predict(patients) == patients.ill).mean() > 0.7


def test_a_store_gives_the_same_advice(patients, tmp_path):
    first, again = (
        ood.advise(task_of(patients, label="dose"), Ridge(), store=tmp_path, **QUIET)
        for _ in range(2)
    )
    assert str(first) == str(again)


@pytest.mark.parametrize(
    ("change", "aspect", "features"),
    [
        ({}, [], []),
        ({"move": 1.0}, ["inputs"], ["x7"]),
        ({"level": 1.0}, ["level"], []),
        ({"slopes": SLOPES - 1.5 * np.eye(8)[2]}, ["relation"], ["x2"]),
    ],
)
def test_the_diagnosis_names_what_differs(change, aspect, features):
    rng = np.random.default_rng(0)
    found = ood.diagnose(task_with(site(rng, "<new>", 120, **change), site(rng, "b", 600)))
    assert found.aspect[found.differs].tolist() == aspect and found.features.sum()[:1] == features
    level = found.set_index("aspect").loc["level"]
    assert abs(level.estimate - change.get("level", 0)) < level.high - level.low < 0.8


@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_leads_with_the_recommendation(advice, tmp_path, width):
    if not (browser := shutil.which("chromium")):
        pytest.skip("There is no chromium on the PATH.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser, args=BROWSER_FLAGS).new_page(
            viewport={"width": width, "height": 800}
        )
        page.goto(advice.report(tmp_path / "advice.html").as_uri())
        text, lead = page.inner_text("body"), page.locator(".lead").bounding_box()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert text.startswith("Predicting y for <new>") and lead["y"] + lead["height"] < 800
    order = ["Borrow:", "Which sources", "What differs", "more labels", "come true", "Method"]
    assert sorted(order, key=text.index) == order
    assert "&lt;new&gt;" in advice._repr_html_() and "<new>" not in advice._repr_html_()


def rare(positives, **options):
    rng = np.random.default_rng(0)
    own, other = site(rng, "<new>", 30), site(rng, "other", 200)
    own["y"], other["y"] = own.y.rank(ascending=False) <= positives, other.y > 2
    return task_with(own, other, **options)


@pytest.mark.parametrize(
    "positives, loss, message", [(0, None, "Every row of the target is False"), (2, "auc", "brier")]
)
def test_what_the_targets_classes_cannot_judge_is_refused(positives, loss, message):
    with pytest.raises(ValueError, match=message):
        ood.advise(rare(positives, loss=loss), **QUIET)


def test_a_few_rows_never_make_a_score_certain():
    advice = ood.advise(rare(8, loss="auc"), ood.learners.LogisticRegression(), **QUIET)
    assert advice.risk.estimate < 0.15 and advice.risk.high >= 1 - 0.025 ** (1 / 8)


def test_r2_is_judged_on_enough_rows_to_mean_something():
    rng = np.random.default_rng(0)
    task = task_with(site(rng, "<new>", 15), site(rng, "twin", 200), loss="r2")
    assert ood.advise(task, Ridge(), **QUIET).risk.estimate < 0.5  # The best possible is 0.18.


def test_the_outlook_leaves_out_sizes_too_small_for_the_learner():
    rng = np.random.default_rng(0)
    task = task_with(site(rng, "<new>", 20), site(rng, "twin", 30))
    assert ood.advise(task, KNeighborsRegressor(), **QUIET).outlook.n.min() == 8
