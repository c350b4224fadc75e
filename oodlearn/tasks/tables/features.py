"""Choose a table's features and groups, and learn its encoder."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from oodlearn.arguments import listing
from oodlearn.reading import Encoder
from oodlearn.reading.cells import read_names
from oodlearn.reading.columns import AsGiven, Column, Numbers
from oodlearn.reading.kinds import Reading, read_feature, read_text, words_of
from oodlearn.tasks.tables import leaks
from oodlearn.typing import Array, Label


class Choices(NamedTuple):
    """What is known about the columns before they are read."""

    features: list[Label] | None = None
    categorical: Collection[Label] = ()
    groups: Array | None = None
    encode: bool = True
    text: Collection[Label] = ()
    embed: str | None = None
    untyped: bool = False  # Whether the cells came from a file without column types.


def learn_features(
    frame: pd.DataFrame, labels: Array, domain: Array, mark: str | None, choices: Choices
) -> tuple[Encoder, Array | None, bool, list[str]]:
    """The encoder, each row's group, whether groups are only copies, and notes on what was done.

    Args:
        frame: Every column but the label, the domain and the groups.
        labels: Each row's label.
        domain: Each row's domain, negative in the target.
        mark: The table's decimal mark, if known.
        choices: What the user asked for. A feature that was asked for is never left out.
    """
    is_target, order = domain < 0, leaks.LabelOrder(labels)
    groups, notes, grouped_by = choices.groups, [], None
    asked = {*(choices.features or ()), *choices.categorical, *choices.text}
    ids = _repeating_ids(frame, asked, domain, order)
    if groups is None and ids:
        grouped_by = _only_id(list(ids))
        groups = ids[grouped_by]

    kinds: dict[Label, Column] = {}
    values = []
    for name in frame.columns if choices.features is None else choices.features:
        if name in ids:
            use = "it gives the groups" if name == grouped_by else "it was left out"
            notes.append(f"Column {name!r} is an id that repeats, so {use}.")
            continue
        cells, declared = frame[name], name in choices.categorical
        if name in choices.text:
            reading = read_text(cells, choices.encode, choices.embed)
        elif choices.encode or choices.untyped or declared:
            reading = read_feature(cells, is_target, mark, declared, name in asked)
            if not (choices.encode or reading.kind) and (name in asked or _is_prose(cells)):
                reading = Reading(AsGiven(cells.dtype), reading.values)
        else:
            reading = _as_given(cells)
        leak = "" if name in asked else _leak(cells, reading, is_target, order, groups is None)
        if reading.kind and not leak:
            kinds[name] = reading.kind
            values += [reading.values] * (1 + reading.detailed)
            notes += reading.notes
        elif name in asked:
            advice = ", or name it in text= if it is text" * ("free text" in reading.flaw)
            raise ValueError(
                f"Column {name!r} cannot be a feature: {reading.flaw}. Leave it out{advice}."
            )
        else:
            notes.append(f"Column {name!r} was left out: {leak or reading.flaw}.")
            if "free text" in reading.flaw and _is_prose(cells):
                notes[-1] += " To learn from its words, name it in text=."

    encoder = Encoder(kinds, choices.encode, mark)
    if not encoder.width:
        way_out = "Name in features= any that should stay, and in text= any free text."
        raise ValueError(" ".join(["No feature column is left to learn from.", *notes, way_out]))
    together, repeats = leaks.with_repeats(values, groups)
    return encoder, together, groups is None, [f"Features: {listing(kinds, 50)}.", *notes, *repeats]


def _is_prose(cells: pd.Series) -> bool:
    """Whether a pipeline might make something of the text: it has words, unlike ids and dates."""
    return cells.dropna().iloc[:100].astype(str).str.contains(r"[^\W\d] +\S").mean() > 0.5


def _as_given(cells: pd.Series) -> Reading:
    if cells.dtype.kind in "biuf":
        return Reading(AsGiven(cells.dtype), cells.to_numpy(float, na_value=np.nan))
    codes = pd.factorize(cells.astype(str) if cells.dtype == object else cells)[0]
    return Reading(AsGiven(cells.dtype), np.where(cells.isna(), np.nan, codes))


def _leak(
    cells: pd.Series, reading: Reading, is_target: Array, labels: leaks.LabelOrder, ungrouped: bool
) -> str:
    """How a column would give the label away, if it would."""
    name, values = cells.name, reading.values
    numbers = isinstance(reading.kind, Numbers) or cells.dtype.kind in "iuf"
    whole = not (values[:20] % 1 > 0).any() and not (values % 1 > 0).any()
    if reading.kind and labels.is_copy(values, numbers):
        return "it is a copy of the label"
    if reading.kind and numbers and whole and leaks.numbers_the_rows(name, values, is_target):
        return "it numbers the rows"
    if ungrouped and whole and leaks.acts_like_id(values, labels):
        raise ValueError(
            f"Column {name!r} acts like an id that repeats: rows that share a value in it share "
            f"their label. Give groups={name!r}, so that they are not both trained and tested "
            "on. If it is no id, list the features in features=."
        )
    return ""


def _repeating_ids(
    frame: pd.DataFrame, asked: Collection[Label], domain: Array, labels: leaks.LabelOrder
) -> Mapping[Label, Array]:
    """The groups that each column would give that is named like an id, and repeats."""
    ids = {}
    for name in frame.columns:
        if name in asked or not leaks.named_like_id(name):
            continue
        cells = frame[name]
        if cells.dtype.kind == "f" and (cells % 1 > 0).any():
            continue
        cells = cells.map(str, na_action="ignore") if cells.dtype == object else cells
        if cells.nunique() == cells.count():
            continue
        codes = pd.factorize(read_names(cells))[0]
        known = codes >= 0
        if len(pd.unique(codes[known & (domain < 0)])) <= leaks.FEW_IDS:
            continue
        # A bare "id" may merely start again in each domain.
        keys = [codes[known], domain[known]][: 2 if words_of(name) == ["id"] else 1]
        repeats = pd.MultiIndex.from_arrays(keys).has_duplicates
        if repeats or labels.follows(np.where(known, codes, np.nan)):
            ids[name] = np.where(known, codes, codes.max() + (~known).cumsum())
    return ids


def _only_id(names: list[Label]) -> Label:
    if len(names) > 1:
        raise ValueError(
            f"The columns {listing(names)} are ids that repeat. Say with groups= which of them "
            "must not be both trained and tested on."
        )
    return names[0]
