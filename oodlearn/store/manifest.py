"""The manifest: what a store's trials were run with, and which were asked for."""

import json
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from oodlearn.report import Results
from oodlearn.results.records import LossFacts, Record, Runs, Settings, TaskFacts
from oodlearn.store.files import MANIFEST, StoreError, write_file
from oodlearn.store.fingerprints import FILE

FORMAT = 2  # It adds to format 1, whose every file means the same in it.
CHANGES_AS_IT_RUNS = "*"  # In place of the digest of a part such as a counter or a log.
Fingerprint = dict[str, str]


@dataclass
class Manifest:
    settings: dict[str, Any]
    versions: dict[str, str]
    tasks: dict[str, dict[str, Any]] = field(default_factory=dict)
    learners: dict[str, dict[str, Any]] = field(default_factory=dict)
    sweeps: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / MANIFEST
        try:
            content = json.loads(path.read_bytes())
            version = content.pop("format")
            if version in (1, FORMAT):
                return cls(**content)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise StoreError(
                f"The file {path} is damaged. Restore it from a copy, or use another store; "
                "pandas.read_parquet still reads the trials in this one."
            ) from error
        raise StoreError(f"{folder} has store format {version!r}. Upgrade oodlearn to read it.")

    def write(self, folder: Path) -> None:
        content = json.dumps({"format": FORMAT} | asdict(self), indent=1, ensure_ascii=False)
        write_file(folder / MANIFEST, content.encode())

    def admit(self, results: Results, fingerprints: dict[tuple[str, str], Fingerprint]) -> None:
        """Add a sweep, unless it means something else by a name that is stored already."""
        for name, value in asdict(results.settings).items():
            if value != (stored := getattr(Settings(**self.settings), name)):
                raise StoreError(
                    f"This store was run with {name}={stored}, not {value}. "
                    "Use that, or another store."
                )
        for (kind, name), new in fingerprints.items():
            entry = self._entries(kind).setdefault(name, {"fingerprint": new})
            if changed := _changes(entry["fingerprint"], new):
                raise StoreError(
                    f"The {kind} {name!r} is not the one in this store. "
                    "Its data, parameters or code changed: "
                    f"{'; '.join(changed[:4])}. Use another store, or in a sweep another name."
                )
        for name, description in results.learners.items():
            self.learners[name]["description"] = description
        for task, record in results.records.items():
            self.tasks[task]["facts"] = asdict(record.facts)

    def expect(self, task: str, record: Record, learner: str, runs: Runs) -> bool:
        """Note that these runs are asked for, and say whether that is new."""
        grid = {"task": task, "learners": [learner], "m": record.m.tolist(), "n": record.n.tolist()}
        sweep = grid | {
            "trials": runs.trials,
            "resamples": runs.resamples,
            "replicates": runs.replicates,
        }
        if is_new := sweep not in self.sweeps:
            self.sweeps.append(sweep)
        return is_new

    def forget(self, kind: str, name: str, before: Fingerprint, after: Fingerprint) -> None:
        """What a sweep changes by running is state, not a setting, and is no longer compared."""
        # A file that changes meanwhile was edited by the user.
        changed = [part for part in _changes(before, after) if not part.startswith(FILE)]
        moved = dict.fromkeys(changed, CHANGES_AS_IT_RUNS)
        entry = self._entries(kind)[name]
        entry["fingerprint"] = entry["fingerprint"] | moved

    def keep_only(self, tasks: set[str], learners: set[str]) -> None:
        """Free the other names: with no trial stored, a corrected task or learner may take them."""
        self.tasks = {name: entry for name, entry in self.tasks.items() if name in tasks}
        self.learners = {name: entry for name, entry in self.learners.items() if name in learners}
        for sweep in self.sweeps:
            sweep["learners"] = [name for name in sweep["learners"] if name in learners]
        self.sweeps = [each for each in self.sweeps if each["task"] in tasks and each["learners"]]

    def _entries(self, kind: str) -> dict[str, dict[str, Any]]:
        return self.tasks if kind == "task" else self.learners

    def empty_results(self) -> Results:
        """With a place for every fit that any of the sweeps asked for."""
        described = {name: entry["description"] for name, entry in self.learners.items()}
        records = {task: self._empty_record(task) for task in self.tasks}
        return Results(records, described, Settings(**self.settings), self.versions)

    def _empty_record(self, task: str) -> Record:
        stored = self.tasks[task]["facts"]
        facts = TaskFacts(**stored | {"losses": [LossFacts(**each) for each in stored["losses"]]})
        sweeps = [sweep for sweep in self.sweeps if sweep["task"] == task]
        learners = list(dict.fromkeys(name for sweep in sweeps for name in sweep["learners"]))
        m, n = (np.unique([size for sweep in sweeps for size in sweep[axis]]) for axis in "mn")
        trials, resamples, _, replicates = zip(*map(astuple, map(_runs, sweeps)), strict=True)
        runs = Runs(max(trials), max(resamples), facts.units, max(replicates))
        return Record.empty(facts, learners, m, n, runs)

    def count_missing(self, task: str, record: Record) -> int:
        missing = np.zeros_like(record.done)
        for sweep in (sweep for sweep in self.sweeps if sweep["task"] == task):
            cells = np.ix_(np.isin(record.n, sweep["n"]), np.isin(record.m, sweep["m"]))
            for learner in map(record.learners.index, sweep["learners"]):
                missing[learner][cells] |= record.lacking(learner, _runs(sweep))[cells]
        return int(missing.sum())


def _runs(sweep: dict[str, Any]) -> Runs:
    return Runs(sweep["trials"], sweep["resamples"], None, sweep.get("replicates", 0))


def _changes(old: Fingerprint, new: Fingerprint) -> list[str]:
    state = tuple(f"{name}." for name, digest in old.items() if digest == CHANGES_AS_IT_RUNS)
    # A part that is new, such as a parameter of a later release, is left to the replayed trial.
    names = [name for name in old if not f"{name}.".startswith(state)]
    return [name for name in names if old.get(name) != new.get(name)]
