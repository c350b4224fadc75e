import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import oodlearn as ood
from oodlearn.engine.jobs import Job
from oodlearn.learners import LinearDiscriminantAnalysis, LogisticRegression, Ridge
from tests.sweeping import sweep, task_of

TASK = ood.tasks.shifted_regression()
FITS = []


class Counted(Ridge):
    def fit(self, X, y):
        FITS.append(len(y))
        return super().fit(X, y)


def fits_run(**options):
    FITS.clear()
    results = sweep(**{"tasks": TASK, "learners": {"first": Counted()}} | options)
    return len(FITS), results


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def test_a_store_gives_back_its_results_to_oodlearn_and_to_pandas(patients, tmp_path):
    task = task_of(patients, loss=["zero_one", "auc"])
    results = sweep(
        {"a/b": task, "=1+1": task}, LogisticRegression(), n=[2, 10], resamples=3, store=tmp_path
    )
    loaded = ood.load(tmp_path)
    assert loaded.trials.equals(results.trials) and loaded.weak().equals(results.weak())
    assert str(loaded) == str(results)
    plain = pd.read_parquet(tmp_path).query("resample == 0")
    assert len(plain.merge(results.trials)) == len(plain) == len(results.trials)


def test_only_what_is_new_runs(tmp_path):
    growth = [
        ({}, 10),
        ({}, 0 + 2),  # What is new, and one stored trial of each task and learner.
        ({"trials": 8}, 6 + 2),
        ({"m": [20, 30]}, 8 + 2),
        ({"n": [10, 15], "trials": 9}, 30 + 3),
        ({"learners": {"first": Counted(), "second": Counted(2.0)}}, 54 + 6),
        ({"tasks": {"task": TASK, "more": TASK}}, 108 + 12),
    ]
    options = {}
    for more, expected in growth:
        options |= more
        count, results = fits_run(store=tmp_path, **options)
        assert count == expected
    assert results.trials.equals(fits_run(**options)[1].trials)
    assert results.trials.equals(ood.load(tmp_path).trials)


def test_a_smaller_sweep_reads_its_part_and_the_store_keeps_the_rest(tmp_path):
    fits_run(store=tmp_path, m=[20, 30], trials=8)
    count, results = fits_run(store=tmp_path, m=30, trials=3)
    assert count == 2 and results.trials.equals(fits_run(m=30, trials=3)[1].trials)
    fits_run(store=tmp_path, learners={"other": Counted()}, m=7, n=4)
    whole = ood.load(tmp_path)
    assert (len(whole.trials), whole.missing, len(whole.efficiency()), len(whole.summary())) == (
        34,
        0,
        5,
        2,
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed=0, not 1"),
        ({"test_size": 50}, "test_size"),
        ({"learners": {"first": Counted(3.0)}}, "learner.alpha"),
        ({"tasks": ood.tasks.shifted_regression(0.1)}, "source.slopes"),
        ({"tasks": ood.tasks.shifted_regression(loss="absolute")}, "the loss"),
    ],
)
def test_a_change_under_the_same_name_is_refused_and_the_store_stays(tmp_path, change, cause):
    fits_run(store=tmp_path)
    before = files(tmp_path)
    with pytest.raises(ood.StoreError, match=cause):
        fits_run(store=tmp_path, **change)
    assert files(tmp_path) == before


def test_one_changed_cell_is_other_data(patients, tmp_path):
    sweep(task_of(patients), LogisticRegression(), store=tmp_path)
    patients.loc[77, "dose"] += 0.01
    with pytest.raises(ood.StoreError, match=r"the data \(features\)"):
        sweep(task_of(patients), LogisticRegression(), store=tmp_path)


def test_a_learner_that_never_ran_can_be_corrected_under_its_name(tmp_path):
    from sklearn.neighbors import KNeighborsRegressor

    with pytest.raises(ood.SweepError):
        sweep(TASK, {"ridge": Ridge(), "near": KNeighborsRegressor(50)}, store=tmp_path)
    assert not sweep(
        TASK, {"ridge": Ridge(), "near": KNeighborsRegressor(3)}, store=tmp_path
    ).missing


def test_a_full_disk_loses_nothing_that_was_stored(tmp_path, monkeypatch):
    def full(descriptor):
        if len(FITS) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    fits_run(store=tmp_path)
    with (
        monkeypatch.context() as patch,
        pytest.raises(OSError, match=r"No space left.*make room") as stop,
    ):
        patch.setattr(os, "fsync", full)
        fits_run(store=tmp_path, trials=8)
    count, results = fits_run(store=tmp_path, trials=8)
    assert count == 6 + 2 and results.trials.equals(stop.value.results.trials)


@pytest.mark.parametrize("step", [(os, "fsync"), (Path, "replace")])
def test_an_interrupt_during_a_write_neither_loses_nor_doubles_trials(tmp_path, monkeypatch, step):
    calls, real = itertools.count(), getattr(*step)

    def interrupted(*arguments):
        real(*arguments)
        if next(calls) == 2:  # The first calls write the manifest, and the part's details.
            raise KeyboardInterrupt

    monkeypatch.setattr("oodlearn.store.store.FIRST_WAIT", 0)
    monkeypatch.setattr(*step, interrupted)
    with pytest.raises(KeyboardInterrupt) as stop:
        fits_run(store=tmp_path)
    assert 0 < len(stop.value.results.trials) == len(pd.read_parquet(tmp_path))


