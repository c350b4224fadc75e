"""Products of a few vectors with a sparse matrix B, if there is one."""

from oodlearn.kernels import kernel
from oodlearn.typing import Array

Sparse = tuple[Array, Array, Array]  # Compressed rows: where each starts, the columns, the values.


@kernel
def add_sparse_products(out: Array, A: Array, B: Sparse | None) -> None:
    """Add A Bᵀ to `out`."""
    if B is not None:
        starts, columns, values = B
        for k in range(len(A)):
            for i in range(out.shape[1]):
                total = 0.0
                for entry in range(starts[i], starts[i + 1]):
                    total += A[k, columns[entry]] * values[entry]
                out[k, i] += total


@kernel
def add_sparse_combinations(out: Array, R: Array, B: Sparse | None) -> None:
    """Add R B to `out`."""
    if B is not None:
        starts, columns, values = B
        for k in range(len(R)):
            for i in range(R.shape[1]):
                factor = R[k, i]
                for entry in range(starts[i], starts[i + 1]):
                    out[k, columns[entry]] += factor * values[entry]
