"""Fingerprints of tasks and learners: what must not change if stored trials are to be reused.

A fingerprint has a digest for each named part, so that a change can be named. It is the same in
every process, which pickled bytes are not.
"""

import dis
import hashlib
import inspect
import os
import platform
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata, util
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

import oodlearn

# Raise this for a change to oodlearn's risks that a replayed trial might not show.
REVISION = 1
FILE = "the file of"
DEEPEST_NAME = 6
_LIBRARIES = "numpy", "scipy", "sklearn", "pandas", "numba", "joblib"
_NOT_USERS = (
    sysconfig.get_path("stdlib") + os.sep,
    str(Path(oodlearn.__file__).parent) + os.sep,
    "<frozen",
)


def library_versions() -> dict[str, str]:
    own = {"oodlearn": oodlearn.__version__, "Python": platform.python_version()}
    return own | {name.replace("sklearn", "scikit-learn"): _version(name) for name in _LIBRARIES}


@cache
def _version(package: str) -> str:
    if package == "oodlearn":
        return str(REVISION)
    if package in sys.stdlib_module_names:
        return ""
    if version := getattr(sys.modules.get(package), "__version__", None):
        return str(version)
    return " ".join(map(metadata.version, metadata.packages_distributions().get(package, [])))


def is_users(module: ModuleType | None) -> bool:
    """Whether it is a script, a notebook or a module that no installer put in place."""
    space = getattr(module, "__dict__", {})
    if path := space.get("__file__"):
        return _is_users_file(path)
    return module is None or (
        space.get("__spec__") is None and "." not in space.get("__name__", ".")
    )


def _is_users_file(path: str) -> bool:
    return not (path.startswith(_NOT_USERS) or "site-packages" in path or "dist-packages" in path)


def fingerprint(parts: Mapping[str, Any]) -> dict[str, str]:
    walk = _Walk()
    for name, value in parts.items():
        walk.visit(value, name)
    return {name: digest.hexdigest()[:16] for name, digest in walk.digests.items()}


