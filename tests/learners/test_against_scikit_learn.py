import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils import all_estimators

from oodlearn import learners as own

THEIRS = dict(all_estimators())
TABLES = {
    name: (scale(X), y)
    for name in ("breast_cancer", "wine", "digits", "diabetes")
    for X, y in [getattr(datasets, f"load_{name}")(return_X_y=True)]
}
CLASS_TABLES = list(TABLES)[:3]
TIGHT = {"LogisticRegression": {"solver": "newton-cg", "tol": 1e-12, "max_iter": 1000}}


def both(name, X, y, weight=None, **options):
    theirs = THEIRS[name](**options | TIGHT.get(name, {}))
    weights = {} if weight is None else {"sample_weight": weight}
    return getattr(own, name)(**options).fit(X, y, **weights), theirs.fit(X, y, **weights)


@pytest.mark.parametrize("table", CLASS_TABLES)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LogisticRegression", {}),
        ("LogisticRegression", {"C": 30.0, "class_weight": "balanced", "fit_intercept": False}),
        ("LinearDiscriminantAnalysis", {}),
        ("KNeighborsClassifier", {"weights": "distance"}),
        ("KNeighborsClassifier", {}),
        ("SVC", {"tol": 1e-8}),
        ("SVC", {"tol": 1e-8, "kernel": "linear"}),
        ("SVC", {"tol": 1e-8, "kernel": "poly", "coef0": 1.0, "class_weight": "balanced"}),
    ],
)
def test_deterministic_classifiers_match(table, name, options):
    X, y = TABLES[table]
    ours, theirs = both(name, X[::2], y[::2], **options)
    assert (ours.predict(X[1::2]) == theirs.predict(X[1::2])).all()
    for method in ("predict_proba", "decision_function"):
        if hasattr(theirs, method):
            assert np.allclose(
                getattr(ours, method)(X[1::2]), getattr(theirs, method)(X[1::2]), 1e-4, 1e-3
            )
    if hasattr(theirs, "coef_"):
        assert np.allclose(ours.coef_, theirs.coef_, 1e-4, 1e-4)
        assert np.allclose(ours.intercept_, theirs.intercept_, 1e-4, 1e-4)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "KNeighborsRegressor"])
def test_deterministic_regressors_match(name):
    X, y = TABLES["diabetes"]
    ours, theirs = both(name, X[::2], y[::2])
    assert ours.predict(X[1::2]) == pytest.approx(theirs.predict(X[1::2]))


@given(st.integers(0, 10**6), st.integers(4, 40), st.integers(1, 70), st.booleans())
def test_weighted_linear_fits_match_on_any_shape(seed, rows, features, intercept):
    rng = np.random.default_rng(seed)
    X, weight = rng.normal(3, 2, (rows, features)), rng.uniform(0.1, 3, rows)
    X[:, -1] = X[:, 0]
    labels = {"LinearRegression": rng.normal(size=rows), "Ridge": rng.normal(size=rows)}
    for name, y in (labels | {"LogisticRegression": np.arange(rows) % (2 + seed % 2)}).items():
        ours, theirs = both(name, X, y, weight, fit_intercept=intercept)
        assert np.allclose(ours.coef_, theirs.coef_, 1e-4, 1e-4), name


@pytest.mark.parametrize("shape", [(3000, 2), (500, 30)])
def test_neighbours_match_by_tree_and_by_scan_far_from_the_origin(shape):
    X = np.random.default_rng(0).normal(size=shape)
    ours, theirs = (
        own.KNeighborsRegressor().fit(X + 1e6, X[:, 0]),
        THEIRS["KNeighborsRegressor"]().fit(X, X[:, 0]),
    )
    assert ours.predict(X[:200] / 2 + 1e6) == pytest.approx(theirs.predict(X[:200] / 2))


def test_standardized_is_a_pipeline_with_a_scaler():
    X, y = datasets.load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), own.LogisticRegression()).fit(X, y)
    ours = own.Standardized(own.LogisticRegression()).fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(pipeline.predict_proba(X))


@pytest.mark.parametrize(
    ("name", "table", "criterion"),
    [
        ("DecisionTreeClassifier", "breast_cancer", "gini"),
        ("DecisionTreeClassifier", "digits", "gini"),
        ("DecisionTreeClassifier", "digits", "entropy"),
        ("DecisionTreeRegressor", "diabetes", "squared_error"),
    ],
)
def test_a_shallow_tree_is_the_same_tree(name, table, criterion):
    X, y = TABLES[table]
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours, theirs = both(name, X, y, weight, criterion=criterion, max_depth=3, min_samples_leaf=15)
    assert ours.predict(X) == pytest.approx(theirs.predict(X))
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert np.sort(ours.feature_importances_) == pytest.approx(np.sort(theirs.feature_importances_))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    ("family", "options", "seeds"),
    [
        ("DecisionTree", {}, 30),
        ("RandomForest", {"n_estimators": 30}, 6),
        (
            "MLP",
            {
                "hidden_layer_sizes": (16,),
                "activation": "logistic",
                "max_iter": 60,
                "learning_rate_init": 0.01,
            },
            4,
        ),
    ],
)
def test_random_learners_score_as_well(table, family, options, seeds):
    X, y = TABLES[table]
    name = family + ("Regressor" if table == "diabetes" else "Classifier")
    y = scale(y) if table == "diabetes" else y
    folds = [KFold(3, shuffle=True, random_state=s) for s in range(seeds)]
    ours, theirs = (
        np.mean(
            [
                cross_val_score(kind(**options, random_state=s), X, y, cv=folds[s])
                for s in range(seeds)
            ]
        )
        for kind in (getattr(own, name), THEIRS[name])
    )
    assert ours == pytest.approx(theirs, abs=0.015)


@pytest.mark.parametrize("table", CLASS_TABLES)
def test_stochastic_descent_approaches_newtons_optimum(table):
    X, y = TABLES[table]
    descent = own.LogisticRegression(solver="sgd", random_state=0).fit(X, y)
    assert (
        np.abs(
            descent.predict_proba(X) - own.LogisticRegression().fit(X, y).predict_proba(X)
        ).mean()
        < 0.005
    )


@pytest.mark.parametrize("outlier", [1e3, 1e5, 1e8])
def test_a_far_row_on_its_own_side_does_not_move_logistic_regression(outlier):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X[:, 0] + rng.normal(size=200) > 0
    expected = own.LogisticRegression().fit(X, y).coef_
    model = own.LogisticRegression().fit([*X, [outlier, 0]], [*y, True])
    assert model.coef_ == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_on_many_rows_equals_that_on_their_weights(classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(301, 30)) + 5, rng.integers(classes, size=301)
    many = own.LogisticRegression().fit(np.tile(X, (60, 1)), np.tile(y, 60))
    assert many.coef_ == pytest.approx(own.LogisticRegression().fit(X, y, 60).coef_, abs=1e-5)


def test_neighbours_found_part_by_part_are_those_of_scikit_learn(monkeypatch):
    monkeypatch.setattr("oodlearn.learners.neighbors.MOST_SCREENED", 40)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 4)), rng.normal(size=200)
    ours, theirs = own.KNeighborsRegressor(), THEIRS["KNeighborsRegressor"]()
    expected = theirs.fit(X[:102], y[:102]).predict(X[102:])
    assert ours.fit(X[:102], y[:102]).predict(X[102:]) == pytest.approx(expected)
