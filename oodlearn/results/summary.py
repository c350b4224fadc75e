"""Whether the source helps, for each n."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from oodlearn.results.curves import Curves
from oodlearn.results.variances import average


def answers(curves: Curves, confidence: float) -> Iterator[dict[str, Any]]:
    record, beats = curves.record, curves.beats_constant()
    efficiency = curves.efficiency(confidence)
    risk = average(record.runs.split(curves.risks)[0])
    for i, n in enumerate(record.n):
        for j in np.flatnonzero((record.m > 0) & ~np.isnan(efficiency.estimate[i]))[-1:]:
            estimate, low, high = (each[i, j] for each in efficiency)
            yield {
                "m": record.m[j],
                "n": n,
                "answer": "helps" if low > 1 else "hurts" if high < 1 else "unclear",
                "estimate": estimate,
                "low": low,
                "high": high,
                "risk_alone": risk[i, 0],
                "risk": risk[i, j],
                "beats_constant": beats[i, 0] or beats[i, j],
            }
