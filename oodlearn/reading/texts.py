"""Encode free text: as the words that it holds, or by a pretrained model."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer

from oodlearn.arguments import require
from oodlearn.typing import Array

# Hashing learns nothing, so a row's values depend on no other row.
_HASHING = HashingVectorizer(n_features=2**22, binary=True, alternate_sign=False)


def as_texts(cells: pd.Series) -> list[str]:
    return cells.astype("string").fillna("").tolist()


@dataclass(frozen=True, eq=False)
class Words:
    """A sparse indicator for each word. Each row is scaled to length 1."""

    known: Array  # The hashes of the table's words. A fit keeps those of its own rows.

    @classmethod
    def of(cls, texts: list[str]) -> Words:
        return cls(np.unique(_HASHING.transform(texts).indices))

    @property
    def width(self) -> int:
        return len(self.known)

    def encode(self, cells: pd.Series) -> Any:
        return _HASHING.transform(as_texts(cells))[:, self.known]

    def convert(self, cells: pd.Series) -> pd.Series:
        return cells


@dataclass(frozen=True)
class Embedded:
    """The embedding of each text by a sentence-transformers model, which is named and not kept."""

    model: str
    width: int

    @classmethod
    def of(cls, model: str) -> Embedded:
        return cls(model, _load(model).encode([""]).shape[1])

    def encode(self, cells: pd.Series) -> Array:
        texts, positions = np.unique(np.array(as_texts(cells), object), return_inverse=True)
        return _embed(self.model, tuple(texts))[positions]

    def convert(self, cells: pd.Series) -> pd.Series:
        return cells


@lru_cache(maxsize=1)
def _load(model: str) -> Any:
    library = require("sentence_transformers", "embed", "embed=")
    try:
        return library.SentenceTransformer(model)
    except OSError as error:
        raise ValueError(
            f"embed={model!r} could not be loaded ({error}). Give the name or the folder of a "
            "sentence-transformers model."
        ) from error


@lru_cache(maxsize=4)  # The tasks of one table embed the same texts.
def _embed(model: str, texts: tuple[str, ...]) -> Array:
    return _load(model).encode(list(texts), show_progress_bar=False)
