"""Decision trees, and what they share with forests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from oodlearn.arguments import NONE, SHARE, one_of, whole
from oodlearn.fitting.hypotheses import Constant, Hypothesis, Stacked, Transformed
from oodlearn.fitting.learner import (
    CLASS_WEIGHT,
    CLASSIFIER,
    RANDOM_STATE,
    REGRESSOR,
    Learner,
    class_weighted,
    keep_parameters,
)
from oodlearn.learners.trees.ensembles import TreeEnsemble, TreePerCell
from oodlearn.learners.trees.nodes import ENTROPY, GAIN_RATIO, GINI, VARIANCE, Columns, Limits
from oodlearn.sampling.features import as_matrix
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array, ClassWeight, Seed

MOST_SHARED = 2**14  # Rows of a nest, times its classes, whose trees are all held at once.
CRITERIA = {
    "squared_error": VARIANCE,
    "gini": GINI,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "gain_ratio": GAIN_RATIO,
}
SHAPE_RULES = {
    "max_depth": NONE | whole(1),
    "min_samples_split": whole(2) | SHARE,
    "min_samples_leaf": whole(1) | SHARE,
    "max_features": one_of(None, "sqrt", "log2") | whole(1) | SHARE,
    "random_state": RANDOM_STATE,
}
CLASS_RULES = {"criterion": one_of(*list(CRITERIA)[1:]), "class_weight": CLASS_WEIGHT}
NUMBER_RULES = {"criterion": one_of("squared_error")}
TREE_CLASSIFIER = replace(CLASSIFIER, accepts=frozenset({"matrix", "frame"}))
TREE_REGRESSOR = replace(REGRESSOR, accepts=TREE_CLASSIFIER.accepts)


class TreeLearner(Learner):
    """A pandas categorical column gets a branch for each of its values."""

    criterion: str
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    max_features: Any
    class_weight: Any = None

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the fall in impurity, averaged over the trees."""
        importances = np.zeros(self.n_features_in_)
        for nodes, roots in getattr(self._layers()[-1], "batches", []):
            inner = np.flatnonzero(nodes.child != np.arange(len(nodes.child)))
            parent, falls = nodes.value[inner], np.zeros(len(inner))
            for child in (nodes.child[inner], nodes.child[inner] + 1):
                value = nodes.value[child]
                by_entropy = CRITERIA[self.criterion] >= ENTROPY
                distances = rel_entr(value, parent) if by_entropy else (value - parent) ** 2
                falls += nodes.weight[child] * distances.sum(axis=1)
            tree = roots.searchsorted(inner, "right") - 1
            shares = falls / np.maximum(np.bincount(tree, falls)[tree], 1e-300)
            importances += np.bincount(nodes.feature[inner], shares, len(importances))
        return importances / (importances.sum() or 1)

    def _limits(self, rows: Rows) -> Limits:
        def count(value: float) -> int:
            return int(value) if isinstance(value, Integral) else math.ceil(value * len(rows))

        d, features = rows.X.shape[1], self.max_features
        if not isinstance(features, Integral):
            named = {None: d, "sqrt": d**0.5, "log2": math.log2(d)}
            features = named[features] if features in named else features * d
        criterion = CRITERIA[self.criterion]
        return Limits(
            VARIANCE if criterion == GINI and rows.n_classes == 2 else criterion,
            int(self.max_depth or len(rows)),
            count(self.min_samples_split),
            count(self.min_samples_leaf),
            max(1, int(features)),
        )

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        if rows.form == "matrix":
            return self._grow(rows, self._seed(seed), None)
        codes = _CategoryCodes.of(rows.X)
        categorical = np.isin(np.arange(rows.X.shape[1]), list(codes.categories))
        grown = self._grow(rows.with_features(codes(rows.X)), self._seed(seed), categorical)
        return Transformed(grown, codes)

    def _grow(self, rows: Rows, key: int, categorical: Array | None) -> TreeEnsemble:
        raise NotImplementedError

    @property
    def categories_(self) -> dict[int, pd.Index]:
        """The values of each categorical column, by its position."""
        layers = (getattr(each, "transform", None) for each in self._layers())
        return next((each.categories for each in layers if isinstance(each, _CategoryCodes)), {})

    def _layers(self) -> list[Any]:
        """The hypothesis, and each one inside it down to the trees."""
        layers = [self._fitted()]
        while hasattr(layers[-1], "inner"):
            layers.append(layers[-1].inner)
        return layers


@dataclass
class _CategoryCodes:
    categories: dict[int, pd.Index]

    @classmethod
    def of(cls, X: pd.DataFrame) -> _CategoryCodes:
        return cls({i: kind.categories for i, kind in enumerate(X.dtypes) if kind == "category"})

    def __call__(self, X: Any) -> Array:
        if self.categories:
            if not isinstance(X, pd.DataFrame):
                raise ValueError("This tree has categorical columns, so X needs the same columns.")
            X = X.copy()
            for i, categories in self.categories.items():  # A missing or new value is -1.
                X.isetitem(i, categories.get_indexer(X.iloc[:, i]))
        return as_matrix(X)


