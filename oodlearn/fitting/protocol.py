"""The learner protocol: `train`, the optional shortcuts, and what a learner declares of itself."""

from dataclasses import dataclass
from typing import Any, Literal

from oodlearn.fitting.hypotheses import Hypothesis, Stacked
from oodlearn.sampling.features import MATRIX, Form
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

Kind = Literal["classifier", "regressor"]
_SHORTCUTS = "train_nest", "train_scaled_nest", "leave_out"


@dataclass(frozen=True)
class Capabilities:
    """What a learner can do. Sweeps and transfer learners ask this, and never for a type.

    Attributes:
        kind: "classifier" or "regressor", or None if the labels decide.
        probabilities: Its hypotheses have `probabilities`.
        decisions: Its hypotheses have `decisions`, scikit-learn's `decision_function`.
        weights: It respects `rows.weight`.
        linear: Its predictions, or its decisions, are affine in the features.
        rotation_invariant: It sees the features only through their inner products.
        continues: It has `resume`.
        leaves_out: It has `leave_out`.
        needs_domain: It cannot work without `rows.domain`.
        uses_groups: It splits its own rows, and so reads `rows.groups`.
        uses_unlabelled: It reads `rows.unlabelled`.
        missing_classes: It takes rows that lack some of `rows.classes`. Other learners are
            given the classes that are present, and no others.
        accepts: The forms of features that it takes. Any other is made a "matrix" first.
        seeded: The `seed` of `train` decides all its randomness. For other learners a sweep seeds
            the global generators before each fit.
    """

    kind: Kind | None = None
    probabilities: bool = False
    decisions: bool = False
    weights: bool = False
    linear: bool = False
    rotation_invariant: bool = False
    continues: bool = False
    leaves_out: bool = False
    needs_domain: bool = False
    uses_groups: bool = False
    uses_unlabelled: bool = False
    missing_classes: bool = False
    accepts: frozenset[Form] = MATRIX
    seeded: bool = False


class Trainable:
    """The protocol itself. Only `train` is required, and no method may change the learner."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "train" in vars(cls):  # Inherited shortcuts would stand for the parent's `train`.
            for name in _SHORTCUTS:
                setattr(cls, name, vars(cls).get(name, vars(Trainable)[name]))

    @property
    def capabilities(self) -> Capabilities:
        """What it can do. A subclass may set it as a class attribute."""
        return Capabilities()

    def check(self) -> None:
        """Raise a ValueError if its parameters cannot work. It is called before the first fit."""

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        """Learn from the rows.

        Args:
            rows: At least one row, and in classification at least two classes.
            seed: The source of any randomness.
            start: Its hypothesis for similar rows. That may speed up the fit, but not change it.
        """
        raise NotImplementedError

    def train_nest(self, nest: Nest) -> Stacked | None:
        """What `train` gives for every cell of a trial, from shared work; or None to decline.

        Args:
            nest: The nested samples.
        """
        return None

    def train_scaled_nest(self, nest: Nest) -> Stacked | None:
        """`train_nest` for `Standardized(self)`: each cell is scaled by its own rows.

        Args:
            nest: The nested samples, not yet scaled.
        """
        return None

    def resume(
        self, hypothesis: Hypothesis | None, rows: Rows, seed: int, epochs: int | None
    ) -> Hypothesis:
        """Train on from a hypothesis, which must stay as it is.

        Args:
            hypothesis: An earlier result, or None to start with an output for each class.
            rows: The new rows. They may lack any class. If `rows.classes` are others than before,
                the hypothesis needs new outputs.
            seed: The source of any randomness.
            epochs: The most passes over the rows, or None for one usual round of training.
        """
        raise NotImplementedError

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        """For each target row, the output of a fit without its group; or None to decline.

        The output is the predicted number, or the probability of the row's own class.

        Args:
            hypothesis: What `train` gave for the rows.
            rows: Those rows.
        """
        return None
