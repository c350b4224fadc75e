"""The sweep: every learner on every task, over a grid of sizes and many trials."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, Literal

from oodlearn.arguments import FLAG, NONE, Rule, one_of, whole
from oodlearn.engine import plan
from oodlearn.engine.backends.cluster import ClusterBackend
from oodlearn.engine.backends.local import LocalBackend
from oodlearn.engine.rounds import Backend, Sweep
from oodlearn.fitting.estimators import uses_accelerator
from oodlearn.fitting.preparing import name_learners
from oodlearn.report import Results
from oodlearn.results.records import Settings
from oodlearn.store import Store, StoreError
from oodlearn.store.fingerprints import library_versions
from oodlearn.tasks import Task
from oodlearn.typing import DaskClient, Estimator, FilePath, Sizes

_JOBS = Rule(
    "a number of workers, or -1 for one on each core", lambda v: whole(-64).allows(v) and v != 0
)
_CLIENT = NONE | Rule("a Dask Client", lambda v: hasattr(v, "submit") and hasattr(v, "nthreads"))


def sweep(
    tasks: Task | Mapping[str, Task],
    learners: Estimator | Mapping[str, Estimator],
    *,
    m: Sizes | Literal["all"] | None = None,
    n: Sizes | None = None,
    trials: int | Literal["auto"] = "auto",
    seed: int = 0,
    balanced: bool = False,
    test_size: int = 10_000,
    resamples: int | Literal["auto"] = "auto",
    n_jobs: int = -1,
    store: FilePath | None = None,
    executor: DaskClient | None = None,
    progress: bool = True,
    unlabelled: int = 0,
) -> Results:
    """Fit each learner on m source and n target rows, and measure its risk on the target.

    Args:
        tasks: A task, or a dict of them by name.
        learners: Any object with `fit` and `predict`, or a dict of them by name.
        m: Numbers of source rows, by default a grid that suits each task. 0 is always added,
            and "all" is every source row of a table.
        n: Numbers of target rows, by default a grid that suits each task.
        trials: How often each sample is drawn afresh. Within a trial the samples are nested.
            "auto" stops once more would narrow the intervals little, and at 200.
        seed: Decides every row and every unseeded learner.
        balanced: Draw equally many training rows of each class.
        test_size: The most test rows that a trial uses.
        resamples: With "auto", a table's intervals are for the population that it came from. With
            0 they describe this table only. A number bootstraps the whole table that often.
        n_jobs: Worker processes. With -1 they are started, one a core, if that saves time and
            no learner has a `device` other than the CPU.
        store: A folder that keeps each trial as it finishes. The same call resumes from it.
        executor: A Dask `Client` to run the trials on.
        progress: Show a progress bar on standard error.
        unlabelled: Further target rows, without labels, for a `fit` that names `X_unlabelled` and
            for skada's estimators. They are never test rows.
    """
    whole(1).check(test_size=test_size)
    (one_of("auto") | whole(1)).check(trials=trials)
    whole(0).check(seed=seed, unlabelled=unlabelled)
    (one_of("auto", 0) | whole(2)).check(resamples=resamples)
    FLAG.check(balanced=balanced)
    _JOBS.check(n_jobs=n_jobs)
    _CLIENT.check(executor=executor)
    tasks, learners = plan.name_tasks(tasks), name_learners(learners)
    for task in tasks.values():
        task.check_learners(learners)
    settings = Settings(int(seed), bool(balanced), int(test_size), int(unlabelled))
    records = plan.lay_out(tasks, list(learners), m, n, trials, resamples, settings)
    described = {name: _describe(learner) for name, learner in learners.items()}
    results = Results(records, described, settings, library_versions())

    if executor is None:
        backend: Backend = LocalBackend(
            1 if n_jobs < 0 and any(map(uses_accelerator, learners.values())) else n_jobs
        )
    else:
        backend = ClusterBackend(executor)
    run = Sweep(tasks, learners, results, trials == "auto", backend)
    try:
        with nullcontext() if store is None else Store(store, results, tasks, learners) as kept:
            run.finish(kept, progress)
    except StoreError:
        raise
    except (Exception, KeyboardInterrupt) as stop:
        stop.results = results  # type: ignore[union-attr]
        stop.add_note("The trials that had finished are in this exception's `results`.")
        raise
    return results


def _describe(learner: Any) -> str:
    has_repr = type(learner).__repr__ is not object.__repr__
    return " ".join(repr(learner).split()) if has_repr else type(learner).__name__
