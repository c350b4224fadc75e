"""Products of a matrix B with a few vectors, in the precision of their arguments.

BLAS first copies B into panels, which costs more than so thin a product. These read B in place, a
few rows at a time, so that each number that is loaded serves several sums.
"""

from typing import Any

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.typing import Array

FEW_VECTORS, LONG = 48, 64


@kernel
def inner_products(out: Array, A: Array, B: Array) -> None:
    """Write A Bᵀ to `out`."""
    zero, last, threes = out.dtype.type(0), len(B) - 1, len(A) // 3 * 3
    for h in range(0, len(B), 4):
        i, j, g = min(h + 1, last), min(h + 2, last), min(h + 3, last)
        for k in range(0, threes, 3):
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = u0 = u1 = u2 = u3 = zero
            for a in range(B.shape[1]):
                s, t, u = A[k, a], A[k + 1, a], A[k + 2, a]
                # One row of B at a time, so that 16 registers are enough.
                s0, t0, u0 = s0 + s * B[h, a], t0 + t * B[h, a], u0 + u * B[h, a]
                s1, t1, u1 = s1 + s * B[i, a], t1 + t * B[i, a], u1 + u * B[i, a]
                s2, t2, u2 = s2 + s * B[j, a], t2 + t * B[j, a], u2 + u * B[j, a]
                s3, t3, u3 = s3 + s * B[g, a], t3 + t * B[g, a], u3 + u * B[g, a]
            out[k, h], out[k, i], out[k, j], out[k, g] = s0, s1, s2, s3
            out[k + 1, h], out[k + 1, i], out[k + 1, j], out[k + 1, g] = t0, t1, t2, t3
            out[k + 2, h], out[k + 2, i], out[k + 2, j], out[k + 2, g] = u0, u1, u2, u3
        for k in range(threes, len(A)):
            s0 = s1 = s2 = s3 = zero
            for a in range(B.shape[1]):
                s = A[k, a]
                s0, s1 = s0 + s * B[h, a], s1 + s * B[i, a]
                s2, s3 = s2 + s * B[j, a], s3 + s * B[g, a]
            out[k, h], out[k, i], out[k, j], out[k, g] = s0, s1, s2, s3


@kernel
def add_combinations(out: Array, R: Array, B: Array) -> None:
    """Add R B to `out`. It starts from the last rows, which `inner_products` left in the cache."""
    threes, odd = len(R) // 3 * 3, len(B) % 4
    for h in range(len(B) - 4, -1, -4):
        i, j, g = h + 1, h + 2, h + 3
        for k in range(0, threes, 3):
            s0, s1, s2, s3 = R[k, h], R[k, i], R[k, j], R[k, g]
            t0, t1, t2, t3 = R[k + 1, h], R[k + 1, i], R[k + 1, j], R[k + 1, g]
            u0, u1, u2, u3 = R[k + 2, h], R[k + 2, i], R[k + 2, j], R[k + 2, g]
            for a in range(B.shape[1]):
                b0, b1, b2, b3 = B[h, a], B[i, a], B[j, a], B[g, a]
                out[k, a] += s0 * b0 + s1 * b1 + s2 * b2 + s3 * b3
                out[k + 1, a] += t0 * b0 + t1 * b1 + t2 * b2 + t3 * b3
                out[k + 2, a] += u0 * b0 + u1 * b1 + u2 * b2 + u3 * b3
        for k in range(threes, len(R)):
            s0, s1, s2, s3 = R[k, h], R[k, i], R[k, j], R[k, g]
            for a in range(B.shape[1]):
                b0, b1, b2, b3 = B[h, a], B[i, a], B[j, a], B[g, a]
                out[k, a] += s0 * b0 + s1 * b1 + s2 * b2 + s3 * b3
    for i in range(odd):
        for k in range(len(R)):
            factor = R[k, i]
            for a in range(B.shape[1]):
                out[k, a] += factor * B[i, a]


def times_rows(A: Array, B: Any) -> Array:
    """A Bᵀ for any B, sparse too, by whichever way is the quicker."""
    if not (1 < len(A) <= FEW_VECTORS and B.shape[1] >= LONG and _is_plain(A) and _is_plain(B)):
        return np.ascontiguousarray(A @ B.T)
    inner_products(out := np.empty((len(A), len(B))), A, B)
    return out


def _is_plain(X: Any) -> bool:
    """Any other kind of array would be compiled for anew."""
    return type(X) is np.ndarray and X.dtype == float and X.flags.carray


@kernel
def aligned(rows: int, columns: int, dtype: Any) -> Array:
    """An empty matrix that starts on a cache line. A load across two lines costs double."""
    spare = np.empty(rows * columns + 16, dtype)
    first = -np.int64(spare.ctypes.data) % 64 // spare.itemsize
    return spare[first : first + rows * columns].reshape(rows, columns)
