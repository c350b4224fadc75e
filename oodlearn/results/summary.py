"""Whether the source helps, for each n."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from oodlearn.results.curves import Curves
from oodlearn.results.intervals import average


def answers(curves: Curves, confidence: float) -> Iterator[dict[str, Any]]:
    record, constant = curves.record, curves.loss.constant_risk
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
                "beats_constant": constant is None or min(risk[i, 0], risk[i, j]) < constant - 1e-9,
            }
