import numpy as np
import pytest
from scipy.stats import norm
from sklearn.naive_bayes import GaussianNB

import oodlearn as ood
from oodlearn import tasks
from oodlearn.learners import KNeighborsRegressor, LogisticRegression, Ridge
from tests.sweeping import risks, sweep

CLASSES = [tasks.gaussian_shift, tasks.xor, tasks.spirals, tasks.label_shift, tasks.concept_shift]
NUMBERS = [tasks.covariate_shift, tasks.shifted_regression]


@pytest.mark.parametrize("make", CLASSES + NUMBERS)
def test_the_bayes_risk_is_that_of_the_bayes_rule(make):
    task = make(
        loss=["zero_one", "cross_entropy", "brier"] if make in CLASSES else ["squared", "absolute"]
    )
    X, y = task.target(np.random.default_rng(0), 200_000)
    for loss in task.losses:
        best = task.target.bayes_rule(X) if loss.needs == "predict" else task.target.posterior(X)
        losses = loss.function(y, best)
        error = losses.std() / np.sqrt(len(y))
        assert task.bayes_risks[loss.name] == pytest.approx(losses.mean(), abs=4 * error)


def test_xor_has_its_closed_form_and_turns_into_xnor():
    task, corner = tasks.xor(90), np.array([[0.5, 0.5]])
    assert task.bayes_risk == pytest.approx(2 * norm.cdf(2) * norm.cdf(-2), abs=2e-5)
    assert (task.sources[0].bayes_rule(corner), task.target.bayes_rule(corner)) == (1, 0)


@pytest.mark.parametrize(
    ("task", "learner"),
    [
        (tasks.xor(30), LogisticRegression()),
        (tasks.label_shift(dim=3), LogisticRegression()),
        (tasks.concept_shift(loss=["zero_one", "cross_entropy", "brier"]), GaussianNB()),
        (tasks.shifted_regression(loss=["squared", "absolute"]), Ridge()),
        (tasks.covariate_shift(), KNeighborsRegressor()),
    ],
)
def test_risk_by_formula_is_risk_on_many_labelled_rows(task, learner):
    blind = ood.Task(lambda rng, size: task.target(rng, size), task.sources, task.losses)
    by_formula, by_rows = (
        risks(each, learner, trials=2, test_size=200_000) for each in (task, blind)
    )
    assert by_formula == pytest.approx(by_rows, rel=0.02)
    assert by_formula.min() >= min(task.bayes_risks.values())


def test_a_subclass_with_coefficients_is_not_taken_to_be_linear():
    class Bent(LogisticRegression):
        def predict(self, X):
            return (np.abs(X[:, 0]) < 1).astype(int)

    assert risks(tasks.gaussian_shift(), Bent(), n=30) == pytest.approx(0.5, abs=0.02)


def test_digits_turned_further_are_worth_less():
    turned = {angle: tasks.rotated_digits(angle) for angle in (0, 60)}
    efficiency = sweep(turned, LogisticRegression(), m=300, n=30, trials=3).summary().estimate
    assert efficiency[0] > 3 and efficiency[1] < 1


@pytest.mark.parametrize("finite", [False, True])
def test_a_stages_source_is_the_earlier_stages_and_then_the_later(finite):
    def stage(value):
        def sampler(rng, size):
            return np.full((size, 1), value), rng.random(size)

        return sampler(np.random.default_rng(0), 40) if finite else sampler

    second = tasks.sequence([stage(1), stage(2), stage(3)], rows=4)["stage 2"]
    assert second.amalgamate(8, 4).X[:, 0].tolist() == [2] * 4 + [1] * 4 + [3] * 4
    assert second.default_grid() == ([4, 8], [4])
