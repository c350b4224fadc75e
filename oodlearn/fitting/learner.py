"""The base class of a learner: the protocol, inside scikit-learn's `fit` and `predict`."""

import copy
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_array, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from oodlearn.arguments import NONE, POSITIVE, Rule, listing, one_of, whole
from oodlearn.fitting.conditions import quick_arrays
from oodlearn.fitting.protocol import Capabilities, Trainable
from oodlearn.fitting.trainer import Trainer
from oodlearn.sampling.features import form_of
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array, Features

CLASSIFIER = Capabilities("classifier", probabilities=True, weights=True, seeded=True)
REGRESSOR = Capabilities("regressor", weights=True, seeded=True)
RANDOM_STATE = NONE | whole(0) | Rule("a RandomState", lambda v: hasattr(v, "randint"))
CLASS_WEIGHT = one_of(None, "balanced") | Rule(
    "a dict of positive weights",
    lambda v: isinstance(v, dict) and all(map(POSITIVE.allows, v.values())),
)


class Learner(Trainable, BaseEstimator):
    """Subclass this with `capabilities` and `train` to get a scikit-learn estimator.

    A sweep calls its `train` directly, on rows that were checked once. A subclass that overrides
    `fit` or a method of prediction is used through those instead.
    """

    _rules: ClassVar[dict[str, Rule]] = {}  # What each parameter may be.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ("sample_domain", "groups", "X_unlabelled"), False
    )

    def check(self) -> None:
        for name, rule in self._rules.items():
            rule.check(**{f"{type(self).__name__}'s {name}": getattr(self, name)})

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        X_unlabelled: Features | None = None,
    ) -> Self:
        """Learn from the rows.

        Args:
            X: The features.
            y: The labels.
            sample_weight: A weight for each row. A row of weight zero counts as absent.
            sample_domain: For transfer learners: -1 on target rows, and 0, 1, … on the sources'.
            groups: For learners that validate on their own rows: those that belong together.
            X_unlabelled: For learners that use them: further target rows.
        """
        self.check()
        trainer = Trainer(copy.copy(self))  # What it caches cannot then outlast a `set_params`.
        can = trainer.capabilities
        rows = self._read_rows(X, y, can)
        rows.domain = _read_domain(sample_domain, type(self).__name__, can.needs_domain)
        if groups is not None:
            rows.groups = np.unique(np.asarray(groups), return_inverse=True)[1]
        check_consistent_length(rows.y, rows.domain, rows.groups)
        if X_unlabelled is not None:
            rows.unlabelled = self._read_features(X_unlabelled, reset=False)
        if sample_weight is not None:
            if not can.weights:
                raise ValueError(f"{self!r} cannot take sample_weight. Use a learner that can.")
            rows = rows.weighted(_read_weights(sample_weight, len(rows)))
        # From numpy's global generator, as scikit-learn's seeds are, so `np.random.seed` works.
        seed = int(np.random.randint(2**31))
        with quick_arrays():
            self.hypothesis_ = trainer.train(rows, seed)
        return self

    def predict(self, X: Features) -> Array:
        """A label for each row of the features `X`."""
        predicted = self._fitted().predict(self._read_features(X, reset=False))
        return self.classes_[predicted] if hasattr(self, "classes_") else predicted

    @available_if(lambda self: self.capabilities.probabilities)
    def predict_proba(self, X: Features) -> Array:
        """For each row of the features `X`, the probability of each of `classes_`."""
        return self._fitted().probabilities(self._read_features(X, reset=False))

    @available_if(lambda self: self.capabilities.decisions)
    def decision_function(self, X: Features) -> Array:
        """For each row of `X` a score for each class; for two, one that favours the second."""
        return self._fitted().decisions(self._read_features(X, reset=False))

    def score(self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy for classes, and R² for regression.

        Args:
            X: The features.
            y: The true labels.
            sample_weight: A weight for each row.
        """
        mixin = ClassifierMixin if hasattr(self, "classes_") else RegressorMixin
        return mixin.score(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags, can = super().__sklearn_tags__(), self.capabilities
        tags.estimator_type = can.kind
        tags.target_tags.required = True
        tags.input_tags.sparse = "sparse" in can.accepts
        tags.classifier_tags = ClassifierTags() if can.kind == "classifier" else None
        tags.regressor_tags = RegressorTags() if can.kind == "regressor" else None
        return tags

    def _seed(self, seed: int) -> int:
        """The user's `random_state` if there is one, otherwise the trial's seed."""
        state: Any = getattr(self, "random_state", None)
        if state is None or isinstance(state, Integral):
            return seed if state is None else int(state)
        return int(copy.deepcopy(state).randint(2**31))

    def _fitted(self) -> Any:
        check_is_fitted(self, "hypothesis_")
        return self.hypothesis_

    def _read_features(self, X: Any, reset: bool) -> Any:
        accepts = self._accepts
        if "frame" in accepts and hasattr(X, "iloc") and X.ndim == 2:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if "array" in accepts and isinstance(X, list) and all(isinstance(x, str) for x in X):
            return np.array(X, dtype=object)
        as_given = "array" in accepts and ("frame" in accepts or len(getattr(X, "shape", ())) > 2)
        X = validate_data(
            self,
            X,
            reset=reset,
            dtype=None if as_given else np.float64,
            order="C",
            accept_sparse="sparse" in accepts and "csr",
            ensure_all_finite=not as_given,
            allow_nd=True,
        )
        # A kernel is compiled for one kind of array: a plain, writable one.
        return np.require(X, requirements=["W", "E"]) if isinstance(X, np.ndarray) else X

    def _read_rows(self, X: Any, y: Any, can: Capabilities) -> Rows:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        self._accepts = can.accepts
        X = self._read_features(X, reset=True)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(X, y)
        self.__dict__.pop("classes_", None)
        if can.kind == "regressor" or (can.kind is None and y.dtype.kind == "f"):
            return Rows(X, y.astype(float), form=form_of(X))
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        _check_class_weight(getattr(self, "class_weight", None), self.classes_)
        return Rows(X, self.classes_.searchsorted(y), self.classes_, form=form_of(X))


def keep_parameters(arguments: dict[str, Any]) -> None:
    """Store a constructor's `locals()` under their own names, as scikit-learn asks."""
    vars(arguments["self"]).update({k: v for k, v in arguments.items() if k != "self"})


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


def _read_domain(sample_domain: Any, learner: str, needed: bool) -> Array | None:
    if sample_domain is None and not needed:
        return None
    domain = np.asarray(sample_domain)
    if domain.ndim != 1 or domain.dtype.kind not in "iuf" or (domain % 1).any():
        raise ValueError(
            f"{learner} needs fit(X, y, sample_domain=...) with an integer a row: negative for "
            "the target, and 0, 1, … for the sources."
        )
    return domain.astype(np.int64)
