"""How a sweep grows with its table, its trials and its workers, and what the store costs.

python experiments/benchmarks/scale.py
"""

import resource
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from models import pair
from timing import halves, header, row, side_by_side, swept, timed

import oodlearn as ood
from oodlearn.learners import Ridge

TASK = ood.Task.from_arrays(*halves(), "squared")


def ten_million_fits(folder):
    grid = {"m": np.geomspace(10, 1000, 19).astype(int), "n": np.geomspace(10, 100, 10).astype(int)}
    options = {"trials": 50_000, "resamples": 0, "test_size": 100, "progress": False}
    seconds, _ = timed(lambda: ood.sweep(TASK, Ridge(), store=folder / "large", **grid, **options))
    row("Ten million fits, stored", f"{seconds:.0f} s", "")
    ood.sweep(TASK, Ridge(), store=folder / "small", **grid, **options | {"trials": 50})
    small, large = (reading(folder / size) for size in ("small", "large"))
    row(
        "Their peak memory, with all reading",
        f"{resource.getrusage(0).ru_maxrss / 2**20:.2f} GB",
        "2 GB",
    )
    for name in small:
        times = f"{small[name]:.2f} s, {large[name]:.2f} s"
        row(f"`{name}` at ten thousand, ten million fits", times, "5 s" * (name == "efficiency"))


def reading(store):
    seconds, results = timed(ood.load, store)
    steps = {
        "efficiency": results.efficiency,
        "weak": results.weak,
        "trials": lambda: results.trials,
        "plots.efficiency": partial(ood.plots.efficiency, results),
        "report": partial(results.report, store / "report.html"),
    }
    return {"load": seconds} | {name: timed(step)[0] for name, step in steps.items()}


def table_of(rows, groups):
    """Its groups of five span the target and the source."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 11)))
    table = table.assign(side=table.index % 2, group=table.index // 5)
    return ood.Task.from_table(table, 10, "side", 0, features=range(10), groups=groups)


def ratio(first, second, **options):
    (one, _), (other, _) = side_by_side(first, second, **options)
    return f"{one / other:.2f}"


def main():
    header("Measure", "Figure", "Target")
    with tempfile.TemporaryDirectory() as name:
        ten_million_fits(folder := Path(name))
        plain = partial(swept, TASK, Ridge())
        stored = ratio(
            lambda trials: plain(trials, store=tempfile.mkdtemp(dir=folder)), plain, seconds=4
        )
    row("A ridge sweep with a store, over one without", stored, "1.1")
    for groups, title in (
        (None, "A trial on a million rows, over one on ten thousand"),
        ("group", "The same with groups that span the domains"),
    ):
        large, small = (partial(swept, table_of(rows, groups), Ridge()) for rows in (10**6, 10**4))
        row(title, ratio(large, small), "2")
    # Equally long runs, so that a busy spell is as likely in either.
    (long, _), (ten_short, _) = side_by_side(
        lambda _: plain(20_000), lambda _: [plain(2000) for _ in range(10)], seconds=0, rounds=7
    )
    row("Ten times the trials", f"{10 * long / ten_short:.1f} times the time", "11")
    short = ratio(partial(plain, n_jobs=-1), plain, seconds=0.3, rounds=9)
    row("A short sweep with the default `n_jobs`, over one worker", short, "1.2")
    forest = partial(swept, ood.Task.from_arrays(*halves()), pair("RandomForestClassifier")[0])
    trials = int(60 / side_by_side(forest, rounds=1)[0][0])
    one, two = (timed(partial(forest, trials, n_jobs=workers))[0] for workers in (1, 2))
    row(
        f"Two workers against one, on a sweep of {one:.0f} s",
        f"{one / two:.2f} times faster",
        "1.7",
    )


if __name__ == "__main__":
    main()
