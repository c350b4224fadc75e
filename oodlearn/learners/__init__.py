"""Learners of our own, with scikit-learn's names, that a sweep can run without its overhead."""

from oodlearn.learners.finite_erm import FiniteERM, StructuralRiskMinimizer
from oodlearn.learners.linear.discriminant import LinearDiscriminantAnalysis
from oodlearn.learners.linear.erm import LinearERM
from oodlearn.learners.linear.least_squares import LinearRegression, Ridge
from oodlearn.learners.linear.logistic import LogisticRegression
from oodlearn.learners.linear.tuned import LogisticRegressionCV, RidgeCV
from oodlearn.learners.neighbors import KNeighborsClassifier, KNeighborsRegressor
from oodlearn.learners.networks.networks import ConvNetClassifier, MLPClassifier, MLPRegressor
from oodlearn.learners.svm.svc import SVC
from oodlearn.learners.trees.decision_trees import DecisionTreeClassifier, DecisionTreeRegressor
from oodlearn.learners.trees.forests import RandomForestClassifier, RandomForestRegressor
from oodlearn.learners.wrappers.oversampled import Oversampled
from oodlearn.learners.wrappers.standardized import Standardized
from oodlearn.theory.hypothesis_classes import Intervals, Stumps, Thresholds

__all__ = [
    "SVC",
    "ConvNetClassifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "FiniteERM",
    "Intervals",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "LinearDiscriminantAnalysis",
    "LinearERM",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MLPClassifier",
    "MLPRegressor",
    "Oversampled",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Ridge",
    "RidgeCV",
    "Standardized",
    "StructuralRiskMinimizer",
    "Stumps",
    "Thresholds",
]
