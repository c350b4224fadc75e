import subprocess
import sys

import pytest

from oodlearn.store.fingerprints import fingerprint

SOURCE = """
import functools
import numpy as np

SHIFT, OPTIONS, NAMES = 1.0, {"depth": 3}, {"ant", "bee", "cat"}

@functools.cache
def offset():
    return SHIFT + 2

def scaled(factor):
    return lambda x: factor * x

class Base:
    margin: int = 4
    @property
    def width(self):
        return 5
    @staticmethod
    def height(rows=6):
        return np.sin(rows)

class Mine(Base):
    def __init__(self):
        self.step, self.start = functools.partial(scaled(7), 8), np.arange(9)
    def fit(self, X, y):
        return [offset() + OPTIONS["depth"] for name in NAMES]
"""


def fingerprint_of(source):
    space = {"__name__": "a_script"}
    exec(source, space)
    return fingerprint({"learner": space["Mine"]()})


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("1.0", "1.5", "the value of SHIFT"),
        (": 3", ": 30", "the value of OPTIONS"),
        ("bee", "boa", "the value of NAMES"),
        ("+ 2", "- 2", "the code of offset"),
        ("= 4", "= 40", "the code of Base.margin"),
        ("return 5", "return 50", "the code of Base.width"),
        ("=6", "=60", "the code of Base.height"),
        ("np.sin", "np.cos", "the code of Base.height"),
        ("(7)", "(70)", "learner.step.factor"),
        (" 8)", " 80)", "learner.step"),
        ("arange(9)", "arange(90)", "learner.start"),
        ("offset() +", "offset() *", "the code of Mine.fit"),
    ],
)
def test_a_change_is_seen_and_named(old, new, part):
    assert fingerprint_of(SOURCE)[part] != fingerprint_of(SOURCE.replace(old, new))[part]


@pytest.mark.parametrize(
    "source",
    [
        "import pandas as pd\nvalue = pd.Series([5], [{}])",
        "from collections import defaultdict\nvalue = defaultdict(lambda: {})",
        "class Table(dict): ...\nvalue = Table()\nvalue.size = {}",
        "def value(): ...\nvalue.size = {}",
        "class Scaled: ...\nvalue = Scaled()\nvalue.__wrapped__, value.size = abs, {}",
    ],
)
def test_settings_in_unusual_places_count(source):
    spaces = [{"__name__": "a_script"} for _ in range(2)]
    for setting, space in enumerate(spaces):
        exec(source.format(setting), space)
    assert fingerprint({"": spaces[0]["value"]}) != fingerprint({"": spaces[1]["value"]})


def test_comments_and_line_numbers_are_no_change():
    assert fingerprint_of(SOURCE) == fingerprint_of(SOURCE.replace("\n", "  # A remark.\n\n"))


def test_reading_annotations_is_no_change():
    assert fingerprint_of(SOURCE) == fingerprint_of(SOURCE + "Base.__annotations__")


def test_it_is_the_same_in_every_process():
    script = (
        SOURCE
        + "from oodlearn.store.fingerprints import fingerprint; print(fingerprint({'': Mine()}))"
    )
    first, second = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert first == second and b"Mine.fit" in first


@pytest.mark.parametrize(
    "learner",
    [
        "import shapes\ndef fit(): return shapes.area()",
        "lazy import shapes, absent\ndef fit(): return shapes.area() or absent.area()",
        "lazy from shapes import area\ndef fit(): return area()",
        "def fit():\n import shapes",
    ],
)
def test_the_users_other_modules_count(tmp_path, monkeypatch, learner):
    monkeypatch.syspath_prepend(tmp_path)
    found = []
    for value in (1, 22):
        (tmp_path / "shapes.py").write_text(f"def area(): return {value}")
        space = {}
        exec(learner, space)
        found.append(fingerprint({"learner": space["fit"]}))
        sys.modules.pop("shapes", None)
    assert found[0] != found[1]
