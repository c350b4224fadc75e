"""What each command does."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import oodlearn as ood
from oodlearn.cli.imports import import_for_good
from oodlearn.cli.learners import ADAPTIVE, make_learner
from oodlearn.cli.outputs import choose_path, is_own_page
from oodlearn.cli.workers import workers_for
lazy from oodlearn.models.predictions import with_predictions, write_table
lazy from oodlearn.tasks.tables.frames import Roles


def advise(options: Namespace) -> None:
    out, task = _page(options, "advice.html"), _task(options)
    if new := options.predict:
        default = Path(new.name.partition(".")[0] + "-predictions.csv")
        path = choose_path(
            options.predictions, default, "--predictions", (".csv", ".xlsx"), lambda _: False
        )
        if path.resolve() in (new.resolve(), Path(options.table).resolve()):
            raise ValueError(f"--predictions would replace {path}. Give it another name.")
        rows = task.data.encoder.read(new, options.encoding, as_written=True)
        if rows.empty:
            raise ValueError(f"{new} has no rows to predict for.")
        task.data.encoder.transform(rows)  # A fault in the file shows before the long work.
    elif options.predictions:
        raise ValueError("--predictions needs --predict, the file of new rows.")
    names = [name.removeprefix(ADAPTIVE) for name in options.learner or ()]
    learners = {f"{name} model": make_learner(name, task) for name in names} or None
    with workers_for(task, options):
        advice = ood.advise(task, learners, options.seed, options.jobs, options.store)
    _show(advice, out)
    if new:
        write_table(with_predictions(advice.model, rows, str(task.data.label)), path)
        print(f"The predictions are in {path}")


def run(options: Namespace) -> None:
    out, task = _page(options, "report.html"), _task(options)
    if not options.loss and task.classes is not None and len(task.classes) == 2:
        task = task.with_loss(["zero_one", "auc"])
    usual = "ridge" if task.classes is None else "logistic"
    learners = {
        name: make_learner(name, task) for name in options.learner or [usual, ADAPTIVE + usual]
    }
    settings = {name: getattr(options, name) for name in ("m", "n", "seed", "store")}
    settings |= {
        "trials": "auto" if options.trials is None else options.trials,
        "n_jobs": options.jobs,
    }
    with workers_for(task, options):
        _show(ood.sweep({task.data.domains[0]: task}, learners, **settings), out)


def report(options: Namespace) -> None:
    out = _page(options, "report.html")
    _show(ood.load(options.store), out)


def _page(options: Namespace, default: str) -> Path:
    return choose_path(options.out, Path(default), "--out", (".html", ".htm"), is_own_page)


def _show(outcome: Any, out: Path) -> None:
    try:
        print(outcome, flush=True)
    finally:  # A closed pipe loses no report.
        outcome.report(out)
    print(f"The report is in {out}")


def _task(options: Namespace) -> Any:
    import_for_good("engine", "transfer")
    names = ["label", "domain", "target", "source", "groups", "time", "embed", "labels", "encoding"]
    given = {name: getattr(options, name) for name in names}
    columns = {name: getattr(options, name) for name in ("features", "categorical", "text")}
    apart = {
        role: own and [n for each in own for n in (each, *each.split(","))]
        for role, own in columns.items()
    }
    frame = Roles.among(**given, **apart).read(options.table, options.encoding)
    for role, own in columns.items():  # A comma separates names, unless it is part of one.
        given[role] = own and [
            n for each in own for n in ([each] if each in frame else each.split(",")) if n
        ]
    return ood.Task.from_table(
        frame, **given, loss=options.loss and list(dict.fromkeys(options.loss))
    )
