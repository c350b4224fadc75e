"""Grow decision trees. Features are sorted once, and a node orders its rows by their ranks."""

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.bits import lowest_bit
from oodlearn.kernels.random import random_below, random_key
from oodlearn.learners.trees.nodes import GAIN_RATIO, GINI, VARIANCE, Columns, Limits, Nodes
from oodlearn.typing import Array

ROUNDING = 1e-12  # Splits that differ by less tie, and the first wins.
ROW, LEVEL, RANK = range(3)  # Lines of `ranked`: a node's sorted rows and levels, and scratch.
MARKING, MARKED, BEFORE, WORDS = range(4)  # Lines of `bits`.


@kernel
def _count_ones(bits: int) -> int:
    count = 0
    while bits:  # This compiles to one instruction.
        bits, count = bits & (bits - 1), count + 1
    return count


@kernel
def _close_word(bits: Array, word: int, count: int) -> int:
    marks = bits[MARKING, word]
    bits[MARKING, word], bits[MARKED, word], bits[BEFORE, word] = 0, marks, count
    return count + _count_ones(marks)


@kernel
def _sort(
    level: Array,
    rank: Array,
    f: int,
    rows: Array,
    start: int,
    stop: int,
    bits: Array,
    ranked: Array,
) -> None:
    """Each row marks the bit of its rank, and its place is the number of marks before that.

    If the rows are few, a second tier of bits marks the words that are worth counting.
    """
    size, words, count = np.uint64(stop - start), bits.shape[1], 0
    few = stop - start < words // 2
    for i in range(size):
        ranked[RANK, i] = position = rank[f, rows[np.uint64(start) + i]]
        bits[MARKING, position >> 6] |= 1 << (position & 63)
        if few:
            bits[WORDS, position >> 12] |= 1 << ((position >> 6) & 63)
    for top in range((words + 63) >> 6 if few else 0):
        marked, bits[WORDS, top] = bits[WORDS, top], 0
        while marked:
            count = _close_word(bits, np.uint64((top << 6) + lowest_bit(marked)), count)
            marked &= marked - 1
    for word in range(0 if few else words):
        count = _close_word(bits, word, count)
    for i in range(size):
        position = ranked[RANK, i]
        earlier = bits[MARKED, position >> 6] & ((1 << (position & 63)) - 1)
        to = np.uint64(bits[BEFORE, position >> 6] + _count_ones(earlier))
        ranked[ROW, to], ranked[LEVEL, to] = rows[np.uint64(start) + i], level[f, position]


@kernel
def _x_log_x(x: float) -> float:
    return x * np.log(x) if x > 1e-300 else 0.0


@kernel
def _term(x: float, criterion: int) -> float:
    return x * x if criterion <= GINI else _x_log_x(x)


@kernel
def _purity(terms: float, weight: float, criterion: int) -> float:
    """Minus a branch's impurity times its weight, up to a constant."""
    return terms / max(weight, 1e-300) if criterion <= GINI else terms - _x_log_x(weight)


@kernel
def _cut_by_variance(
    ranked: Array, size: int, y: Array, w: Array, weight: float, mean: float, leaf: int
) -> tuple[float, int]:
    """The greatest fall in squared error, and how many rows go left for it."""
    best, cut, left, excess = -1.0, 0, 0.0, 0.0
    for i in range(np.uint64(size - leaf)):
        row = ranked[ROW, i]
        left += w[row]
        excess += w[row] * (y[row] - mean)
        gain = excess * excess / max(left * (weight - left), 1e-300)
        differ = ranked[LEVEL, i] < ranked[LEVEL, i + np.uint64(1)]
        gain = gain if differ & (np.int64(i) + 1 >= leaf) else -1.0
        cut = np.int64(i) + 1 if gain > best else cut  # type: ignore[assignment]
        best = max(best, gain)
    return best * weight, cut


