"""One of each learner, with the variants that take another path."""

from sklearn.base import is_classifier

from oodlearn import learners as own

LEARNERS = [
    own.LinearRegression(),
    own.Ridge(),
    own.RidgeCV(),
    own.LogisticRegressionCV(),
    own.LinearDiscriminantAnalysis(),
    own.LogisticRegression(),
    own.LogisticRegression(solver="sgd"),
    own.SVC(),
    own.SVC(kernel="linear"),
    own.KNeighborsClassifier(),
    own.KNeighborsRegressor(weights="distance"),
    own.DecisionTreeClassifier(),
    own.DecisionTreeClassifier(criterion="gain_ratio"),
    own.DecisionTreeRegressor(),
    own.RandomForestClassifier(10),
    own.RandomForestRegressor(10),
    own.MLPClassifier((16,), learning_rate_init=0.02),
    own.MLPRegressor((16,), learning_rate_init=0.02),
    own.ConvNetClassifier(n_filters=4),
    own.FiniteERM(),
    own.StructuralRiskMinimizer(),
    own.LinearERM(),
    own.LinearERM("cross_entropy"),
    own.LinearERM("hinge"),
    own.LinearERM(penalty="l1", extreme=0.5),
    own.Standardized(own.Ridge()),
    own.Standardized(own.LinearDiscriminantAnalysis()),
    own.Standardized(own.LogisticRegression()),
    own.Standardized(own.RidgeCV()),
    own.Standardized(own.LogisticRegressionCV()),
    own.Standardized(own.KNeighborsClassifier()),
    own.Oversampled(own.LogisticRegression()),
    own.Oversampled(own.LogisticRegression(), borderline=True),
]
CLASSIFIERS = [learner for learner in LEARNERS if is_classifier(learner)]
