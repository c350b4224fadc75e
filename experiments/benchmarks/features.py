"""Each feature at a usual size and at ten times that, through Python and through the command.

python experiments/benchmarks/features.py [PART OF A NAME ...]

Every figure is of a process of its own, with one worker, once the kernels are compiled. Python's
leave out the imports and the report. It needs Linux or macOS.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import header, row, timed

import oodlearn as ood
from oodlearn.learners import LogisticRegression, LogisticRegressionCV, MLPClassifier, Standardized
from oodlearn.transfer import Adaptive, FineTuned, SourceOnly

QUIET = {"n_jobs": 1, "progress": False}
TRIALS = 16  # Of `run`, which by default would take more of them on a larger table.


def sites(rows=1000, features=10, sources=3, target=None, classes=2, more=None):
    """A table with gaps and a column of categories. The target is the site 0."""
    rng = np.random.default_rng(0)
    target = target or rows // (sources + 1)
    site = np.r_[np.zeros(target, int), 1 + np.arange(rows - target) % sources]
    X = rng.normal(size=(rows, features)) + 0.3 * rng.normal(size=(sources + 1, features))[site]
    scores = X[:, :5] @ rng.normal(size=(5, classes or 1)) + rng.gumbel(size=(rows, classes or 1))
    y = np.char.add("class ", scores.argmax(axis=1).astype(str)) if classes else scores[:, 0]
    table = pd.DataFrame(X.round(3)).add_prefix("x").mask(rng.random(X.shape) < 0.02)
    words = (rng.zipf(1.3, (rows, 20)) % 20_000 + 7 * (X[:, :1] + X[:, 1:2] > 0)).astype(str)
    columns = {
        "ward": rng.choice(list("abc"), rows),
        "patient": np.arange(rows) // 5,
        "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
        "note": ["w" + " w".join(own) for own in words],
    }
    kept = {name: columns[name] for name in ("ward", more) if name}
    return table.assign(y=y, site=np.char.add("site ", site.astype(str)), **kept)


def run(task):
    plain = LogisticRegressionCV() if task.classes is not None else ood.learners.RidgeCV()
    plain = plain if task.data.form == "sparse" else Standardized(plain)
    return str(
        ood.sweep(task, {"pooled": plain, "adaptive": Adaptive(plain)}, trials=TRIALS, **QUIET)
    )


def advise(task):
    return str(ood.advise(task, **QUIET))


# What grows tenfold, the rest of the table's shape, and the task's options.
TABLES = {
    "rows": ({"rows": 1000}, {}, {}),
    "rows, 30 of the target": ({"rows": 1000}, {"target": 30}, {}),
    "rows of numbers": ({"rows": 1000}, {"classes": 0}, {}),
    "features": ({"features": 30}, {}, {}),
    "classes": ({"classes": 3}, {}, {}),
    "sources": ({"sources": 20, "rows": 1000}, {"target": 30}, {}),
    "rows in groups": ({"rows": 1000}, {"more": "patient"}, {"groups": "patient"}),
    "rows in time": ({"rows": 1000}, {"more": "day"}, {"time": "day"}),
    "texts": ({"rows": 1000}, {"more": "note"}, {"text": "note", "features": "note"}),
    "rows, with a scorer": ({"rows": 1000}, {}, {"loss": "balanced_accuracy"}),
    "rows, separate labels": ({"rows": 1000}, {}, {"labels": "separate"}),
}


def task_of(table, **options):
    return ood.Task.from_table(table, "y", "site", "site 0", **options)


def fit_and_predict(scale):
    table = sites(10_000 * scale)
    return lambda: ood.fit(task_of(table), Adaptive(LogisticRegression())).predict(table)


def diagnosis(scale):
    return partial(ood.diagnose, task_of(sites(1000 * scale)))


def stored(scale):
    task, store = task_of(sites()), tempfile.mkdtemp(dir=".")
    swept = partial(ood.sweep, task, LogisticRegression(), store=store, **QUIET)
    return lambda: (swept(trials=50 * scale), swept(trials=100 * scale), str(ood.load(store)))


def many_tasks(scale):
    table = sites(500 * scale, sources=5 * scale - 1)

    def work():
        tasks = ood.tasks.leave_one_out(table, "y", "site")
        results = ood.sweep(tasks, LogisticRegression(), m=[100, 300], n=20, **QUIET)
        return results.aggregate(), results.table()

    return work


def unlabelled(scale):
    from skada import CORAL

    learners = {"source": SourceOnly(LogisticRegression()), "CORAL": CORAL(LogisticRegression())}
    sizes = {"m": 500 * scale, "n": [0, 20], "unlabelled": 100 * scale, "trials": 20}
    return partial(ood.sweep, task_of(sites(1000 * scale)), learners, **sizes, **QUIET)


def stream(scale):
    stages = {f"{i}": ood.tasks.concept_shift(20 * i).sources[0] for i in range(3 * scale)}
    tasks, network = ood.tasks.sequence(stages, rows=100, stream=True), MLPClassifier((8,))
    return lambda: ood.sweep(tasks, network, trials=10, **QUIET).sequence_efficiency()


def subgroups(scale):
    worst = ood.losses.worst_group("zero_one")
    task = task_of(sites(1000 * scale), subgroups="ward", loss=worst)
    return lambda: str(ood.sweep(task, LogisticRegression(), **QUIET))


def network(scale):
    from skorch import NeuralNetClassifier
    from torch import nn

    X = np.random.default_rng(0).random((1000 * scale, 1, 28, 28), np.float32)
    y = (X[:, 0, :14].mean(axis=(1, 2)) > 0.5).astype(int)
    layers = nn.Sequential(nn.Conv2d(1, 4, 5, 2), nn.ReLU(), nn.Flatten(), nn.Linear(576, 2))
    net = FineTuned(NeuralNetClassifier(layers, criterion=nn.CrossEntropyLoss, max_epochs=3))
    task = ood.Task.from_arrays((X[::2], y[::2]), (X[1::2], y[1::2]))
    return partial(ood.sweep, task, net, m="all", n=[10, 30], trials=3, resamples=0, **QUIET)


# Each makes its input, and gives the work to be timed.
PYTHON_ONLY = {
    "`fit` and `predict`, 10,000 rows": fit_and_predict,
    "`diagnose`, 1,000 rows": diagnosis,
    "A store, resumed and loaded, 100 trials": stored,
    "`aggregate` of 5 tasks": many_tasks,
    "skada, 100 unlabelled rows": unlabelled,
    "A stream of 3 stages": stream,
    "The worst subgroup, 1,000 rows": subgroups,
    "A PyTorch network, 1,000 images": network,
}
COMMANDS = {f"`{work.__name__}`, {name}": (work, name) for work in (run, advise) for name in TABLES}


def work_of(name, scale):
    if name in PYTHON_ONLY:
        return PYTHON_ONLY[name](scale)
    work, table = COMMANDS[name]
    return lambda: work(task_of("table.csv", **TABLES[table][2]))


def process(folder, *arguments):
    """Its seconds, what it printed and its peak megabytes."""

    def wait():
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "cwd": folder}
        with subprocess.Popen([sys.executable, *map(str, arguments)], **options) as child:
            printed, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
        if status:
            raise RuntimeError(f"{arguments} failed.")
        return printed, usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)

    seconds, found = timed(wait)
    return seconds, *found


def measure(name, scale, folder):
    """The seconds in Python, those of the command, and the most megabytes."""
    command = []
    if name in COMMANDS:
        grown, fixed, options = TABLES[COMMANDS[name][1]]
        table = sites(**{size: usual * scale for size, usual in grown.items()}, **fixed)
        table.to_csv(Path(folder, "table.csv"), index=False)
        options = {"label": "y", "domain": "site", "target": "site 0", "jobs": 1} | options
        options |= {"trials": TRIALS} if COMMANDS[name][0] is run else {}
        command = [COMMANDS[name][0].__name__, "table.csv"]
        command += [f"--{option}={value}" for option, value in options.items()]
    _, printed, memory = process(folder, Path(__file__).resolve(), "--child", name, scale)
    whole, _, more = process(folder, "-m", "oodlearn", *command) if command else (None, "", 0)
    return float(printed.split()[-1]), whole, max(memory, more)


def main(*wanted):
    header("What grows", "Python, s", "Tenfold", "Command, s", "Tenfold", "Peak MB", "Tenfold")
    for name in [*COMMANDS, *PYTHON_ONLY]:
        if not wanted or any(part in name for part in wanted):
            with tempfile.TemporaryDirectory() as folder:
                _, usual, tenfold = (measure(name, scale, folder) for scale in (1, 1, 10))
            figures = [each for pair in zip(usual, tenfold, strict=True) for each in pair]
            row(name, *(f"{each:.3g}" if each else "" for each in figures))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(timed(work_of(sys.argv[2], int(sys.argv[3])))[0])
    else:
        main(*sys.argv[1:])
