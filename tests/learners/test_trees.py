import numpy as np
import pandas as pd
import pytest

from oodlearn.learners import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier


def test_gain_ratio_picks_the_informative_feature_where_gain_picks_the_row_id():
    y = np.arange(40) % 2
    X = pd.DataFrame(
        {"id": range(40), "hint": np.where(np.arange(40) < 2, 1 - y, y)}, dtype="category"
    )
    first_test = {
        criterion: DecisionTreeClassifier(criterion=criterion).fit(X, y).to_text().split()[0]
        for criterion in ("entropy", "gain_ratio")
    }
    assert first_test == {"entropy": "id", "gain_ratio": "hint"}


def test_a_categorical_column_gets_a_branch_for_each_value():
    X = pd.DataFrame({"sky": pd.Categorical(["sun", "rain", "fog", "sun"])})
    tree = DecisionTreeRegressor().fit(X, [1.0, 5.0, 3.0, 1.0])
    assert tree.to_text().splitlines() == [
        *("sky = fog", "    → 3 (weight 1)"),
        *("sky = rain", "    → 5 (weight 1)"),
        *("sky = sun", "    → 1 (weight 2)"),
    ]
    assert tree.predict(pd.DataFrame({"sky": ["rain", "snow"]})) == pytest.approx([5, 2.5])


def test_the_text_view_shows_thresholds_and_classes():
    tree = DecisionTreeClassifier().fit([[0], [1], [3]], ["low", "low", "high"])
    assert tree.to_text() == "x0 <= 2\n    → low (weight 2)\nx0 > 2\n    → high (weight 1)"
    assert DecisionTreeClassifier().fit([[0]], ["low"]).to_text() == "→ low"


def test_a_forest_is_the_same_on_any_number_of_threads():
    X = np.random.default_rng(0).normal(size=(5000, 5))
    one, two = (
        RandomForestClassifier(30, n_jobs=jobs, random_state=1).fit(X, X[:, 0] > X[:, 1])
        for jobs in (1, 2)
    )
    assert (one.predict_proba(-X) == two.predict_proba(-X)).all()


def test_a_share_of_the_rows_is_one_of_their_total_weight():
    from oodlearn.learners import RandomForestRegressor

    X = np.arange(40.0)[:, None]
    forest = RandomForestRegressor(1, max_samples=0.5).fit(X, X[:, 0], np.full(40, 3.0))
    assert forest.hypothesis_.batches[0][0].weight[0] == 60
