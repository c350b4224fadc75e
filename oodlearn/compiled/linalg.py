"""Small symmetric systems, which are often singular and too tiny to be worth a call to LAPACK."""

import numpy as np

from oodlearn.compiled import kernel
from oodlearn.samples import Array


@kernel
def inner(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def add_scaled(total: Array, factor: float, values: Array) -> None:
    for i in range(len(total)):
        total[i] += factor * values[i]


@kernel
def transpose_into(Z: Array, X: Array) -> None:
    """Write Xᵀ over the first rows of Z, in strips that stay in the cache."""
    for first in range(0, len(X), 32):
        for a in range(X.shape[1]):
            for i in range(np.uint64(first), np.uint64(min(first + 32, len(X)))):
                Z[a, i] = X[i, a]


@kernel
def gram(Z: Array) -> Array:
    """Z Zᵀ. Of a large one only the lower strips are multiplied out."""
    if len(Z) < 48:
        return np.dot(Z, Z.T)
    product, step = np.empty((len(Z), len(Z))), max(24, len(Z) // 48 * 8)
    for first in range(0, len(Z), step):
        strip = np.dot(Z[first : first + step], Z[: first + step].T)
        for a in range(len(strip)):
            for b in range(first + a + 1):
                product[first + a, b] = product[b, first + a] = strip[a, b]
    return product


@kernel
def factorise(A: Array, tolerance: float) -> tuple[Array, Array]:
    """Pivoted Cholesky: L and its pivot rows, with A = L Lᵀ. There are as many pivots as A's rank.

    A column is dependent once no more than `tolerance` of its diagonal is left unexplained.
    """
    size = len(A)
    L, pivots, left = np.zeros((size, size)), np.empty(size, np.int64), np.empty(size)
    for i in range(size):
        left[i] = A[i, i]
    for rank in range(size):
        pivot, best = -1, tolerance
        for i in range(size):
            if left[i] > 0 and left[i] > best * A[i, i]:
                pivot, best = i, left[i] / A[i, i]
        if pivot < 0:
            return L, pivots[:rank]
        root = np.sqrt(left[pivot])
        pivots[rank], L[pivot, rank], left[pivot] = pivot, root, 0.0
        for i in range(size):
            if left[i] > 0:
                value = A[pivot, i]
                for k in range(rank):
                    value -= L[i, k] * L[pivot, k]
                L[i, rank] = value / root
                left[i] -= L[i, rank] ** 2
    return L, pivots


@kernel
def substitute(L: Array, pivots: Array, b: Array) -> None:
    """Replace b by a solution of L Lᵀ x = b that is zero on the dependent columns."""
    rank = len(pivots)
    z = np.empty(rank)
    for k in range(rank):
        row, value = pivots[k], b[pivots[k]]
        for j in range(k):
            value -= L[row, j] * z[j]
        z[k] = value / L[row, k]
    b[:] = 0.0
    for k in range(rank - 1, -1, -1):
        row = pivots[k]
        b[row] = value = z[k] / L[row, k]
        for j in range(k):
            z[j] -= L[row, j] * value


@kernel
def _orthonormal_basis(L: Array, rank: int) -> Array:
    basis = np.empty((rank, len(L)))
    for k in range(rank):
        column = basis[k]
        for i in range(len(L)):
            column[i] = L[i, k]
        for _ in range(2):  # The second pass removes what rounding left of the first.
            for j in range(k):
                add_scaled(column, -inner(column, basis[j]), basis[j])
        length = np.sqrt(inner(column, column))
        for i in range(len(L)):
            column[i] /= length
    return basis


@kernel
def _project(basis: Array, b: Array) -> None:
    original = b.copy()
    b[:] = 0.0
    for k in range(len(basis)):
        add_scaled(b, inner(original, basis[k]), basis[k])


@kernel
def solve_min_norm(A: Array, B: Array, tolerance: float) -> None:
    """Replace each row b of B by A⁺ b, for a positive semi-definite A."""
    L, pivots = factorise(A, tolerance)
    singular = len(pivots) < len(A)
    basis = _orthonormal_basis(L, len(pivots)) if singular else L
    for k in range(len(B)):
        if singular:
            _project(basis, B[k])
        substitute(L, pivots, B[k])
        if singular:
            _project(basis, B[k])
