"""The scikit-learn shell that every built-in learner shares: it checks, then calls `_train`."""

import copy
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_array, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from oodlearn.arguments import NONE, POSITIVE, Rule, listing, one_of, whole
from oodlearn.fitting.hypotheses import Hypothesis, Stacked
from oodlearn.fitting.training import train_itself
from oodlearn.sampling.rows import Nest, Rows
from oodlearn.typing import Array

RANDOM_STATE = NONE | whole(0) | Rule("a RandomState", lambda v: hasattr(v, "randint"))
CLASS_WEIGHT = one_of(None, "balanced") | Rule(
    "a dict of positive weights",
    lambda v: isinstance(v, dict) and all(map(POSITIVE.allows, v.values())),
)


class Learner(BaseEstimator):
    """A subclass gives `_kind`, `_rules` for its parameters, and `_train`."""

    _rules: ClassVar[dict[str, Rule]] = {}
    _wraps = False  # It sees to classes that a sample lacks.
    _passes_features = False  # It takes features that are no matrix of finite numbers.

    @property
    def _kind(self) -> str | None:
        """Either "classifier" or "regressor"; None if the labels decide."""
        raise NotImplementedError

    def _train(self, rows: Rows, seed: int, start: Any) -> Hypothesis:
        raise NotImplementedError

    def _train_nest(self, nest: Nest, standardize: bool = False) -> Stacked | None:
        return None

    def _offers(self, method: str) -> bool:
        return method == "predict_proba" and self._kind == "classifier"

    @property
    def _is_linear(self) -> bool:
        """Whether its predictions, or its scores for two classes, are affine in the features."""
        return False

    def _check_parameters(self) -> None:
        for name, rule in self._rules.items():
            rule.check(**{f"{type(self).__name__}'s {name}": getattr(self, name)})

    def _seed(self, seed: int) -> int:
        """The user's `random_state` if there is one, otherwise the trial's seed."""
        state: Any = getattr(self, "random_state", None)
        if state is None or isinstance(state, Integral):
            return seed if state is None else int(state)
        return int(copy.deepcopy(state).randint(2**31))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows. A row of weight zero counts as absent."""
        self.hypothesis_ = train_itself(self, self._read_rows(X, y, sample_weight), fresh_seed())
        return self

    def predict(self, X: Any) -> Array:
        predicted = self._fitted().predict(self._read_features(X, reset=False))
        return self.classes_[predicted] if hasattr(self, "classes_") else predicted

    @available_if(lambda self: self._offers("predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """A column of probabilities for each of `classes_`."""
        return self._fitted().probabilities(self._read_features(X, reset=False))

    @available_if(lambda self: self._offers("decision_function"))
    def decision_function(self, X: Any) -> Array:
        """A score for each class; with two classes, one that is positive for the second."""
        return self._fitted().decisions(self._read_features(X, reset=False))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for classes, R² for regression."""
        mixin = ClassifierMixin if hasattr(self, "classes_") else RegressorMixin
        return mixin.score(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = self._kind
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags() if self._kind == "classifier" else None
        tags.regressor_tags = RegressorTags() if self._kind == "regressor" else None
        return tags

    def _fitted(self) -> Any:
        check_is_fitted(self, "hypothesis_")
        return self.hypothesis_

    def _read_features(self, X: Any, reset: bool) -> Any:
        X = validate_data(self, X, reset=reset, dtype=np.float64, order="C")
        # A kernel is compiled for one kind of array: a plain, writable one.
        return np.require(X, requirements=["W", "E"])

    def _read_rows(self, X: Any, y: Any, weight: Any, domain: Array | None = None) -> Rows:
        self._check_parameters()
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        X = self._read_features(X, reset=True)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(X, y, domain)
        self.__dict__.pop("classes_", None)
        if self._kind == "regressor" or (self._kind is None and y.dtype.kind == "f"):
            rows = Rows(X, y.astype(float), domain=domain)
        else:
            check_classification_targets(y)
            self.classes_ = np.unique(y)
            _check_class_weight(getattr(self, "class_weight", None), self.classes_)
            rows = Rows(X, self.classes_.searchsorted(y), self.classes_, domain=domain)
        return rows if weight is None else rows.weighted(_read_weights(weight, len(y)))


class Classifier(Learner):
    _kind = "classifier"


class Regressor(Learner):
    _kind = "regressor"


def keep_parameters(arguments: dict[str, Any]) -> None:
    """Store a constructor's `locals()` under their own names, as scikit-learn asks."""
    vars(arguments["self"]).update({k: v for k, v in arguments.items() if k != "self"})


def fresh_seed() -> int:
    """From numpy's global generator, as scikit-learn's are, so that `np.random.seed` works."""
    return int(np.random.randint(2**31))


def fitted_attribute(name: str) -> Any:
    """A read-only attribute that a fitted learner takes from its hypothesis."""
    return property(lambda self: getattr(self._fitted(), name))


def class_weighted(rows: Rows, class_weight: Any) -> Rows:
    if class_weight is None or rows.classes is None:
        return rows
    if class_weight == "balanced":
        totals = np.bincount(rows.y, rows.weight)
        return rows.weighted(totals.mean() / totals[rows.y])
    factors = np.array([class_weight.get(label, 1.0) for label in rows.classes.tolist()], float)
    return rows.weighted(factors[rows.y])


def _check_class_weight(class_weight: Any, classes: Array) -> None:
    if isinstance(class_weight, dict):
        named, present = set(class_weight), set(classes.tolist())
        if named - present and present - named:
            raise ValueError(
                f"class_weight names {listing(named - present)}, "
                f"but the classes are {listing(classes)}."
            )


def _read_weights(weight: Any, count: int) -> Array:
    weight = np.array(weight, dtype=float)
    if weight.shape not in ((), (count,)):
        raise ValueError(f"sample_weight has shape {weight.shape}, but there are {count} rows.")
    if not (np.isfinite(weight).all() and (weight >= 0).all() and weight.any()):
        raise ValueError("sample_weight must be finite, at least 0, and not all zero.")
    return np.full(count, weight)
