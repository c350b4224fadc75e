"""scikit-learn's scorers as losses: how far a score falls short of a perfect one."""

import re
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils import ClassifierTags, RegressorTags, Tags

from oodlearn.losses.built_in import rarer_class
from oodlearn.losses.formulas import BY_CLASS, OF_NUMBERS, OF_TALLY, Tally
from oodlearn.losses.loss import Loss, Truth
from oodlearn.typing import Array

_RANGES = (
    (r"(precision|recall|f1|fbeta|jaccard|top_k_accuracy|roc_auc)(_|$)|balanced_accuracy$", 1),
    (r"matthews_corrcoef|cohen_kappa", 2),
)


class _Recorded(BaseEstimator):
    """Stands in for a fitted model. The "features" that it is given are already its outputs."""

    def __init__(self, classes: Array | None, answer: Callable[[str, Array], Array]) -> None:
        self.classes, self.answer = classes, answer

    @property
    def classes_(self) -> Array | None:
        return self.classes

    def predict(self, X: Array) -> Array:
        predicted = self.answer("predict", X)
        positions = self.classes is not None and predicted.dtype.kind == "i"
        return self.classes[predicted] if positions and self.classes is not None else predicted

    def predict_proba(self, X: Array) -> Array:
        return self.answer("probabilities", X)

    def decision_function(self, X: Array) -> Array:
        scores = self.answer("scores", X)
        return scores[:, 1] if scores.shape[1] == 2 else scores

    def __sklearn_tags__(self) -> Tags:
        tags, numbers = super().__sklearn_tags__(), self.classes is None
        tags.estimator_type = "regressor" if numbers else "classifier"
        tags.classifier_tags, tags.regressor_tags = ClassifierTags(), RegressorTags()
        return tags


class ScorerLoss(Loss):
    """What the scorer needs and its best score are found by letting it score perfect answers."""

    def __init__(self, scorer: Callable[..., float], name: str | None, labels: Array) -> None:
        found = re.search(r"make_scorer\((\w+)", repr(scorer))
        super().__init__(scorer, name or (found[1] if found else None))
        classes, y = np.unique(labels[:: len(labels) // 2000 + 1], return_inverse=True)
        # A scorer may take its positive class to be 1, so positions are tried after the labels.
        attempts: list[Any] = [(np.array([1.5, 2.25, 4.0]), None, False)] * (
            labels.dtype.kind != "U"
        )
        attempts += [(y, classes, False), (y, classes, True)]
        for y, own, self.by_position in attempts:
            try:
                with warnings.catch_warnings(action="error", category=UserWarning):
                    self.best = self._score(Truth(y, own), y, self._perfect(own))
                break
            except (ValueError, TypeError, UserWarning) as error:
                failure = error
        else:
            raise ValueError(f"The scorer {self.name} cannot score these labels: {failure}")
        self.kind = "numbers" if own is None else "classes"
        self.best = round(self.best, 9)
        if self.kind == "classes" and self.best == 1:
            self.upper = next((top for kind, top in _RANGES if re.match(kind, self.name)), None)
        self.score = self.name.replace("_", " ") if self.best == 1 else None

    def values(self, truth: Truth, outputs: Array) -> Array:
        return np.maximum(self.best - self._scores(truth, outputs), 0)

    def evidence(self, truth: Truth) -> int | None:
        return rarer_class(truth) if self.kind == "classes" else None

    @cached_property
    def _formula(self) -> str | None:
        """The name of scikit-learn's scorer that this is, if there is a formula for it."""
        names, own = [*BY_CLASS, *OF_TALLY, *OF_NUMBERS], getattr(self.function, "__dict__", None)
        return next((name for name in names if vars(get_scorer(name)) == own), None)

    def _scores(self, truth: Truth, outputs: Array) -> Array:
        y, classes, name = truth.y, truth.classes, self._formula
        if classes is None and name in OF_NUMBERS:
            return OF_NUMBERS[name](y, outputs)
        if classes is not None and name in OF_TALLY:
            return OF_TALLY[name](Tally.of(y, outputs, len(classes)))
        if classes is not None and name in BY_CLASS:
            positive = 1 if self.by_position else classes.tolist().index(1)
            return BY_CLASS[name](Tally.of(y, outputs, len(classes)))[:, positive]
        return np.array([self._score(truth, each, lambda need, X: X) for each in outputs])

    def _score(self, truth: Truth, outputs: Array, answer: Callable[[str, Array], Array]) -> float:
        classes = truth.classes
        if classes is not None and self.by_position:
            classes = np.arange(len(classes))
        y = truth.y if classes is None else classes[truth.y]
        return self.function(_Recorded(classes, answer), outputs, y)

    def _perfect(self, classes: Array | None) -> Callable[[str, Array], Array]:
        def answer(need: str, y: Array) -> Array:
            self.needs = need
            if need != "predict" and classes is None:
                raise ValueError("it needs classes")
            return y if need == "predict" else np.eye(np.size(classes))[y]  # type: ignore[arg-type]

        return answer
