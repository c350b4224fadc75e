"""Imports point down, and the public API is documented and typed."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import oodlearn as ood

PACKAGE = Path(ood.__file__).parent
LAYERS = [
    *(
        "typing",
        "arguments",
        "writing",
        "kernels",
        "losses",
        "sampling",
        "fitting",
        "reading",
        "tasks",
    ),
    *("theory", "learners", "transfer", "results", "plots", "report", "store", "engine"),
    *("models", "advice", "datasets", "testing", "cli", "__main__", "__init__"),
]
FILES = sorted(PACKAGE.rglob("*.py"))


def imported_layers(path):
    """Those of every import, at any depth: one inside a function counts too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in node.names:
                yield from re.findall(r"^oodlearn\.([a-z]\w*)", prefix + name.name)


def test_imports_point_down():
    upward = []
    for path in FILES:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        above = LAYERS[LAYERS.index(own) + 1 :]
        upward += [(path.name, layer) for layer in imported_layers(path) if layer in above]
    assert upward == []


def test_the_engine_knows_no_concrete_learner():
    used = {layer for path in PACKAGE.glob("engine/**/*.py") for layer in imported_layers(path)}
    assert "fitting" in used and not used & {"learners", "transfer"}


def public_callables():
    spaces = ood, ood.learners, ood.transfer, ood.tasks, ood.theory, ood.plots
    found = [getattr(space, name) for space in spaces for name in space.__all__]
    found += [ood.testing.check_learner, ood.losses.f1, ood.fitting.prepare]
    found += [ood.Task.from_table, ood.Task.from_arrays, ood.Task.amalgamate, ood.Model.predict]
    found += [ood.fitting.Learner.fit, ood.Results.report]
    found += [each for name, each in vars(ood.Results.__base__).items() if name[0] != "_"]
    made_by_oodlearn = ood.Advice, ood.Model, ood.Results, ood.SweepError, ood.StoreError
    return [each for each in found if callable(each) and each not in made_by_oodlearn]


@pytest.mark.parametrize("function", public_callables(), ids=lambda each: each.__qualname__)
def test_each_parameter_is_documented_and_typed(function):
    for name, parameter in inspect.signature(function).parameters.items():
        if name != "self":
            assert re.search(rf"^\s+\**{name}: ", function.__doc__, re.MULTILINE), name
            assert str(parameter.annotation) != "typing.Any" or name == "options", name
