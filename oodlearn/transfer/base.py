"""What the transfer learners share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oodlearn.fitting import Capabilities, capabilities_of
from oodlearn.fitting.hypotheses import Averaging, Hypothesis
from oodlearn.fitting.preparing import default_name
from oodlearn.learners.wrappers.wrapper import Wrapper
from oodlearn.typing import Array


class Transfer(Wrapper):
    @property
    def capabilities(self) -> Capabilities:
        return self._inherited(needs_domain=True)

    def _require_weights(self) -> None:
        if not capabilities_of(self.learner).weights:
            raise ValueError(
                f"{type(self).__name__} weights rows, but {default_name(self.learner)} cannot take "
                "sample_weight in every part that predicts, or resamples its rows. Use a learner "
                "that takes weights, as all in oodlearn.learners do, or Adaptive, which needs none."
            )


@dataclass
class Mixture(Averaging):
    """A weighted mean of one kind of output of its members. Predicted classes count as votes."""

    members: list[Hypothesis]
    shares: Array
    n_classes: int
    output: str  # A method of `Hypothesis`.

    def means(self, X: Any) -> Array:
        total = np.zeros((X.shape[0], max(self.n_classes, 1)))
        for member, share in zip(self.members, self.shares, strict=True):
            outputs = getattr(member, self.output)(X)
            if self.n_classes and self.output == "predict":
                total[np.arange(X.shape[0]), outputs] += share
            else:
                total += share * outputs.reshape(total.shape)
        return total
