"""The decorator that compiles a kernel. The modules beside it hold the kernels that files share."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Sums may be reordered, so that loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_SHARED = zlib.crc32(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use. It may call kernels of its own file and of this folder."""
    # numba's cache watches one file only, so the shared kernels' checksum joins its key.
    function.__qualname__ += f"_{_SHARED:08x}"
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)  # type: ignore[call-overload]
    except RuntimeError:  # Nowhere to write a cache: compile in each process.
        return numba.njit(**_OPTIONS)(function)  # type: ignore[call-overload]
