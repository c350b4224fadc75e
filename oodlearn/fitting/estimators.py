"""What can be told of an estimator before it is fitted."""

import copy
import inspect
from collections.abc import Iterator
from functools import cache
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
lazy from sklearn import discriminant_analysis, linear_model, svm

from oodlearn.arguments import parameter_names
from oodlearn.fitting.learner import Learner
from oodlearn.fitting.protocol import Kind

_METHODS = "fit", "predict", "predict_proba", "decision_function", "transform"


def unfitted(estimator: Any) -> Any:
    """A copy. One that breaks the rules of `clone`, as CatBoost can, is copied as it stands."""
    try:
        return clone(estimator, safe=False)
    except RuntimeError, TypeError, AttributeError:
        return copy.deepcopy(estimator)


def parameters(estimator: Any, deep: bool = False) -> dict[str, Any]:
    return estimator.get_params(deep=deep) if hasattr(estimator, "get_params") else {}


def children(estimator: Any) -> list[Any]:
    """The estimators among its own parameters, a search's candidates included."""

    def within(value: Any) -> Iterator[Any]:
        if hasattr(value, "fit") and not isinstance(value, type):
            yield value
        elif isinstance(value, dict | list | tuple):
            for each in value.values() if isinstance(value, dict) else value:
                yield from within(each)

    return list(within(parameters(estimator)))


def parts(estimator: Any) -> list[Any]:
    """The estimator and every estimator nested in it."""
    return [estimator, *(part for child in children(estimator) for part in parts(child))]


def unseeded_parts(estimator: Any) -> list[Any]:
    named = [value for value in parameters(estimator, deep=True).values() if hasattr(value, "fit")]
    each_once = {id(part): part for part in [estimator, *named, *parts(estimator)]}
    return [part for part in each_once.values() if getattr(part, "random_state", 0) is None]


def behaves_as(estimator: Any, *kinds: type) -> bool:
    """Whether it is of one of these classes, and overrides none of its public methods."""

    def inherits(kind: type, name: str) -> bool:
        theirs = inspect.getattr_static(kind, name, None)
        return theirs is None or inspect.getattr_static(estimator, name) is theirs

    return any(
        isinstance(estimator, kind) and all(inherits(kind, name) for name in _METHODS)
        for kind in kinds
    )


def is_native(estimator: Any) -> bool:
    """Whether its `train` says all that its `fit` and `predict` do."""
    return behaves_as(estimator, Learner)


def fit_names(estimator: Any, parameter: str) -> bool:
    return parameter in _arguments(getattr(type(estimator), "fit", lambda: None))


@cache
def _arguments(method: Any) -> frozenset[str]:
    return frozenset(parameter_names(method))


def kind_of(estimator: Any) -> Kind | None:
    try:
        kind = estimator.__sklearn_tags__().estimator_type
    except AttributeError:  # It has no tags, or asks a default part that it has yet to make.
        kind = next(map(kind_of, children(estimator)[-1:]), None)
    return kind if kind in ("classifier", "regressor") else None


def predicts(estimator: Any, method: str = "predict") -> bool:
    """Whether it will have the method. A stack with a default final estimator hides it at first."""
    if hasattr(estimator, method):
        return True
    hides = any(parameters(part).get("final_estimator", 0) is None for part in parts(estimator))
    return hides and (method == "predict" or kind_of(estimator) == "classifier")


def uses_accelerator(estimator: Any) -> bool:
    return any(str(parameters(p).get("device") or "cpu") != "cpu" for p in parts(estimator))


def declares_constraints(estimator: Any) -> bool:
    """Whether its `fit` checks its parameters as scikit-learn's do, and so keeps their rules."""
    owner = next((kind for kind in type(estimator).__mro__ if "fit" in vars(kind)), object)
    beside = (kind for kind in owner.__mro__ if kind.__module__ == owner.__module__)
    return any("_parameter_constraints" in vars(kind) for kind in beside)


def seeds_itself(value: Any) -> bool:
    """Whether `random_state` decides all. A splitter or a grid may use the global generators."""
    if isinstance(value, list | tuple):
        return all(map(seeds_itself, value))
    if is_native(value):
        return value.capabilities.seeded
    if declares_constraints(value):
        return seeds_itself(list(parameters(value).values()))
    return isinstance(value, str | int | float | None)


def stays_finite(estimator: Any) -> bool:
    """Whether no step inside it can make a NaN, so that none needs to look for one."""
    if behaves_as(estimator, Pipeline):
        *first, last = children(estimator)
        scalers = MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
        return all(behaves_as(step, *scalers) for step in first) and stays_finite(last)
    return declares_constraints(estimator) and not children(estimator)


def is_linear(estimator: Any) -> bool:
    """Whether it is known to give affine rules. Having `coef_` does not show that."""
    if is_native(estimator):
        return estimator.capabilities.linear
    if behaves_as(estimator, Pipeline):
        return all(is_linear(step) for _, step in estimator.steps)
    return behaves_as(
        estimator,
        linear_model.ElasticNet,
        linear_model.LinearRegression,
        linear_model.LogisticRegression,
        linear_model.Ridge,
        linear_model.RidgeClassifier,
        discriminant_analysis.LinearDiscriminantAnalysis,
        svm.LinearSVC,
        StandardScaler,
    )
