"""A job is one learner on one task over a grid. A worker runs a block of its trials at a time."""

import random
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba.core.event import install_timer
from sklearn import config_context, get_config, set_config
from threadpoolctl import ThreadpoolController

from oodlearn.engine.scoring import CellError, Scorer
from oodlearn.fitting.adapter import estimator_type, is_scikit_learn, stays_finite
from oodlearn.fitting.training import is_built_in, is_linear, prepare
from oodlearn.results.records import Scores, Settings
from oodlearn.sampling.seeds import trial_keys
from oodlearn.tasks import Task
from oodlearn.typing import Array

LONGEST_BLOCK = 3.0  # Seconds, after which a block hands back what it has.
_GLOBAL_GENERATORS = threading.RLock()  # The threads of a Dask worker share them.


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
                self.m, self.n, keys, settings.balanced, settings.test_size, self._linear
            )
            for part in drawn:
                at = slice(None), *part.at
                if self._stays_finite:
                    set_config(assume_finite=part.nest.rows.numeric)
                self._scorer.score(part, keys.learner, risk[at], fallback[at])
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
        """Make a fit the same in any process, and leave that process as it was."""
        with ExitStack() as stack:
            if self._scorer.before_fit:
                stack.enter_context(_GLOBAL_GENERATORS)
                stack.callback(np.random.set_state, np.random.get_state())
                stack.callback(random.setstate, random.getstate())
            stack.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
            # Weights and domains reach their steps by name, which metadata routing would refuse.
            stack.enter_context(
                config_context(**self.configuration | {"enable_metadata_routing": False})
            )
            raised = stack.enter_context(warnings.catch_warnings(record=True, action="default"))
            assert raised is not None
            yield raised

    @cached_property
    def _scorer(self) -> Scorer:
        before_fit = None if _seeds_itself(self.learner) else _seed_global_generators
        return Scorer(prepare(self.learner), estimator_type(self.learner), before_fit)

    @cached_property
    def _linear(self) -> bool:
        return is_linear(self.learner)

    @cached_property
    def _stays_finite(self) -> bool:
        return stays_finite(self.learner)


def _seeds_itself(value: Any) -> bool:
    """Whether `random_state` decides all. A splitter or a grid may use the global generators."""
    if isinstance(value, list | tuple):
        return all(map(_seeds_itself, value))
    if hasattr(value, "get_params") and (is_built_in(value) or is_scikit_learn(value)):
        return _seeds_itself(list(value.get_params(deep=False).values()))
    return isinstance(value, str | int | float | None)


def _seed_global_generators(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them is slow, so it is done again only after an import."""
    return ThreadpoolController()
