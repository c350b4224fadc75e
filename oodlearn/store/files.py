"""A store's files. Each appears whole or not at all, and a part's name is its checksum."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from oodlearn.results.records import Record, Scores
from oodlearn.typing import Array

# Readers of Parquet folders skip names that start with a dot or an underscore.
MANIFEST, LOCK, UNFINISHED = "_manifest.json", ".lock", ".unfinished"
_NAMES = "task", "learner", "loss"
_PART = "part-" + "[0-9a-f]" * 20 + ".parquet"


class StoreError(ValueError):
    """A store cannot be used as asked. It has not been changed."""


def write_whole(path: Path, content: bytes) -> None:
    """Only the holder of the lock may call this."""
    draft = path.with_name(UNFINISHED)
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(
            error.errno,
            f"The store {path.parent} cannot be written ({error.strerror}). What it holds is "
            "safe: make room, and the same call carries on",
        ) from error


def _part_name(content: bytes) -> str:
    return f"part-{hashlib.sha256(content).hexdigest()[:20]}.parquet"


def write_part(folder: Path, blocks: list[Scores], records: dict[str, Record]) -> None:
    table = pa.concat_tables(_as_table(scores, records[scores.task]) for scores in blocks)
    sink = pa.BufferOutputStream()
    plain = {"risk", "fallback"}
    pq.write_table(
        table,
        sink,
        use_dictionary=[name for name in table.column_names if name not in plain],
        write_statistics=False,
        store_schema=False,
    )
    content = sink.getvalue().to_pybytes()
    write_whole(folder / _part_name(content), content)


def _as_table(scores: Scores, record: Record) -> pa.Table:
    loss, n, m, run = np.indices(scores.risk.shape, np.int32).reshape(4, -1)
    same, named = np.zeros_like(loss), pa.DictionaryArray.from_arrays
    return pa.table(
        {
            "task": named(same, [scores.task]),
            "learner": named(same, [scores.learner]),
            "loss": named(loss, [each.name for each in record.facts.losses]),
            "m": scores.m[m],
            "n": scores.n[n],
            "resample": scores.resample[run],
            "trial": scores.trial[run],
            "risk": scores.risk.ravel(),
            "fallback": scores.fallback.ravel(),
        }
    )


def read_parts(folder: Path, records: dict[str, Record]) -> tuple[set[str], set[str]]:
    """Fill the records with the stored fits that they have a place for.

    Returns all the tasks and all the learners that have a trial in the store.
    """
    tasks, learners = set(), set()
    for batch in _batches(folder):
        names, codes = batch["task"].dictionary.to_pylist(), batch["task"].indices.to_numpy()
        tasks.update(names)
        learners.update(batch["learner"].dictionary.to_pylist())
        for code, task in enumerate(names):
            if task in records:
                _fill(records[task], batch.filter(codes == code) if len(names) > 1 else batch)
    return tasks, learners


def _batches(folder: Path) -> Iterator[pa.RecordBatch]:
    for path in sorted(folder.glob(_PART)):
        content = path.read_bytes()
        if path.name != _part_name(content):
            raise StoreError(
                f"The file {path} is damaged. Remove it, and the same sweep call redoes its trials."
            )
        part = pq.ParquetFile(pa.BufferReader(content), read_dictionary=_NAMES)
        yield from part.iter_batches(use_threads=False)


def _fill(record: Record, batch: pa.RecordBatch) -> None:
    def by_name(column: str, names: list[str]) -> Array:
        places = [
            names.index(k) if k in names else -1 for k in batch[column].dictionary.to_pylist()
        ]
        return np.array(places)[batch[column].indices.to_numpy()]

    def by_size(column: str, sizes: Array) -> Array:
        places = sizes.searchsorted(values := batch[column].to_numpy()).clip(max=len(sizes) - 1)
        return np.where(sizes[places] == values, places, -1)

    at = np.array(
        [
            by_name("learner", record.learners),
            by_name("loss", [loss.name for loss in record.facts.losses]),
            by_size("n", record.n),
            by_size("m", record.m),
            record.runs.positions(batch["resample"].to_numpy(), batch["trial"].to_numpy()),
        ]
    )
    wanted = at.min(axis=0) >= 0
    places = np.ravel_multi_index(tuple(at), record.risk.shape, mode="clip")[wanted]
    for column in ("risk", "fallback"):
        getattr(record, column).put(places, batch[column].to_numpy(zero_copy_only=False)[wanted])
