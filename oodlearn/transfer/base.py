"""What the transfer learners share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oodlearn.fitting.adapter import takes_weights
from oodlearn.fitting.hypotheses import Averaging, Hypothesis
from oodlearn.fitting.training import is_built_in
from oodlearn.learners.wrappers.wrapper import Wrapper
from oodlearn.typing import Array


class Transfer(Wrapper):
    @property
    def _needs_domain(self) -> bool:
        return True

    def _require_weights(self) -> None:
        if not can_be_weighted(self.learner):
            raise ValueError(
                f"{type(self).__name__} weights rows, but {type(self.learner).__name__} "
                "cannot take sample_weight. Use one that can, such as any in oodlearn.learners."
            )


def can_be_weighted(learner: Any) -> bool:
    if is_built_in(learner) and isinstance(learner, Wrapper):
        return can_be_weighted(learner.learner)
    return takes_weights(learner)


@dataclass
class Mixture(Averaging):
    """A weighted mean of one kind of output of its members. Predicted classes count as votes."""

    members: list[Hypothesis]
    shares: Array
    n_classes: int
    output: str  # A method of `Hypothesis`.

    def means(self, X: Any) -> Array:
        total = np.zeros((len(X), max(self.n_classes, 1)))
        for member, share in zip(self.members, self.shares, strict=True):
            outputs = getattr(member, self.output)(X)
            if self.n_classes and self.output == "predict":
                total[np.arange(len(X)), outputs] += share
            else:
                total += share * outputs.reshape(total.shape)
        return total
