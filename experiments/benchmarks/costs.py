"""What adapting and tuning cost, in plain fits of the learner inside on the same rows.

python experiments/benchmarks/costs.py [PART OF A SHAPE'S NAME]
"""

import sys
from functools import partial

import numpy as np
from timing import header, row, side_by_side

from oodlearn.learners import LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV
from oodlearn.transfer import Adaptive, PartialPooling

# Target rows, source rows, sources, features, and classes or 0 for a regression.
SHAPES = {
    "5,000 features, numbers": (100, 1000, 3, 5000, 0),
    "5,000 features, 2 classes": (100, 1000, 3, 5000, 2),
    "100 classes": (500, 3000, 3, 100, 100),
    "200 sources, numbers": (30, 10_000, 200, 20, 0),
    "200 sources, 2 classes": (30, 10_000, 200, 20, 2),
}


def sites(n, m, sources, features, classes):
    """Twenty factors drive the features and the label. Each site has a level of its own."""
    rng = np.random.default_rng(0)
    domain = np.r_[np.full(n, -1), np.arange(m) % sources]
    factors = rng.normal(size=(n + m, 20)) + 0.3 * rng.normal(size=(sources + 1, 20))[domain]
    X = factors @ rng.normal(size=(20, features)) / 20**0.5 + rng.normal(size=(n + m, features))
    outputs = max(classes, 1)
    y = factors @ rng.normal(size=(20, outputs)) / 2 + rng.gumbel(size=(n + m, outputs))
    y += 0.5 * rng.normal(size=(sources + 1, outputs))[domain]
    return X, y.argmax(axis=1) if classes else y[:, 0], domain


def fit(learner, X, y, domain, times):
    for _ in range(times):
        learner.fit(X, y, sample_domain=domain)


def main(wanted=""):
    header("Shape", "Plain fit, ms", "Tuned", "`PartialPooling`", "`Adaptive`")
    for name, shape in SHAPES.items():
        if wanted in name:
            plain = LogisticRegression() if shape[-1] else Ridge()
            tuned = LogisticRegressionCV() if shape[-1] else RidgeCV()
            learners, rows = (plain, tuned, PartialPooling(plain), Adaptive(plain)), sites(*shape)
            found = side_by_side(*(partial(fit, each, *rows) for each in learners), seconds=0.3)
            (unit, _), *others = found
            row(name, f"{unit * 1e3:.3g}", *(f"{seconds / unit:.1f}" for seconds, _ in others))


if __name__ == "__main__":
    main(*sys.argv[1:])
