"""The results as one HTML page that works offline, and as a notebook shows them."""

import base64
import io
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from joblib import Parallel, delayed
lazy from matplotlib import rc_context

from oodlearn.report import wording
from oodlearn.results import Estimates
from oodlearn.results.estimates import NAMES
from oodlearn.writing import write_whole
lazy from oodlearn import plots

# With more learners, losses and tasks than these, the page has only some figures, or none.
MOST_WITH_EVERY_FIGURE, MOST_WITH_A_FIGURE = 12, 60


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    return jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def write_page(path: Path, page: str) -> Path:
    path = path.expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page.encode())
    return path


def inline(figure: Any) -> str:
    """A figure as the address of an image, which holds the image."""
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)  # Or saving would draw it twice.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "oodlearn"}):
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _render(template: str, results: Estimates, **more: Any) -> str:
    tasks = list(wording.by_task(results))
    return render(template, results=results, wording=wording, tasks=tasks, **more)


def notebook_view(results: Estimates) -> str:
    return _render("answers.html", results)


def write_report(results: Estimates, path: Path) -> Path:
    keys = [*NAMES, "m", "n"]
    tables = {"risk": results.risk(), "efficiency": results.efficiency(), "weak": results.weak()}
    cells = pd.concat(
        {k: table.set_index(keys) for k, table in tables.items()}, axis=1, join="inner"
    )
    cells.columns = cells.columns.map("_".join)
    cells = cells.reset_index()
    panels = list(_panels(results, cells[cells.m > 0]))
    # In this process, unless `joblib.parallel_config` gives workers. Threads would share a style.
    images = Parallel(backend="loky")(delayed(panel.draw)() for panel in panels)
    figures: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for (task, kind, _, only), image in zip(panels, images, strict=True):
        figures.setdefault((task, kind), []).append((", ".join(only.values()), image))
    return write_page(path, _render("page.html", results, cells=cells, figures=figures))


class _Panel(NamedTuple):
    """Each is an image of its own, so that they stack on a narrow screen."""

    task: str
    kind: str  # A function of `plots`.
    results: Estimates
    only: dict[Any, str]

    def draw(self) -> str:
        return inline(getattr(plots, self.kind)(self.results, **self.only))


def _panels(results: Estimates, cells: pd.DataFrame) -> Iterator[_Panel]:
    names = cells[["task", "loss", "learner"]].drop_duplicates()
    pairs = [tuple(record.facts.domains) for record in results.records.values()]
    common_n = len(cells) and set.intersection(*cells.groupby("task").n.agg(set))
    if 1 < len(pairs) == len(set(pairs)) and all(len(pair) == 2 for pair in pairs) and common_n:
        for only in _by_loss(names.drop(columns="task")):
            yield _Panel("", "transfer_matrix", results, only)
    kinds = ["efficiency"] * (len(names) <= MOST_WITH_A_FIGURE)
    kinds += ["risk", "weak"] * (len(names) <= MOST_WITH_EVERY_FIGURE)
    for task, own in names.groupby("task", sort=False):
        alone = replace(results, records={task: results.records[task]})  # Less to estimate.
        yield from (_Panel(task, kind, alone, only) for kind in kinds for only in _by_loss(own))


def _by_loss(names: pd.DataFrame) -> list[dict[Any, str]]:
    ordered = names.drop_duplicates().sort_values("loss", kind="stable", ascending=False)
    return ordered.to_dict("records")
