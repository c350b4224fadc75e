"""Each built-in learner, with the scikit-learn model that it stands in for."""

from sklearn.utils import all_estimators

import oodlearn as ood

OPTIONS = {
    "RandomForestClassifier": {"n_estimators": 50},
    "RandomForestRegressor": {"n_estimators": 50},
    "MLPClassifier": {"hidden_layer_sizes": (32,), "activation": "logistic"},
    "MLPRegressor": {"hidden_layer_sizes": (32,), "activation": "logistic"},
}
FLOORS = {
    "Ridge": 40,
    "LinearDiscriminantAnalysis": 40,
    "LogisticRegression": 15,
    "RandomForestClassifier": 10,
    "KNeighborsClassifier": 8,
    "DecisionTreeClassifier": 8,
    "MLPClassifier": 5,
    "SVC": 4,
}
OTHERS = [
    "LinearRegression",
    "KNeighborsRegressor",
    "DecisionTreeRegressor",
    "RandomForestRegressor",
    "MLPRegressor",
]
_SCIKIT_LEARN = dict(all_estimators())


def pair(name):
    options = OPTIONS.get(name, {})
    return getattr(ood.learners, name)(**options), _SCIKIT_LEARN[name](**options)
