"""Real processes, real signals and a real Dask cluster on the loopback address."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from distributed import Client
from joblib import parallel_config

import oodlearn as ood
from oodlearn.engine.progress import Progress
from oodlearn.learners import Ridge
from tests.engine.test_sweep import unseeded_learners
from tests.sweeping import risks, sweep, task_of

SCRIPT = """
import signal, sys, time
import numpy as np
import oodlearn as ood

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.

class Slow:
    def fit(self, X, y):
        time.sleep(float(sys.argv[3]))
        self.guess = np.random.choice(y)
        with open(sys.argv[1] + ".log", "a") as log:
            log.write(".")

    def predict(self, X):
        return np.full(len(X), self.guess)

sampler = lambda rng, size: (rng.normal(size=(size, 2)), rng.normal(size=size))
ood.sweep(ood.Task(sampler, sampler), Slow(), m=5, n=5, trials=int(sys.argv[4]), test_size=10,
          store=sys.argv[1], n_jobs=int(sys.argv[2]), progress=False)
"""
posix = pytest.mark.skipif(os.name != "posix", reason="It sends POSIX signals.")


def start(store, workers, pause, trials):
    command = [sys.executable, "-c", SCRIPT, *map(str, (store, workers, pause, trials))]
    return subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)


def fits_run(store):
    log = store.with_suffix(".log")
    return log.stat().st_size if log.exists() else 0


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@posix
def test_a_run_that_is_killed_again_and_again_ends_with_the_same_results(tmp_path):
    store, rng = tmp_path / "killed", np.random.default_rng(0)
    for kill in range(4):
        run, goal = start(store, 1 + kill % 2, 0.01, 600), fits_run(store) + rng.integers(100, 250)
        wait_until(lambda goal=goal: fits_run(store) > goal)
        workers = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        run.wait()
        wait_until(lambda workers=workers: all(map(has_ended, workers)))
    partial, before = ood.load(store), fits_run(store)
    assert 0 < partial.missing < 1200 and "Unfinished" in str(partial)
    assert start(store, 1, 0, 600).wait() == start(tmp_path / "calm", 1, 0, 600).wait() == 0
    assert fits_run(store) - before == partial.missing + 2  # And one replayed trial.
    assert ood.load(store).trials.equals(ood.load(tmp_path / "calm").trials)


@posix
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupt_keeps_the_work_and_leaves_no_worker(tmp_path, send):
    run = start(store := tmp_path / "store", 2, 0.02, 100_000)
    wait_until(lambda: fits_run(store) > 60)
    workers = psutil.Process(run.pid).children(recursive=True)
    with pytest.raises(ood.StoreError, match="in use"):
        sweep(ood.tasks.shifted_regression(), Ridge(), store=store)
    send(run.pid, signal.SIGINT)
    assert run.wait(60) != 0
    wait_until(lambda: all(map(has_ended, workers)))
    assert len(ood.load(store).trials) > 0


@pytest.fixture(scope="module")
def client():
    with Client(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as client:
        yield client


@pytest.fixture(params=["joblib", "dask"])
def workers(request):
    return (
        {"n_jobs": 2}
        if request.param == "joblib"
        else {"executor": request.getfixturevalue("client")}
    )


def fatal_learner(marker=None):
    class Fatal(Ridge):
        def fit(self, X, y):
            if marker is None or not marker.exists():
                marker and marker.touch()
                os._exit(1)
            return super().fit(X, y)

    return Fatal()


def test_dask_gives_the_results_of_one_worker(patients, client, tmp_path):
    task, options = task_of(patients), {"trials": 30, "resamples": 2}
    on_dask = sweep(task, unseeded_learners(), executor=client, store=tmp_path, **options)
    assert on_dask.risk().equals(sweep(task, unseeded_learners(), **options).risk())
    assert on_dask.trials.equals(ood.load(tmp_path).trials)


def test_a_worker_that_dies_once_is_replaced(workers, tmp_path):
    task, learner = ood.tasks.shifted_regression(), fatal_learner(tmp_path / "died")
    assert (risks(task, learner, **workers) == risks(task, learner)).all()


def test_a_learner_that_always_kills_its_worker_is_named_and_the_rest_is_kept(workers, tmp_path):
    task = ood.tasks.shifted_regression()
    sweep(task, {"sound": Ridge()}, store=tmp_path)
    with pytest.raises(ood.SweepError, match=r"died.*'fatal'"):
        sweep(task, {"sound": Ridge(), "fatal": fatal_learner()}, store=tmp_path, **workers)
    assert len(ood.load(tmp_path).trials) == 10


def test_workers_do_not_keep_a_module_that_was_edited(tmp_path):
    script = """
