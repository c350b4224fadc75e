"""The types that signatures throughout the package share."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd
lazy from distributed import Client
lazy from scipy.sparse import sparray

type Array = NDArray[Any]
# One row an example: an array of any shape, a DataFrame, a sparse matrix or a list of texts.
type Features = ArrayLike | pd.DataFrame | sparray
type FilePath = str | os.PathLike[str]
type Label = str | int | float | bool  # A class, a domain's name or a column's.
type Seed = int | RandomState | None
type ClassWeight = str | Mapping[Label, float] | None
type Sizes = int | Sequence[int] | Array
type DaskClient = Client  # Unlike the class, the alias can be inspected without Dask.


class Estimator(Protocol):
    """What a sweep takes as a learner: any object with `fit(X, y)` and `predict(X)`."""

    def fit(self, X: Any, y: Any, /) -> object: ...

    def predict(self, X: Any, /) -> Any: ...
