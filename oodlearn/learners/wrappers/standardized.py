"""Scale each feature by the training rows' mean and spread, without leaving the fast path."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from oodlearn.arguments import FLAG
from oodlearn.fitting import LinearRule, capabilities_of
from oodlearn.fitting.hypotheses import Hypothesis, Stacked, Transformed
from oodlearn.fitting.protocol import Capabilities
from oodlearn.fitting.scaling import Scaler
from oodlearn.learners.wrappers.wrapper import Wrapper
from oodlearn.sampling.features import MATRIX
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array, Estimator


@dataclass
class _Rescaled(Hypothesis):
    inner: Hypothesis
    labels: Scaler

    def predict(self, X: Any) -> Array:
        return self.inner.predict(X) / self.labels.unit + self.labels.mean


class Standardized(Wrapper):
    """`make_pipeline(StandardScaler(), learner)`, with sample weights reaching both steps.

    Args:
        learner: Any learner.
        labels: Scale a regression's labels too, as a network needs, and scale predictions back.
    """

    _rules: ClassVar = {"labels": FLAG}

    def __init__(self, learner: Estimator, *, labels: bool = False) -> None:
        self.learner = learner
        self.labels = labels

    @property
    def capabilities(self) -> Capabilities:
        can = capabilities_of(self.learner)
        if self.labels:
            can = replace(can, continues=False, leaves_out=False)
        return replace(
            can,
            missing_classes=True,
            rotation_invariant=False,
            accepts=MATRIX | can.accepts - {"frame"},
        )

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        scaler = Scaler.of(rows)
        scaled = rows.transform(scaler, rows.form)
        if self.labels and rows.classes is None:
            labels = Scaler.of(rows.with_features(rows.y[:, None].copy()))
            scaled.y = (rows.y - labels.mean) * labels.unit
            return _Rescaled(scaler.absorbed(self._inner.train(scaled, seed)), labels)
        return scaler.absorbed(self._inner.train(scaled, seed, scaler.extracted(start)))

    def train_nest(self, nest: Nest) -> Stacked | None:
        return None if self.labels else self._inner.train_nest(nest, scaled=True)

    def resume(
        self, hypothesis: Hypothesis | None, rows: Rows, seed: int, epochs: int | None
    ) -> Hypothesis:
        """The scaling stays that of the first rows."""
        begun = hypothesis if isinstance(hypothesis, Transformed) else None
        scaler = begun.transform if begun else Scaler.of(rows)
        scaled = rows.transform(scaler, rows.form)
        return Transformed(self._inner.resume(begun and begun.inner, scaled, seed, epochs), scaler)

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        if isinstance(hypothesis, LinearRule) and hypothesis.held_out is not None:
            return self._inner.leave_out(hypothesis, rows)  # The fit found them, in any units.
        scaler = Scaler.of(rows)
        own = scaler.extracted(hypothesis)
        return (
            None if own is None else self._inner.leave_out(own, rows.transform(scaler, rows.form))
        )
