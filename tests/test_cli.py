import subprocess
import sys

import pytest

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
