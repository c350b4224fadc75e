"""Every random choice follows from what a trial is, never from when or where it ran."""

import hashlib
import struct
from typing import NamedTuple

import numpy as np

REPLICATE = -1  # In place of a resample's number: a trial once more, on a resample of the source.


class Keys(NamedTuple):
    """Independent seeds for the parts of one trial."""

    target: int
    source: int
    test: int
    learner: int
    resample: int  # Shared by all trials on one resampled table; 0 on the task itself.
    source_resample: int = 0  # In a replicate, that of the source alone.


def trial_keys(seed: int, trial: int, resample: int = 0) -> Keys:
    if resample == REPLICATE:
        source, table = _keys(seed, (resample, trial), 2)
        return trial_keys(seed, trial)._replace(source=source, source_resample=table | 1)
    target, source, test, learner = _keys(seed, (resample, trial), 4)
    table = _keys(seed, (resample,), 1)[0] | 1 if resample else 0
    return Keys(target, source, test, learner % 2**31, table)


def generator(key: int, *path: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(key, spawn_key=path))


def _keys(seed: int, path: tuple[int, ...], count: int) -> list[int]:
    # A hash of the whole path keeps streams apart as SeedSequence does, in a tenth of the time.
    digest = hashlib.blake2b(" ".join(map(str, (seed, *path))).encode(), digest_size=8 * count)
    return [key >> 1 for key in struct.unpack(f"<{count}Q", digest.digest())]
