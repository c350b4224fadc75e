"""Join the total weights, means and scatter matrices of two sets of rows."""

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.typing import Array

Moment = tuple[float, Array, Array]


@kernel
def join(one: Moment, other: Moment, mean: Array, scatter: Array) -> float:
    """Chan's update. Unlike raw sums it keeps a constant column's scatter at zero."""
    (weight, centre, own), (more, more_centre, more_own) = one, other
    share = more / (weight + more) if more else 0.0
    for a in range(len(mean)):
        pull = (more_centre[a] - centre[a]) * weight * share
        for b in range(len(mean)):
            scatter[a, b] = own[a, b] + more_own[a, b] + pull * (more_centre[b] - centre[b])
    for a in range(len(mean)):
        mean[a] = centre[a] + share * (more_centre[a] - centre[a])
    return weight + more


@kernel
def of_cell(weight: Array, mean: Array, scatter: Array, sizes: int, cell: int) -> Moment:
    """Given those of a nest's first rows: for each of its `sizes` n, and then for each m."""
    i, j = cell // (len(weight) - sizes), sizes + cell % (len(weight) - sizes)
    centre, own = np.empty(mean.shape[1]), np.empty(scatter.shape[1:])
    sides = (weight[i], mean[i], scatter[i]), (weight[j], mean[j], scatter[j])
    return join(*sides, centre, own), centre, own
