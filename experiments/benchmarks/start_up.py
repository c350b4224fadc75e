"""The seconds that whole programs take, each in a process of its own.

python experiments/benchmarks/start_up.py
"""

import compileall
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from timing import header, row, timed

import oodlearn as ood

DATA = """import numpy as np
X = np.random.default_rng(0).normal(size=(400, 5))
y = X[:, 0] > X[:, 1]"""
SWEEP = f"""{DATA}
import oodlearn as ood
task = ood.Task.from_arrays((X[:200], y[:200]), (X[200:], y[200:]))
print(ood.sweep(task, ood.learners.LogisticRegression(), m=100, n=20, trials=20, resamples=0))
"""
LOOP = f"""{DATA}
from sklearn.linear_model import LogisticRegression
for trial in range(20):
    own = np.random.default_rng(trial).permutation(200)
    for rows in (own[:20], np.r_[own[:20], 200:300]):
        print(LogisticRegression().fit(X[rows], y[rows]).score(X[own[20:]], y[own[20:]]))
"""


def write_table(path):
    """1,000 rows from four sites, with ten numbers, a text column and gaps."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 10)).round(2)).add_prefix("x")
    ill = table.x0 + table.x1 + rng.normal(size=1000) > 0
    more = {"ward": rng.choice(list("abc"), 1000), "site": rng.choice(list("ABCD"), 1000)}
    table.mask(rng.random(table.shape) < 0.03).assign(ill=ill, **more).to_csv(path, index=False)


def seconds(folder, *arguments):
    environment = os.environ | {"NUMBA_CACHE_DIR": folder}
    options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
    return timed(lambda: subprocess.run([sys.executable, *arguments], **options))[0]


def main():
    compileall.compile_dir(Path(ood.__file__).parent, quiet=1)  # As pip does for both libraries.
    command = ["table.csv", "--label", "ill", "--domain", "site", "--target", "A"]
    run = ["-m", "oodlearn", "run", *command]
    programs = {
        "Importing scikit-learn, pandas and seaborn": ["-c", "import sklearn, pandas, seaborn"],
        "`oodlearn --help`": ["-m", "oodlearn", "--help"],
        "A sweep of 40 fits": ["-c", SWEEP],
        "The same with scikit-learn alone": ["-c", LOOP],
        "`oodlearn run` on 1,000 rows of four sites": run,
        "The same with `--learner logistic`": [*run, "--learner", "logistic"],
        "`oodlearn advise` on the same": ["-m", "oodlearn", "advise", *command],
    }
    with ExitStack() as stack:
        folders = {name: stack.enter_context(tempfile.TemporaryDirectory()) for name in programs}
        times = {name: [] for name in programs}
        for folder in folders.values():
            write_table(Path(folder, "table.csv"))
        for turn in range(8):  # The programs take turns, and a slow one drops out early.
            for name, arguments in programs.items():
                if turn < 4 or times[name][-1] < 4:
                    times[name].append(seconds(folders[name], *arguments))
    header("Program", "Empty numba cache", "Warm cache")
    imports = min(next(iter(times.values())))
    for name, (cold, *warm) in times.items():
        row(name, *(f"{each:.2f} s, {each / imports:.1f} imports" for each in (cold, min(warm))))


if __name__ == "__main__":
    main()
