import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import oodlearn as ood
from oodlearn.learners import LogisticRegression
from oodlearn.losses import BY_NAME, Truth, f1
from oodlearn.losses.choosing import as_losses
from oodlearn.losses.formulas import BY_CLASS, OF_NUMBERS, OF_TALLY
from oodlearn.sampling.seeds import trial_keys
from tests.sweeping import risks, sweep, task_of


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_losses_equal_scikit_learns(seed, count):
    rng, classes = np.random.default_rng(seed), np.arange(count)
    y = np.append(classes, rng.integers(count, size=20))
    p = rng.integers(1, 4, (len(y), count)).astype(float)  # Few values, so that scores tie.
    p /= p.sum(axis=1, keepdims=True)
    predicted = p.argmax(axis=1)
    expected = {
        "zero_one": metrics.zero_one_loss(y, predicted),
        "squared": metrics.mean_squared_error(y, predicted),
        "absolute": metrics.mean_absolute_error(y, predicted),
        "cross_entropy": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p, scale_by_half=False),
        "f1": 1 - metrics.f1_score(y, predicted, average="macro"),
        "auc": 1 - metrics.roc_auc_score(y, p if count > 2 else p[:, 1], multi_class="ovr"),
    }
    for name, loss in BY_NAME.items():
        outputs = predicted if loss.needs == "predict" else p
        assert loss.risks(Truth(y, classes), outputs[None])[0] == pytest.approx(expected[name]), (
            name
        )
    own = metrics.f1_score(y, predicted, average=None)[1]
    assert f1(positive=1).risks(Truth(y, classes), predicted[None])[0] == pytest.approx(1 - own)


def test_a_users_losses_get_labels_and_probabilities(patients):
    def wrong(y, predicted):
        return (y == "yes") != (predicted == "yes")

    def brier(y, p, classes):
        return ((p - (y[:, None] == classes)) ** 2).sum(axis=1).mean()

    own = task_of(patients, loss=[wrong, ood.Loss(brier, probabilities=True)])
    built_in = task_of(patients, loss=["zero_one", "brier"])
    assert risks(own, LogisticRegression()) == pytest.approx(risks(built_in, LogisticRegression()))


def test_auc_on_one_class_is_a_half_and_marked(patients):
    patients.loc[patients.site == "A", "ill"] = "yes"
    fits = sweep(task_of(patients, loss=["auc", "zero_one"]), LogisticRegression()).trials
    pooled = fits[fits.m > 0].groupby("loss")
    assert pooled.fallback.mean().to_dict() == {"auc": 1, "zero_one": 0}
    assert (pooled.get_group("auc").risk == 0.5).all()


@pytest.mark.parametrize("value", [np.nan, -1.0])
def test_an_impossible_loss_is_an_error(patients, value):
    with pytest.raises(ood.SweepError, match="finite and at least 0"):
        sweep(task_of(patients, loss=lambda y, predicted: value), LogisticRegression())


def test_an_unknown_loss_lists_the_known(patients):
    with pytest.raises(ValueError, match=r"acuracy.*zero_one"):
        task_of(patients, loss="acuracy")


@pytest.mark.parametrize(
    "score",
    [metrics.balanced_accuracy_score, metrics.matthews_corrcoef, lambda y, p: np.mean(y == p)],
)
def test_a_score_is_refused_as_a_loss(patients, score):
    with pytest.raises(ValueError, match="is a score and not a loss"):
        task_of(patients, loss=score)
    with pytest.raises(ValueError, match="r2_score is a score"):
        task_of(patients, label="dose", loss=metrics.r2_score)


@pytest.mark.parametrize(
    ("scorer", "label", "best"),
    [
        *((name, "ill", 1) for name in ("accuracy", "average_precision", "roc_auc", "recall")),
        *(("balanced_accuracy", "ill", 1), ("neg_log_loss", "ill", 0), ("r2", "dose", 1)),
        ("neg_root_mean_squared_error", "dose", 0),
        (metrics.make_scorer(metrics.fbeta_score, beta=2), "ill", 1),
    ],
)
def test_a_scorer_is_its_shortfall_from_a_perfect_score(patients, scorer, label, best):
    task = task_of(patients, label=label, features=["age"], loss=scorer)
    learner = LogisticRegression() if label == "ill" else ood.learners.Ridge()
    drawn = task.draw_cell(20, 30, trial_keys(0, 0), test_size=99)
    rows, test = drawn.nest.rows, drawn.holdouts[0]
    score = metrics.get_scorer(scorer)(learner.fit(rows.X, rows.y), test.X, test.truth.y)
    assert risks(task, learner, n=30, trials=1)[1] == pytest.approx(best - score, abs=1e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*BY_CLASS, *OF_TALLY, *OF_NUMBERS])
@given(seed=st.integers(0, 10**6), size=st.integers(2, 8), labels=st.sampled_from([0, 1, "a"]))
def test_a_scorer_by_formula_equals_itself_called_in_full(name, seed, size, labels):
    """So few rows that classes are often absent, or never predicted."""
    rng, count = np.random.default_rng(seed), 2 if name in BY_CLASS else 4
    classes = np.array(list("abcd")[:count]) if labels == "a" else labels + np.arange(count)
    drawn, scorer = rng.integers(count, size=(4, size)), metrics.get_scorer(name)
    drawn = drawn / 2 if name in OF_NUMBERS else drawn
    truth = Truth(drawn[0], None if name in OF_NUMBERS else classes)
    both = [scorer, lambda estimator, X, y: scorer(estimator, X, y)]
    quick, full = as_losses(both, drawn[0] if name in OF_NUMBERS else classes)
    assert quick.risks(truth, drawn[1:]) == pytest.approx(full.risks(truth, drawn[1:]))
