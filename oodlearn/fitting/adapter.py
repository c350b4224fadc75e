"""Give the learner protocol to anyone's estimator, through its `fit` and `predict`."""

import copy
import pickle
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context

from oodlearn.fitting import estimators
from oodlearn.fitting.fitted import Fitted, handed_over
from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.learner import Learner
from oodlearn.fitting.protocol import Capabilities, Trainable
from oodlearn.fitting.routing import Routes, check_domain_arrives, find_routes, takes_weights
from oodlearn.sampling.features import EVERY_FORM, take
from oodlearn.sampling.rows import Rows, same_classes
from oodlearn.typing import Array


class Adapter(Trainable):
    """An estimator that has been looked over once, to be copied and fitted many times."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimators.unfitted(estimator)
        self.routes = self.find_routes()
        self._nested = bool(estimators.children(self.estimator)) or self.routes.routed
        self._refused_labels: set[bytes] = set()

    def find_routes(self) -> Routes:
        return find_routes(self.estimator)

    @cached_property
    def capabilities(self) -> Capabilities:
        estimator, keywords = self.estimator, self.routes.keywords
        ours = isinstance(estimator, Learner)
        return Capabilities(
            kind=estimators.kind_of(estimator),
            probabilities=estimators.predicts(estimator, "predict_proba"),
            decisions=hasattr(estimator, "decision_function"),
            weights=bool(keywords["sample_weight"]) and takes_weights(estimator),
            linear=estimators.is_linear(estimator),
            continues=estimator.capabilities.continues
            if ours
            else hasattr(estimator, "partial_fit"),
            needs_domain=bool(keywords["sample_domain"]),
            uses_groups=bool(keywords["groups"]),
            uses_unlabelled=bool(keywords["X_unlabelled"]),
            accepts=EVERY_FORM,
            seeded=estimators.seeds_itself(estimator),
        )

    def check(self) -> None:
        for part in estimators.parts(self.estimator):
            if isinstance(part, Learner):
                part.check()
        check_domain_arrives(estimators.unfitted(self.estimator))

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Fitted:
        """It gets the user's own labels, which its parameters may name; or else 0, 1, …"""
        classes = _as_classes(rows.classes)
        if classes is None:
            return self._fit(rows, seed, None)
        positions, key = np.arange(len(classes)), classes.tobytes()
        if key in self._refused_labels:
            return self._fit(rows, seed, positions)
        try:
            return self._fit(rows, seed, classes)
        except (ValueError, TypeError) as refusal:
            if classes.dtype.kind == "i" and np.array_equal(classes, positions):
                raise
            try:
                fitted = self._fit(rows, seed, positions)
            except Exception:
                raise refusal from None
        self._refused_labels.add(key)
        return fitted

    def resume(
        self, hypothesis: Hypothesis | None, rows: Rows, seed: int, epochs: int | None
    ) -> Hypothesis:
        if isinstance(self.estimator, Learner):
            begun = hypothesis.model.hypothesis_ if isinstance(hypothesis, Fitted) else hypothesis
            return self.estimator.resume(begun, rows, seed, epochs)
        fitted = copy.deepcopy(hypothesis) or Fitted(self.fresh(seed), _as_classes(rows.classes))
        assert isinstance(fitted, Fitted)
        if not same_classes(fitted.classes, _as_classes(rows.classes)):
            raise ValueError("Only a network can go on to other classes. Use one, or Adaptive.")
        options = {} if rows.weight is None else {"sample_weight": rows.weight}
        if hypothesis is None and fitted.classes is not None:
            options["classes"] = fitted.classes
        for _ in range(epochs or 1):
            fitted.model.partial_fit(handed_over(rows.X), _labels(rows, fitted.classes), **options)
        return fitted

    def fresh(self, seed: int) -> Any:
        """A copy in which every part that the user left unseeded has a seed of its own."""
        model, unseeded = self._copy()
        for offset, part in enumerate(unseeded):
            # From a number, scikit-learn's seeding costs 5% of a small fit.
            takes_state = self._takes_state and part is model
            part.random_state = (
                np.random.RandomState(np.random.PCG64(seed)) if takes_state else seed + offset
            )
        return model

    def _fit(self, rows: Rows, seed: int, classes: Array | None) -> Fitted:
        model, keywords = self.fresh(seed), self._keywords(rows)
        sends = keywords and self._nested
        with config_context(enable_metadata_routing=self.routes.routed) if sends else nullcontext():
            model.fit(handed_over(rows.X), _labels(rows, classes), **keywords)
        return Fitted(model, classes)

    def _keywords(self, rows: Rows) -> dict[str, Any]:
        can = self.capabilities
        if rows.weight is not None and not can.weights:
            raise ValueError(
                f"{type(self.estimator).__name__} cannot take sample_weight, so its rows cannot be "
                "weighted. Use a learner that can, such as any in oodlearn.learners."
            )
        given = {"sample_weight": rows.weight, "sample_domain": rows.domain}
        if can.uses_groups:
            given["groups"] = np.arange(len(rows)) if rows.groups is None else rows.groups
        if can.uses_unlabelled:
            none = rows.unlabelled is None
            given["X_unlabelled"] = take(rows.X, slice(0)) if none else rows.unlabelled
        return {
            keyword: handed_over(values) if name == "X_unlabelled" else values.copy()
            for name, values in given.items()
            if values is not None
            for keyword in self.routes.keywords[name]
        }

    def _copy(self) -> tuple[Any, list[Any]]:
        if self._pickled:  # Loading is far quicker than a deep copy.
            return pickle.loads(self._pickled)
        return copy.deepcopy(self._originals)

    @cached_property
    def _originals(self) -> tuple[Any, list[Any]]:
        return self.estimator, estimators.unseeded_parts(self.estimator)

    @cached_property
    def _pickled(self) -> bytes | None:
        if not all(map(estimators.declares_constraints, estimators.parts(self.estimator))):
            return None  # Others may have their own way to copy.
        try:
            return pickle.dumps(self._originals)
        except pickle.PicklingError, AttributeError, TypeError:  # It holds a lambda.
            return None

    @cached_property
    def _takes_state(self) -> bool:
        return self._pickled is not None and len(self._originals[1]) == 1


def _as_classes(classes: Array | None) -> Array | None:
    """Fractions would pass for the labels of a regression."""
    if classes is not None and classes.dtype.kind == "f" and (classes % 1).any():
        return np.arange(len(classes))
    return classes


def _labels(rows: Rows, classes: Array | None) -> Array:
    return rows.y.copy() if classes is None else classes[rows.y]
