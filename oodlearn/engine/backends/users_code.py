"""Send the user's own code to a worker as it stands in this process."""

import operator
import sys
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import WRAPPER_ASSIGNMENTS
from types import FunctionType, LazyImportType
from typing import Any, TypeAliasType

import cloudpickle

from oodlearn.fitting.skorch_adapter import copyable, is_network
from oodlearn.store.fingerprints import is_users


@contextmanager
def users_modules_by_value() -> Iterator[None]:
    """Imported afresh in a worker, they would lack whatever the script has set in them."""
    already = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            is_own = is_users(module) and getattr(module, "__dict__", {}).get("__name__") == name
            if is_own and name not in already:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


class Pickler(cloudpickle.Pickler):
    """It adds what cloudpickle cannot yet send."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, LazyImportType):
            return operator.getitem, ([value.resolve()], 0)
        if is_network(value):
            return copyable(value).__reduce_ex__(5)
        if isinstance(value, ForwardRef):  # A dataclass's field may hold one.
            return ForwardRef, (value.__forward_arg__,)
        if isinstance(value, sentinel) and _goes_by_value(value):
            return sentinel, (value.__name__,)
        if isinstance(value, TypeAliasType) and _goes_by_value(value):
            return TypeAliasType, (value.__name__, Any)
        if isinstance(value, FunctionType) and value.__annotate__ and _goes_by_value(value):
            value = _annotated_in_text(value)
        return super().reducer_override(value)


def _goes_by_value(value: Any) -> bool:
    return value.__module__ in {"__main__", *cloudpickle.list_registry_pickle_by_value()}


def _annotated_in_text(function: FunctionType) -> FunctionType:
    """cloudpickle evaluates annotations, which may name what only a type checker imports."""
    same = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    for name in (*WRAPPER_ASSIGNMENTS, "__defaults__", "__kwdefaults__", "__dict__"):
        setattr(same, name, getattr(function, name))
    same.__annotations__ = get_annotations(function, format=Format.STRING)
    return same
