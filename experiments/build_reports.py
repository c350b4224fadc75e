"""Rebuild reports/ from the studies.

python experiments/build_reports.py [FOLDER WITH THE HEART AND WINE FILES]

A study's `run` yields figures and tables, and its docstring is their title and text.
"""

import sys
from importlib import import_module
from pathlib import Path

import pandas as pd

REPORTS = Path(__file__).parents[1] / "reports"
STUDIES = [
    "shifted_gaussians",
    "weak_not_strong",
    "turned_xor",
    "hospitals",
    "rotated_digits",
    "imbalance",
    "bounds",
]


def as_markdown(table):
    rows = [
        table.columns,
        ["---"] * table.shape[1],
        *table.round(2).astype(object).fillna("").to_numpy(),
    ]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def main(data=None):
    REPORTS.mkdir(exist_ok=True)
    page = [
        "# Reports",
        "`python experiments/build_reports.py` rebuilds this page. Bands are 95% intervals.",
    ]
    for name in STUDIES:
        study = import_module(f"studies.{name}")
        title, text = study.__doc__.strip().split("\n\n")
        page += [f"## {title}", f"{text} ([script](../experiments/studies/{name}.py))"]
        for number, part in enumerate(study.run(data), start=1):
            if isinstance(part, pd.DataFrame):
                page.append(as_markdown(part))
            else:
                part.savefig(REPORTS / (image := f"{name}_{number}.png"), dpi=100)
                page.append(f"![{title}, figure {number}]({image})")
    (REPORTS / "README.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
