"""What the transfer learners share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oodlearn.foreign import takes_weights
from oodlearn.hypotheses import Hypothesis
from oodlearn.learners.wrapper import Wrapper
from oodlearn.samples import Array
from oodlearn.training import is_built_in


class Transfer(Wrapper):
    @property
    def _needs_domain(self) -> bool:
        return True

    def _require_weights(self) -> None:
        if not can_be_weighted(self.learner):
            raise ValueError(
                f"{type(self).__name__} weights rows, but {type(self.learner).__name__} cannot take "
                "sample_weight. Use a learner that can, such as any in oodlearn.learners."
            )


def can_be_weighted(learner: Any) -> bool:
    if is_built_in(learner) and isinstance(learner, Wrapper):
        return can_be_weighted(learner.learner)
    return takes_weights(learner)


@dataclass
class Mixture(Hypothesis):
    """A weighted mean of hypotheses: of their numbers, their probabilities, or else their votes."""

    members: list[Hypothesis]
    shares: Array
    n_classes: int
    by_vote: bool

    def predict(self, X: Any) -> Array:
        if self.n_classes:
            return super().predict(X)
        return self.shares @ np.array([member.predict(X) for member in self.members])

    def probabilities(self, X: Any) -> Array:
        total = np.zeros((len(X), self.n_classes))
        for member, share in zip(self.members, self.shares, strict=True):
            if self.by_vote:
                total[np.arange(len(X)), member.predict(X)] += share
            else:
                total += share * member.probabilities(X)
        return total
