import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model

import oodlearn as ood
from oodlearn.learners import LogisticRegression, Ridge, Standardized
from oodlearn.transfer import Adaptive, TargetOnly
from tests.sweeping import task_of


def test_the_model_is_the_learner_fitted_on_every_row(patients):
    patients.loc[::7, "age"] = np.nan
    model = ood.fit(task_of(patients, label="dose", features=["age", "ward"]), Ridge())
    filled = patients.age.fillna(patients.query("site == 'A'").age.mean())
    X = pd.get_dummies(patients.ward).assign(age=filled)
    by_hand = linear_model.Ridge().fit(X, patients.dose)
    assert model.predict(patients) == pytest.approx(by_hand.predict(X))
    assert not hasattr(model, "predict_proba") and not hasattr(model, "classes_")


def test_it_predicts_a_file_of_new_patients_in_another_process(heart, tmp_path):
    task = ood.Task.from_table(heart, "disease", "site", "hungarian")
    model = ood.fit(task, Adaptive(Standardized(LogisticRegression())))
    new = heart.query("site == 'hungarian'")
    new[task.features[::-1]].assign(remark="new").to_csv(tmp_path / "new.csv", index=False)
    joblib.dump(model, tmp_path / "model.joblib")
    script = "import joblib; print(joblib.load('model.joblib').predict('new.csv').tolist())"
    predicted = eval(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    assert predicted == model.predict(new).tolist()
    assert (predicted == new.disease).mean() > 0.8


def test_a_row_alone_gets_the_same_answer_whatever_it_lacks(patients):
    model = ood.fit(task_of(patients), Standardized(LogisticRegression()))
    new = patients.head(4).assign(ward=["EAST", "annexe", None, "west"], age=[np.nan, 30, 70, 50])
    together = model.predict_proba(new)
    alone = [model.predict_proba(new.iloc[[i]])[0] for i in range(4)]
    assert together == pytest.approx(np.array(alone))
    assert model.predict(new).tolist() == model.classes_[together.argmax(axis=1)].tolist()
    assert model.classes_.tolist() == ["no", "yes"]
    with pytest.raises(ValueError, match="dose"):
        model.predict(new.drop(columns="dose"))


def test_a_model_of_arrays_takes_arrays_and_knows_the_domains():
    X = np.random.default_rng(0).normal(size=(60, 2))
    task = ood.Task.from_arrays((X[:30], X[:30, 0]), (X[30:], -X[30:, 0]))
    model = ood.fit(task, TargetOnly(Ridge(0)))
    assert model.predict([[2, 5]]) == pytest.approx([2])
    assert (task.features, task.source_names) == ([0, 1], ["source 0"])
    with pytest.raises(ValueError, match="shape"):
        model.predict([[1, 2, 3]])


def test_distributions_have_no_rows_to_fit():
    with pytest.raises(ValueError, match="amalgamate"):
        ood.fit(ood.tasks.xor(), LogisticRegression())
