"""Anyone's fitted model, as a hypothesis."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oodlearn.arguments import listing
from oodlearn.fitting.hypotheses import Hypothesis, two_sided
from oodlearn.typing import Array


def handed_over(X: Any) -> Any:
    """A copy, since some models overwrite their input. Texts are a list, as they were given."""
    return X.tolist() if X.ndim == 1 else X.copy()


@dataclass
class Fitted(Hypothesis):
    """`classes` are the labels by which the model knows the classes, in their order."""

    model: Any
    classes: Array | None

    def predict(self, X: Any) -> Array:
        predicted = np.asarray(self.model.predict(handed_over(X)))
        if predicted.size != X.shape[0]:
            raise ValueError(f"predict gave shape {predicted.shape} for {X.shape[0]} rows.")
        if self.classes is None:
            return predicted.astype(float, copy=False).reshape(-1)
        return self._positions(predicted.reshape(-1))

    def probabilities(self, X: Any) -> Array:
        if not hasattr(self.model, "predict_proba"):
            return super().probabilities(X)
        return self._by_label(self.model.predict_proba(handed_over(X)))

    def scores(self, X: Any) -> Array:
        assert self.classes is not None
        decides = hasattr(self.model, "decision_function")
        if decides and len(self.classes) == 2:  # Probabilities round to 0 and 1, and so tie.
            return self._by_label(two_sided(np.ravel(self.model.decision_function(handed_over(X)))))
        if hasattr(self.model, "predict_proba"):
            return self.probabilities(X)
        if decides:
            return self._by_label(self.model.decision_function(handed_over(X)))
        return np.eye(len(self.classes))[self.predict(X)]

    def decisions(self, X: Any) -> Array:
        return self.model.decision_function(handed_over(X))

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
