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

from oodlearn.engine.scoring import CellError, Scorer
from oodlearn.fitting import prepare
from oodlearn.fitting.conditions import fixed_conditions
from oodlearn.fitting.estimators import stays_finite
from oodlearn.results.records import Scores, Settings
from oodlearn.sampling.seeds import trial_keys
from oodlearn.tasks import Task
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


@dataclass
class Job:
    names: tuple[str, str]  # The task's and the learner's.
    task: Task
    learner: Any
    m: Array
    n: Array
    settings: Settings
    configuration: dict[str, Any] = field(default_factory=get_config)  # The caller's.

    def run(self, block: Block) -> Outcome:
        shape = len(block.trial), len(self.task.losses), len(self.n), len(self.m)
        risk, fallback, compiling = np.empty(shape), np.zeros(shape, bool), [0.0]
        runs = zip(block.resample.tolist(), block.trial.tolist(), strict=True)
        with self._conditions() as raised, install_timer("numba:compiler_lock", compiling.append):
            start = time.perf_counter()
            for done, run in enumerate(runs, start=1):
                self._run_trial(*run, risk[done - 1], fallback[done - 1])
                if done == 1:  # The first trial has checked the parameters.
                    set_config(skip_parameter_validation=True)
                if (seconds := time.perf_counter() - start) > LONGEST_BLOCK:
                    break
        self._check_risks(block, risk[:done])
        by_run = (np.moveaxis(each[:done], 0, -1) for each in (risk, fallback))
        scores = Scores(
            *self.names, self.m, self.n, block.resample[:done], block.trial[:done], *by_run
        )
        distinct = {(w.filename, w.lineno): (w.category, str(w.message)) for w in raised}
        return Outcome(block.job, scores, max(seconds - sum(compiling), 1e-6), distinct)

    def _run_trial(self, resample: int, trial: int, risk: Array, fallback: Array) -> None:
        settings, data = self.settings, self.task.data
        keys = trial_keys(settings.seed, trial, resample)
        try:
            drawn = data.draw(
                self.m,
                self.n,
                keys,
                settings.balanced,
                settings.test_size,
                self._scorer.trainer.capabilities.linear,
            )
            for part in drawn:
                at = slice(None), *part.at
                if self._stays_finite:
                    set_config(assume_finite=part.nest.rows.form == "matrix")
                self._scorer.score(part, risk[at], fallback[at])
        except CellError as failure:
            cause = failure.__cause__
            raise self._failure(repr(cause), resample, trial, *failure.args) from cause
        except Exception as error:
            raise self._failure(repr(error), resample, trial, self.m[-1], self.n[-1]) from error

    def _check_risks(self, block: Block, risk: Array) -> None:
        for run, loss, i, j in np.argwhere(~(np.isfinite(risk) & (risk >= 0)))[:1]:
            cause = (
                f"its {self.task.losses[loss].name} loss is {risk[run, loss, i, j]}. Predictions "
                "must be finite, and a loss must be finite and at least 0"
            )
            raise self._failure(cause, block.resample[run], block.trial[run], self.m[j], self.n[i])

    def _failure(self, cause: str, resample: int, trial: int, m: int, n: int) -> SweepError:
        options = ", balanced=True" * self.settings.balanced + f", {resample=!s}" * bool(resample)
        return SweepError(
            f"Learner {self.names[1]!r} failed on task {self.names[0]!r} at m={m}, n={n}, "
            f"trial={trial}: {cause}. Rebuild its sample with "
            f"task.amalgamate(m={m}, n={n}, seed={self.settings.seed}, trial={trial}{options})."
        )

    @contextmanager
    def _conditions(self) -> Iterator[list[warnings.WarningMessage]]:
        with (
            fixed_conditions(self._scorer.trainer.capabilities.seeded),
            config_context(**self.configuration),
            warnings.catch_warnings(record=True, action="default") as raised,
        ):
            assert raised is not None
            yield raised

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(prepare(self.learner))

    @cached_property
    def _stays_finite(self) -> bool:
        return stays_finite(self.learner)
