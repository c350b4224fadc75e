import numpy as np
import pandas as pd
import pytest
from sklearn import tree as peers

from oodlearn.learners import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows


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


def test_small_and_large_nodes_split_as_in_scikit_learn():
    rng = np.random.default_rng(0)
    X, y = rng.permuted(np.tile(np.arange(5000.0), (3, 1)), axis=1).T, rng.normal(size=5000)
    ours, theirs = (
        kind(min_samples_leaf=8).fit(X, y).predict(X)
        for kind in (DecisionTreeRegressor, peers.DecisionTreeRegressor)
    )
    assert ours == pytest.approx(theirs)


def test_many_rows_reach_the_leaves_that_each_reaches_alone():
    X = np.random.default_rng(0).normal(size=(700, 4)).round(1)
    forest = RandomForestClassifier(5, random_state=0).fit(X[:100], X[:100, 0] * X[:100, 1] > 0)
    few_at_a_time = np.concatenate([forest.predict_proba(part) for part in np.split(X, 20)])
    assert (forest.predict_proba(X) == few_at_a_time).all()


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_cells_that_share_a_sort_grow_the_trees_of_their_own_fits(classes):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(150, 4)), rng.uniform(0.5, 2, 150)
    y = rng.integers(classes, size=150) if classes else rng.normal(size=150)
    rows = Rows(X, y, np.arange(classes) if classes else None, weight)
    nest = Nest(rows.take(rng.integers(100, size=120)), np.array([0, 20, 90]), np.array([0, 30]), 3)
    learner = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(max_features=2)
    stacked = learner.train_nest(nest)
    means = stacked.hypothesis.means(X).reshape(2, 3, len(X), -1)
    assert stacked.holds.sum() == 5
    for i, j in np.argwhere(stacked.holds):
        alone = learner.train(nest.cell(nest.m[j], nest.n[i]), nest.seed)
        assert (means[i, j] == alone.means(X)).all()


def test_cells_share_no_sort_if_tied_rows_differ():
    X, y = np.array([[0.0], [1], [1], [2]]), np.array([0, 0, 1, 1])
    learner = DecisionTreeClassifier()
    assert learner.train_nest(Nest.of(Rows(X, y, np.arange(2)))) is None
    assert learner.train_nest(Nest.of(Rows(X, np.array([0, 1, 1, 1]), np.arange(2))))
    weighted = Rows(X, np.array([0, 1, 1, 1]), np.arange(2), np.arange(1.0, 5))
    assert learner.train_nest(Nest.of(weighted)) is None
