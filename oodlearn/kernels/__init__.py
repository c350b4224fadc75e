"""The decorator that compiles a kernel. The modules beside it hold the kernels that files share."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

# Sums may be reordered, so that loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_OPTIONS["no_cfunc_wrapper"] = True  # No C calls them, and it is a tenth of the compiling.
_SHARED = zlib.crc32(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use. It may call kernels of its own file and of this folder."""
    # numba's cache watches one file only, so what else a kernel freezes joins its key.
    frozen = repr([each for each in map(_frozen, function.__globals__.items()) if each])
    function.__qualname__ += f"_{zlib.crc32(frozen.encode(), _SHARED):08x}"
    compiled = numba.njit(**_OPTIONS)(function)  # type: ignore[call-overload]
    with suppress(RuntimeError):  # Nowhere to write a cache: compile in each process.
        compiled._cache = _OptionalCache(function)  # numba has no public way to choose one.
    return compiled


def _frozen(entry: tuple[str, Any]) -> Any:
    name, value = entry
    is_constant = name.isupper() and isinstance(value, int | float | tuple)
    return entry if is_constant else isinstance(value, type) and getattr(value, "_fields", None)


class _OptionalCache(FunctionCache):
    """A full disk costs the next process its compiling time, and this one nothing."""

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, data)