@kernel
def _cut_by_classes(
    ranked: Array,
    size: int,
    slot: Array,
    w: Array,
    weight: float,
    totals: Array,
    sums: Array,
    criterion: int,
    leaf: int,
) -> tuple[float, int]:
    best, cut, best_left, left, left_terms, right_terms = -np.inf, 0, 0.0, 0.0, 0.0, 0.0
    for k in range(len(totals)):
        sums[0, k], sums[1, k], sums[2, k] = 0.0, 0.0, _term(totals[k], criterion)
        right_terms += sums[2, k]
    unsplit = _purity(right_terms, weight, criterion)
    for i in range(size - leaf):
        row = ranked[ROW, i]
        k = slot[row]
        left += w[row]
        sums[0, k] += w[row]
        on_left, on_right = _term(sums[0, k], criterion), _term(totals[k] - sums[0, k], criterion)
        left_terms += on_left - sums[1, k]
        right_terms += on_right - sums[2, k]
        sums[1, k], sums[2, k] = on_left, on_right
        if i + 1 >= leaf and ranked[LEVEL, i] < ranked[LEVEL, i + 1]:
            purity = _purity(left_terms, left, criterion)
            purity += _purity(right_terms, weight - left, criterion)
            if purity > best + ROUNDING * weight:
                best, cut, best_left = purity, i + 1, left
    gain = max(best - unsplit, 0.0)
    if criterion == GAIN_RATIO:
        gain /= max(_x_log_x(weight) - _x_log_x(best_left) - _x_log_x(weight - best_left), 1e-300)
    return gain, cut


@kernel
def _branch_by_value(
    ranked: Array,
    size: int,
    slot: Array,
    y: Array,
    w: Array,
    weight: float,
    totals: Array,
    sums: Array,
    criterion: int,
    leaf: int,
) -> tuple[float, int]:
    """The gain of a branch for each category, and 0 for the cut if one would be too small."""
    gain, spread, branch, first, terms = 0.0, _x_log_x(weight), 0.0, 0, 0.0
    for k in range(len(totals)):
        sums[0, k] = 0.0
        terms += _term(totals[k], criterion)
    gain -= _purity(terms, weight, criterion)
    for i in range(size):
        row = ranked[ROW, i]
        sums[0, slot[row]] += w[row] * (y[row] if len(totals) == 1 else 1.0)
        branch += w[row]
        if i + 1 == size or ranked[LEVEL, i] < ranked[LEVEL, i + 1]:
            if i + 1 - first < leaf:
                return 0.0, 0
            terms = 0.0
            for k in range(len(totals)):
                terms += _term(sums[0, k], criterion)
                sums[0, k] = 0.0
            gain += _purity(terms, branch, criterion)
            spread -= _x_log_x(branch)
            branch, first = 0.0, i + 1
    if criterion == VARIANCE and len(totals) == 2:
        gain /= 2  # Gini's index is twice the variance.
    return max(gain, 0.0) / (max(spread, 1e-300) if criterion == GAIN_RATIO else 1.0), size


@kernel
def _summarise(
    rows: Array, start: int, stop: int, slot: Array, y: Array, w: Array, totals: Array
) -> tuple[float, bool]:
    """Fill in the totals of a node. Returns its weight, and whether its labels differ."""
    weight, mixed = 0.0, False
    for k in range(len(totals)):
        totals[k] = 0.0
    for i in range(np.uint64(start), np.uint64(stop)):
        row = rows[i]
        weight += w[row]
        totals[slot[row]] += w[row] * (y[row] if len(totals) == 1 else 1.0)
        mixed |= y[row] != y[rows[start]]
    return weight, mixed


@kernel
def _count_two_classes(
    rows: Array, start: int, stop: int, y: Array, w: Array, totals: Array
) -> tuple[float, bool]:
    """`_summarise` for whole weights, whose sums are exact in any order."""
    weight, ones = 0.0, 0.0
    for i in range(np.uint64(start), np.uint64(stop)):
        weight, ones = weight + w[rows[i]], ones + w[rows[i]] * y[rows[i]]
    totals[0], totals[1] = weight - ones, ones
    return weight, 0 < ones < weight


@kernel
def _push(pending: Array, top: int, task: tuple) -> int:
    """Stack a node with the start and stop of its rows, and its depth."""
    pending[top, 0], pending[top, 1], pending[top, 2], pending[top, 3] = task
    return top + 1


@kernel
def _add_chain(
    X: Array, rows: Array, parent: tuple, f: int, nodes: Nodes, free: int, pending: Array
) -> int:
    """A branch for each category of the parent's sorted rows. Returns how many there are."""
    feature, threshold, child, weights, value = nodes
    node, first, stop, depth = parent
    added = 0
    for i in range(first + 1, stop + 1):
        if i == stop or X[rows[i], f] > X[rows[first], f]:
            feature[node], threshold[node], child[node] = f, X[rows[first], f], free
            added = _push(pending, added, (free, first, i, depth + 1))
            for k in range(value.shape[1]):
                value[free + 1, k] = value[node, k]
            node, first, free = free + 1, i, free + 2
            feature[node], threshold[node], child[node], weights[node] = 0, np.inf, node, 0.0
    return added


