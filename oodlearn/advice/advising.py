"""Compare the ways to use a source near the user's own sizes, and fit the best."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from oodlearn.advice.advice import Advice, Estimate
from oodlearn.advice.calibration import calibration
from oodlearn.advice.diagnosis import diagnose
from oodlearn.advice.options import ALONE, OPTIONS, Comparison, Option, list_options
from oodlearn.advice.outlook import outlook, smaller_sizes
from oodlearn.engine import SweepError, sweep
from oodlearn.fitting import capabilities_of
from oodlearn.losses.built_in import RowLoss
from oodlearn.models import fit
from oodlearn.report import Results
from oodlearn.results import intervals
from oodlearn.results.curves import Curves
from oodlearn.results.intervals import Interval
from oodlearn.results.scales import Scale
from oodlearn.tasks import Task
from oodlearn.tasks.tables.table import FEWEST_TEST_ROWS, Table
from oodlearn.transfer.intercepts import OwnIntercept
from oodlearn.typing import DaskClient, Estimator, FilePath

CONFIDENCE = 0.95
UNDEFINED = 0.03  # The largest share of the trials whose test rows may lack a class.
SOURCES_AT_A_TIME = 25  # Each has a copy of the target.


def advise(
    task: Task,
    learners: Estimator | Sequence[Estimator] | Mapping[str, Estimator] | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    store: FilePath | None = None,
    executor: DaskClient | None = None,
    progress: bool = True,
) -> Advice:
    """Decide whether and how to borrow from the sources, and hand back the model.

    A task that was given no loss is judged by the Brier score, or by squared error. Of several
    losses, the first decides.

    Args:
        task: One from `Task.from_table` or `Task.from_arrays`, with ten target rows or more.
        learners: The base models: one, a list or a dict. By default a linear model that tunes its
            penalty, and a random forest.
        seed: Decides every row and every unseeded learner.
        n_jobs: As for `sweep`.
        store: As for `sweep`.
        executor: As for `sweep`.
        progress: Show progress bars on standard error.
    """
    if not isinstance(getattr(task, "data", None), Table):
        raise ValueError("advise needs a task from Task.from_table or Task.from_arrays.")
    if task.data.has_default_loss and task.classes is not None:
        task = task.with_loss("brier")
    table = _near_own_size(task.data)
    run = partial(
        sweep, seed=seed, n_jobs=n_jobs, store=store, executor=executor, progress=progress
    )
    tried, options = Task.of(table), list_options(table, learners)
    (*_, m), (*_, n) = table.default_grid(False)
    if n < 2:
        raise ValueError(
            "Too few target rows are left to train on, once some are set aside to test on. "
            "The target needs more rows or more groups."
        )
    swept = {option.swept_as: option.learner for option in options if option.name != ALONE}
    trials = 64 if n < 100 else 40  # Each trial of a small target tests few rows.
    results = run({"options": tried}, swept, m=m, n=n, trials=trials)

    comparison = Comparison(options, _first_loss(results))
    chosen = comparison.best(options)
    alone = comparison.best([option for option in options if option.name == ALONE])
    borrowing = comparison.best([option for option in options if option.name != ALONE])
    gain = intervals.ratio(comparison.series(alone), comparison.series(borrowing), CONFIDENCE)
    facts = results.records["options"].facts
    risk = _risk_of_model(comparison, chosen, seed)

    sizes, curves = _learning_curves(run, tried, {True: borrowing, False: alone}, comparison, m, n)
    return Advice(
        efficiency=Estimate(*(each.item() for each in gain)),
        risk=risk,
        option=chosen.name,
        learner=chosen.base,
        model=fit(task, chosen.learner, seed),
        options=_options_table(comparison, results, chosen),
        sources=_rank_sources(run, table, options[0].learner.learner, n),
        outlook=outlook(np.array(sizes), curves, len(table.target_labels())),
        shift=diagnose(task, seed),
        calibration=calibration(tried, chosen.learner, m, n, seed),
        results=results,
        facts=facts,
        scale=Scale.of(facts.losses[0]),
    )


def _near_own_size(table: Any) -> Table:
    """A small target is tested on a fifth of its rows at a time, if losses are row by row."""
    assert isinstance(table, Table)
    rows, loss, truth = len(table.target_labels()), table.losses[0], table.target_truth()
    by_row = all(isinstance(each, RowLoss) for each in table.losses)
    fewest = min(rows // 5, FEWEST_TEST_ROWS) if by_row else FEWEST_TEST_ROWS
    if truth.classes is not None and not np.ptp(truth.y):
        raise ValueError(
            f"Every row of the target is {truth.classes.tolist()[truth.y[0]]!r}, so no model can "
            "be judged on it. Label more rows, or use ood.fit for a model that is not judged."
        )
    if rarer := loss.evidence(truth):  # It is undefined on test rows that lack the class.
        sizes = np.arange(min(fewest, rows // 2), rows // 2 + 1)
        enough = sizes[hypergeom.pmf(0, rows, rarer, sizes) <= UNDEFINED]
        if not len(enough):
            raise ValueError(
                f"The loss {loss.name!r} needs each class among the test rows, and the target has "
                f"only {rarer} of its rarest. Label more rows, or judge by the loss 'brier'."
            )
        fewest = int(enough[0])
    return table.with_sources(range(table.n_sources), fewest)


def _first_loss(results: Results) -> dict[str, Curves]:
    return {curves.learner: curves for curves in results.curves() if curves.at[1] == 0}


def _risk_of_model(comparison: Comparison, chosen: Option, seed: int) -> Estimate:
    """The limits are for one fitted model, and not for the mean over all that might be."""
    loss, series = comparison.curves[chosen.swept_as].loss, comparison.series(chosen)
    room = np.inf if loss.upper is None else 0.99 * (loss.upper - np.nanmean(series.own))
    corrected = series - -min(comparison.optimism(seed), room)
    found = intervals.mean(corrected, CONFIDENCE, loss.upper, loss.dispersion, of_one_fit=True)
    return Estimate(*(each.item() for each in found))


def _options_table(comparison: Comparison, results: Results, chosen: Option) -> pd.DataFrame:
    """Each way of borrowing, with the base model that serves it best."""
    risks, rows = results.risk(CONFIDENCE), []
    for name in OPTIONS:
        if among := [option for option in comparison.options if option.name == name]:
            best = chosen if name == chosen.name else comparison.best(among)
            own = risks[(risks.learner == best.swept_as) & ((risks.m == 0) == (name == ALONE))]
            rows.append(own.assign(option=name, chosen=best is chosen, learner=best.base))
    columns = ["option", "loss", "estimate", "low", "high", "chosen", "learner"]
    return pd.concat(rows, ignore_index=True)[columns]


def _learning_curves(
    run: Any, task: Task, options: dict[bool, Option], comparison: Comparison, m: int, n: int
) -> tuple[list[int], dict[bool, Interval]]:
    def curve(borrowing: bool, smaller: list[int]) -> Interval:
        option = options[borrowing]
        points = [comparison.curves[option.swept_as].risk(CONFIDENCE)]
        if smaller:
            learner = {option.swept_as: option.learner if borrowing else option.learner.learner}
            results = run({"outlook": task}, learner, m=m * borrowing, n=smaller, trials=24)
            points.insert(0, _first_loss(results)[option.swept_as].risk(CONFIDENCE))
        return Interval(*np.concatenate([np.array(each)[..., -borrowing] for each in points], 1))

    sizes = smaller_sizes(n)
    while True:
        with suppress(SweepError):  # A learner may need more rows than the smallest size.
            return sizes, {borrowing: curve(borrowing, sizes[:-1]) for borrowing in options}
        sizes = sizes[1:]


def _rank_sources(run: Any, table: Table, base: Any, n: int) -> pd.DataFrame:
    """Each source by itself. A linear model gives it its own level, which is easy to learn."""
    shifts = capabilities_of(base).linear and table.form != "frame"
    learner, names, rows = OwnIntercept(base) if shifts else base, Task.of(table).source_names, []
    fewest, counts = table.layout.fewest_test_rows, np.bincount(table.domain + 1)[1:]
    for first in range(0, table.n_sources, SOURCES_AT_A_TIME):
        tasks = {}
        for source in range(table.n_sources)[first : first + SOURCES_AT_A_TIME]:
            with suppress(ValueError):  # In a split by time, all its rows may be too late.
                tasks[f"source {source}"] = Task.of(table.with_sources([source], fewest))
        sizes = [task.data.largest_sizes(False) for task in tasks.values()]
        if tasks:
            results = run(
                tasks,
                {"one source": learner},
                m="all",
                n=min(n, *(most for _, most in sizes)),
                trials=20,
            )
            for curves in results.curves():
                if curves.at[1] == 0:
                    source = int(curves.task.split()[1])
                    limits = (each[-1, -1] for each in curves.efficiency(CONFIDENCE))
                    rows.append((names[source], counts[source], *limits))
    ranked = pd.DataFrame(rows, columns=["source", "rows", "estimate", "low", "high"])
    return ranked.sort_values("estimate", ascending=False, kind="stable", ignore_index=True)
