"""Rules for arguments. A broken rule names the argument, its value and what would work."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from numbers import Integral, Real
from typing import Any


@dataclass(frozen=True)
class Rule:
    wording: str
    allows: Callable[[Any], bool]

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            f"{self.wording} or {other.wording}", lambda v: self.allows(v) or other.allows(v)
        )

    def check(self, **arguments: Any) -> None:
        for name, value in arguments.items():
            if not self.allows(value):
                raise ValueError(f"{name} must be {self.wording}, not {value!r}.")


def _number(wording: str, test: Callable[[Any], bool], kind: type = Real) -> Rule:
    return Rule(wording, lambda v: isinstance(v, kind) and not isinstance(v, bool) and test(v))


def whole(least: int) -> Rule:
    return _number(f"a whole number of at least {least}", lambda v: v >= least, Integral)


def one_of(*choices: Any) -> Rule:
    return Rule(
        " or ".join(map(repr, choices)),
        lambda v: (v is None or isinstance(v, str | Real)) and v in choices,
    )


def listing(values: Iterable[Any], most: int = 30) -> str:
    """Values as an error message shows them."""
    shown = [repr(v.item() if hasattr(v, "item") else v) for v in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if shown[most:] else "")


def named(things: Mapping[Any, Any], what: str) -> dict[str, Any]:
    by_name = {str(name): thing for name, thing in things.items()}
    if not by_name or len(by_name) < len(things):
        raise ValueError(f"Give one {what} or more, each with a name of its own.")
    return by_name


def parameter_names(function: Callable[..., Any]) -> list[str]:
    """Its annotations are not evaluated, since they may name what only a type checker imports."""
    try:
        return list(inspect.signature(function, annotation_format=Format.STRING).parameters)
    except ValueError:  # A built-in function may have no signature.
        return []


def require(module: str, extra: str, purpose: str) -> Any:
    """Import an optional library."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module} ({error}). Install it with: "
            f'pip install {module.replace("_", "-")}, or in a checkout pip install ".[{extra}]"'
        ) from error


FINITE = _number("a finite number", lambda v: abs(v) < float("inf"))
POSITIVE = _number("a finite number above 0", lambda v: 0 < v < float("inf"))
NON_NEGATIVE = _number("a finite number of at least 0", lambda v: 0 <= v < float("inf"))
SHARE = _number("a number above 0 and at most 1", lambda v: 0 < v <= 1)
PROBABILITY = _number("a number between 0 and 1", lambda v: 0 < v < 1)
FLAG = Rule("True or False", lambda v: v is not None and v in (True, False))
NONE = one_of(None)
