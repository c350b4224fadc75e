"""The design matrix Z of a linear rule, as columns × rows. A large one is made strip by strip.

Its columns are the features less `centre`, times `unit`, and last the intercept's, all `one`.
"""

from typing import NamedTuple

import numpy as np

from oodlearn.compiled import kernel
from oodlearn.compiled.linalg import add_scaled, gram, transpose_into
from oodlearn.samples import Array

MOST_KEPT, STRIP_ENTRIES = 2**19, 2**15


class Design(NamedTuple):
    X: Array
    centre: Array
    unit: Array
    one: float
    first_strip: Array  # Usually all of Z.


@kernel
def columns_of(X: Array, centre: Array, unit: Array, one: float) -> Array:
    Z = np.empty((len(centre) + 1, len(X)))
    transpose_into(Z, X)
    for a in range(len(centre)):
        for i in range(len(X)):
            Z[a, i] = (Z[a, i] - centre[a]) * unit[a]
    Z[-1] = one
    return Z


@kernel
def design_of(X: Array, centre: Array, unit: Array, one: float) -> Design:
    rows = len(X) if X.size <= MOST_KEPT else max(STRIP_ENTRIES // X.shape[1], 256)
    return Design(X, centre, unit, one, columns_of(X[:rows], centre, unit, one))


@kernel
def strip_starts(design: Design) -> range:
    return range(0, len(design.X), design.first_strip.shape[1])


@kernel
def strip(design: Design, first: int) -> Array:
    X, centre, unit, one, Z = design
    return columns_of(X[first : first + Z.shape[1]], centre, unit, one) if first else Z


@kernel
def apply(W: Array, design: Design) -> Array:
    """W Z."""
    scores = np.empty((len(W), len(design.X)))
    for first in strip_starts(design):
        Z = strip(design, first)
        part = np.dot(W, Z) if len(W) > 1 else np.dot(W[0], Z).reshape(1, -1)
        if part.size == scores.size:
            return part
        for k in range(len(W)):
            for i in range(Z.shape[1]):
                scores[k, first + i] = part[k, i]
    return scores


@kernel
def add_pulled_back(total: Array, R: Array, design: Design) -> None:
    """Add R Zᵀ to the flat `total`."""
    for first in strip_starts(design):
        Z = strip(design, first)
        if len(R) == 1:
            add_scaled(total, 1.0, np.dot(Z, R[0, first : first + Z.shape[1]]))
        else:
            part = np.ascontiguousarray(R[:, first : first + Z.shape[1]])
            add_scaled(total, 1.0, np.dot(part, Z.T).reshape(-1))


@kernel
def weighted_gram(design: Design, weights: Array) -> Array:
    """Z diag(weights) Zᵀ."""
    columns = len(design.first_strip)
    total = np.zeros((columns, columns))
    for first in strip_starts(design):
        Z = strip(design, first)
        scaled, root = np.empty(Z.shape), np.sqrt(weights[first : first + Z.shape[1]])
        for a in range(columns):
            for i in range(len(root)):
                scaled[a, i] = Z[a, i] * root[i]
        add_scaled(total.reshape(-1), 1.0, gram(scaled).reshape(-1))
    return total
