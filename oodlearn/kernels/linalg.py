"""Small symmetric systems, which are often singular and too tiny to be worth a call to LAPACK."""

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.products import add_combinations, inner_products
from oodlearn.typing import Array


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
def add_diagonal(A: Array, values: Array) -> None:
    for i in range(len(values)):
        A[i, i] += values[i]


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
    product, step = np.empty((len(Z), len(Z))), max(24, len(Z) // 48 * 8)
    if len(Z) < 48:
        inner_products(product, Z, Z)
        return product
    for first in range(0, len(Z), step):
        strip = np.dot(Z[first : first + step], Z[: first + step].T)
        for a in range(len(strip)):
            for b in range(first + a + 1):
                product[first + a, b] = product[b, first + a] = strip[a, b]
    return product


@kernel
def _fill_column(L: Array, A: Array, order: Array, rank: int) -> None:
    """Below the pivot `order[rank]`. Four rows share each pass over the pivot's."""
    pivot, last = order[rank], len(order) - 1
    unit = 1 / L[pivot, rank]
    for first in range(rank + 1, last + 1, 4):
        a, b = order[first], order[min(first + 1, last)]
        c, d = order[min(first + 2, last)], order[min(first + 3, last)]
        s, t, u, v = A[pivot, a], A[pivot, b], A[pivot, c], A[pivot, d]
        for k in range(rank):
            x = L[pivot, k]
            s, t, u, v = s - x * L[a, k], t - x * L[b, k], u - x * L[c, k], v - x * L[d, k]
        L[a, rank], L[b, rank], L[c, rank], L[d, rank] = s * unit, t * unit, u * unit, v * unit


@kernel
def factorise(A: Array, tolerance: float) -> tuple[Array, Array]:
    """Pivoted Cholesky: L and its pivot rows, with A = L Lᵀ. There are as many pivots as A's rank.

    A column is dependent once no more than `tolerance` of its diagonal is left unexplained.
    """
    size = len(A)
    L, order, (diagonal, left) = np.zeros((size, size)), np.arange(size), np.empty((2, size))
    for i in range(size):
        diagonal[i] = left[i] = A[i, i]
    for rank in range(size):
        place, best = -1, tolerance
        for p in range(rank, size):
            i = order[p]
            latest = L[i, rank - 1]  # At first this is the last column, still all zeros.
            left[i] -= latest * latest
            if left[i] > 0 and left[i] > best * diagonal[i]:
                place, best = p, left[i] / diagonal[i]
        if place < 0:
            return L, order[:rank]
        order[rank], order[place] = order[place], order[rank]
        L[order[rank], rank] = np.sqrt(left[order[rank]])
        _fill_column(L, A, order, rank)
    return L, order


@kernel
def whiten(L: Array, pivots: Array, b: Array) -> Array:
    """The z with L z = b."""
    z = np.empty(len(pivots))
    for k in range(len(pivots)):
        row, value = pivots[k], b[pivots[k]]
        for j in range(k):
            value -= L[row, j] * z[j]
        z[k] = value / L[row, k]
    return z


@kernel
def _unwhiten(L: Array, pivots: Array, z: Array, x: Array) -> None:
    """Write the x with Lᵀ x = z that is zero on the dependent columns. It overwrites z."""
    for a in range(len(x)):
        x[a] = 0.0
    for k in range(len(pivots) - 1, -1, -1):
        row = pivots[k]
        x[row] = value = z[k] / L[row, k]
        for j in range(k):
            z[j] -= L[row, j] * value


@kernel
def substitute(L: Array, pivots: Array, b: Array) -> None:
    """Replace b by a solution of L Lᵀ x = b that is zero on the dependent columns."""
    _unwhiten(L, pivots, whiten(L, pivots, b), b)


@kernel
def _take_off(basis: Array, B: Array) -> None:
    """Remove from each row of B its part along some orthonormal rows."""
    along = np.empty((len(B), len(basis)))
    for _ in range(2):  # The second pass removes what rounding left of the first.
        inner_products(along, B, basis)
        add_scaled(along.reshape(-1), -2.0, along.reshape(-1))  # Negated in place.
        add_combinations(B, along, basis)


@kernel
def _basis(L: Array, pivots: Array, of_range: bool) -> Array:
    """Orthonormal rows that span the range of L Lᵀ, or else its null space."""
    basis, k = np.empty((len(pivots) if of_range else len(L) - len(pivots), len(L))), 0
    for a in range(len(L)):
        if k == len(basis):
            break
        if of_range:
            for i in range(len(L)):
                basis[k, i] = L[i, a]
        elif a in pivots:
            continue
        else:
            _unwhiten(L, pivots, L[a].copy(), basis[k])
            basis[k, a] = -1.0
        _take_off(basis[:k], basis[k : k + 1])
        unit = 1 / np.sqrt(inner(basis[k], basis[k]))
        for i in range(len(L)):
            basis[k, i] *= unit
        k += 1
    return basis


@kernel
def _project(basis: Array, of_range: bool, B: Array) -> None:
    """Each row, onto the range."""
    rest = B.copy() if of_range else B
    _take_off(basis, rest)
    if of_range:
        add_scaled(B.reshape(-1), -1.0, rest.reshape(-1))


@kernel
def solve_min_norm(A: Array, B: Array, tolerance: float) -> None:
    """Replace each row b of B by A⁺ b, for a positive semi-definite A."""
    L, pivots = factorise(A, tolerance)
    if len(pivots) == len(A):
        for k in range(len(B)):
            substitute(L, pivots, B[k])
        return
    of_range = 2 * len(pivots) < len(A)  # Whichever is the smaller.
    basis = _basis(L, pivots, of_range)
    _project(basis, of_range, B)
    for k in range(len(B)):
        substitute(L, pivots, B[k])
    _project(basis, of_range, B)
