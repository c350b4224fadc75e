"""What more target rows would buy: a learning curve, measured and then continued."""

import math

import numpy as np
import pandas as pd

from oodlearn.results.intervals import Interval
from oodlearn.typing import Array

FACTORS = 1, 1.5, 2, 3, 4  # Times the target's rows.
STEEPEST = 1.0  # No excess risk falls faster than 1 / n.


def smaller_sizes(n: int) -> list[int]:
    return sorted({max(n // 4, min(n, 4)), max(n // 2, min(n, 4)), n})


def outlook(sizes: Array, curves: dict[bool, Interval], rows: int) -> pd.DataFrame:
    """`curves` has the risks at `sizes`, with borrowing and without."""
    later = np.unique([round(factor * rows) for factor in FACTORS])
    beyond = {borrowing: _continued(sizes, own, later) for borrowing, own in curves.items()}
    if curves[True].estimate[-1] <= curves[False].estimate[-1]:  # A source can always be dropped.
        beyond[True] = beyond[True]._replace(
            estimate=np.minimum(*(own.estimate for own in beyond.values()))
        )
    # A curve that has not begun to fall may yet reach the other, which shows what can be learned.
    floor = np.minimum(*(own.low for own in beyond.values()))
    reach = np.log(later / sizes[-1]) / np.log(later[-1] / sizes[-1])
    parts = []
    for borrowing, own in beyond.items():
        own = own._replace(low=np.minimum(own.low + reach * (floor - own.low), own.estimate))
        for n, values, extrapolated in ((sizes, curves[borrowing], False), (later, own, True)):
            columns = {"n": n, "borrowing": borrowing, **values._asdict()}
            parts.append(pd.DataFrame(columns).assign(extrapolated=extrapolated))
    return pd.concat(parts, ignore_index=True)


def _continued(sizes: Array, risk: Interval, later: Array) -> Interval:
    """The estimate follows a + b / √n. The limits are a power law, and no further gain."""
    last, ratio = risk.estimate[-1], sizes[-1] / later
    slope = 0.0
    if len(sizes) > 1 and (risk.estimate > 0).all():
        fitted = np.polyfit(np.log(sizes), np.log(risk.estimate), 1, w=np.sqrt(sizes))[0]
        slope = float(np.clip(-fitted, 0, STEEPEST))
    estimate = last * (1 - min(2 * slope, 1) * (1 - np.sqrt(ratio)))
    low = np.minimum(risk.low[-1] * ratio**slope, estimate)
    return Interval(estimate, low, np.full(len(later), risk.high[-1]))


def rows_needed(outlook: pd.DataFrame, risk: float) -> pd.DataFrame:
    found = []
    for borrowing, curve in outlook.groupby("borrowing"):
        n, risks = curve.n.to_numpy(), np.minimum.accumulate(curve.estimate.to_numpy())
        reached = int((risks <= risk).argmax())
        if risks[-1] > risk:
            rows, bound = n[-1], "more than"
        elif not reached:
            rows, bound = n[0], "at most"
        else:
            pair = [reached, reached - 1]
            rows, bound = (
                math.ceil(np.exp(np.interp(risk, risks[pair], np.log(n[pair]))) - 1e-9),
                "",
            )
        found.append({"borrowing": borrowing, "rows": int(rows), "bound": bound})
    return pd.DataFrame(found)
