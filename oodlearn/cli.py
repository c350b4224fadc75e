"""The command `oodlearn`. It imports the library only once the arguments are sound."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import oodlearn as ood

# Each name's classifier and regressor, and whether it needs standardised features.
LEARNERS = {
    "logistic": ("LogisticRegression", None, True),
    "lda": ("LinearDiscriminantAnalysis", None, False),
    "svm": ("SVC", None, True),
    "ridge": (None, "Ridge", True),
    "linear": (None, "LinearRegression", False),
    "knn": ("KNeighborsClassifier", "KNeighborsRegressor", True),
    "tree": ("DecisionTreeClassifier", "DecisionTreeRegressor", False),
    "forest": ("RandomForestClassifier", "RandomForestRegressor", False),
    "mlp": ("MLPClassifier", "MLPRegressor", True),
}
ADAPTIVE = "adaptive-"
LOSSES = "zero_one", "auc", "f1", "cross_entropy", "brier", "squared", "absolute"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"oodlearn: error: {message}. See {self.prog} --help.\n")


def _sizes(text: str) -> list[int]:
    if not re.fullmatch(r"\s*\d+\s*(,\s*(0|[1-9]\d*)\s*)*", text):
        raise argparse.ArgumentTypeError(f"give whole numbers such as 30,100,1000, not {text!r}")
    return [int(size) for size in text.split(",")]


def _learner_name(text: str) -> str:
    if text.lower().removeprefix(ADAPTIVE) not in LEARNERS:
        raise argparse.ArgumentTypeError(f"{text!r} is none of {', '.join(LEARNERS)}")
    return text.lower()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="oodlearn", description=ood.__doc__)
    parser.add_argument("--version", action="version", version=f"oodlearn {ood.__version__}")
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    run = commands.add_parser(
        "run",
        help="find out whether other domains of a table help on one of them",
        description="Train on n target rows with and without m source rows, many times over. "
        "Print whether the source helps, and write a report.",
        epilog="example: oodlearn run patients.csv --label disease --domain site --target Budapest",
    )
    add = run.add_argument
    add("table", metavar="TABLE", help="a CSV, TSV, Excel or Parquet file")
    add("--label", required=True, metavar="COL", help="the column to predict")
    add("--domain", required=True, metavar="COL", help="the column that says where a row is from")
    add("--target", required=True, metavar="VALUE", help="the domain that you care about")
    add(
        "--source",
        action="append",
        metavar="VALUE",
        help="a domain to borrow from; repeat it for more (default: all others)",
    )
    add(
        "--features",
        action="extend",
        nargs="+",
        metavar="COL",
        help="the columns to learn from (default: all others)",
    )
    add(
        "--groups",
        metavar="COL",
        help="rows that share a value here, such as a patient, are never split between "
        "training and testing",
    )
    add(
        "--loss",
        action="append",
        choices=LOSSES,
        metavar="NAME",
        help=f"{', '.join(LOSSES)}; repeat it for more (default: by the label; "
        "for two classes, zero_one and auc)",
    )
    add(
        "--learner",
        action="append",
        type=_learner_name,
        metavar="NAME",
        help=f"{', '.join(LEARNERS)}; repeat it for more. These pool the rows; "
        f"with {ADAPTIVE} in front, one weighs each source "
        "(default: logistic or ridge, both ways)",
    )
    add("-m", type=_sizes, metavar="30,100", help="numbers of source rows (default: by the table)")
    add("-n", type=_sizes, metavar="10,20", help="numbers of target rows (default: by the table)")
    add(
        "--trials",
        type=int,
        metavar="N",
        help="samples of each size (default: 100, or 40 with more than two classes)",
    )
    add("--seed", type=int, default=0, metavar="N", help="decides every sample (default: 0)")
    add("--store", metavar="DIR", help="keep finished trials here, and resume from them")
    report = commands.add_parser(
        "report",
        help="redraw the report of a stored run",
        description="Print the summary of a stored run, finished or not, and write its report.",
    )
    report.add_argument("store", metavar="STORE", help="a folder that was given as --store")
    for command in (run, report):
        command.add_argument(
            "--out",
            type=Path,
            default=Path("report.html"),
            metavar="FILE",
            help="where the report goes (default: report.html)",
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        _check_out(options.out)
        results = _run(options) if options.command == "run" else ood.load(options.store)
        print(results, flush=True)
        print(f"The report is in {results.report(options.out)}")
    except KeyboardInterrupt:
        resumes = " The same command carries on." if options.store else ""
        print(f"oodlearn: interrupted.{resumes}", file=sys.stderr)
        return 130
    except (ValueError, OSError, ood.SweepError) as error:
        message = re.sub(
            r"\b(loss|seed)='?(\w+)'?", r"--\1 \2", str(error).partition(" Rebuild")[0]
        )
        print("oodlearn: error:", *message.splitlines(), file=sys.stderr)
        return 1
    return 0


def _check_out(out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise ValueError(f"--out must be a file whose name ends in .html, not {out}.")
    out.parent.mkdir(parents=True, exist_ok=True)
    existed = out.exists()
    out.open("a").close()  # Fails now, and not after the sweep, if it cannot be written.
    if not existed:
        out.unlink()


def _run(options: argparse.Namespace) -> Any:
    from oodlearn.tasks.tables.frames import as_frame

    frame = as_frame(options.table, options.label, options.domain)
    features = options.features and [
        name
        for each in options.features
        for name in ([each] if each in frame else each.split(","))
        if name
    ]
    roles = options.label, options.domain, options.target, options.source, features, options.groups
    task = ood.Task.from_table(frame, *roles, options.loss and list(dict.fromkeys(options.loss)))
    classifies = task.classes is not None
    if not options.loss and task.classes is not None and len(task.classes) == 2:
        task = task.with_loss(["zero_one", "auc"])
    usual = "logistic" if classifies else "ridge"
    learners = {
        name: _learner(name, classifies) for name in options.learner or [usual, ADAPTIVE + usual]
    }
    if options.trials is None:  # On a table, more trials than these narrow the intervals little.
        options.trials = 40 if task.classes is not None and len(task.classes) > 2 else 100
    settings = {name: getattr(options, name) for name in ("m", "n", "trials", "seed", "store")}
    return ood.sweep({task.data.domains[0]: task}, learners, **settings)


def _learner(name: str, classifies: bool) -> Any:
    classifier, regressor, standardized = LEARNERS[name.removeprefix(ADAPTIVE)]
    kind = classifier if classifies else regressor
    if kind is None:
        suitable = ", ".join(each for each, kinds in LEARNERS.items() if kinds[not classifies])
        labels = "classes" if classifies else "numbers"
        raise ValueError(
            f"The labels are {labels}, which {name} cannot learn. Use one of {suitable}."
        )
    learner = getattr(ood.learners, kind)()
    learner = ood.learners.Standardized(learner) if standardized else learner
    return ood.transfer.Adaptive(learner) if name.startswith(ADAPTIVE) else learner
