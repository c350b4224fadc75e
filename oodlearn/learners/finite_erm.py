"""Empirical and structural risk minimisation over hypotheses that can be listed or searched."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import NONE, PROBABILITY, Rule, one_of
from oodlearn.fitting.fitted import Fitted
from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.learner import CLASSIFIER, REGRESSOR, Learner, fitted_attribute
from oodlearn.fitting.protocol import Capabilities
from oodlearn.losses import BY_NAME
from oodlearn.sampling.rows import Rows
from oodlearn.theory.bounds import finite_class_bound, vc_bound
from oodlearn.theory.hypothesis_classes import Hypotheses, Intervals, StepClass, Stumps
from oodlearn.typing import Array


def _list_of(wording: str, allows: Callable[[Any], bool]) -> Rule:
    return Rule(
        wording, lambda v: isinstance(v, list | tuple) and len(v) > 0 and all(map(allows, v))
    )


_HYPOTHESES = _list_of("a list of functions of X", callable) | Rule(
    "Thresholds(), Intervals() or Stumps()", lambda v: isinstance(v, StepClass)
)


@dataclass
class Chosen(Hypothesis):
    """The hypothesis of least training risk. With `labels` it gives those, not positions."""

    function: Callable[[Array], Array]
    risk: float
    labels: bool
    classes: Array | None

    def predict(self, X: Array) -> Array:
        if not self.labels:
            return self.function(X)
        return Fitted(Chosen(self.function, self.risk, False, None), self.classes).predict(X)

    def scores(self, X: Array) -> Array:
        assert self.classes is not None
        return np.eye(len(self.classes))[self.predict(X)]


def _minimise(hypotheses: Any, rows: Rows, loss: str) -> Chosen:
    shares = rows.weights / rows.weights.sum()
    if isinstance(hypotheses, StepClass):
        if rows.n_classes != 2:
            raise ValueError(
                f"Only binary classification is supported by {hypotheses}, but there are "
                f"{rows.n_classes} classes. Give a list of hypotheses, or use a tree."
            )
        return Chosen(*hypotheses.minimise(rows.X, rows.y, shares), False, rows.classes)
    row_loss, labels = BY_NAME[loss].function, rows.labels
    risks = [row_loss(labels, np.ravel(hypothesis(rows.X))) @ shares for hypothesis in hypotheses]
    best = int(np.argmin(risks))
    return Chosen(hypotheses[best], risks[best], True, rows.classes)


class _Minimiser(Learner):
    best_ = fitted_attribute("function")
    empirical_risk_ = fitted_attribute("risk")

    @property
    def capabilities(self) -> Capabilities:
        kind = CLASSIFIER if getattr(self, "loss", "zero_one") == "zero_one" else REGRESSOR
        # A listed hypothesis may predict a class that the sample lacks, or draw random numbers.
        return replace(kind, probabilities=False, missing_classes=True, seeded=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if tags.classifier_tags:
            tags.classifier_tags.multi_class = False
            tags.classifier_tags.poor_score = True
        return tags


class FiniteERM(_Minimiser):
    """Picks the hypothesis of least mean training loss, `best_`; the first, if several tie.

    Args:
        hypotheses: A list of functions from X to predictions; or `Thresholds()`, `Intervals()` or
            `Stumps()` (the default), which are searched exactly for two classes.
        loss: "zero_one", "squared" or "absolute".
    """

    _rules: ClassVar = {
        "hypotheses": NONE | _HYPOTHESES,
        "loss": one_of("zero_one", "squared", "absolute"),
    }

    def __init__(self, hypotheses: Hypotheses | None = None, loss: str = "zero_one") -> None:
        self.hypotheses = hypotheses
        self.loss = loss

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Chosen:
        return _minimise(self.hypotheses or Stumps(), rows, self.loss)


@dataclass
class _Selection(Chosen):
    index: int
    risks: Array
    bounds: Array


class StructuralRiskMinimizer(_Minimiser):
    """Runs ERM in each of the nested `classes`, and keeps the least training error plus bound.

    A list of hypotheses has the finite-class bound and a ready class the VC bound, each at an
    equal share of `delta`. The default classes are unions of one to five intervals. After `fit`,
    `training_risks_` and `bounds_` have an entry for each class and `best_index_` is the choice.

    Args:
        classes: The nested hypothesis classes, each as `FiniteERM` takes one.
        delta: The probability that any of the bounds fails.
    """

    _rules: ClassVar = {
        "classes": NONE | _list_of("a list of hypothesis classes", _HYPOTHESES.allows),
        "delta": PROBABILITY,
    }
    best_index_ = fitted_attribute("index")
    training_risks_ = fitted_attribute("risks")
    bounds_ = fitted_attribute("bounds")

    def __init__(self, classes: Sequence[Hypotheses] | None = None, delta: float = 0.05) -> None:
        self.classes = classes
        self.delta = delta

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> _Selection:
        classes = self.classes or [Intervals(count) for count in range(1, 6)]
        chosen = [_minimise(each, rows, "zero_one") for each in classes]
        n = max(1, round(rows.weights.sum() ** 2 / (rows.weights**2).sum()))
        delta = self.delta / len(classes)
        bounds = [
            vc_bound(n, each.vc_dim(rows.X.shape[1]), delta)
            if isinstance(each, StepClass)
            else finite_class_bound(n, len(each), delta)
            for each in classes
        ]
        risks = np.array([each.risk for each in chosen])
        index = int(np.argmin(risks + bounds))
        return _Selection(**vars(chosen[index]), index=index, risks=risks, bounds=np.array(bounds))
