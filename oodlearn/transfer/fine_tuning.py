"""Learn from the source, then carry on with the target."""

from dataclasses import replace
from functools import cache
from typing import ClassVar

import numpy as np

from oodlearn.arguments import POSITIVE, whole
from oodlearn.fitting import Capabilities, Hypothesis, LinearRule, Nest, Rows, Stacked
from oodlearn.fitting.hypotheses import Constant
from oodlearn.fitting.preparing import capabilities_of, default_name
from oodlearn.fitting.rules import MarginRule, stack_rules
from oodlearn.fitting.scaling import Scaler
from oodlearn.learners import Ridge
from oodlearn.learners.linear.logistic import fit_logistic
from oodlearn.sampling.features import MATRIX
from oodlearn.transfer.base import Transfer
from oodlearn.typing import Array, Estimator


class FineTuned(Transfer):
    """Fit the source, then move that fit towards the target's rows.

    A linear model gets a penalised correction in standardised features. A network, or any learner
    with `partial_fit`, trains on from the source's weights. A class that the source lacks is
    learned from the target, and with separate labels a network gets a new last layer.
    If a side has no rows, the other is fitted as usual.

    Args:
        learner: A linear model, a network, or a learner with `partial_fit`.
        stiffness: The correction's penalty is ½·stiffness·‖correction‖².
        epochs: The most passes that a network makes over the target's rows.
    """

    _rules: ClassVar = {"stiffness": POSITIVE, "epochs": whole(1)}

    def __init__(self, learner: Estimator, *, stiffness: float = 3.0, epochs: int = 200) -> None:
        self.learner = learner
        self.stiffness = stiffness
        self.epochs = epochs

    @property
    def capabilities(self) -> Capabilities:
        can = super().capabilities
        return replace(can, accepts=MATRIX) if can.linear else can

    def check(self) -> None:
        super().check()
        if not ((can := capabilities_of(self.learner)).linear or can.continues):
            raise ValueError(
                "FineTuned takes a linear model, a network or a learner with partial_fit, and "
                f"{default_name(self.learner)} is none of these. Try Adaptive."
            )

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        source, target = rows.where(~rows.is_target), rows.where(rows.is_target)
        nothing_shared = rows.target_classes and self._inner.capabilities.linear
        if nothing_shared and len(target):  # A linear rule is nothing but a last layer.
            return self._inner.train(target, seed)
        if not len(source) or not len(target):
            return self._inner.train(rows, seed)
        if not self._inner.capabilities.linear:
            return self._continued(self._pretrained(source, seed), target, seed)
        scaler = Scaler.of(rows)
        first = as_rule(self._inner.train(source, seed), scaler, rows.n_classes)
        return self._corrected(first, target, scaler)

    def train_nest(self, nest: Nest) -> Stacked | None:
        """The source is fitted once for each m, whatever n is."""
        both = nest.complete() & (nest.n > 0)[:, None] & (nest.m > 0)
        if self._inner.capabilities.linear:
            return None if nest.rows.target_classes else self._corrected_nest(nest, both)
        if not self._inner.capabilities.seeded:
            return None
        first = cache(lambda m: self._pretrained(nest.cell(m, 0), nest.seed))
        return Stacked.of(
            nest,
            both,
            lambda j, i: self._continued(first(nest.m[j]), nest.cell(0, nest.n[i]), nest.seed),
        )

    def _pretrained(self, source: Rows, seed: int) -> Hypothesis:
        if source.target_classes:
            source = source.of_present_classes()[0]
        if source.lacks_class() or source.n_classes == 1:  # `train` would leave out its output.
            usual = self._inner.capabilities.missing_classes
            return self._inner.resume(None, source, seed, None if usual else self.epochs)
        return self._inner.train(source, seed)

    def _continued(self, first: Hypothesis, target: Rows, seed: int) -> Hypothesis:
        if own := target.target_classes:  # Other classes than the source's, so a new last layer.
            target = replace(target, classes=np.arange(own), target_classes=0)
        return self._inner.resume(first, target, seed, self.epochs)

    def _corrected_nest(self, nest: Nest, both: Array) -> Stacked | None:
        sources = replace(nest, rows=nest.cell(nest.m[-1], 0), n=np.zeros(1, np.int64))
        firsts = self._inner.train_nest(sources)
        if firsts is None or not isinstance(rules := firsts.hypothesis, LinearRule):
            return None

        def fit(j: int, i: int) -> LinearRule:
            first = LinearRule(rules.coef[j], rules.intercept[j], rules.classifies)
            scaler = Scaler.of(nest.cell(nest.m[j], nest.n[i]))
            return self._corrected(first, nest.cell(0, nest.n[i]), scaler)

        return stack_rules(nest, firsts.holds & both, fit)

    def _corrected(self, rule: LinearRule, target: Rows, scaler: Scaler) -> LinearRule:
        # The intercept is a penalised column, so that target rows of one class move it only so far.
        rows = target.with_features(np.column_stack([scaler(target.X), np.ones(len(target))]))
        raw = rule.raw(target.X)
        if rule.classifies:
            correction = fit_logistic(rows, self.stiffness, False, offset=raw).coef
        else:
            ridge = Ridge(self.stiffness, fit_intercept=False)
            correction = ridge.train(replace(rows, y=rows.y - raw[0]), 0).coef
        slopes = correction[:, :-1] * scaler.unit
        intercept = rule.intercept + correction[:, -1] - slopes @ scaler.mean
        kind = LinearRule if self._inner.capabilities.probabilities else MarginRule
        return kind(rule.coef + slopes, intercept, rule.classifies)


def as_rule(hypothesis: Hypothesis, scaler: Scaler, n_classes: int) -> LinearRule:
    """A linear learner's hypothesis as coefficients. A class that it never met scores average."""
    if isinstance(hypothesis, LinearRule):
        return hypothesis
    probes = scaler.mean + np.eye(len(scaler.mean) + 1, len(scaler.mean), k=-1) / scaler.unit
    outputs = _affine_outputs(hypothesis, probes, n_classes).reshape(len(probes), -1).T
    coef = (outputs[:, 1:] - outputs[:, :1]) * scaler.unit
    return LinearRule(coef, outputs[:, 0] - coef @ scaler.mean, n_classes > 0)


def _affine_outputs(hypothesis: Hypothesis, X: Array, n_classes: int) -> Array:
    if isinstance(hypothesis, Constant):
        return np.zeros((len(X), n_classes if n_classes > 2 else 1))
    return hypothesis.decisions(X) if n_classes else hypothesis.predict(X)
