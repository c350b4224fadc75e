"""One fit and one prediction: our time and peak memory over scikit-learn's. Below 1 is better.

python experiments/benchmarks/single_fits.py [FEATURES] [PART OF A NAME ...]

A large fit has 100,000 rows, or fewer so as to hold ten million numbers: 20,000 of 500 features.
Memory is the rise of the peak resident size in a fresh process, which sees C's allocations too.
It needs Linux.
"""

import ctypes
import multiprocessing
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from models import plain_pairs
from sklearn.base import is_classifier
from sklearn.datasets import make_classification
from timing import header, row, timed

MEGABYTES_UNSEEN = 4  # Smaller rises are the allocator's luck.
# The peers of these take minutes on more rows.
LARGE = dict.fromkeys(["SVC", "LinearERM, hinge", "LinearERM, absolute, L1"], 10_000)


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure(name, side, rows, features):
    """The seconds of a fit and of a prediction, and the megabytes that they take."""
    warnings.simplefilter("ignore")
    model = plain_pairs()[name][side]
    if name.startswith("RandomForest") and rows > 1000:
        model.set_params(n_estimators=10)
    if name.startswith("MLP") and rows > 1000:
        model.set_params(max_iter=10)
    X, y = make_classification(2 * rows, features, n_informative=5, flip_y=0.05, random_state=1)
    y = y if is_classifier(model) else y + X[:, 0]
    model.fit(X[:3000], y[:3000]).predict(X[:100])
    ctypes.CDLL(None).malloc_trim(0)  # Or the fit would reuse freed memory unseen.
    Path("/proc/self/clear_refs").write_text("5")

    def once():
        return timed(model.fit, X[:rows], y[:rows])[0], timed(model.predict, X[rows:])[0]

    before, times = megabytes("VmRSS"), [once()]
    rise = max(megabytes("VmHWM") - before, MEGABYTES_UNSEEN)
    while len(times) < 50 and sum(map(sum, times)) < 2:
        times.append(once())
    return *map(min, zip(*times, strict=True)), rise


def ratios(name, rows, features):
    found = []
    for side in (0, 1):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            found.append(process.submit(measure, name, side, rows, features).result())
    return [f"{ours / theirs:.2f}" for ours, theirs in zip(*found, strict=True)]


def main(features="10", *wanted):
    header("Learner", "Fit, 100 rows", "Predict", "Large fit", "Predict", "Memory")
    large = min(100_000, 10**7 // int(features))
    for name in plain_pairs():
        if not wanted or any(part in name for part in wanted):
            few, many = (
                ratios(name, rows, int(features)) for rows in (100, LARGE.get(name, large))
            )
            row(name, *few[:2], *many)


if __name__ == "__main__":
    main(*sys.argv[1:])
