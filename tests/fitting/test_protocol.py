"""A learner from outside the package, on the fast path."""

import numpy as np
import pytest

import oodlearn as ood
from oodlearn import transfer
from oodlearn.fitting import Capabilities, Learner, LinearRule
from oodlearn.learners import Ridge, Standardized
from tests.sweeping import risks, task_of


class OwnRidge(Learner):
    capabilities = Capabilities("regressor", weights=True, linear=True, seeded=True)

    def train(self, rows, seed, start=None):
        centre, level = (np.average(each, 0, rows.weights) for each in (rows.X, rows.y))
        X = (rows.X - centre).T * rows.weights
        coef = np.linalg.solve(X @ (rows.X - centre) + np.eye(len(X)), X @ (rows.y - level))
        return LinearRule(coef[None], np.array([level - coef @ centre]), False)


@pytest.mark.parametrize(
    "wrap",
    [
        *(Standardized, transfer.TargetOnly, transfer.Weighted, transfer.TrAdaBoost),
        *(transfer.FeatureAugmentation, transfer.FineTuned, transfer.ImportanceWeighted),
    ],
)
def test_every_wrapper_takes_it_as_it_takes_ours(wrap, monkeypatch):
    monkeypatch.setattr(Learner, "fit", None)  # The fast path never calls it.
    task = ood.tasks.shifted_regression()
    assert risks(task, wrap(OwnRidge())) == pytest.approx(risks(task, wrap(Ridge())))


def test_it_passes_the_check_inside_adaptive():
    ood.testing.check_learner(transfer.Adaptive(OwnRidge()), trials=1)


def test_a_new_train_does_not_inherit_the_old_ones_shortcuts():
    class Shifted(Ridge):
        def train(self, rows, seed, start=None):
            rule = super().train(rows, seed, start)
            rule.intercept += 100
            return rule

    assert risks(ood.tasks.shifted_regression(), Shifted()).min() > 9000


def test_weights_are_refused_unless_it_declares_them():
    class Unweighted(OwnRidge):
        capabilities = Capabilities("regressor")

    with pytest.raises(ValueError, match="sample_weight"):
        risks(ood.tasks.shifted_regression(), transfer.Weighted(Unweighted()))


def test_fit_by_hand_respects_groups_as_a_sweep_does(patients):
    task = task_of(patients.assign(family=np.arange(120) // 8), label="dose", groups="family")
    ood.testing.check_learner(transfer.Adaptive(Ridge()), task, m=[20], n=[16])
