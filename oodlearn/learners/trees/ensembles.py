"""Grown trees, as a hypothesis."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from oodlearn.fitting.hypotheses import Averaging
from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import transpose_into
from oodlearn.learners.trees.nodes import Columns, Limits, Nodes
from oodlearn.learners.trees.splitting import grow_trees
from oodlearn.sampling.rows import Rows
from oodlearn.typing import Array

NODES_AT_A_TIME = 2**18
CACHED_ENTRIES = 2**18  # Of X. A copy fetches them in order, before every tree reads them.
FEW_NODES = 200  # In a tree. With fewer, it is quicker to test every row at each than to walk.
STRIP = 512  # Rows that are tested so at a time.
LANES = 16  # Rows that walk down a tree together, so that the processor overlaps their steps.


@dataclass
class TreeEnsemble(Averaging):
    """The mean of some trees. They are held in batches of nodes, each with its roots."""

    batches: list[tuple[Nodes, Array]]
    categorical: Array

    @classmethod
    def grow(
        cls,
        rows: Rows,
        limits: Limits,
        key: int,
        count: int,
        weights: Callable[[int, int], Array],
        categorical: Array | None = None,
        n_jobs: int | None = None,
    ) -> TreeEnsemble:
        """`count` trees. `weights(first, stop)` gives the row weights of those trees."""
        categorical = np.zeros(rows.X.shape[1], bool) if categorical is None else categorical
        columns = Columns.of(rows.X, categorical)
        return cls.grow_on(columns, rows, limits, key, np.arange(count), weights, n_jobs)

    @classmethod
    def grow_on(
        cls,
        columns: Columns,
        rows: Rows,
        limits: Limits,
        key: int,
        numbers: Array,
        weights: Callable[[int, int], Array],
        n_jobs: int | None = None,
    ) -> TreeEnsemble:
        """`grow` from sorted columns. A tree's number, with the key, decides its random draws."""
        categorical, count = columns.categorical, len(numbers)
        slot = (rows.y if rows.n_classes else np.zeros(len(rows))).astype(np.uint32)
        y, width = rows.y.astype(float), max(rows.n_classes, 1)
        most_nodes = (4 if categorical.any() else 2) * len(rows)
        step = max(1, NODES_AT_A_TIME // (most_nodes * width))

        def grow_batch(first: int) -> tuple[Nodes, Array]:
            batch = weights(first, min(first + step, count))
            size = most_nodes * len(batch)
            feature, child = np.empty((2, size), np.uint32)
            block = np.empty((2 + width, size))  # As one, the allocator keeps it for the next fit.
            nodes = Nodes(feature, block[0], child, block[1], block[2:].reshape(size, width))
            roots = grow_trees(columns, slot, y, batch, limits, key, numbers[first:], nodes)
            return Nodes(*(column[: roots[-1]].copy() for column in nodes)), roots[:-1]

        firsts = range(0, count, step)
        if n_jobs in (None, 1):
            return cls([grow_batch(first) for first in firsts], categorical)
        threads = Parallel(n_jobs, require="sharedmem")
        return cls(threads(delayed(grow_batch)(first) for first in firsts), categorical)

    def leaves(self, X: Array) -> Iterator[tuple[Nodes, Array]]:
        """For each batch, the leaf that each of its trees puts each row in."""
        categorical = self.categorical if self.categorical.any() else None
        for nodes, roots in self.batches:
            step = max(1, 2**22 // len(X))
            for first in range(0, len(roots), step):
                yield nodes, _descend(X, *nodes[:3], roots[first:], step, categorical)

    def recount(self, voters: Rows, ballots: Array) -> None:
        """Give each leaf the class shares of the voters in it, or equal shares if it has none.

        `ballots` is trees × voters: the weight of each in each tree.
        """
        for nodes, _ in self.batches:
            nodes.value[:] = 0
        first = 0
        for nodes, leaves in self.leaves(voters.X):
            places = leaves.astype(np.intp) * voters.n_classes + voters.y
            own, first = ballots[first : first + len(leaves)], first + len(leaves)
            nodes.value.reshape(-1)[:] += np.bincount(places.ravel(), own.ravel(), nodes.value.size)
        for nodes, _ in self.batches:
            nodes.value[nodes.value.sum(axis=1) == 0] = 1
            nodes.value[:] /= nodes.value.sum(axis=1, keepdims=True)

    def means(self, X: Array) -> Array:
        total = np.zeros((len(X), self.batches[0][0].value.shape[1]))
        step = max(1024, CACHED_ENTRIES // X.shape[1])
        for rows in (slice(first, first + step) for first in range(0, len(X), step)):
            for nodes, leaves in self.leaves(X[rows].copy()):
                _add_values(total[rows], nodes.value, leaves)
        return total / sum(len(roots) for _, roots in self.batches)


@dataclass
class TreePerCell(Averaging):
    """For a whole nest. `tree` says which of the ensemble's trees is each cell's."""

    trees: TreeEnsemble
    tree: Array

    def means(self, X: Array) -> Array:
        values = [nodes.value.take(leaves, axis=0) for nodes, leaves in self.trees.leaves(X)]
        return np.concatenate(values).take(self.tree, axis=0)


@kernel
def _sift(
    X: Array, feature: Array, threshold: Array, child: Array, roots: Array, leaves: Array
) -> None:
    """Each inner node in turn tests every row, a vector at a time, and moves those at it."""
    width = min(STRIP, (len(X) + 63) & -64)
    columns, at = np.zeros((X.shape[1], width)), np.empty(width, np.uint32)
    for first in range(0, len(X), width):
        transpose_into(columns, X[first : first + width])
        for tree in range(len(leaves)):
            at.fill(roots[tree])
            stop = roots[tree + 1] if tree + 1 < len(roots) else len(child)
            for node in range(roots[tree], stop):
                f, limit, left = feature[node], threshold[node], child[node]
                for i in range(width if left != node else 0):
                    to = np.uint32(left + np.uint32(columns[f, i] > limit))
                    at[i] = to if at[i] == np.uint32(node) else at[i]
            for i in range(np.uint64(min(width, len(X) - first))):
                leaves[tree, np.uint64(first) + i] = at[i]


@kernel
def _descend(
    X: Array,
    feature: Array,
    threshold: Array,
    child: Array,
    roots: Array,
    most: int,
    categorical: Array | None,
) -> Array:
    """The leaves, as trees × rows, of the first `most` trees."""
    leaves = np.empty((min(most, len(roots)), len(X)), np.uint32)
    size = (roots[most] if most < len(roots) else len(child)) - roots[0]
    repays_columns = len(X) >= 64 and X.shape[1] <= min(size // 8, 64)
    if categorical is None and repays_columns and size < FEW_NODES * len(leaves):
        _sift(X, feature, threshold, child, roots, leaves)
        return leaves
    for tree in range(len(leaves)):
        at = leaves[tree]
        at.fill(roots[tree])
        for first in range(0, len(X), LANES):
            moved = True
            while moved:
                moved = False
                for i in range(np.uint64(first), np.uint64(min(first + LANES, len(X)))):
                    node = at[i]
                    right = X[i, feature[node]] > threshold[node]
                    if categorical is not None and categorical[feature[node]]:
                        right = X[i, feature[node]] != threshold[node] and child[node] != node
                    at[i] = child[node] + np.uint32(right)
                    moved |= child[node] != node
    return leaves


@kernel
def _add_values(total: Array, value: Array, leaves: Array) -> None:
    for tree in range(len(leaves)):
        for k in range(total.shape[1]):
            for i in range(len(total)):
                total[i, k] += value[leaves[tree, i], k]