class _DecisionTree(TreeLearner):
    def _grow(self, rows: Rows, key: int, categorical: Array | None) -> TreeEnsemble:
        weights = class_weighted(rows, self.class_weight).weights[None]
        return TreeEnsemble.grow(rows, self._limits(rows), key, 1, lambda *_: weights, categorical)

    def train_nest(self, nest: Nest) -> Stacked | None:
        """A cell's tree is that of all the rows, sorted once, with no weight on those it lacks."""
        rows, holds = nest.rows, nest.complete()
        sizes = self.min_samples_split, self.min_samples_leaf
        by_cell = self.class_weight is not None or not all(isinstance(s, Integral) for s in sizes)
        large = len(rows) * max(rows.n_classes, 1) > MOST_SHARED
        if rows.form != "matrix" or by_cell or large or not holds.any():
            return None
        columns, weight = Columns.of(rows.X, np.zeros(rows.X.shape[1], bool)), rows.weights
        # A cell's own sort may order tied rows otherwise, and rounding then pick another split.
        if not (columns.ties_agree(rows.y.astype(float)) and columns.ties_agree(weight)):
            return None
        i, j = holds.nonzero()

        def weights(first: int, stop: int) -> Array:
            own = np.arange(nest.n[-1]) < nest.n[i[first:stop], None]
            return np.hstack([own, np.arange(nest.m[-1]) < nest.m[j[first:stop], None]]) * weight

        key, numbers = self._seed(nest.seed), np.zeros(len(i), np.int64)
        trees = TreeEnsemble.grow_on(columns, rows, self._limits(rows), key, numbers, weights)
        return Stacked(TreePerCell(trees, holds.cumsum() - 1), holds)

    def get_depth(self) -> int:
        return max(depth for depth, _ in self._lines())

    def get_n_leaves(self) -> int:
        return sum(text.startswith("→") for _, text in self._lines())

    def to_text(self) -> str:
        """The tree's rules, a line for each branch and leaf."""
        return "\n".join("    " * depth + text for depth, text in self._lines())

    def _lines(self) -> Iterator[tuple[int, str]]:
        ensemble = self._fitted()
        if isinstance(ensemble, Constant):
            yield 0, f"→ {self.classes_[ensemble.counts.argmax()]}"
            return
        nodes = self._layers()[-1].batches[0][0]
        classes = getattr(self, "classes_", np.zeros(0))[getattr(ensemble, "present", slice(None))]
        pending: list[tuple[int, Any]] = [(0, 0)]
        while pending:
            depth, node = pending.pop()
            if isinstance(node, str):
                yield depth, node
            elif nodes.child[node] == node:
                value = nodes.value[node]
                answer = classes[value.argmax()] if len(classes) else f"{value[0]:.4g}"
                yield depth, f"→ {answer} (weight {nodes.weight[node]:g})"
            else:
                for test, child in reversed(list(self._branches(nodes, node))):
                    pending += [(depth + 1, child), (depth, test)]

    def _branches(self, nodes: Any, node: int) -> Iterator[tuple[str, int]]:
        feature, child = int(nodes.feature[node]), int(nodes.child[node])
        name = (
            self.feature_names_in_[feature] if hasattr(self, "feature_names_in_") else f"x{feature}"
        )
        if feature not in self.categories_:
            yield f"{name} <= {nodes.threshold[node]:.6g}", child
            yield f"{name} > {nodes.threshold[node]:.6g}", child + 1
            return
        values = [*self.categories_[feature], "(missing)"]
        while (child := int(nodes.child[node])) != node:
            yield f"{name} = {values[int(nodes.threshold[node])]}", child
            node = child + 1


class DecisionTreeClassifier(_DecisionTree):
    """CART by `gini`, `entropy` or `gain_ratio`.

    Under `gain_ratio`, as in C4.5, each feature's threshold is the one of most gain, and features
    are compared by that gain over the entropy of the branch sizes.

    Args:
        criterion: "gini", "entropy" or "gain_ratio".
        max_depth: The most splits from the root to a leaf.
        min_samples_split: The fewest rows, or share of them, that a node needs to be split.
        min_samples_leaf: The fewest rows, or share of them, in a leaf.
        max_features: The features tried at each split: a number, a share, "sqrt", "log2" or None.
        class_weight: A weight for each class, or "balanced" to make their totals equal.
        random_state: A seed. In a sweep, None takes the trial's.
    """

    capabilities = TREE_CLASSIFIER
    _rules: ClassVar = SHAPE_RULES | CLASS_RULES

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: str | float | None = None,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
    ) -> None:
        keep_parameters(locals())


class DecisionTreeRegressor(_DecisionTree):
    """CART by squared error.

    Args:
        criterion: Only "squared_error".
        max_depth: The most splits from the root to a leaf.
        min_samples_split: The fewest rows, or share of them, that a node needs to be split.
        min_samples_leaf: The fewest rows, or share of them, in a leaf.
        max_features: The features tried at each split: a number, a share, "sqrt", "log2" or None.
        random_state: A seed. In a sweep, None takes the trial's.
    """

    capabilities = TREE_REGRESSOR
    _rules: ClassVar = SHAPE_RULES | NUMBER_RULES

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: str | float | None = None,
        random_state: Seed = None,
    ) -> None:
        keep_parameters(locals())
