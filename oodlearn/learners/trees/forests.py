"""Random forests: trees on bootstrap rows, with random features at each split."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import FLAG, NONE, SHARE, one_of, whole
from oodlearn.fitting.learner import class_weighted, keep_parameters
from oodlearn.kernels import kernel
from oodlearn.kernels.random import random_key, random_share
from oodlearn.learners.trees.decision_trees import (
    CLASS_RULES,
    NUMBER_RULES,
    SHAPE_RULES,
    TREE_CLASSIFIER,
    TREE_REGRESSOR,
    TreeLearner,
)
from oodlearn.learners.trees.ensembles import TreeEnsemble
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array, ClassWeight, Seed

_RULES = SHAPE_RULES | {
    "n_estimators": whole(1),
    "bootstrap": FLAG,
    "max_samples": NONE | whole(1) | SHARE,
    "n_jobs": one_of(None, -1) | whole(1),
}


class _Forest(TreeLearner):
    n_estimators: int
    bootstrap: bool
    max_samples: Any
    n_jobs: int | None

    def check(self) -> None:
        super().check()
        if self.max_samples is not None and not self.bootstrap:
            raise ValueError("max_samples needs bootstrap=True.")

    def _grow(self, rows: Rows, key: int, categorical: Array | None) -> TreeEnsemble:
        rows = class_weighted(rows, self.class_weight)
        draws = self.max_samples or len(rows)
        draws = int(draws if isinstance(draws, Integral) else max(1, draws * rows.weights.sum()))
        cumulative = np.zeros(0) if rows.weight is None else rows.weight.cumsum()

        def weights(first: int, stop: int) -> Array:
            if self.bootstrap:
                return _bootstrap(len(rows), cumulative, draws, key, first, stop)
            return np.tile(rows.weights, (stop - first, 1))

        limits, count = self._limits(rows), self.n_estimators
        return TreeEnsemble.grow(rows, limits, key, count, weights, categorical, self.n_jobs)


class RandomForestClassifier(_Forest):
    """The mean of the trees' class shares. Rows are drawn in proportion to their weights.

    Args:
        n_estimators: The number of trees.
        criterion: "gini", "entropy" or "gain_ratio".
        max_depth: The most splits from the root to a leaf.
        min_samples_split: The fewest rows, or share of them, that a node needs to be split.
        min_samples_leaf: The fewest rows, or share of them, in a leaf.
        max_features: The features tried at each split: a number, a share, "sqrt", "log2" or None.
        bootstrap: Whether each tree draws its rows with replacement, or has them all.
        max_samples: How many rows each tree draws, or what share of their total weight.
        class_weight: A weight for each class, or "balanced" to make their totals equal.
        n_jobs: The number of threads.
        random_state: A seed. In a sweep, None takes the trial's.
    """

    capabilities = TREE_CLASSIFIER
    _rules: ClassVar = _RULES | CLASS_RULES

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: str | float | None = "sqrt",
        bootstrap: bool = True,
        max_samples: float | None = None,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        keep_parameters(locals())


class RandomForestRegressor(_Forest):
    """The mean of the trees' predictions. Rows are drawn in proportion to their weights.

    Args:
        n_estimators: The number of trees.
        criterion: Only "squared_error".
        max_depth: The most splits from the root to a leaf.
        min_samples_split: The fewest rows, or share of them, that a node needs to be split.
        min_samples_leaf: The fewest rows, or share of them, in a leaf.
        max_features: The features tried at each split: a number, a share, "sqrt", "log2" or None.
        bootstrap: Whether each tree draws its rows with replacement, or has them all.
        max_samples: How many rows each tree draws, or what share of their total weight.
        n_jobs: The number of threads.
        random_state: A seed. In a sweep, None takes the trial's.
    """

    capabilities = TREE_REGRESSOR
    _rules: ClassVar = _RULES | NUMBER_RULES

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: str | float | None = 1.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        keep_parameters(locals())


@kernel
def _bootstrap(rows: int, cumulative: Array, draws: int, key: int, first: int, stop: int) -> Array:
    """How often each tree draws each row. `cumulative` holds their summed weights, if any."""
    counts = np.zeros((stop - first, rows))
    for tree in range(first, stop):
        own_key = random_key(key, -1 - tree)
        for draw in range(draws):
            share = random_share(own_key, draw)
            if len(cumulative):
                counts[tree - first, np.searchsorted(cumulative, share * cumulative[-1])] += 1
            else:
                counts[tree - first, int(share * rows)] += 1
    return counts
