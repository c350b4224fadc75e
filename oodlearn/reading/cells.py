"""Read names as people type them: careless spellings, yes and no, and codes for no answer."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from oodlearn.arguments import listing
from oodlearn.typing import Label

_ERROR_CELLS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"}
_DASHES = {"-", "--", "–", "—"}
_CODES = {"", "?", ".", "..", "na", "n/a", "n.a", "<na>", "nan", "nat", "null", "\\n", "unk"}
_WORDS = {
    *("unknown", "missing", "refused", "declined to answer", "no answer", "no response", "no data"),
    *("not answered", "not applicable", "not available", "not known", "not recorded"),
    *("not reported", "not stated", "don't know", "prefer not to say", "(blank)", "(missing)"),
}
MISSING = _ERROR_CELLS | _DASHES | _CODES | _WORDS
_NO_YES = [
    *(("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"), ("0", "1")),
    *(("nein", "ja"), ("non", "oui"), ("no", "sí"), ("no", "si"), ("falsch", "wahr")),
    ("faux", "vrai"),
]
TRUTH = {word: bool(side) for pair in _NO_YES for side, word in enumerate(pair)}
TRUTH |= {"0.0": False, "1.0": True}


def tidy(value: object) -> str:
    """A cell as text, without its case and extra spaces."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return " ".join(str(value).split()).casefold()


def spelling(value: object) -> str:
    """What is left of a name without its case, spacing, Unicode form and closing full stop."""
    name = unicodedata.normalize("NFKC", tidy(value)).strip("\ufeff\u200b")
    return name.removesuffix(".") or name


def find(wanted: Label, among: Sequence[Label], what: str) -> Label:
    """The one of `among` that the user means, whatever its case, spacing or number type."""
    exact = [each for each in among if type(each) is type(wanted) and each == wanted]
    key = spelling(wanted)
    close = exact or [each for each in among if spelling(each) == key]
    with suppress(ValueError, TypeError):
        number = float(wanted)
        close = close or [each for each in among if pd.to_numeric(each, errors="coerce") == number]
    if len(close) > 1:
        raise ValueError(f"More than one {what} is called {wanted!r}. Rename one of them.")
    if not close:
        raise ValueError(f"There is no {what} {wanted!r}. There are: {listing(among)}.")
    return close[0]


def find_columns(wanted: Iterable[Label], frame: pd.DataFrame) -> list[Label]:
    """`find` for many columns, with no search for those that are spelled exactly."""
    names = list(frame.columns)
    unique = {name: name for name in frame.columns.drop_duplicates(keep=False)}
    return [unique[name] if name in unique else find(name, names, "column") for name in wanted]


def is_yes_or_no(keys: Collection[str]) -> bool:
    """Whether these spellings are all answers to a yes-or-no question, with both answers."""
    return {TRUTH.get(key) for key in keys} == {False, True}


def missing_codes(values: Sequence[object]) -> set[str]:
    """The spellings that mean "no answer" in a column of these distinct values."""
    answers = {key: value for value in values if (key := spelling(value)) not in MISSING}
    if is_yes_or_no(answers.keys() - {"none"}):
        return MISSING | {"none"}
    codes = set(MISSING)
    if answers and all(re.fullmatch("[A-Z]{2}", str(v).strip()) for v in answers.values()):
        codes -= {"na"}  # North America, or Namibia.
    if "+" in answers:
        codes -= _DASHES
    if len(answers) == 1:  # As in "known" and "unknown".
        codes -= _WORDS
    return codes


def read_names(column: pd.Series, keep: Iterable[object] = ()) -> pd.Series:
    """Each value under its commonest spelling, and None where it is missing.

    Args:
        column: Names, such as classes, domains or categories.
        keep: Names that the user asked for, which are therefore no codes for a missing value.
    """
    if is_numeric_dtype(column):
        return column
    codes, distinct = pd.factorize(column)
    values = [value.strip() if isinstance(value, str) else value for value in distinct]
    keys = [spelling(value) for value in values]
    missing = missing_codes(values) - set(map(spelling, keep))
    names: dict[str, object] = {}
    for i in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable"):
        if keys[i] not in missing:
            names.setdefault(keys[i], values[i])
    if len(names) > 2 and is_yes_or_no(names):
        commonest = min(names, key=TRUTH.__getitem__), max(names, key=TRUTH.__getitem__)
        pair = next((pair for pair in _NO_YES if {*pair} <= {*names}), commonest)
        names = {key: names[pair[TRUTH[key]]] for key in names}
    merged = np.array([*(names.get(key) for key in keys), None], dtype=object)
    return pd.Series(merged[codes], column.index, name=column.name, dtype=object)


def changed_spellings(raw: pd.Series, names: pd.Series) -> list[str]:
    """Notes on the values that `read_names` merged or took to be missing."""
    if is_numeric_dtype(names):
        return []
    known = names.notna().to_numpy()
    spelled, kept = set(raw[known].unique()), set(names.dropna().unique())
    changes = {
        "other spellings were merged into the commonest": (
            spelled - kept if len(spelled) > len(kept) else ()
        ),
        "these were read as missing values": [
            code for code in raw[~known].dropna().unique() if tidy(code)
        ],
    }
    return [
        f"In column {raw.name!r}, {change}: {listing(sorted(values, key=str), 5)}."
        for change, values in changes.items()
        if values
    ]
