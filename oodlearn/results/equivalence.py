"""What m source rows are worth in target rows, read off the curve of the risk at m = 0."""

import numpy as np
lazy from scipy.interpolate import PchipInterpolator
lazy from scipy.optimize import isotonic_regression

from oodlearn.results.curves import Curves
from oodlearn.typing import Array


def equivalent_rows(curves: Curves, confidence: float) -> dict[str, Array]:
    """The n′ at which S(m, n) has efficiency 1 against S(0, n′), less n.

    The limits are the n′ at which that efficiency's own limits cross 1.
    """
    sizes = curves.record.n
    against = np.array([curves.efficiency(confidence, {"m": 0, "n": n}) for n in sizes.tolist()])
    crossings = np.apply_along_axis(_crossing, 0, against, sizes)
    crossings[:, :, 0] = np.where(np.isnan(crossings[0, :, 0]), np.nan, sizes)
    estimate, low, high = crossings
    bound = np.select([estimate == np.inf, estimate == -np.inf], ["at least", "at most"], "")
    within = np.clip(estimate, sizes[0], sizes[-1])
    # No target has fewer than no rows, so the lower limit stops at losing all n.
    low, high = np.clip(low, 0, within), np.maximum(high, within)
    n = sizes[:, None]
    return {"estimate": within - n, "low": low - n, "high": high - n, "bound": bound}


def _crossing(efficiencies: Array, sizes: Array) -> float:
    """Where a falling curve crosses 1. Beyond either end of the grid that is ±∞."""
    known = ~np.isnan(efficiencies)
    if not known.any():
        return np.nan
    sizes, heights = sizes[known], np.log(efficiencies[known].clip(1e-9, 1e9))
    if (np.abs(heights) < 1e-12).any():
        return float(sizes[np.abs(heights).argmin()])
    heights = isotonic_regression(heights, increasing=False).x
    if heights[-1] > 0 or heights[0] < 0:
        return np.sign(heights[0]) * np.inf
    return np.expm1(np.nanmean(PchipInterpolator(np.log1p(sizes), heights).roots(False, False)))
