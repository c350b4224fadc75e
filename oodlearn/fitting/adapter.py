"""Learners that are used through `fit` and `predict`: scikit-learn's, and anyone else's."""

import copy
import inspect
import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone

from oodlearn.arguments import listing
from oodlearn.fitting.hypotheses import Hypothesis, two_sided
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

_SCALERS = {"MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler"}
_SEARCHES = {"GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"}


def unfitted(learner: Any) -> Any:
    return clone(learner) if hasattr(learner, "get_params") else copy.deepcopy(learner)


def parts(learner: Any) -> Iterator[Any]:
    """The learner and every estimator nested in it."""
    yield learner
    if hasattr(learner, "get_params"):
        for value in learner.get_params(deep=True).values():
            if hasattr(value, "fit") and not isinstance(value, type):
                yield value


def unseeded_parts(learner: Any) -> list[Any]:
    return [part for part in parts(learner) if getattr(part, "random_state", 0) is None]


def is_scikit_learn(learner: Any) -> bool:
    return type(learner).__module__.startswith("sklearn.")


def stays_finite(learner: Any) -> bool:
    """Whether it is one of scikit-learn's, and no step inside it can make a NaN."""
    if not is_scikit_learn(learner):
        return False
    if type(learner).__name__ == "Pipeline":
        *first, last = (step for _, step in learner.steps)
        scales = all(is_scikit_learn(step) and type(step).__name__ in _SCALERS for step in first)
        return scales and stays_finite(last)
    return len(list(parts(learner))) == 1


def estimator_type(learner: Any) -> str | None:
    """Either "classifier" or "regressor", where the learner says which it is."""
    try:
        return learner.__sklearn_tags__().estimator_type
    except AttributeError:
        return None


@cache
def _fit_parameters(kind: type) -> frozenset[str]:
    return frozenset(inspect.signature(kind.fit).parameters)  # type: ignore[attr-defined]


def _names(learner: Any, parameter: str) -> bool:
    kind: type = type(learner)
    return hasattr(kind, "fit") and parameter in _fit_parameters(kind)


def routes(learner: Any, parameter: str) -> list[str]:
    """The keywords of `learner.fit` that carry `parameter` to each step that names it."""
    if _names(learner, parameter):
        return [parameter]
    if hasattr(learner, "steps"):
        return [f"{name}__{to}" for name, step in learner.steps for to in routes(step, parameter)]
    if type(learner).__name__ in _SEARCHES:
        splits_by_it = parameter == "groups" and "Group" in type(learner.cv).__name__
        return [parameter] if splits_by_it else routes(learner.estimator, parameter)
    return []


def takes_weights(learner: Any) -> bool:
    if hasattr(learner, "steps"):
        return takes_weights(learner.steps[-1][1])
    return bool(routes(learner, "sample_weight"))


def check_learner_protocol(learner: Any) -> None:
    """Refuse what is no learner, and a nesting that keeps `sample_domain` from a step."""
    if isinstance(learner, type):
        raise TypeError(f"Give a learner, such as {learner.__name__}(), and not its class.")
    if not (hasattr(learner, "fit") and hasattr(learner, "predict")):
        raise TypeError(f"A learner needs fit(X, y) and predict(X), which {learner!r} lacks.")
    for outer in parts(learner):
        needy = [part for part in parts(outer) if _asks_for_domain(part)]
        if needy and not routes(outer, "sample_domain"):
            raise ValueError(
                f"{type(needy[0]).__name__} needs sample_domain, which cannot reach it through "
                f"{type(outer).__name__}. Make it the outermost learner, or a step of a Pipeline."
            )


def needs_domain(learner: Any) -> bool:
    return any(map(_asks_for_domain, parts(learner)))


def _asks_for_domain(learner: Any) -> bool:
    return _names(learner, "sample_domain") and getattr(learner, "_needs_domain", True)


