"""The types that signatures throughout the package share."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import sparray

Array: TypeAlias = NDArray[Any]
# One row an example: an array of any shape, a DataFrame, a sparse matrix or a list of texts.
Features: TypeAlias = Union[ArrayLike, "pd.DataFrame", "sparray"]
FilePath: TypeAlias = str | os.PathLike[str]
Label: TypeAlias = str | int | float | bool  # A class, a domain's name or a column's.
Seed: TypeAlias = int | RandomState | None
ClassWeight: TypeAlias = str | Mapping[Label, float] | None
Sizes: TypeAlias = int | Sequence[int] | Array


class Estimator(Protocol):
    """What a sweep takes as a learner: any object with `fit(X, y)` and `predict(X)`."""

    def fit(self, X: Any, y: Any, /) -> object: ...

    def predict(self, X: Any, /) -> Any: ...
