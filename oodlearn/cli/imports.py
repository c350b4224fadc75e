"""Import the library without collecting garbage, which would be a tenth of the time."""

import gc
from importlib import import_module


def import_for_good(*names: str) -> None:
    """Their very many objects last, so no later collection searches them either."""
    gc.disable()
    try:
        for name in names:
            import_module(f"oodlearn.{name}")
        gc.freeze()
    finally:
        gc.enable()
