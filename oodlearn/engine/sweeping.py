"""The sweep: every learner on every task, over a grid of sizes and many trials."""

import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from oodlearn.arguments import FLAG, NONE, Rule, one_of, whole
from oodlearn.engine import plan
from oodlearn.engine.backends.cluster import run_on_cluster
from oodlearn.engine.backends.local import run_locally
from oodlearn.engine.jobs import Job, Outcome, SweepError
from oodlearn.engine.schedule import Schedule, rectangles
from oodlearn.fitting.preparing import name_learners
from oodlearn.report import Results
from oodlearn.results.records import Record, Runs, Settings
from oodlearn.store import Store
from oodlearn.store.fingerprints import library_versions
from oodlearn.tasks import Task
from oodlearn.typing import Estimator, FilePath, Sizes

if TYPE_CHECKING:
    from distributed import Client

_JOBS = Rule(
    "a number of workers, or -1 for one on each core", lambda v: whole(-64).allows(v) and v != 0
)
_CLIENT = NONE | Rule("a Dask Client", lambda v: hasattr(v, "submit") and hasattr(v, "nthreads"))


def sweep(
    tasks: Task | Mapping[str, Task],
    learners: Estimator | Mapping[str, Estimator],
    *,
    m: Sizes | None = None,
    n: Sizes | None = None,
    trials: int = 200,
    seed: int = 0,
    balanced: bool = False,
    test_size: int = 10_000,
    resamples: int = 40,
    n_jobs: int = -1,
    store: FilePath | None = None,
    executor: "Client | None" = None,
    progress: bool = True,
) -> Results:
    """Fit each learner on m source and n target rows, and measure its risk on the target.

    Args:
        tasks: A task, or a dict of them by name.
        learners: Any object with `fit` and `predict`, or a dict of them by name.
        m: Numbers of source rows, by default a grid that suits each task. 0 is always added.
        n: Numbers of target rows, by default a grid that suits each task.
        trials: How often each sample is drawn afresh. Within a trial the samples are nested.
        seed: Decides every row and every unseeded learner.
        balanced: Draw equally many training rows of each class.
        test_size: The most test rows that a trial uses.
        resamples: How often a table is resampled, with an eighth of `trials` on each, to get
            intervals for its population. With 0 they describe this table only.
        n_jobs: Worker processes. With -1 they are started, one a core, if that saves time.
        store: A folder that keeps each trial as it finishes. The same call resumes from it.
        executor: A Dask `Client` to run the trials on.
        progress: Show a progress bar on standard error.
    """
    whole(1).check(trials=trials, test_size=test_size)
    whole(0).check(seed=seed)
    (one_of(0) | whole(2)).check(resamples=resamples)
    FLAG.check(balanced=balanced)
    _JOBS.check(n_jobs=n_jobs)
    _CLIENT.check(executor=executor)
    tasks, learners = plan.name_tasks(tasks), name_learners(learners)
    for task in tasks.values():
        task.check_learners(learners)
    settings = Settings(int(seed), bool(balanced), int(test_size))
    records = plan.lay_out(tasks, list(learners), m, n, Runs(int(trials), int(resamples)), balanced)
    described = {name: _describe(learner) for name, learner in learners.items()}
    results = Results(records, described, settings, library_versions())

    try:
        with ExitStack() as stack:
            kept = None
            if store is not None:
                kept = stack.enter_context(Store(store, results, tasks, learners))
            schedule = _schedule(records, tasks, learners, settings)
            collect = stack.enter_context(_Collector(results, schedule, kept, progress))
            if executor is None:
                run_locally(schedule, collect, n_jobs)
            elif schedule.fits_left:
                run_on_cluster(schedule, collect, executor)
    except (SweepError, KeyboardInterrupt, OSError) as stop:
        stop.results = results  # type: ignore[union-attr]
        stop.add_note("The trials that had finished are in this exception's `results`.")
        raise
    return results


def _describe(learner: Any) -> str:
    has_repr = type(learner).__repr__ is not object.__repr__
    return " ".join(repr(learner).split()) if has_repr else type(learner).__name__


def _schedule(
    records: dict[str, Record], tasks: dict[str, Task], learners: dict[str, Any], settings: Settings
) -> Schedule:
    schedule = Schedule()
    for task, record in records.items():
        for learner, done in zip(record.learners, record.done, strict=True):
            for n, m, runs in rectangles(~done):
                job = Job(
                    (task, learner),
                    tasks[task],
                    learners[learner],
                    record.m[m],
                    record.n[n],
                    settings,
                )
                schedule.add(job, record.runs, runs)
    return schedule


class _Collector:
    """Takes each finished block to the results, the store and the progress bar."""

    def __init__(
        self, results: Results, schedule: Schedule, store: Store | None, progress: bool
    ) -> None:
        self.results, self.schedule, self.store = results, schedule, store
        self.warned: set[Any] = set()
        results.missing = schedule.fits_left
        total = sum(record.risk[:, 0].size for record in results.records.values())
        self.bar = tqdm(
            total=total,
            initial=total - results.missing,
            disable=not progress,
            postfix="? left",
            bar_format="{percentage:3.0f}% |{bar}| {n:,} of {total:,} fits, {elapsed}{postfix}",
        )

    def __call__(self, outcome: Outcome) -> None:
        scores, schedule = outcome.scores, self.schedule
        self.results.records[scores.task].add(scores)
        schedule.finish(outcome)
        self.results.missing -= scores.risk[0].size
        if self.store:
            self.store.add(scores, outcome.seconds / schedule.workers)
        if seconds := schedule.seconds_left / schedule.workers:
            self.bar.set_postfix_str(f"{tqdm.format_interval(seconds)} left", refresh=False)
        self.bar.update(scores.risk[0].size)
        for place, (category, message) in outcome.warnings.items():
            if (scores.learner, place) not in self.warned:  # Once a sweep, not once a fit.
                self.warned.add((scores.learner, place))
                warnings.warn_explicit(f"{scores.learner}: {message}", category, *place)

    def __enter__(self) -> "_Collector":
        return self

    def __exit__(self, *stop: object) -> None:
        self.bar.set_postfix_str("", refresh=False)
        self.bar.close()
