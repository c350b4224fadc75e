"""Do the default 95% intervals on a table cover the population's values, without being too wide?

python experiments/interval_coverage.py [TABLES]

Each form draws many tables from a known population and sweeps each at m = 100, n = 15. A width is
the intervals' mean width over the range that holds 95% of the estimates.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import oodlearn as ood
from oodlearn.learners import LogisticRegression, Ridge

M, N = 100, 15
LEAST_COVERAGE = 0.9


class Form(NamedTuple):
    rows: tuple[int, int]
    widest: float
    group_size: int = 1
    classes: bool = False


FORMS = {
    "150 and 300 rows": Form((150, 300), 1.5),
    "the same in groups of 5": Form((150, 300), 1.5, group_size=5),
    "5,000 rows a side": Form((5000, 5000), 2.0),
    "classes, 150 and 300 rows": Form((150, 300), 1.5, classes=True),
}


def draw_table(form, rng):
    """y = x·slopes + 2·noise, or its sign. Half of a grouped row's variance is its group's."""
    sides, slopes = [], {"target": np.ones(5), "source": np.array([1.6, 0.4, 1.6, 0.4, 1.6])}
    for side, rows in zip(slopes, form.rows, strict=True):
        group = np.arange(rows) // form.group_size
        values = (rng.normal(size=(rows, 6)) + rng.normal(size=(rows, 6))[group]) / np.sqrt(2)
        y = values[:, :5] @ slopes[side] + 2 * values[:, 5]
        columns = {
            "y": y > 0 if form.classes else y,
            "side": side,
            "group": group + len(sides) * 10**6,
        }
        sides.append(pd.DataFrame(values[:, :5]).assign(**columns))
    groups = "group" if form.group_size > 1 else None
    return ood.Task.from_table(
        pd.concat(sides), "y", "side", "target", features=range(5), groups=groups
    )


def sweep(form, task, **options):
    learner = LogisticRegression() if form.classes else Ridge()
    return ood.sweep(task, learner, m=M, n=N, n_jobs=1, progress=False, **options)


def population_values(form, tables):
    """The risk, the efficiency and weak(0), with no table's luck in them."""
    if form.classes or form.group_size > 1:  # Winning on as many held-out rows as a table leaves.
        tasks = (draw_table(form, np.random.default_rng([1, i])) for i in range(tables))
        fits = pd.concat(sweep(form, task, trials=20, resamples=0).trials for task in tasks)
    else:
        fits = sweep(form, ood.tasks.shifted_regression(), trials=20 * tables).trials
    alone, pooled = (fits.risk[fits.m == m].to_numpy() for m in (0, M))
    return np.array([pooled.mean(), alone.mean() / pooled.mean(), (pooled < alone).mean()])


def intervals(form, table, **options):
    results = sweep(
        form, draw_table(form, np.random.default_rng([0, table])), seed=table, **options
    )
    estimates = results.risk(), results.efficiency(), results.weak()
    return [each[["estimate", "low", "high"]].to_numpy()[-1] for each in estimates]


def measure(form, tables, n_jobs=-1, **options):
    found = Parallel(n_jobs)(delayed(intervals)(form, table, **options) for table in range(tables))
    (estimate, low, high), truth = (
        np.transpose(found, (2, 0, 1)),
        population_values(form, 5 * tables),
    )
    spread = np.ptp(np.quantile(estimate, [0.025, 0.975], axis=0), axis=0)
    columns = {
        "population": truth,
        "coverage": ((low <= truth) & (truth <= high)).mean(axis=0),
        "width": (high - low).mean(axis=0) / spread,
    }
    return pd.DataFrame(columns, index=["risk", "efficiency", "weak"])


def main(tables="400"):
    passes = True
    for name, form in FORMS.items():
        table = measure(form, int(tables))
        table["passes"] = (table.coverage >= LEAST_COVERAGE) & (table.width <= form.widest)
        print(name, table.round(3), sep="\n", end="\n\n", flush=True)
        passes &= table.passes.all()
    return 0 if passes else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
