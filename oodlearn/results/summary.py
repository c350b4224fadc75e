"""Whether the source helps, for each n."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from oodlearn.results.curves import Curves
from oodlearn.results.variances import average

NEGLIGIBLE = 0.02  # An efficiency that is surely within this of 1.


def answer(low: float, high: float) -> str:
    """What the limits of an efficiency say."""
    if low >= 1 - NEGLIGIBLE and high <= 1 + NEGLIGIBLE:
        return "negligible"
    return "helps" if low > 1 else "hurts" if high < 1 else "unclear"


def answers(curves: Curves, confidence: float) -> Iterator[dict[str, Any]]:
    record, beats, efficiency = (
        curves.record,
        curves.beats_constant(),
        curves.efficiency(confidence),
    )
    risk = average(curves.series.own)
    at_once = 1 - (1 - confidence) / max(len(record.m) - 2, 1)  # Over the smaller m.
    against = cache(lambda m: curves.efficiency(at_once, {"m": m}).low)
    for i, n in enumerate(record.n):
        swept = np.flatnonzero((record.m > 0) & ~np.isnan(efficiency.estimate[i]))
        for j in swept[-1:]:
            estimate, low, high = (each[i, j] for each in efficiency)
            best = swept[risk[i, swept].argmin()]
            promising = best != j and efficiency.estimate[i, best] > 1
            is_better = promising and against(int(record.m[j]))[i, best] > 1
            yield {
                "m": record.m[j],
                "n": n,
                "answer": answer(low, high),
                "estimate": estimate,
                "low": low,
                "high": high,
                "risk_alone": risk[i, 0],
                "risk": risk[i, j],
                "beats_constant": beats[i, 0] or beats[i, j],
                "best_m": record.m[best if is_better else j],
                "best_risk": risk[i, best if is_better else j],
            }
