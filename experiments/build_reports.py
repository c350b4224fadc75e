"""Rebuild reports/ from the studies.

python experiments/build_reports.py [STUDY ...] [--data FOLDER WITH THE HEART AND WINE FILES]

A study's `run` yields figures and tables, and its docstring is their title and text. With no
study named, all are run. The last four need `pip install ".[studies]"`.
"""

import argparse
from importlib import import_module
from pathlib import Path

import pandas as pd

REPORTS = Path(__file__).parents[1] / "reports"
HEADING = (
    "# Reports\n\n`python experiments/build_reports.py [STUDY]` reruns a study, by the name of\n"
    "its script, and rewrites its section. Bands and brackets are 95% intervals."
)
STUDIES = [
    "shifted_gaussians",
    "weak_not_strong",
    "turned_xor",
    "hospitals",
    "rotated_digits",
    "imbalance",
    "bounds",
    "rotated_mnist",
    "sentiment",
    "unlabelled",
    "split_digits",
]


def as_markdown(table):
    rows = [
        table.columns,
        ["---"] * table.shape[1],
        *table.round(2).astype(object).fillna("").to_numpy(),
    ]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def section(name, data):
    study = import_module(f"studies.{name}")
    title, text = study.__doc__.strip().split("\n\n", 1)
    parts = [title, f"{text} ([script](../experiments/studies/{name}.py))"]
    for number, part in enumerate(study.run(data), start=1):
        if isinstance(part, pd.DataFrame):
            parts.append(as_markdown(part))
        else:
            part.savefig(REPORTS / (image := f"{name}_{number}.png"), dpi=100)
            parts.append(f"![{title}, figure {number}]({image})")
    return "\n\n".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=STUDIES)
    parser.add_argument("--data")
    options, page = parser.parse_args(), REPORTS / "README.md"
    fresh = {name: section(name, options.data) for name in options.studies}
    old = page.read_text("utf-8").strip().split("\n\n## ")
    kept = {name: text for name in STUDIES for text in old if f"studies/{name}.py" in text}
    sections = [(kept | fresh)[name] for name in STUDIES if name in kept | fresh]
    page.write_text("\n\n## ".join([HEADING, *sections]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
