"""Whether weak and strong OOD learning hold at (ε, δ), on the grid that was swept."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from oodlearn.results.curves import Curves


def verdicts(
    curves: Curves, epsilon: float, delta: float, best: float | None, confidence: float
) -> Iterator[dict[str, Any]]:
    record = curves.record
    at_once = 1 - (1 - confidence) / max(len(record.m) - 1, 1)  # Bonferroni over the m above 0.
    # Resamples only count wins on held-out rows, whose noise can sink a probability by itself.
    noisy = record.facts.units is not None and curves.series.influence is None
    criteria = {"weak": (curves.weak(epsilon, at_once), curves.efficiency(at_once).high < 1)}
    if best is not None:
        limit = best + epsilon
        criteria["strong"] = curves.strong(limit, at_once), curves.risk(at_once).low > limit
    for i, n in enumerate(record.n):
        for criterion, (chance, mean_agrees) in criteria.items():
            swept = np.flatnonzero((record.m > 0) & ~np.isnan(chance.estimate[i]))
            verdict, from_m = "inconclusive", np.nan
            holds_from = np.logical_and.accumulate(chance.low[i, swept[::-1]] >= 1 - delta)[::-1]
            if holds_from.any():
                verdict, from_m = "holds", record.m[swept[holds_from.argmax()]]
            elif len(swept) and chance.high[i, swept[-1]] < 1 - delta:
                verdict = "fails" if mean_agrees[i, swept[-1]] or not noisy else verdict
            yield {"n": n, "criterion": criterion, "verdict": verdict, "from_m": from_m}