import importlib, pathlib
import numpy as np
import oodlearn as ood

zeros = lambda rng, size: (np.zeros(size), np.zeros(size))
for value in (1, 22):
    pathlib.Path("mine.py").write_text(
        f"class Mine:\\n def fit(self, X, y): ...\\n def predict(self, X): return X[:, 0] + {value}"
    )
    mine = importlib.reload(importlib.import_module("mine"))
    results = ood.sweep(ood.Task(zeros, zeros, "absolute"), mine.Mine(), trials=4, n_jobs=2)
    assert (results.trials.risk == value).all()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)


def test_a_script_may_defer_its_imports_and_annotations(tmp_path):
    script = """
from dataclasses import dataclass
import numpy as np
import oodlearn as ood
lazy from colorsys import TWO_THIRD
lazy from absent import Table

type Column = np.ndarray
UNSET = sentinel("UNSET")

@dataclass
class Mine:
    level: Undefined | None = None
    seen: Column | None = None
    def fit(self, X: Table, y: Column, *, level=UNSET):
        self.level = TWO_THIRD if level is UNSET else 0
    def predict(self, X: Undefined): return X[:, 0] + self.level

def loss(y: Undefined, predicted: Table): return abs(y - predicted)

same = lambda rng, size: (rng.random(size),) * 2
task = ood.Task(same, same, loss)
for trials in (4, 6):
    results = ood.sweep(task, Mine(), trials=trials, n_jobs=2, store="store")
    assert np.allclose(results.trials.risk, 2 / 3) and TWO_THIRD
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    from numba.core import caching

    from oodlearn.kernels import kernel

    def double(x):
        return 2 * x

    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert kernel(double)(4) == 8


def test_a_full_disk_under_the_cache_stops_no_kernel(monkeypatch):
    from numba.core import caching

    from oodlearn.kernels import kernel

    def full(*arguments):
        raise OSError(28, "No space left on device")

    def triple(x):
        return 3 * x

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", full)
    assert kernel(triple)(4) == 12


def test_an_imported_constant_is_part_of_a_kernels_key():
    from oodlearn.kernels import kernel

    spaces = [{"FACTOR": factor} for factor in (2, 3)]
    for space in spaces:
        exec("def scaled(x): return FACTOR * x", space)
    first, second = (kernel(space["scaled"]).__qualname__ for space in spaces)
    assert first != second


SET_UP = """
import os, pathlib, time
import numpy as np
import oodlearn as ood
import mine

class Mine:
    def fit(self, X, y):
        time.sleep(0.1)
    def predict(self, X):
        return X[:, 0] + {value}

def found(**options):
    zeros = lambda rng, size: (np.zeros(size), np.zeros(size))
    task = ood.Task(zeros, zeros, "absolute")
    return set(ood.sweep(task, Mine(), m=0, n=1, trials=12, test_size=1, **options).trials.risk)

found(n_jobs=2)  # The workers start before the change.
{change}
assert found({options}) == {{7}}
"""


@pytest.mark.parametrize(
    ("value", "change", "options"),
    [
        ("mine.level()", "mine.LEVEL = 7", "n_jobs=2"),
        ("len(os.listdir()) - 1", "os.chdir('inner')", "n_jobs=2"),
        ("int(os.getenv('LEVEL', 0))", "os.environ['LEVEL'] = '7'", "n_jobs=2"),
        ("getattr(time, 'level', 0)", "time.level = 7", ""),  # No pickle carries this.
    ],
)
def test_every_trial_runs_what_the_script_set_up(tmp_path, value, change, options):
    (tmp_path / "mine.py").write_text("LEVEL = 1\ndef level(): return LEVEL")
    for name in "abcdefgh":
        (tmp_path / "inner" / name).mkdir(parents=True)
    script = SET_UP.format(value=value, change=change, options=options)
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stderr[-1500:]


def test_joblibs_other_backends_change_nothing():
    task = ood.tasks.shifted_regression()
    with parallel_config("multiprocessing"):
        assert (risks(task, Ridge(), n_jobs=2) == risks(task, Ridge())).all()


def test_a_cluster_that_goes_away_leaves_the_finished_trials(monkeypatch):
    local = {"dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with Client(n_workers=1, processes=False, set_as_default=False, **local) as own:
        monkeypatch.setattr(Progress, "advance", lambda *_: own.close())
        with pytest.raises(ood.SweepError, match="went away") as stop:
            sweep(ood.tasks.shifted_regression(), Ridge(), trials=500, executor=own)
    assert 0 < len(stop.value.results.trials) < 1000
