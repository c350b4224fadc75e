"""A store's files. Each appears whole or not at all, and a part's name is its checksum."""

import hashlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from oodlearn.results.records import DETAILED, Record, Scores
from oodlearn.typing import Array
from oodlearn.writing import write_whole

# Readers of Parquet folders skip names that start with a dot or an underscore.
MANIFEST, LOCK, UNFINISHED = "_manifest.json", ".lock", ".unfinished"
_NAMES = "task", "learner", "loss"
_FITS, _DETAILS = "part", "_details"


class StoreError(ValueError):
    """A store cannot be used as asked. It has not been changed."""


def write_file(path: Path, content: bytes) -> None:
    """Only the holder of the lock may call this."""
    try:
        write_whole(path, content, UNFINISHED)
    except OSError as error:
        raise OSError(
            error.errno,
            f"The store {path.parent} cannot be written ({error.strerror}). What it holds is "
            "safe: make room, and the same call carries on",
        ) from error


def _file_name(kind: str, content: bytes) -> str:
    return f"{kind}-{hashlib.sha256(content).hexdigest()[:20]}.parquet"


def write_parts(
    folder: Path, blocks: list[tuple[Scores, Array]], records: dict[str, Record]
) -> None:
    """Each block comes with a mask of its fits that the store does not hold yet."""
    fits, details = [], []
    for scores, is_new in blocks:
        names = _names(scores, records[scores.task])
        own = {"risk": scores.risk.ravel(), "fallback": scores.fallback.ravel()}
        fits.append(pa.table(names | own).filter(is_new.ravel()))
        details.append(_details(scores, names))
    # Details go first: a fit that a kill then cuts off is run again, and writes the same ones.
    for kind, tables in ((_DETAILS, details), (_FITS, fits)):
        if len(table := pa.concat_tables(tables)):
            sink = pa.BufferOutputStream()
            pq.write_table(
                table, sink, use_dictionary=list(names), write_statistics=False, store_schema=False
            )
            content = sink.getvalue().to_pybytes()
            write_file(folder / _file_name(kind, content), content)


def _names(scores: Scores, record: Record) -> dict[str, Any]:
    loss, n, m, run = np.indices(scores.risk.shape, np.int32).reshape(4, -1)
    same, named = np.zeros_like(loss), pa.DictionaryArray.from_arrays
    return {
        "task": named(same, [scores.task]),
        "learner": named(same, [scores.learner]),
        "loss": named(loss, [each.name for each in record.facts.losses]),
        "m": scores.m[m],
        "n": scores.n[n],
        "resample": scores.resample[run],
        "trial": scores.trial[run],
    }


def _details(scores: Scores, names: dict[str, Any]) -> pa.Table:
    constant = scores.constant.ravel()
    influence = np.zeros(0, np.float32) if scores.influence is None else scores.influence.ravel()
    starts = np.arange(len(constant) + 1) * (len(influence) // len(constant))
    own = {"constant": constant, "influence": pa.ListArray.from_arrays(starts, influence)}
    return pa.table(names | own).filter((names["trial"] < DETAILED) & (names["resample"] <= 0))


def read_parts(folder: Path, records: dict[str, Record]) -> tuple[set[str], set[str]]:
    """Fill the records with the stored fits that they have a place for.

    Returns all the tasks and all the learners that have a trial in the store.
    """
    tasks, learners = set(), set()
    for batch in chain(_batches(folder, _FITS), _batches(folder, _DETAILS)):
        names, codes = batch["task"].dictionary.to_pylist(), batch["task"].indices.to_numpy()
        tasks.update(names)
        learners.update(batch["learner"].dictionary.to_pylist())
        for code, task in enumerate(names):
            if task in records:
                _fill(records[task], batch.filter(codes == code) if len(names) > 1 else batch)
    return tasks, learners


def _batches(folder: Path, kind: str) -> Iterator[pa.RecordBatch]:
    for path in sorted(folder.glob(f"{kind}-{'[0-9a-f]' * 20}.parquet")):
        content = path.read_bytes()
        if path.name != _file_name(kind, content):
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
    places = tuple(at[:, wanted])
    for column in {"risk", "fallback", "constant"} & set(batch.column_names):
        getattr(record, column)[places] = batch[column].to_numpy(zero_copy_only=False)[wanted]
    if "influence" in batch.column_names and record.influence is not None:
        wanted &= batch["influence"].value_lengths().to_numpy() > 0
        values = batch["influence"].filter(pa.array(wanted)).flatten().to_numpy()
        record.influence[tuple(at[:, wanted])] = values.reshape(-1, record.influence.shape[-1])
