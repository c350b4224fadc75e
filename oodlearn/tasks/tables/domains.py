"""Choose a table's rows: those of the target and the sources that have a label."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from oodlearn.arguments import listing
from oodlearn.reading.cells import changed_spellings, find, read_names, spelling
from oodlearn.reading.kinds import read_label
from oodlearn.sampling.rows import TARGET
from oodlearn.tasks.labels import as_labels
from oodlearn.typing import Array, Label

Names = Label | Iterable[Label] | None
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "all"}


def as_list(names: Names) -> list[Label]:
    """One name or several as a list, in an order that is the same in every run."""
    if isinstance(names, Iterable) and is_list_like(names):
        return sorted(names, key=str) if isinstance(names, set) else list(names)
    return [] if names is None else [names]  # type: ignore[list-item]


class ChosenRows(NamedTuple):
    wanted: Array  # A mask of the frame's rows.
    labels: Array
    domain: Array
    sides: list[Label]  # The target's name, then the sources'.
    notes: list[str]
    unlabelled: Array  # A mask of the frame's rows: the target's that have no label.


def choose_rows(
    raw_labels: pd.Series, raw_domains: pd.Series, target: Names, source: Names, mark: str | None
) -> ChosenRows:
    """The rows of the task, with their labels and domains."""
    asked = None if source is None else as_list(source)
    domains = read_names(raw_domains, keep=[*as_list(target), *(asked or ())])
    margins = _margins(raw_labels, domains)
    # A line of notes under the table may look like a domain, but has no label.
    unlabelled = raw_labels.isna() & domains.notna()
    targets, sources = _find_domains(domains.mask(unlabelled | margins), as_list(target), asked)
    numbers = dict.fromkeys(targets, TARGET) | {name: i for i, name in enumerate(sources)}
    number = domains.mask(unlabelled | margins).map(numbers).to_numpy(float, na_value=np.nan)
    sides = [targets[0] if len(targets) == 1 else " + ".join(map(str, targets)), *sources]
    wanted = ~np.isnan(number)
    labels = read_label(raw_labels[wanted], mark)

    unlabelled &= domains.isin(list(numbers)) | (source is None)
    lacking = {"domain": domains.isna().sum(), "label": labels.isna().sum() + unlabelled.sum()}
    notes = [f"{n:,} row(s) with no {what} were left out." for what, n in lacking.items() if n]
    if margins.any():
        notes.append(
            f"Row(s) {listing(domains.index[margins])} were left out as headers or totals."
        )
    notes += changed_spellings(raw_domains, domains) + changed_spellings(raw_labels[wanted], labels)

    wanted[wanted] = labels.notna().to_numpy()
    spare = domains.isin(targets).to_numpy() & ~wanted & ~margins
    labels, number, name = labels.dropna(), number[wanted].astype(np.int64), raw_labels.name
    for side in np.flatnonzero(np.bincount(number - TARGET, minlength=len(sides)) == 0):
        raise ValueError(f"No row of the domain {sides[side]!r} has a label in {name!r}.")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError(f"Column {name!r} is infinite in row {np.isinf(labels).idxmax()}.")
    return ChosenRows(wanted, as_labels(labels), number, sides, notes, spare)


def _margins(labels: pd.Series, domains: pd.Series) -> Array:
    """A mask of the further header rows at the top, and the notes or totals at the bottom.

    Each has a domain that no other row has, and either a label of text likewise or a total's name.
    """
    margins = np.zeros(len(labels), bool)
    rows = range(len(labels))
    for row in {*rows[:3], *rows[-3:]}:
        label, domain = labels.iloc[row], domains.iloc[row]
        if isinstance(domain, str) and pd.notna(label) and (domains == domain).sum() == 1:
            text = isinstance(label, str) and any(map(str.isalpha, label))
            margins[row] = (text and (labels == label).sum() == 1) or spelling(domain) in _SUMMARIES
    return margins


def _find_domains(
    domains: pd.Series, target: list[Label], source: list[Label] | None
) -> tuple[list[Label], list[Label]]:
    """The target's domains and the sources, as the table spells them."""
    present = domains.dropna().unique().tolist()
    if not present:
        raise ValueError(f"No row has both a label and a value in {domains.name!r}.")
    targets = list(dict.fromkeys(find(each, present, "domain") for each in target or [""]))
    if source is None:
        sources = sorted((each for each in present if each not in targets), key=spelling)
    else:
        sources = list(dict.fromkeys(find(each, present, "domain") for each in source))
    if not sources or set(targets) & set(sources):
        raise ValueError(
            f"The source must be one or more domains other than the target {listing(targets)}. "
            f"There are: {listing(present)}."
        )
    return targets, sources
