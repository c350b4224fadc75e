"""Invert many symmetric positive definite matrices, each too small to be worth a call to LAPACK."""

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.typing import Array

LANES = 80  # Matrices that are inverted side by side.


@kernel
def inverses(matrices: Array, ridges: Array, penalised: int) -> tuple[Array, Array]:
    """For each ridge in turn, the inverse and the log determinant of each matrix plus that ridge.

    The ridge goes on the first `penalised` entries of the diagonal. Columns beyond the leading
    square are ignored.
    """
    count, size, _ = matrices.shape
    found, volumes = np.empty((len(ridges) * count, size, size)), np.zeros(len(ridges) * count)
    A, column = np.empty((size, size, LANES)), np.empty((size, LANES))
    scaled = np.empty((size, LANES))
    for first in range(0, len(found), LANES):
        lanes = min(LANES, len(found) - first)  # A loop of fixed length would not be vectorised.
        for i in range(lanes):
            ridge, j = ridges[(first + i) // count], (first + i) % count
            for a in range(size):
                for b in range(a + 1):
                    A[a, b, i] = matrices[j, a, b]
                A[a, a, i] += ridge * (a < penalised)
        for p in range(size):  # The sweep operator, on the lower triangle.
            for a in range(size):
                for i in range(lanes):
                    column[a, i] = A[max(a, p), min(a, p), i]
                    scaled[a, i] = (-1.0 if a == p else column[a, i]) / A[p, p, i]
            for i in range(lanes):
                volumes[first + i] += np.log(column[p, i])
            for a in range(size):
                for b in range(a + 1):
                    for i in range(lanes):
                        A[a, b, i] -= scaled[a, i] * column[b, i]
            for a in range(size):
                for i in range(lanes):
                    A[max(a, p), min(a, p), i] = scaled[a, i]
        for i in range(lanes):
            for a in range(size):
                for b in range(a + 1):
                    found[first + i, a, b] = found[first + i, b, a] = -A[a, b, i]
    return found, volumes
