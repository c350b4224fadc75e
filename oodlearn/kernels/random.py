"""Random numbers inside kernels: the SplitMix64 sequence, addressed by key and position."""

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.typing import Array


@kernel
def random_key(key: int, position: int) -> int:
    """The 63 random bits at a position of the key's sequence."""
    z = np.uint64(key) + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@kernel
def random_share(key: int, position: int) -> float:
    return (random_key(key, position) >> 11) * 2.0**-52


@kernel
def random_below(key: int, position: int, stop: int) -> int:
    return int(random_share(key, position) * stop)


@kernel
def shuffle(values: Array, key: int) -> None:
    for i in range(len(values) - 1):
        j = i + random_below(key, i, len(values) - i)
        values[i], values[j] = values[j], values[i]
