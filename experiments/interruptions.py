"""Kill a stored sweep at ten random moments, interrupt it twice, and see what that costs.

python experiments/interruptions.py
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import oodlearn as ood
from oodlearn.learners import Ridge

PAUSE, TRIALS, WORKERS = 0.02, 6000, 2


class Slow:
    """Ridge that takes its time, and marks each fit in a log."""

    def fit(self, X, y):
        time.sleep(float(os.environ["PAUSE"]))
        self.ridge = Ridge().fit(X, y)
        with open(os.environ["LOG"], "a") as log:
            log.write(".")

    def predict(self, X):
        return self.ridge.predict(X)


def sweep(store):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    options = {"trials": TRIALS, "test_size": 100, "n_jobs": WORKERS, "progress": False}
    ood.sweep(ood.tasks.shifted_regression(), Slow(), m=20, n=10, store=store, **options)


def start(store, pause):
    environment = os.environ | {"PAUSE": str(pause), "LOG": f"{store}.log"}
    command = [sys.executable, __file__, store]
    return subprocess.Popen(
        command, env=environment, start_new_session=True, stderr=subprocess.DEVNULL
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        calm, troubled = Path(folder, "calm"), Path(folder, "troubled")
        start(calm, 0).wait()
        rng, lost = np.random.default_rng(0), 0
        for stop in [signal.SIGKILL] * 10 + [signal.SIGINT] * 2:
            run = start(troubled, PAUSE)
            time.sleep(rng.uniform(5, 16))
            sent = time.perf_counter()
            os.killpg(run.pid, stop)
            run.wait()
            waited, before = time.perf_counter() - sent, lost
            lost = Path(f"{troubled}.log").stat().st_size - len(ood.load(troubled).trials)
            cost = (lost - before) * PAUSE / WORKERS
            print(f"{stop.name}: ended in {waited:.2f} s, and lost {cost:.1f} s of work a worker")
        start(troubled, 0).wait()
        print("Identical results:", ood.load(troubled).trials.equals(ood.load(calm).trials))


if __name__ == "__main__":
    sweep(sys.argv[1]) if sys.argv[1:] else main()
