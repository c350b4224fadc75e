import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import oodlearn as ood
from oodlearn.fitting import prepare, validation
from oodlearn.learners import LogisticRegression, Ridge, Standardized
from oodlearn.sampling.rows import Rows
from oodlearn.transfer import Adaptive
from tests.sweeping import risks, task_of
from tests.transfer.test_transfer import efficiency

LOGISTIC = Adaptive(Standardized(LogisticRegression()))


@pytest.mark.parametrize(
    ("target", "flipped", "least"),
    [("hungarian", False, 1.28), ("hungarian", True, 0.95), ("switzerland", False, 0.85)],
)
def test_it_keeps_a_good_hospital_and_shrugs_off_a_bad_one(heart, target, flipped, least):
    heart = heart.assign(disease=heart.disease ^ (flipped & (heart.site == "cleveland")))
    task = ood.Task.from_table(heart, "disease", "site", target, "cleveland")
    assert efficiency(task, LOGISTIC, m=300, n=20, trials=1000) >= least


def test_adelies_do_it_little_harm(chinstrap_from_adelie):
    assert efficiency(chinstrap_from_adelie, LOGISTIC, m=140, n=20, trials=1000) >= 0.95


@pytest.mark.parametrize(("shift", "least"), [(0, 1.3), (2, 0.95)])
def test_in_regression_it_gains_from_a_like_source_and_loses_little_to_an_unlike(shift, least):
    assert (
        efficiency(ood.tasks.shifted_regression(shift), Adaptive(Ridge()), m=300, n=20, trials=200)
        >= least
    )


@pytest.mark.parametrize("learner", [LOGISTIC, Adaptive(KNeighborsClassifier())])
def test_it_finds_the_good_source_beside_a_flipped_one(learner):
    good, flipped = (ood.tasks.concept_shift(angle, dim=5) for angle in (0, 180))
    task = ood.Task(good.target, flipped.sources + good.sources)
    weights = []
    for trial in range(10):
        sample = task.amalgamate(400, 30, trial=trial)
        weights.append(
            learner.fit(sample.X, sample.y, sample_domain=sample.sample_domain).source_weights_
        )
    assert np.mean([each[0] for each in weights]) < 0.05
    assert np.mean([each[1] for each in weights]) > 0.6


@pytest.mark.parametrize("group_size", [1, 3])
@pytest.mark.parametrize(
    ("learner", "slack"), [(Ridge(2.0), 1e-9), (LogisticRegression(C=0.5), 0.02)]
)
def test_one_newton_step_gives_what_refitting_without_each_group_gives(
    monkeypatch, learner, slack, group_size
):
    rng = np.random.default_rng(0)
    X, domain = rng.normal(size=(90, 3)), np.repeat([-1, 0], [30, 60])
    y, classifies = X[:, 0] + rng.normal(size=90), isinstance(learner, LogisticRegression)
    groups = np.arange(90) // group_size % (20 if group_size > 1 else 90)  # Some span the sides.
    labels = ((y > 0).astype(int), np.arange(2)) if classifies else (y, None)
    rows = Rows(X, *labels, np.where(domain < 0, 1, 0.3), domain, groups)
    trainer = prepare(learner)
    fitted = trainer.train(rows, 0)
    by_step = validation.held_out_likelihood(trainer, fitted, rows, 0)
    monkeypatch.setattr(trainer, "leave_out", lambda *_: None)
    monkeypatch.setattr(validation, "FOLDS", 30)
    assert by_step == pytest.approx(
        validation.held_out_likelihood(trainer, fitted, rows, 0), rel=slack
    )


def test_it_takes_a_pipeline_on_a_frame(patients):
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(
        make_column_transformer(("passthrough", ["age", "dose"])), LogisticRegression()
    )
    assert (
        risks(task_of(patients, encode=False), Adaptive(pipeline), m=50, n=30, trials=2).mean()
        < 0.35
    )
