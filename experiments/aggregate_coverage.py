"""How often does `Results.aggregate` cover the population's value, where tasks share a target?

python experiments/aggregate_coverage.py [TABLES]
"""

import sys

import numpy as np

import oodlearn as ood

SLOPES = np.random.default_rng(0).normal(1, 0.6, size=(4, 5))  # By source. The target's are all 1.


def side(slopes, rows, rng):
    X = rng.normal(size=(rows, len(slopes)))
    return X, X @ slopes + rng.normal(0, 2, rows)


def aggregate(seed, target_rows, source_rows, **options):
    rng = np.random.default_rng(seed)
    target = side(np.ones(5), target_rows, rng)
    tasks = {
        f"source {i}": ood.Task.from_arrays(target, side(slopes, source_rows, rng))
        for i, slopes in enumerate(SLOPES)
    }
    options |= {"m": 100, "n": 15, "seed": seed, "n_jobs": 1, "progress": False}
    return ood.sweep(tasks, ood.learners.Ridge(), **options).aggregate().iloc[-1]


def main(tables="400"):
    truth = aggregate(0, 200_000, 200_000, trials=2000, resamples=0, test_size=20_000).estimate
    found = [aggregate(1 + table, 150, 300) for table in range(int(tables))]
    covered = np.mean([each.low <= truth <= each.high for each in found])
    print(f"The population's {truth:.3f} is covered on {covered:.1%} of {tables} tables")


if __name__ == "__main__":
    main(*sys.argv[1:])
