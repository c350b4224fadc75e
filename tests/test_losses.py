import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import oodlearn as ood
from oodlearn.learners import LogisticRegression
from oodlearn.losses import BY_NAME, Truth, f1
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
