import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import oodlearn as ood
from oodlearn.cli import main
from oodlearn.cli.learners import LEARNERS
from oodlearn.cli.parser import LOSSES
from oodlearn.losses import BY_NAME

RUN = "run table.csv --label ill --domain site --target A --trials 4 -m 20 -n 10"


@pytest.fixture(autouse=True)
def table(patients, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients.assign(stay=patients.dose.round()).to_csv(
        "table.csv", index=False, sep=";", decimal=","
    )


def test_run_prints_the_answer_and_report_redraws_it(tmp_path, capsys):
    assert main(f"{RUN} --store runs --features age,dose ward".split()) == 0
    ran = capsys.readouterr()
    for line in ("logistic, error rate", "logistic, AUC", "adaptive-logistic, AUC", "5 features"):
        assert line in ran.out
    assert "fits" in ran.err
    assert main(["report", "runs", "--out", "again.html"]) == 0
    assert capsys.readouterr().out == ran.out.replace("report.html", "again.html")
    assert (tmp_path / "again.html").read_bytes() == (tmp_path / "report.html").read_bytes()


@pytest.mark.parametrize(("label", "kind"), [("ill --loss f1", 0), ("dose", 1)])
def test_every_short_name_runs(capsys, monkeypatch, label, kind):
    monkeypatch.setattr("oodlearn.Results.report", lambda results, path: path)
    names = [name for name, kinds in LEARNERS.items() if kinds[kind]]
    assert main(f"{RUN} --label {label} --learner {' --learner '.join(names)}".split()) == 0
    assert capsys.readouterr().out.count("n = 10 ") == len(names)
    assert set(LOSSES) == set(BY_NAME)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--target Z", "There are: 'A', 'B'"),
        ("--label sick", "'ward', 'ill'"),
        ("--label stay", "--loss zero_one or --loss squared"),
        ("--learner ridge", "Use one of logistic"),
        ("-m 500", "largest m that works is 60"),
        ("--out table.csv", "ends in .html"),
        ("--store .", "is no store"),
        ("--loss acuracy", "Unknown loss"),
        ("--trials 0", "trials must be"),
    ],
)
def test_an_error_is_one_line_and_a_failing_status(capsys, more, message):
    assert main(f"{RUN} {more}".split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize("more", ["--learner magic", "-m 1,000"])
def test_a_bad_option_is_one_line(capsys, more):
    with pytest.raises(SystemExit, match="2"):
        main(f"{RUN} {more}".split())
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_help_needs_no_numerical_library():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "oodlearn", "run", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--groups COL" in shown.stdout and "numpy" not in shown.stderr


def test_the_default_name_replaces_only_oodlearns_own_report(tmp_path):
    (tmp_path / "report.html").write_text("<title>Minutes</title>")
    assert main(RUN.split()) == main(RUN.split()) == 0
    assert sorted(path.name for path in tmp_path.glob("*.html")) == ["report-2.html", "report.html"]
    assert "Minutes" in (tmp_path / "report.html").read_text()


def test_a_report_that_cannot_be_finished_leaves_the_old_one(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    main(RUN.split())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr("os.fsync", full)
    assert main([*RUN.split(), "--seed", "1"]) == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_console_in_ascii_loses_nothing(patients, tmp_path):
    patients.replace({"B": "東京"}).to_csv("table.csv", index=False)
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run([sys.executable, "-m", "oodlearn", *RUN.split()], env=environment)
    assert run.returncode == 0 and "東京" in (tmp_path / "report.html").read_text("utf-8")


def test_the_network_scales_its_labels(patients):
    patients.assign(dose=patients.dose * 1000 + 50_000.5).to_csv("table.csv", index=False)
    assert main(f"{RUN} --label dose --learner mlp --store runs".split()) == 0
    assert ood.load("runs").risk().estimate.max() < 2 * 1000**2


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_advise_predicts_a_file_and_keeps_text_as_text(patients, tmp_path, capsys, out):
    patients.to_csv("table.csv", index=False)
    new = patients.head(3).drop(columns=["ill", "site"]).assign(code=["007", "=1+1", "@a"])
    new.to_csv("new.csv", index=False)
    advise = "advise table.csv --label ill --domain site --target A --learner lda --jobs 1"
    assert main(f"{advise} --predict new.csv --predictions {out}".split()) == 0
    assert "Predicting ill for A" in capsys.readouterr().out and (tmp_path / "advice.html").exists()
    found = (pd.read_csv if out == "out.csv" else pd.read_excel)(out, dtype={"code": str})
    quote = "'" * (out == "out.csv")
    assert found.code.tolist() == ["007", f"{quote}=1+1", f"{quote}@a"]
    assert ((found["probability of yes"] > 0.5) == (found["predicted ill"] == "yes")).all()
    new.drop(columns="dose").to_csv("new.csv", index=False)
    assert main(f"{advise} --predict new.csv".split()) == 1
    assert "fits" not in (printed := capsys.readouterr().err) and "dose" in printed


def test_the_options_for_columns_reach_the_task(patients, capsys):
    patients.assign(day=range(120), site=["A", "B", "C"] * 40, code=[1, 2] * 60).to_csv(
        "table.csv", index=False
    )
    assert (
        main(f"{RUN} --target C --time day --categorical code --loss average_precision".split())
        == 0
    )
    printed = capsys.readouterr().out
    for part in ("'A + C'", "the latest 20 target rows", "7 features", "average precision"):
        assert part in printed


def command(arguments):
    """As the installed script runs it: without the working directory on the path."""
    program = [sys.executable, "-P", "-m", "oodlearn", *arguments.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(program, **pipes, text=True, start_new_session=True)


@pytest.mark.parametrize("copies", [1, 400, 1000])  # joblib would share the last two's memory.
def test_the_commands_workers_write_the_report_of_one_process(patients, tmp_path, copies):
    many = pd.concat([patients] * copies)
    many.assign(dose=many.dose + np.arange(len(many)) / 1e6).to_csv("table.csv", index=False)
    (tmp_path / "random.py").write_text("raise SystemExit('the wrong module')")
    run = f"{RUN} --learner lda --loss zero_one"
    assert main(f"{run} --jobs 1 --out alone.html".split()) == 0
    _, printed = command(f"{run} --jobs 2").communicate()
    assert (tmp_path / "report.html").read_bytes() == (tmp_path / "alone.html").read_bytes()
    assert all("fits" in line for line in printed.split("\n") if line.strip()), printed


@pytest.mark.skipif(os.name != "posix", reason="It signals a process group.")
@pytest.mark.parametrize("interrupts", [True, False])
def test_a_command_that_is_stopped_leaves_no_worker(interrupts):
    run = command(f"{RUN} --learner lda --trials 100000 --jobs 2")
    while not re.search(r"[1-9][\d,]* of", run.stderr.readline()):
        assert run.poll() is None
    os.killpg(run.pid, signal.SIGINT) if interrupts else run.kill()
    _, printed = run.communicate(timeout=60)  # It returns once no process holds the pipes.
    assert run.returncode == (130 if interrupts else -signal.SIGKILL)
    assert "Traceback" not in printed


def test_a_command_that_is_killed_as_it_draws_leaves_no_worker():
    run = command(f"{RUN} --learner lda --learner logistic")
    while "Efficiency is" not in run.stdout.readline():
        assert run.poll() is None
    time.sleep(0.3)
    run.kill()
    assert "Traceback" not in run.communicate(timeout=30)[1]  # A worker would hold the pipes open.