@dataclass(frozen=True)
class Template:
    """A learner that has been looked over once, to be copied and fitted many times."""

    learner: Any
    keywords: dict[str, list[str]]
    unseeded: list[Any]  # Its parts that have no `random_state` yet.
    pickled: bytes | None  # Of those two. Loading is far quicker than a deep copy.

    @classmethod
    def of(cls, learner: Any) -> "Template":
        learner = unfitted(learner)
        keywords = {
            name: routes(learner, name) for name in ("sample_weight", "sample_domain", "groups")
        }
        unseeded = unseeded_parts(learner)
        pickled = None
        if all(map(is_scikit_learn, parts(learner))):  # Others may have their own way to copy.
            with suppress(pickle.PicklingError, AttributeError, TypeError):  # It holds a lambda.
                pickled = pickle.dumps((learner, unseeded))
        return cls(learner, keywords, unseeded, pickled)

    def fresh(self, seed: int) -> Any:
        """A copy in which every part that the user left unseeded has a seed of its own."""
        originals = self.learner, self.unseeded
        model, unseeded = pickle.loads(self.pickled) if self.pickled else copy.deepcopy(originals)
        for offset, part in enumerate(unseeded):
            part.random_state = seed + offset
        if self.pickled and unseeded == [model]:  # From a number, seeding costs 5% of a small fit.
            model.random_state = np.random.RandomState(np.random.PCG64(seed))
        return model


def fit_foreign(learner: Any, rows: Rows, seed: int) -> "Fitted":
    template = learner if isinstance(learner, Template) else Template.of(learner)
    if rows.weight is not None and not takes_weights(template.learner):
        raise ValueError(
            f"{type(template.learner).__name__} cannot take sample_weight, so its rows cannot be "
            "weighted. Use a learner that can, such as any in oodlearn.learners."
        )
    given = {"sample_weight": rows.weight, "sample_domain": rows.domain, "groups": rows.groups}
    keywords = {
        keyword: values.copy()
        for name, values in given.items()
        if values is not None
        for keyword in template.keywords[name]
    }
    if rows.classes is not None and rows.classes.dtype.kind == "f" and (rows.classes % 1).any():
        rows = replace(rows, classes=np.arange(rows.n_classes))  # Or they would pass for amounts.
    model = template.fresh(seed)
    model.fit(rows.X.copy(), rows.labels.copy(), **keywords)
    return Fitted(model, rows.classes)


@dataclass
class Fitted(Hypothesis):
    """A fitted model. It gets copies of X, since some models overwrite their input."""

    model: Any
    classes: Array | None

    def predict(self, X: Any) -> Array:
        predicted = np.asarray(self.model.predict(X.copy()))
        if predicted.size != len(X):
            raise ValueError(f"predict gave shape {predicted.shape} for {len(X)} rows.")
        if self.classes is None:
            return predicted.astype(float, copy=False).reshape(-1)
        return self._positions(predicted.reshape(-1))

    def probabilities(self, X: Any) -> Array:
        if not hasattr(self.model, "predict_proba"):
            return super().probabilities(X)
        return self._by_label(self.model.predict_proba(X.copy()))

    def scores(self, X: Any) -> Array:
        assert self.classes is not None
        decides = hasattr(self.model, "decision_function")
        if decides and len(self.classes) == 2:  # Probabilities round to 0 and 1, and so tie.
            return self._by_label(two_sided(np.ravel(self.model.decision_function(X.copy()))))
        if hasattr(self.model, "predict_proba"):
            return self.probabilities(X)
        if decides:
            return self._by_label(self.model.decision_function(X.copy()))
        return np.eye(len(self.classes))[self.predict(X)]

    def decisions(self, X: Any) -> Array:
        return self.model.decision_function(X.copy())

    def _by_label(self, columns: Any) -> Array:
        assert self.classes is not None
        ordered = np.zeros((len(columns), len(self.classes)))
        labels = np.asarray(getattr(self.model, "classes_", self.classes))
        ordered[:, self._positions(labels)] = columns
        return ordered

    def _positions(self, labels: Array) -> Array:
        assert self.classes is not None
        if len(self.classes) == 2:
            positions = (labels == self.classes[1]).astype(np.intp)
        else:
            positions = self.classes.searchsorted(labels).clip(max=len(self.classes) - 1)
        strange = self.classes[positions] != labels
        if strange.any():
            raise ValueError(
                f"It predicted {listing(labels[strange][:1])}, but was trained on the classes "
                f"{listing(self.classes)}. For a regressor, give the task loss='squared'."
            )
        return positions
