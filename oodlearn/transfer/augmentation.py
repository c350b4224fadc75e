"""Daumé's "frustratingly easy domain adaptation"."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oodlearn.hypotheses import Hypothesis, Stacked, Transformed, transformed
from oodlearn.samples import Array, Nest, Rows
from oodlearn.training import train, train_nest
from oodlearn.transfer.base import Transfer


class FeatureAugmentation(Transfer):
    """A shared copy of the features, and a copy with an intercept for each domain.

    A row is zero in the other domains' copies, so a penalised learner shares what the domains
    have in common. New rows are taken to be the target's. With no target rows there is only
    the shared copy.
    """

    def __init__(self, learner: Any) -> None:
        self.learner = learner

    def _train(self, rows: Rows, seed: int, start: Any) -> Hypothesis:
        if not rows.is_target.any():
            return train(self._inner, rows, seed)
        rows, copies = _augment(rows)
        start = (
            start.inner if isinstance(start, Transformed) and start.transform == copies else None
        )
        return transformed(train(self._inner, rows, seed, start), copies)

    def _train_nest(self, nest: Nest, standardize: bool = False) -> Stacked | None:
        if standardize:
            return None
        # A cell that lacks a source has its copy too, all zeros. No nested learner minds that.
        rows, copies = _augment(nest.rows)
        stacked = train_nest(self._inner, replace(nest, rows=rows))
        if stacked is None:
            return None
        return Stacked(
            Transformed(stacked.hypothesis, copies), stacked.holds & (nest.n > 0)[:, None]
        )


@dataclass
class _Copies:
    domains: int

    def __call__(self, X: Array, slot: Array | int = 0) -> Array:
        own = np.zeros((len(X), self.domains, X.shape[1] + 1))
        own[np.arange(len(X)), slot] = np.column_stack([X, np.ones(len(X))])
        return np.hstack([X, own.reshape(len(X), -1)])


def _augment(rows: Rows) -> tuple[Rows, _Copies]:
    copies = _Copies(1 + len(rows.sources()))
    return rows.with_features(
        copies(rows.X, rows.by_source(np.arange(1, copies.domains), 0))
    ), copies
