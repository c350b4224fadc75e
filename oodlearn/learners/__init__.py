"""Learners of our own, with scikit-learn's names, that a sweep can run without its overhead."""

from oodlearn.hypothesis_classes import Intervals, Stumps, Thresholds
from oodlearn.learners.discriminant import LinearDiscriminantAnalysis
from oodlearn.learners.finite_erm import FiniteERM, StructuralRiskMinimizer
from oodlearn.learners.forests import RandomForestClassifier, RandomForestRegressor
from oodlearn.learners.least_squares import LinearRegression, Ridge
from oodlearn.learners.linear_erm import LinearERM
from oodlearn.learners.logistic import LogisticRegression
from oodlearn.learners.neighbors import KNeighborsClassifier, KNeighborsRegressor
from oodlearn.learners.networks import ConvNetClassifier, MLPClassifier, MLPRegressor
from oodlearn.learners.oversampled import Oversampled
from oodlearn.learners.standardized import Standardized
from oodlearn.learners.svm import SVC
from oodlearn.learners.trees import DecisionTreeClassifier, DecisionTreeRegressor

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
    "MLPClassifier",
    "MLPRegressor",
    "Oversampled",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Ridge",
    "Standardized",
    "StructuralRiskMinimizer",
    "Stumps",
    "Thresholds",
]
