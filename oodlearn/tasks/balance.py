"""Class-balanced samples that stay nested: the classes take turns."""

from collections.abc import Callable

import numpy as np

from oodlearn.sampling.seeds import generator
from oodlearn.typing import Array

MOST_ROWS_SEARCHED = 10_000_000


def balanced_positions(
    first_labels: Callable[[int], Array], classes: Array, count: int, key: int, skip: int = 0
) -> Array:
    """Positions of `count` rows in a stream, whose first k labels are `first_labels(k)`."""
    turns = np.roll(generator(key).permutation(classes), -skip)
    positions = np.empty(count, np.intp)
    searched = 2 * count + 16
    while True:
        labels = first_labels(searched)
        for turn, label in enumerate(turns):
            places = positions[turn :: len(turns)]
            found = np.flatnonzero(labels == label)
            if len(found) < len(places):
                break
            places[:] = found[: len(places)]
        else:
            return positions
        if len(labels) < searched or searched > MOST_ROWS_SEARCHED:
            raise ValueError(
                f"{len(labels):,} rows held too few of one class for a balanced sample of {count}. "
                "Ask for fewer rows, or use balanced=False."
            )
        searched *= 2