@kernel
def _grow_tree(
    columns: Columns,
    slot: Array,
    y: Array,
    w: Array,
    limits: Limits,
    key: int,
    nodes: Nodes,
    root: int,
) -> int:
    """Grow one tree from node `root` on, and return the first node that it leaves unused."""
    X, level, rank, categorical = columns
    feature, threshold, child, weights, value = nodes
    criterion, leaf = limits.criterion, limits.leaf
    rows, count, counts = np.empty(len(w), np.uint32), 0, value.shape[1] == 2
    for row in range(len(w)):
        rows[count] = row
        count += w[row] > 0
        counts &= w[row] == np.floor(min(w[row], 2.0**20))  # Whole, and sure to sum exactly.
    ranked, best_rows = np.empty((3, len(w)), np.uint32), np.empty(count, np.uint32)
    candidates = np.arange(len(level))
    bits = np.zeros((4, (len(w) + 63) >> 6), np.int64)
    totals, sums = np.empty(value.shape[1]), np.empty((3, value.shape[1]))
    pending, free, draws = np.empty((count + 1, 4), np.int64), root + 1, 0
    top = _push(pending, 0, (root, 0, count, 0))
    while top:
        top -= 1
        node, depth = pending[top, 0], pending[top, 3]
        start, stop = pending[top, 1], pending[top, 2]
        size = stop - start
        if counts:
            weight, mixed = _count_two_classes(rows, start, stop, y, w, totals)
        else:
            weight, mixed = _summarise(rows, start, stop, slot, y, w, totals)
        feature[node], threshold[node], child[node], weights[node] = 0, np.inf, node, weight
        for k in range(len(totals)):
            value[node, k] = totals[k] / weight
        if not mixed or depth >= limits.depth or size < max(limits.split, 2 * leaf):
            continue

        best, chosen, cut, tried = -1.0, 0, 0, 0
        for place in range(len(candidates)):
            other = place + random_below(key, draws, len(candidates) - place)
            f, draws = candidates[other], draws + 1
            candidates[other], candidates[place] = candidates[place], f
            _sort(level, rank, f, rows, start, stop, bits, ranked)
            if ranked[LEVEL, 0] == ranked[LEVEL, size - 1]:
                continue
            if categorical[f]:
                gain, at = _branch_by_value(
                    ranked, size, slot, y, w, weight, totals, sums, criterion, leaf
                )
            elif criterion == VARIANCE:
                mean = totals[-1] / weight
                gain, at = _cut_by_variance(ranked, size, y, w, weight, mean, leaf)
            else:
                gain, at = _cut_by_classes(
                    ranked, size, slot, w, weight, totals, sums, criterion, leaf
                )
            if at and gain > best * (1 + ROUNDING):
                best, chosen, cut = gain, f, at
                for i in range(size):
                    best_rows[i] = ranked[ROW, i]
            tried += 1
            if tried == limits.features or (size == 2 and cut):
                break
        if not cut:
            continue

        for i in range(size):
            rows[np.uint64(start + i)] = best_rows[i]
        if categorical[chosen]:
            parent = node, start, stop, depth
            added = _add_chain(X, rows, parent, chosen, nodes, free, pending[top:])
            free, top = free + 2 * added, top + added
            continue
        low, high = X[rows[start + cut - 1], chosen], X[rows[start + cut], chosen]
        middle = low / 2 + high / 2
        feature[node], child[node] = chosen, free
        threshold[node] = middle if middle < high else low
        top = _push(pending, top, (free + 1, start + cut, stop, depth + 1))
        top = _push(pending, top, (free, start, start + cut, depth + 1))
        free += 2
    return free


@kernel
def grow_trees(
    columns: Columns,
    slot: Array,
    y: Array,
    weights: Array,
    limits: Limits,
    key: int,
    numbers: Array,
    nodes: Nodes,
) -> Array:
    """A tree for each row of `weights`. Returns their roots, then the number of nodes."""
    roots = np.zeros(len(weights) + 1, np.int64)
    for tree in range(len(weights)):
        own_key = random_key(key, numbers[tree])
        roots[tree + 1] = _grow_tree(
            columns, slot, y, weights[tree], limits, own_key, nodes, roots[tree]
        )
    return roots
