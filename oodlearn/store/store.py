"""A store that a sweep is writing, and `load` to read one."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from oodlearn.arguments import listing
from oodlearn.fitting.estimators import unfitted
from oodlearn.report import Results
from oodlearn.results.records import Runs, Scores
from oodlearn.store.files import LOCK, MANIFEST, StoreError, read_parts, write_parts
from oodlearn.store.fingerprints import fingerprint
from oodlearn.store.manifest import Fingerprint, Manifest
from oodlearn.typing import Array, FilePath

# Seconds of a worker's time that may wait in memory. It grows, so that parts stay few.
FIRST_WAIT, LONGEST_WAIT = 0.5, 5.0


def load(store: FilePath) -> Results:
    """The results in a store, finished or not. It needs no task or learner, and runs no code.

    Args:
        store: The folder that was given to `sweep`.
    """
    folder = Path(store).expanduser()
    if not (folder / MANIFEST).is_file():
        raise StoreError(
            f"{folder} is no store: it has no {MANIFEST}. Give a sweep's store= folder."
        )
    manifest = Manifest.read(folder)
    results = manifest.empty_results()
    read_parts(folder, results.records)
    results.missing = sum(manifest.count_missing(*each) for each in results.records.items())
    return results


class Store:
    """Entering it takes the folder's lock, and fills `results` with the trials that it holds."""

    def __init__(
        self, folder: Any, results: Results, tasks: dict[str, Any], learners: dict[str, Any]
    ) -> None:
        self.folder, self.results = Path(folder).expanduser().absolute(), results
        self.tasks, self.learners = tasks, learners
        self.lock = FileLock(self.folder / LOCK, timeout=0)
        self.waiting: list[tuple[Scores, Array]] = []
        self.admitted = False
        self.seconds, self.patience = 0.0, FIRST_WAIT

    def __enter__(self) -> Store:
        self._check_folder()
        self.fingerprints = self._fingerprints()
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self.lock.acquire()
        except Timeout:
            raise StoreError(
                f"The store {self.folder} is in use by another sweep. Wait, or use another store."
            ) from None
        except (OSError, NotImplementedError) as error:
            raise StoreError(
                f"The store {self.folder} cannot be locked ({error}). Use a folder that you may "
                "write to, on a filesystem that has locks, such as a local disk."
            ) from error
        try:
            self.manifest = self._read()
            self.manifest.admit(self.results, self.fingerprints)
        except BaseException:
            self.lock.release()
            raise
        return self

    def expect(self, wanted: dict[tuple[str, str], Runs]) -> None:
        """Note what is about to run. Nothing is written before the first call."""
        records = self.results.records
        news = [self.manifest.expect(t, records[t], k, runs) for (t, k), runs in wanted.items()]
        if any(news) or not self.admitted:
            self.manifest.write(self.folder)
        self.admitted = True

    def add(self, scores: Scores, is_new: Array, seconds: float) -> None:
        self.waiting.append((scores, is_new))
        self.seconds += seconds
        if self.seconds >= self.patience:
            self.patience = min(1.5 * self.patience, LONGEST_WAIT)
            self._flush()

    def __exit__(self, *stop: object) -> None:
        try:
            self._flush()
            if self.admitted and (after := self._fingerprints()) != self.fingerprints:
                for key, before in self.fingerprints.items():
                    self.manifest.forget(*key, before, after[key])
                self.manifest.write(self.folder)
        finally:
            self.lock.release()

    def _flush(self) -> None:
        # Blocks wait until they are on disk, so that leaving redoes a write that Ctrl-C cut short.
        if self.waiting:
            write_parts(self.folder, self.waiting, self.results.records)
        self.waiting, self.seconds = [], 0.0

    def _check_folder(self) -> None:
        if self.folder.is_file():
            raise StoreError(f"store must be a folder, and {self.folder} is a file.")
        if self.folder.exists() and not (self.folder / MANIFEST).exists():
            others = sorted(p.name for p in self.folder.iterdir() if not p.name.startswith("."))
            if others:
                raise StoreError(
                    f"{self.folder} is no store: it has no {MANIFEST}, and holds "
                    f"{listing(others, 3)}. Give a new or empty folder."
                )

    def _read(self) -> Manifest:
        """Fill the results. They count only if the manifest then admits this sweep."""
        if (self.folder / MANIFEST).exists():
            manifest = Manifest.read(self.folder)
            manifest.keep_only(*read_parts(self.folder, self.results.records))
            if manifest.sweeps:
                return manifest
        return Manifest(asdict(self.results.settings), self.results.versions)

    def _fingerprints(self) -> dict[tuple[str, str], Fingerprint]:
        tasks = {("task", name): task.identity() for name, task in self.tasks.items()}
        learners = {
            ("learner", name): {"learner": unfitted(learner)}
            for name, learner in self.learners.items()
        }
        return {key: fingerprint(parts) for key, parts in (tasks | learners).items()}
