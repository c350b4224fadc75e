"""The command's options."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import oodlearn as ood
from oodlearn.cli.learners import ADAPTIVE, LEARNERS

LOSSES = "zero_one", "auc", "f1", "cross_entropy", "brier", "squared", "absolute"
_EXAMPLE = "patients.csv --label disease --domain site --target Budapest"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"oodlearn: error: {message}. See {self.prog} --help.\n")


def _sizes(text: str) -> list[int | str]:
    if not re.fullmatch(r"\s*(\d+|all)\s*(,\s*(0|[1-9]\d*|all)\s*)*", text):
        raise argparse.ArgumentTypeError(f"give whole numbers such as 30,100,1000, not {text!r}")
    return ["all" if "all" in size else int(size) for size in text.split(",")]


def _learner_name(text: str) -> str:
    if text.lower().removeprefix(ADAPTIVE) not in LEARNERS:
        raise argparse.ArgumentTypeError(f"{text!r} is none of {', '.join(LEARNERS)}")
    return text.lower()


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="oodlearn", description=ood.__doc__)
    parser.add_argument("--version", action="version", version=f"oodlearn {ood.__version__}")
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    advise = commands.add_parser(
        "advise",
        help="decide whether and how to borrow, and predict with the best model",
        description="Compare the ways to borrow from other domains, rank them as sources, say what "
        "differs and what more labels would buy, and write a report.",
        epilog=f"example: oodlearn advise {_EXAMPLE} --predict new.csv",
    )
    _add_task(advise, "brier or squared", "base models (default: a tuned linear model, and forest)")
    add = advise.add_argument
    add("--predict", type=Path, metavar="FILE", help="a table of new rows to predict for")
    add(
        "--predictions",
        type=Path,
        metavar="FILE",
        help="a .csv or .xlsx file for those (default: FILE-predictions.csv)",
    )
    run = commands.add_parser(
        "run",
        help="measure how much other domains help, over a grid of sizes",
        description="Train on n target rows with and without m source rows, many times over. "
        "Print whether the source helps, and write a report.",
        epilog=f"example: oodlearn run {_EXAMPLE}",
    )
    _add_task(
        run,
        "by the label; for two classes, zero_one and auc",
        f"they pool the rows, or with {ADAPTIVE} in front weigh each source "
        "(default: logistic or ridge, both ways)",
    )
    add = run.add_argument
    add("-m", type=_sizes, metavar="30,all", help="numbers of source rows (default: by the table)")
    add("-n", type=_sizes, metavar="10,20", help="numbers of target rows (default: by the table)")
    add("--trials", type=int, metavar="N", help="samples of each size (default: as many as pay)")
    report = commands.add_parser(
        "report",
        help="redraw the report of a stored run",
        description="Print the summary of a stored run, finished or not, and write its report.",
    )
    report.add_argument("store", metavar="STORE", help="a folder that was given as --store")
    for command, name in ((advise, "advice"), (run, "report"), (report, "report")):
        command.add_argument(
            "--out", type=Path, metavar="FILE", help=f"where the report goes (default: {name}.html)"
        )
    return parser.parse_args(arguments)


def _add_task(command: argparse.ArgumentParser, default_loss: str, learners: str) -> None:
    add = command.add_argument
    add("table", metavar="TABLE", help="a CSV, TSV, Excel or Parquet file")
    add("--label", required=True, metavar="COL", help="the column to predict")
    add("--domain", required=True, metavar="COL", help="the column that says where a row is from")
    for name, text in {
        "target": "the domain that you care about; repeat it to join several",
        "source": "a domain to borrow from; repeat it for more (default: all others)",
    }.items():
        add(f"--{name}", action="append", required=name == "target", metavar="VALUE", help=text)
    for name, text in {
        "features": "the columns to learn from (default: all others)",
        "categorical": "columns whose numbers are codes for categories",
        "text": "columns of free text",
    }.items():
        add(f"--{name}", action="extend", nargs="+", metavar="COL", help=text)
    add(
        "--groups",
        metavar="COL",
        help="rows that share a value here, such as a patient, are never split between "
        "training and testing",
    )
    add("--time", metavar="COL", help="test only on rows that are later than all training rows")
    add("--embed", metavar="MODEL", help="a sentence-transformers model that embeds the --text")
    add(
        "--labels",
        choices=("shared", "separate"),
        default="shared",
        help="separate: each domain has classes of its own",
    )
    add(
        "--encoding", metavar="NAME", help="that of a text file, such as cp1251 (default: detected)"
    )
    add(
        "--loss",
        action="append",
        metavar="NAME",
        help=f"{', '.join(LOSSES)}, or a scorer of scikit-learn's; repeat it for more "
        f"(default: {default_loss})",
    )
    add(
        "--learner",
        action="append",
        type=_learner_name,
        metavar="NAME",
        help=f"{', '.join(LEARNERS)}; repeat it for more: {learners}",
    )
    add("--seed", type=int, default=0, metavar="N", help="decides every sample (default: 0)")
    add("--jobs", type=int, default=-1, metavar="N", help="worker processes (default: as pays)")
    add("--store", metavar="DIR", help="keep finished trials here, and resume from them")
