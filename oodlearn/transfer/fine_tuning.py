"""Learn from the source, then carry on with the target."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import POSITIVE, whole
from oodlearn.fitting.adapter import Fitted
from oodlearn.fitting.hypotheses import Hypothesis, Stacked, transformed
from oodlearn.fitting.training import prepare, train, train_nest
from oodlearn.learners import LogisticRegression, Ridge, Standardized
from oodlearn.learners.linear.rules import LinearRule, MarginRule, stack_rules
from oodlearn.learners.networks.networks import Network, NetworkLearner
from oodlearn.learners.wrappers.standardized import Scaler
from oodlearn.sampling.rows import Nest, Rows
from oodlearn.transfer.base import Transfer


class FineTuned(Transfer):
    """Fit the source, then move that fit towards the target's rows.

    A linear model gets a correction in standardised features, with ½·`stiffness`·‖correction‖²
    as its penalty. A network, or any learner with `partial_fit`, trains for up to `epochs` more
    passes.
    If a side has no rows, or the source lacks a class, all the rows are fitted at once.
    """

    _rules: ClassVar = {"stiffness": POSITIVE, "epochs": whole(1)}

    def __init__(self, learner: Any, *, stiffness: float = 3.0, epochs: int = 200) -> None:
        self.learner = learner
        self.stiffness = stiffness
        self.epochs = epochs

    @property
    def _model(self) -> Any:
        return self.learner.learner if type(self.learner) is Standardized else self.learner

    def _check_parameters(self) -> None:
        super()._check_parameters()
        trains_on = isinstance(self._model, NetworkLearner) or hasattr(self._model, "partial_fit")
        if not (self._is_linear or trains_on):
            raise ValueError(
                "FineTuned takes a linear model, a network or a learner with partial_fit, and "
                f"{type(self._model).__name__} is none of these. Try Adaptive."
            )

    def _train(self, rows: Rows, seed: int, start: Any) -> Hypothesis:
        source, target = rows.where(~rows.is_target), rows.where(rows.is_target)
        lacks_class = rows.n_classes and not np.bincount(source.y, minlength=rows.n_classes).all()
        if not len(source) or not len(target) or lacks_class:
            return train(self._inner, rows, seed)
        scaler = Scaler.of(rows)
        if self._is_linear:
            first = _as_rule(train(self._inner, source, seed), scaler, rows.n_classes)
            return self._corrected(first, target, scaler)
        if self._model is self.learner:
            return self._continued(self._inner, source, target, seed)
        source, target = (side.with_features(scaler(side.X)) for side in (source, target))
        return transformed(self._continued(prepare(self._model), source, target, seed), scaler)

    def _train_nest(self, nest: Nest, standardize: bool = False) -> Stacked | None:
        """The source is fitted once for each m, whatever n is."""
        sources = Nest(nest.cell(nest.m[-1], 0), nest.m, np.zeros(1, np.int64))
        firsts = None if standardize else train_nest(self._inner, sources)
        if firsts is None or not isinstance(rules := firsts.hypothesis, LinearRule):
            return None

        def fit(j: int, i: int) -> LinearRule:
            first = LinearRule(rules.coef[j], rules.intercept[j], rules.classifies)
            scaler = Scaler.of(nest.cell(nest.m[j], nest.n[i]))
            return self._corrected(first, nest.cell(0, nest.n[i]), scaler)

        return stack_rules(nest, firsts.holds & (nest.n > 0)[:, None], fit)

    def _corrected(self, rule: LinearRule, target: Rows, scaler: Scaler) -> LinearRule:
        # The intercept is a penalised column, so that target rows of one class move it only so far.
        rows = target.with_features(np.column_stack([scaler(target.X), np.ones(len(target))]))
        raw = rule.raw(target.X)
        if rule.classifies:
            solver = LogisticRegression(C=1 / self.stiffness, fit_intercept=False)
            correction = solver._solve(rows, 0, offset=raw).coef
        else:
            ridge = Ridge(self.stiffness, fit_intercept=False)
            correction = ridge._train(replace(rows, y=rows.y - raw[0]), 0, None).coef
        slopes = correction[:, :-1] * scaler.unit
        intercept = rule.intercept + correction[:, -1] - slopes @ scaler.mean
        kind = LinearRule if self._offers("predict_proba") else MarginRule
        return kind(rule.coef + slopes, intercept, rule.classifies)

    def _continued(self, model: Any, source: Rows, target: Rows, seed: int) -> Hypothesis:
        first = train(model, source, seed)
        if isinstance(first, Network):
            return model._continue(first, target, seed, self.epochs)
        assert isinstance(first, Fitted)
        if isinstance(first.model, NetworkLearner):  # A user's subclass of one of ours.
            return first.model._continue(first.model._fitted(), target, seed, self.epochs)
        weights = {} if target.weight is None else {"sample_weight": target.weight}
        for _ in range(self.epochs):
            first.model.partial_fit(target.X.copy(), target.labels, **weights)
        return first


def _as_rule(hypothesis: Hypothesis, scaler: Scaler, n_classes: int) -> LinearRule:
    """Read an affine hypothesis's coefficients off its outputs around the mean."""
    if isinstance(hypothesis, LinearRule):
        return hypothesis
    probes = scaler.mean + np.eye(len(scaler.mean) + 1, len(scaler.mean), k=-1) / scaler.unit
    outputs = hypothesis.decisions(probes) if n_classes else hypothesis.predict(probes)
    outputs = outputs.reshape(len(probes), -1).T
    coef = (outputs[:, 1:] - outputs[:, :1]) * scaler.unit
    return LinearRule(coef, outputs[:, 0] - coef @ scaler.mean, n_classes > 0)
