"""A job is one learner on one task over a grid. A worker runs a block of its trials at a time."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba.core.event import install_timer
from sklearn import config_context, get_config, set_config

from oodlearn.engine.scoring import CellError, Scorer, Sheet
from oodlearn.fitting import Trainer, prepare
from oodlearn.fitting.conditions import fixed_conditions
from oodlearn.fitting.estimators import stays_finite
from oodlearn.fitting.streams import Streamed
from oodlearn.results.records import DETAILED, Scores, Settings
from oodlearn.sampling.seeds import trial_keys
from oodlearn.tasks import Task
from oodlearn.tasks.data import Request
from oodlearn.typing import Array

LONGEST_BLOCK = 3.0  # Seconds, after which a block hands back what it has.


class SweepError(RuntimeError):
    """A trial failed. `results` holds those that had finished."""

    results: Any = None


class Block(NamedTuple):
    job: int
    resample: Array
    trial: Array


class Outcome(NamedTuple):
    job: int
    scores: Scores
    seconds: float  # Without the time spent compiling.
    warnings: dict[tuple[str, int], tuple[type[Warning], str]]  # By where they were raised.


def agree(a: Scores, b: Scores) -> bool:
    """Whether two runs of the same fits differ by no more than a solver or a processor may."""
    slack = 1e-5 * np.abs(b.risk) + 1e-9 * np.abs(b.risk).max(axis=(1, 2, 3), keepdims=True)
    if (np.abs(a.risk - b.risk) > slack).any():
        return False
    if a.influence is None or b.influence is None:
        return True
    return not (np.abs(a.influence - b.influence) > slack[..., None]).any()


def _raise_interrupt(error: BaseException | None) -> None:
    """A Ctrl-C that arrives as a kernel returns is wrapped in `SystemError`s."""
    while isinstance(error, SystemError):
        error = error.__cause__
    if isinstance(error, KeyboardInterrupt):
        raise error from None


@dataclass
class Job:
    names: tuple[str, str]  # The task's and the learner's.
    task: Task
    learner: Any
    m: Array
    n: Array
    settings: Settings
    buckets: int  # For how many to keep the influence, if any.
    configuration: dict[str, Any] = field(default_factory=get_config)  # The caller's.
    checked: bool = False  # Whether a trial has had the learner's parameters checked.

    def run(self, block: Block) -> Outcome:
        shape = len(block.trial), len(self.task.losses), len(self.n), len(self.m)
        risk, fallback, constant = np.empty(shape), np.zeros(shape, bool), np.full(shape, np.nan)
        detailed = (block.trial < DETAILED) & (block.resample <= 0)
        keeps = self.buckets and detailed.any()
        influence = np.full((*shape, self.buckets), np.nan, np.float32) if keeps else None
        runs = zip(block.resample.tolist(), block.trial.tolist(), detailed.tolist(), strict=True)
        compiling = [0.0]
        with self._conditions() as raised, install_timer("numba:compiler_lock", compiling.append):
            start = time.perf_counter()
            for i, (resample, trial, in_detail) in enumerate(runs):
                sheet = Sheet(risk[i], fallback[i])
                if in_detail:
                    sheet.constant = constant[i]
                    sheet.influence = None if influence is None else influence[i]
                self._run_trial(resample, trial, sheet)
                if not self.checked:
                    set_config(skip_parameter_validation=True)
                    self.checked = True
                if (seconds := time.perf_counter() - start) > LONGEST_BLOCK:
                    break
        done = slice(i + 1)
        self._check_risks(block, risk[done])
        by_run: list[Any] = [
            None if each is None else np.moveaxis(each[done], 0, 3)
            for each in (risk, fallback, constant, influence)
        ]
        scores = Scores(
            *self.names, self.m, self.n, block.resample[done], block.trial[done], *by_run
        )
        distinct = {(w.filename, w.lineno): (w.category, str(w.message)) for w in raised}
        return Outcome(block.job, scores, max(seconds - sum(compiling), 1e-6), distinct)

    def _run_trial(self, resample: int, trial: int, sheet: Sheet) -> None:
        keys = trial_keys(self.settings.seed, trial, resample)
        try:
            drawn = self.task.data.draw(self._request, keys)
            for part in drawn:
                if self._stays_finite:
                    set_config(assume_finite=part.nest.rows.form == "matrix")
                self._scorer.score(part, sheet.part(*part.at) if len(drawn) > 1 else sheet)
        except Exception as error:
            in_cell = isinstance(error, CellError)
            cause = error.__cause__ if in_cell else error
            _raise_interrupt(cause)
            m, n = error.args if in_cell else (self.m[-1], self.n[-1])
            raise self._failure(repr(cause), resample, trial, m, n) from cause

    def _check_risks(self, block: Block, risk: Array) -> None:
        for run, loss, i, j in np.argwhere(~(np.isfinite(risk) & (risk >= 0)))[:1]:
            cause = (
                f"its {self.task.losses[loss].name} loss is {risk[run, loss, i, j]}. Predictions "
                "must be finite, and a loss must be finite and at least 0"
            )
            raise self._failure(cause, block.resample[run], block.trial[run], self.m[j], self.n[i])

    def _failure(self, cause: str, resample: int, trial: int, m: int, n: int) -> SweepError:
        options = ", balanced=True" * self.settings.balanced + f", {resample=!s}" * bool(resample)
        options += f", unlabelled={self.settings.unlabelled}" * bool(self.settings.unlabelled)
        return SweepError(
            f"Learner {self.names[1]!r} failed on task {self.names[0]!r} at m={m}, n={n}, "
            f"trial={trial}: {cause}. Rebuild its sample with "
            f"task.amalgamate(m={m}, n={n}, seed={self.settings.seed}, trial={trial}{options})."
        )

    @contextmanager
    def _conditions(self) -> Iterator[list[warnings.WarningMessage]]:
        skipping = {"skip_parameter_validation": True} if self.checked else {}
        with (
            fixed_conditions(self._scorer.trainer.capabilities.seeded),
            config_context(**self.configuration | skipping),
            warnings.catch_warnings(record=True, action="default") as raised,
        ):
            assert raised is not None
            yield raised

    @cached_property
    def _scorer(self) -> Scorer:
        trainer, stage = prepare(self.learner), self.task.data.stage
        if stage and stage.stream:
            trainer = Trainer(Streamed(trainer, stage.position))
        return Scorer(trainer, self.task.losses, self.task.data.constants)

    @cached_property
    def _request(self) -> Request:
        settings, linear = self.settings, self._scorer.trainer.capabilities.linear
        return Request(
            self.m, self.n, settings.balanced, settings.test_size, settings.unlabelled, linear
        )

    @cached_property
    def _stays_finite(self) -> bool:
        return stays_finite(self.learner)
