"""Each built-in learner, with the model that a user of scikit-learn would fit in its place."""

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn import ensemble, linear_model, svm, tree
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators, get_tags

import oodlearn as ood
from oodlearn.learners import FiniteERM, LinearERM, LogisticRegression, Oversampled
from oodlearn.transfer import ImportanceWeighted, LifelongForest

OPTIONS = {
    "RandomForestClassifier": {"n_estimators": 50},
    "RandomForestRegressor": {"n_estimators": 50},
    "MLPClassifier": {"hidden_layer_sizes": (32,), "activation": "logistic"},
    "MLPRegressor": {"hidden_layer_sizes": (32,), "activation": "logistic"},
}
MAIN = [
    "Ridge",
    "LinearDiscriminantAnalysis",
    "LogisticRegression",
    "RandomForestClassifier",
    "KNeighborsClassifier",
    "DecisionTreeClassifier",
    "MLPClassifier",
    "SVC",
]
OTHERS = [
    "LinearRegression",
    "KNeighborsRegressor",
    "DecisionTreeRegressor",
    "RandomForestRegressor",
    "MLPRegressor",
]
ALPHA = LinearERM().alpha
_SCIKIT_LEARN = dict(all_estimators())


class Recipe(MetaEstimatorMixin, BaseEstimator):
    """A model with a step before each fit: `before(model, X, y)` gives the rows to fit."""

    def __init__(self, model, before):
        self.model = model
        self.before = before

    def fit(self, X, y):
        self.model_ = clone(self.model)
        X, y = self.before(self.model_, X, y)
        self.model_.fit(X, y)
        return self

    def __getattr__(self, name):
        if name not in ("predict", "predict_proba", "decision_function", "classes_"):
            raise AttributeError(name)
        return getattr(vars(self).get("model_", self.model), name)

    def __sklearn_tags__(self):
        return get_tags(self.model)


def per_row(model, **rules):
    """scikit-learn sums the losses that LinearERM averages, so its penalty depends on the rows."""

    def before(model, X, y):
        model.set_params(**{name: rule(len(y)) for name, rule in rules.items()})
        return X, y

    return Recipe(model, before)


def smote(model, X, y):
    neighbors = min(5, np.unique(y, return_counts=True)[1].min() - 1)
    return SMOTE(k_neighbors=neighbors).fit_resample(X, y) if neighbors else (X, y)


def pair(name):
    options = OPTIONS.get(name, {})
    return getattr(ood.learners, name)(**options), _SCIKIT_LEARN[name](**options)


def plain_pairs():
    logistic = linear_model.LogisticRegression
    return {name: pair(name) for name in [*MAIN, *OTHERS]} | {
        "LogisticRegression, SGD": (
            LogisticRegression(solver="sgd"),
            linear_model.SGDClassifier("log_loss", average=True, max_iter=100, tol=None),
        ),
        "FiniteERM": (FiniteERM(), tree.DecisionTreeClassifier(max_depth=1)),
        "LinearERM, squared": (
            LinearERM(),
            per_row(linear_model.Ridge(), alpha=lambda n: ALPHA * n),
        ),
        "LinearERM, squared, L1": (LinearERM(penalty="l1"), linear_model.Lasso(ALPHA / 2)),
        "LinearERM, absolute, L1": (
            LinearERM("absolute", "l1"),
            linear_model.QuantileRegressor(alpha=ALPHA / 2),
        ),
        "LinearERM, hinge": (
            LinearERM("hinge"),
            per_row(svm.SVC(kernel="linear"), C=lambda n: 1 / (2 * ALPHA * n)),
        ),
        "LinearERM, cross-entropy": (
            LinearERM("cross_entropy"),
            per_row(logistic(), C=lambda n: 1 / (2 * ALPHA * n)),
        ),
        "LinearERM, cross-entropy, L1": (
            LinearERM("cross_entropy", "l1"),
            per_row(logistic(l1_ratio=1, solver="saga"), C=lambda n: 1 / (ALPHA * n)),
        ),
    }


def wrapped_pairs():
    """A transfer learner's peer is the same learner around scikit-learn's models."""
    classifier = make_pipeline(StandardScaler(), linear_model.LogisticRegression())
    pairs = {}
    for wrap in (getattr(ood.transfer, name) for name in ood.transfer.__all__):
        options = {"classifier": classifier} if wrap is ImportanceWeighted else {}
        for name in [] if wrap is LifelongForest else ["Ridge", "LogisticRegression"]:
            ours, theirs = pair(name)
            pairs[f"{wrap.__name__}({name})"] = wrap(ours), wrap(theirs, **options)
    ours, theirs = pair("LogisticRegression")
    return pairs | {
        "Oversampled(LogisticRegression)": (Oversampled(ours), Recipe(theirs, smote)),
        # Ten trees on all the rows are about the work of ten on each domain's.
        "LifelongForest": (
            LifelongForest(),
            ensemble.RandomForestClassifier(10, max_features=None),
        ),
    }
