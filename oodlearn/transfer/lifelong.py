"""The lifelong forest, after Vogelstein et al., "Omnidirectional transfer" (ProgLearn)."""

import copy
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from oodlearn.arguments import PROBABILITY, whole
from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.learner import CLASSIFIER, RANDOM_STATE, Learner
from oodlearn.learners.trees.ensembles import TreeEnsemble
from oodlearn.learners.trees.nodes import GINI, VARIANCE, Limits
from oodlearn.sampling.rows import Rows
from oodlearn.sampling.seeds import generator
from oodlearn.typing import Array, Seed


@dataclass
class _Stream(TreeEnsemble):
    has_met_target: bool = False


class LifelongForest(Learner):
    """Each domain grows its own trees, and the target's rows vote in the leaves of them all.

    A tree grows on a random share `max_samples` of its domain's rows. In the target's own trees
    only the other rows vote. An empty leaf votes uniformly. With no target rows, the sources'
    rows vote in their stead.

    Args:
        n_estimators: The number of trees for each domain.
        max_depth: The most splits from the root to a leaf.
        max_samples: The share of its domain's rows, or groups, that a tree grows on.
        random_state: A seed. In a sweep, None takes the trial's.
    """

    capabilities = replace(
        CLASSIFIER, needs_domain=True, uses_groups=True, missing_classes=True, continues=True
    )
    _rules: ClassVar = {
        "n_estimators": whole(1),
        "max_depth": whole(1),
        "max_samples": PROBABILITY,
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        n_estimators: int = 10,
        *,
        max_depth: int = 30,
        max_samples: float = 0.67,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_samples = max_samples
        self.random_state = random_state

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> TreeEnsemble:
        target = rows.is_target
        is_voter = target if target.any() else ~target
        voters, batches = rows.where(is_voter), []
        domains = [target, *(rows.domain == source for source in rows.sources())]
        for number, own in enumerate(domains):
            if own.any():
                ensemble, grown_on = self._grow(
                    rows.where(own), generator(self._seed(seed), number)
                )
                ballots = np.tile(voters.weights, (self.n_estimators, 1))
                if is_voter[own].all():
                    ballots[:, own[is_voter]] *= ~grown_on
                ensemble.recount(voters, ballots)
                batches += ensemble.batches
        return TreeEnsemble(batches, np.zeros(rows.X.shape[1], bool))

    def resume(
        self, hypothesis: Hypothesis | None, rows: Rows, seed: int, epochs: int | None
    ) -> Hypothesis:
        """The rows of one more domain. The target's vote only in the trees grown so far."""
        earlier = (
            hypothesis
            if isinstance(hypothesis, _Stream)
            else _Stream([], np.zeros(rows.X.shape[1], bool))
        )
        if earlier.has_met_target:
            return earlier
        ensemble, grown_on = self._grow(rows, generator(self._seed(seed), len(earlier.batches)))
        stream = _Stream(
            copy.deepcopy(earlier.batches) + ensemble.batches,
            earlier.categorical,
            bool(rows.is_target.any()),
        )
        ballots = np.tile(rows.weights, (sum(len(roots) for _, roots in stream.batches), 1))
        ballots[-self.n_estimators :] *= ~grown_on
        stream.recount(rows, ballots)
        return stream

    def _grow(self, rows: Rows, rng: np.random.Generator) -> tuple[TreeEnsemble, Array]:
        """One domain's trees, and which rows each grew on. Groups stay whole."""
        units = rows.units()
        count = int(units.max()) + 1
        chosen = np.tile(
            np.arange(count) < max(1, int(self.max_samples * count)), (self.n_estimators, 1)
        )
        grown_on = rng.permuted(chosen, axis=1).take(units, axis=1)
        weights = grown_on * rows.weights
        criterion = VARIANCE if rows.n_classes == 2 else GINI
        limits = Limits(criterion, int(self.max_depth), 2, 1, rows.X.shape[1])
        key = int(rng.integers(2**31))
        ensemble = TreeEnsemble.grow(
            rows, limits, key, self.n_estimators, lambda a, b: weights[a:b]
        )
        return ensemble, grown_on
