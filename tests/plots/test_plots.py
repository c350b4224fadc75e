import io

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.text import Text

import oodlearn as ood
from oodlearn import plots
from oodlearn.learners import SVC, LogisticRegression
from tests.sweeping import sweep, task_of

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TASK = ood.tasks.gaussian_shift(dim=2)


@pytest.fixture(scope="module")
def results():
    learners = {f"C = {C}": LogisticRegression(C=C) for C in range(1, 9)}
    return sweep(TASK, learners, m=[10, 1000], n=[0, 5, 50], trials=20)


def texts(figure):
    figure.savefig(io.BytesIO(), dpi=40)
    return [text for text in figure.findobj(Text) if text.get_text()]


def test_efficiency_draws_each_n_from_m_0_with_a_band_and_a_line_at_one(results):
    style = dict(mpl.rcParams)
    figure = plots.efficiency(results)
    assert len(figure.axes) == 8 and dict(mpl.rcParams) == style
    ax, table = figure.axes[0], results.efficiency().query("learner == 'C = 1' and n == 5")
    assert np.array_equal(ax.lines[1].get_xydata(), table[["m", "estimate"]])
    assert list(ax.lines[-1].get_ydata()) == [1, 1] and len(ax.collections) == 3
    assert ax.get_xlim()[0] < 0 and ax.get_xscale() == "symlog"


def test_risk_shows_the_bayes_risk(results):
    (ax,) = plots.risk(results, learner="C = 2").axes
    assert ax.get_ylim()[0] < ax.lines[-1].get_ydata()[0] == TASK.bayes_risk


def test_the_maps_show_the_estimates_and_outline_the_likely_cells(results):
    ax = plots.weak(results, delta=0.01, learner="C = 1").axes[0]
    table = (
        results.weak()
        .query("learner == 'C = 1' and m > 0")
        .sort_values(["n", "m"], ascending=[False, True])
    )
    assert [text.get_text() for text in ax.texts] == [f"{value:.2f}" for value in table.estimate]
    ax = plots.strong(results, 0.9, learner="C = 1").axes[0]
    (outline,) = (each for each in ax.collections if isinstance(each, LineCollection))
    assert len(outline.get_segments()) == 12  # All the way round three by three cells.


def test_names_are_shown_as_typed(patients):
    patients["site"] = ["$5_$10", "<b>A&E</b>"] * 60
    results = sweep(ood.tasks.pairs(patients, "ill", "site"), {"_$a^$": LogisticRegression()})
    for plot in (plots.efficiency, plots.weak, plots.transfer_matrix):
        shown = [text for text in texts(plot(results)) if "$" in text.get_text()]
        assert any("$5_$10" in text.get_text() for text in shown)
        assert not any(text.get_parse_math() for text in shown)
    cell = plots.transfer_matrix(results).axes[0].texts[0].get_text()
    assert cell.rstrip("*") == f"{results.summary().estimate[0]:.2f}"


def test_infinite_and_constant_efficiencies_are_drawn(patients):
    patients["dose"] = 100.0 * (patients.ill == "yes")
    task = task_of(patients, features=["age", "dose", "ward"])
    results = sweep(task, LogisticRegression(), n=[1, 30])
    assert results.summary().estimate.tolist() == [np.inf, 1]
    for plot in (plots.efficiency, plots.risk):
        assert texts(figure := plot(results)) and np.isfinite(figure.axes[0].get_ylim()).all()


@pytest.mark.parametrize("dim", [1, 2])
def test_decision_regions_split_the_gaussians_near_zero(dim):
    ax = plots.decision_regions(
        ood.tasks.gaussian_shift(shift=0, dim=dim), LogisticRegression(), 300, 20
    ).axes[0]
    assert ax.images[0].get_array().mean() == pytest.approx(0.5, abs=0.07)
    assert sum(len(each.get_offsets()) for each in ax.collections) == 320


def test_a_roc_curves_area_is_the_sweeps_auc(patients):
    task, learners = task_of(patients, loss="auc"), {"logistic": LogisticRegression(), "svm": SVC()}
    lines = plots.roc(task, learners, 20, 10).axes[0].lines[:2]
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in lines]
    assert areas == pytest.approx(1 - sweep(task, learners, trials=1).trials.query("m == 20").risk)


def test_what_cannot_be_drawn_says_why(results, patients):
    with pytest.raises(ValueError, match="There are: 'C = 1'"):
        plots.risk(results, learner="other")
    with pytest.raises(ValueError, match=r"ood\.tasks\.pairs"):
        plots.transfer_matrix(results)
    with pytest.raises(ValueError, match="one or two numeric features"):
        plots.decision_regions(task_of(patients), SVC(), 10, 10)
