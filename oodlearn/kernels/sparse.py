"""Products of a few vectors with a sparse matrix B, if there is one, less `centre` in each row."""

from oodlearn.kernels import kernel
from oodlearn.kernels.linalg import add_scaled, inner
from oodlearn.typing import Array

Sparse = tuple[Array, Array, Array]  # Compressed rows: where each starts, the columns, the values.


@kernel
def add_sparse_products(out: Array, A: Array, B: Sparse | None, centre: Array) -> None:
    """Add A Bᵀ to `out`."""
    if B is not None:
        starts, columns, values = B
        for k in range(len(A)):
            level = inner(A[k], centre)
            for i in range(out.shape[1]):
                total = -level
                for entry in range(starts[i], starts[i + 1]):
                    total += A[k, columns[entry]] * values[entry]
                out[k, i] += total


@kernel
def add_sparse_combinations(out: Array, R: Array, B: Sparse | None, centre: Array) -> None:
    """Add R B to `out`."""
    if B is not None:
        starts, columns, values = B
        for k in range(len(R)):
            total = 0.0
            for i in range(R.shape[1]):
                factor = R[k, i]
                total += factor
                for entry in range(starts[i], starts[i + 1]):
                    out[k, columns[entry]] += factor * values[entry]
            add_scaled(out[k], -total, centre)
