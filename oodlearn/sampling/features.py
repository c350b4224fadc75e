"""Features of any kind. They stay as they were given until a learner asks for a matrix."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from oodlearn.typing import Array

# A matrix is finite, C-ordered and float64, as kernels need it. Any other ndarray is an array.
Form = Literal["matrix", "sparse", "frame", "array"]
MATRIX: frozenset[Form] = frozenset({"matrix"})
EVERY_FORM: frozenset[Form] = frozenset({"matrix", "sparse", "frame", "array"})
MOST_DENSE = 2**27  # Entries of a sparse matrix that may be made dense.


def form_of(X: Any) -> Form:
    if not isinstance(X, np.ndarray):
        return "sparse" if sparse.issparse(X) else "frame"
    is_matrix = X.ndim == 2 and X.dtype == np.float64 and X.flags.carray and np.isfinite(X).all()
    return "matrix" if is_matrix else "array"


def as_features(X: Any) -> Any:
    """What a user gave as X, in a form whose rows can be taken. No value or dtype is changed."""
    if sparse.issparse(X):
        return X.tocsr()
    texts = not hasattr(X, "columns") and len(X) and all(isinstance(each, str) for each in X)
    array = np.array(X, dtype=object) if texts else np.asarray(X)
    return array[:, None] if array.ndim == 1 and not texts else array


def take(X: Any, index: Array | slice) -> Any:
    """Rows by position."""
    if isinstance(X, np.ndarray):
        return X[index] if isinstance(index, slice) else X.take(index, axis=0)
    return X.iloc[index].reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[index]


def stack(parts: Sequence[Any]) -> Any:
    """The rows of each part in turn."""
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat(parts, ignore_index=True)
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def as_matrix(X: Any) -> Array:
    """Finite floats, with each image flattened."""
    if sparse.issparse(X):
        if X.shape[0] * X.shape[1] > MOST_DENSE:
            raise ValueError(
                f"This learner needs dense features, and {X.shape[0]:,} sparse rows of "
                f"{X.shape[1]:,} are too many to make dense. Use a linear learner, or embeddings."
            )
        X = X.toarray()
    try:
        matrix = np.require(X, np.float64, ["C", "W", "E"])
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"This learner needs numeric features ({error}). Use encode=True or text=, or make it "
            "a step of a Pipeline, after the encoder."
        ) from None
    if not np.isfinite(matrix).all():
        raise ValueError("X contains NaN or infinity, and this learner needs finite features.")
    return matrix.reshape(len(matrix), int(np.prod(matrix.shape[1:])))


def sorted_columns(X: Array) -> Iterator[tuple[int, Array, Array]]:
    """A few columns at a time, as rows: the first one's number, their values and their argsort."""
    step = max(1, 2**16 // len(X))
    for first in range(0, X.shape[1], step):
        values = np.ascontiguousarray(X[:, first : first + step].T)
        yield first, values, values.argsort(axis=1)
