"""`trials="auto"`: stop once more trials would narrow the intervals little.

The rule looks at widths and never at an answer, and only at fixed numbers of one learner's trials.
So it is the same on any workers, after a resume, and beside any other learners.
"""

from dataclasses import replace

import numpy as np

from oodlearn.results.curves import Curves
from oodlearn.results.intervals import log_ratio
from oodlearn.results.records import Record, Runs
from oodlearn.results.variances import Series, quietly, variances

STAGES = 64, 96, 144, 200
NARROW_ENOUGH = 1.1  # Times the width that the last stage would give.


def stages(units: int | None, by_replicates: bool) -> list[int]:
    """Only a table's own variance can make trials idle, and a small table's soon does."""
    if not (units and by_replicates):
        return [STAGES[-1]]
    return [trials for trials in STAGES if trials <= max(STAGES[1], units / 3)]


def trials_wanted(record: Record, learner: int) -> tuple[int, int]:
    """The trials to run before the next look, and a forecast of how many there will be in all."""
    runs, forecast = record.runs, record.runs.trials
    *looks, last = stages(runs.units, runs.replicates > 0)
    for trials in looks:
        if record.lacking(learner, replace(runs, trials=trials)).any():
            return trials, forecast
        shares = _noise_shares(record, learner, trials)
        enough = (t for t in looks if t >= trials and _widening(shares, t) <= NARROW_ENOUGH)
        if (forecast := next(enough, last)) == trials:
            return trials, trials
    return last, last


@quietly
def _noise_shares(record: Record, learner: int, trials: int) -> np.ndarray:
    """For each loss and cell, one trial's variance over the table's."""
    shares = []
    for loss in range(len(record.facts.losses)):
        curves = Curves("", record, (learner, loss))
        own, alone = (_first(each, trials) for each in (curves.series, curves.baseline(None)))
        found = variances(log_ratio(alone, own) if len(record.m) > 1 else own)
        shares.append((found.trials * trials / found.table)[:, -max(len(record.m) - 1, 1) :])
    return np.nan_to_num(np.ravel(shares), nan=0, posinf=1e9)


def _first(series: Series, trials: int) -> Series:
    runs = Runs(trials, 0, series.runs.units, series.runs.replicates)
    influence = None if series.influence is None else series.influence[..., : len(runs), :]
    return replace(series, values=series.values[..., : len(runs)], runs=runs, influence=influence)


def _widening(shares: np.ndarray, trials: int) -> float:
    return float(np.sqrt((1 + shares / trials) / (1 + shares / STAGES[-1])).mean())