@pytest.mark.parametrize("pattern", ["part-*", "_manifest.json"])
def test_a_damaged_file_is_named_and_left_alone(tmp_path, pattern):
    fits_run(store=tmp_path)
    path = next(tmp_path.glob(pattern))
    path.write_bytes(path.read_bytes()[:-9])
    before = files(tmp_path)
    for use in (ood.load, lambda store: fits_run(store=store)):
        with pytest.raises(ood.StoreError, match=path.name):
            use(tmp_path)
    assert files(tmp_path) == before


def test_a_folder_of_other_files_is_not_touched(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(ood.StoreError, match=r"thesis\.tex"):
        fits_run(store=tmp_path)
    assert os.listdir(tmp_path) == ["thesis.tex"]


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "_manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ood.StoreError, match="Upgrade oodlearn"):
        ood.load(tmp_path)


def test_a_store_of_format_1_opens_whole(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "store")
    results, plain = ood.load(folder), pd.read_parquet(folder)
    assert (len(plain), results.missing) == (160, 0)
    assert len(plain.query("resample == 0").merge(results.trials)) == len(results.trials) == 96
    assert results.settings.seed == 3 and results.records["table"].runs.resamples == 4
    assert results.records["blobs"].facts.losses[0].bayes_risk == pytest.approx(0.158655, abs=1e-6)
    assert "Chinstrap" in results.report(tmp_path / "report.html").read_text(encoding="utf-8")


def stored_sweep(store, **options):
    """The sweep behind the stored fixtures."""
    table = ood.Task.from_table(
        ood.datasets.penguins(), "sex", "species", "Chinstrap", loss=["zero_one", "auc"]
    )
    tasks, learners = (
        {"table": table, "blobs": ood.tasks.gaussian_shift()},
        {"lda": LinearDiscriminantAnalysis()},
    )
    return sweep(tasks, learners, n=[2, 10], seed=3, store=store, **options)


def estimates(results):
    tables = results.risk(), results.efficiency(), results.weak()
    return pd.concat(tables)[["estimate", "low", "high"]].to_numpy()


@pytest.mark.parametrize(("name", "resamples"), [("release_0.1", 4), ("format_2", "auto")])
def test_each_format_gives_the_numbers_that_it_gave_and_resumes(tmp_path, name, resamples):
    fixture = Path(__file__).parent / name
    folder, gave = shutil.copytree(fixture, tmp_path / "store"), pd.read_csv(f"{fixture}.csv")
    assert estimates(ood.load(folder)) == pytest.approx(
        gave[["estimate", "low", "high"]].to_numpy()
    )
    for more in ({"trials": 10, "resamples": resamples}, {"trials": 12, "resamples": "auto"}):
        assert estimates(stored_sweep(folder, **more)) == pytest.approx(
            estimates(stored_sweep(None, **more))
        )
    whole = ood.load(folder)
    assert len(pd.read_parquet(folder).query("resample == 0")) == len(whole.trials) == 144


def test_a_setting_that_no_fingerprint_sees_is_caught_by_a_replayed_trial(tmp_path, monkeypatch):
    class FromEnvironment(Ridge):
        def fit(self, X, y):
            return super().fit(X, y * float(os.getenv("GAIN")))

    monkeypatch.setenv("GAIN", "1")
    sweep(TASK, FromEnvironment(), store=tmp_path)
    before = files(tmp_path)
    monkeypatch.setenv("GAIN", "1.01")
    with pytest.raises(ood.StoreError, match="no longer gives"):
        sweep(TASK, FromEnvironment(), store=tmp_path, trials=9)
    assert files(tmp_path) == before


@pytest.mark.parametrize("tipped", [1, 2])
def test_a_tie_that_tips_in_one_trial_alone_does_not_bar_the_store(tmp_path, monkeypatch, tipped):
    stored = sweep(TASK, Ridge(), store=tmp_path).trials
    run_trial = Job._run_trial

    def tipping(job, resample, trial, sheet):
        run_trial(job, resample, trial, sheet)
        sheet.risk[0, 0, 0] += 1e-3 * (trial < tipped)

    monkeypatch.setattr(Job, "_run_trial", tipping)
    if tipped == 1:
        assert sweep(TASK, Ridge(), store=tmp_path).trials.equals(stored)
    else:
        with pytest.raises(ood.StoreError, match="no longer gives"):
            sweep(TASK, Ridge(), store=tmp_path)


def test_a_filesystem_without_locks_is_named(tmp_path, monkeypatch):
    def no_locks(*arguments, **options):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("filelock.FileLock.acquire", no_locks)
    with pytest.raises(ood.StoreError, match="filesystem that has locks"):
        fits_run(store=tmp_path)


def test_a_store_from_before_the_draws_were_final_keeps_its_numbers_and_is_not_mixed(tmp_path):
    fixture = Path(__file__).parent / "format_1"
    folder, gave = shutil.copytree(fixture, tmp_path / "store"), pd.read_csv(f"{fixture}.csv")
    with pytest.raises(ood.StoreError, match="no longer gives"):
        stored_sweep(folder, trials=9, resamples=4)
    assert estimates(ood.load(folder)) == pytest.approx(
        gave[["estimate", "low", "high"]].to_numpy()
    )