class _Walk:
    def __init__(self) -> None:
        self.digests: dict[str, Any] = defaultdict(hashlib.sha256)
        self.above: set[int] = set()
        self.seen: set[Any] = set()

    def note(self, name: str, *facts: Any) -> None:
        self.digests[name].update(repr(facts).encode())

    def is_new(self, *key: Any) -> bool:
        new = key not in self.seen
        self.seen.add(key)
        return new

    def visit(self, value: Any, name: str) -> None:
        if isinstance(value, np.number | np.bool_):
            value = value.item()
        if value is None or isinstance(value, str | bytes | int | float | complex):
            self.note(name, value)
        elif id(value) not in self.above:
            self.above.add(id(value))
            self._visit_compound(value, name)
            self.above.remove(id(value))

    def _visit_compound(self, value: Any, name: str) -> None:
        if isinstance(value, np.ndarray):
            self.note(name, str(value.dtype), value.shape)
            if value.dtype.hasobject or value.dtype.names:
                self.visit(value.tolist(), name)
            else:
                self.digests[name].update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
        elif hasattr(type(value), "detach") and hasattr(type(value), "cpu"):  # A torch tensor.
            self.visit(value.detach().cpu().double().numpy(), name)
        elif isinstance(value, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(value)
            self.note(name, list(frame.columns), list(frame.dtypes))
            self.visit(pd.util.hash_pandas_object(frame).to_numpy(), name)
        elif isinstance(value, set | frozenset):  # Their order differs from process to process.
            self.note(name, sorted(repr(fingerprint({"": each})) for each in value))
        elif isinstance(value, list | tuple | Mapping):
            self.note(name, type(value).__name__, len(value))
            for each in list(value.items() if isinstance(value, Mapping) else value):
                self.visit(each, name)
            if type(value) not in (list, tuple, dict):  # It may have attributes or a default too.
                self._visit_object(value, name)
        elif isinstance(value, CodeType):
            self.visit((value.co_code, value.co_names, value.co_varnames, value.co_consts), name)
        elif isinstance(value, MethodType):
            self.visit((value.__func__, value.__self__), name)
        elif isinstance(value, FunctionType):
            self._visit_function(value, name)
        elif isinstance(value, type):
            self._visit_class(value, name)
        elif isinstance(value, ModuleType):
            self.note(name, value.__name__)
            self._visit_library(value.__name__)
        elif isinstance(value, property | cached_property):
            self.visit(value.fget if isinstance(value, property) else value.func, name)
        elif "__wrapped__" in getattr(value, "__dict__", ()) and self._visit_library(
            type(value).__module__
        ):
            self.visit(value.__wrapped__, name)  # By a cache or by numba.
        elif isinstance(value, staticmethod | classmethod):
            self.visit(value.__func__, name)
        else:
            self._visit_object(value, name)

    def _visit_library(self, module: str) -> bool:
        """Note the version if the module is a library's, and say whether it is."""
        if is_users(sys.modules.get(module)):
            return False
        package = module.partition(".")[0]
        if self.is_new(package) and (version := _version(package)):
            self.note(f"the version of {package}", version)
        return True

    def _visit_object(self, value: Any, name: str) -> None:
        self.visit(type(value), name)
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # A lock, a file or the like, which holds no settings.
            return
        if isinstance(recipe, str):
            self.note(name, recipe)
            return
        _, arguments, state, *items = (*recipe, None)[:5]
        self.visit((arguments, [list(each) for each in items if each]), name)
        if not isinstance(state, dict):
            self.visit(state, name)
            return
        for key in sorted(state, key=str):
            if not isinstance(getattr(type(value), str(key), None), cached_property):
                self.visit(state[key], _within(name, key))

    def _visit_class(self, kind: type, name: str) -> None:
        self.note(name, kind.__qualname__)
        if self._visit_library(kind.__module__) or not self.is_new(kind):
            return
        self.visit(kind.__bases__, f"the code of {kind.__qualname__}")
        for key, member in list(vars(kind).items()):
            if callable(member) or not key.startswith(("__", "_abc_")):
                self.visit(member, f"the code of {kind.__qualname__}.{key}")

    def _visit_function(self, function: FunctionType, name: str) -> None:
        if function.__name__ == "__annotate__":  # Annotations change no risk.
            return
        code, space = function.__code__, function.__globals__
        self.note(name, function.__qualname__)
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is empty.
                self.visit(cell.cell_contents, _within(name, variable))
        if not _is_users_file(code.co_filename) and self._visit_library(space.get("__name__", "")):
            return
        self.visit((function.__defaults__, function.__kwdefaults__), name)
        for key, attribute in vars(function).items():
            self.visit(attribute, _within(name, key))
        self.visit(code, f"the code of {function.__qualname__}")
        if self.is_new("Python"):
            self.note("the version of Python", sys.version_info[:2])
        steps = list(_instructions(code))
        used = dict.fromkeys(step.argval for step in steps if step.opcode in dis.hasname)
        loaded = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        self._visit_globals(space, loaded, list(used))
        for step in steps:
            if step.opname == "IMPORT_NAME":
                self._visit_import(step.argval)

    def _visit_globals(self, space: dict[str, Any], keys: list[str], attributes: list[str]) -> None:
        for key in (key for key in keys if key in space and not key.startswith("__")):
            if isinstance(value := space[key], LazyImportType):
                with suppress(ImportError):  # Only a branch that is not taken can name it.
                    value = value.resolve()
            if self.is_new(id(space), key):
                self.visit(value, f"the value of {key}")
            if inspect.ismodule(value) and is_users(value) and self.is_new(value, *attributes):
                self._visit_globals(vars(value), attributes, attributes)

    def _visit_import(self, module: str) -> None:
        """An import inside a function may not have run yet, so its file stands for it."""
        with suppress(ImportError, ValueError, OSError):
            spec = util.find_spec(module)
            if spec and spec.origin and spec.has_location and _is_users_file(spec.origin):
                self.note(f"{FILE} {module}", Path(spec.origin).read_bytes())


def _within(name: str, key: Any) -> str:
    return f"{name}.{key}" if name.count(".") < DEEPEST_NAME else name


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
