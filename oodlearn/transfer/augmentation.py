"""Daumé's "frustratingly easy domain adaptation"."""

from dataclasses import dataclass, replace

import numpy as np

from oodlearn.fitting.hypotheses import Hypothesis, Stacked, Transformed, transformed
from oodlearn.fitting.protocol import Capabilities
from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import add_scaled
from oodlearn.sampling.features import MATRIX
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.transfer.base import Transfer
from oodlearn.typing import Array, Estimator


class FeatureAugmentation(Transfer):
    """A shared copy of the features, and a copy with an intercept for each domain.

    A row is zero in the other domains' copies, so a penalised learner shares what the domains
    have in common. New rows are taken to be the target's. With no target rows there is only
    the shared copy.

    Args:
        learner: Any learner. One with a penalty gains most.
    """

    def __init__(self, learner: Estimator) -> None:
        self.learner = learner

    @property
    def capabilities(self) -> Capabilities:
        return replace(super().capabilities, accepts=MATRIX)

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        if not rows.is_target.any():
            return self._inner.train(rows, seed)
        rows, copies = self._augment(rows)
        start = (
            start.inner if isinstance(start, Transformed) and start.transform == copies else None
        )
        return transformed(self._inner.train(rows, seed, start), copies)

    def train_nest(self, nest: Nest) -> Stacked | None:
        # A cell that lacks a source has its copy too, all zeros, which these learners ignore.
        if not (self._inner.capabilities.linear or self._inner.capabilities.rotation_invariant):
            return None
        rows, copies = self._augment(nest.rows)
        stacked = self._inner.train_nest(replace(nest, rows=rows))
        if stacked is None:
            return None
        return Stacked(
            Transformed(stacked.hypothesis, copies), stacked.holds & (nest.n > 0)[:, None]
        )

    def _augment(self, rows: Rows) -> tuple[Rows, _Copies]:
        can = self._inner.capabilities
        copies = _Copies(1 + len(rows.sources()), can.linear and can.rotation_invariant)
        slot = rows.by_source(np.arange(1, copies.domains), 0)
        more = None if rows.unlabelled is None else copies(rows.unlabelled)
        return rows.with_features(copies(rows.X, slot), "matrix", more), copies


@dataclass
class _Copies:
    domains: int
    compact: bool  # Turned so that one copy fewer gives the same inner products.

    def __call__(self, X: Array, slot: Array | None = None) -> Array:
        """`slot` numbers each row's domain. The target's is 0."""
        mix: Array = np.column_stack([np.ones(self.domains), np.eye(self.domains)])
        mix = np.linalg.cholesky(mix @ mix.T) if self.compact else mix
        return _copy(X, np.zeros(len(X), np.int64) if slot is None else slot, mix)


@kernel
def _copy(X: Array, slot: Array, mix: Array) -> Array:
    """Each row times each factor in its domain's line of `mix`, then its domain's indicator."""
    (domains, copies), d = mix.shape, X.shape[1]
    augmented = np.zeros((len(X), copies * d + domains))
    for i in range(len(X)):
        for copy in range(copies):
            add_scaled(augmented[i, copy * d : (copy + 1) * d], mix[slot[i], copy], X[i])
        augmented[i, copies * d + slot[i]] = 1.0
    return augmented
