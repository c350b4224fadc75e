"""Write a file whole or not at all."""

import os
from pathlib import Path


def write_whole(path: Path, content: bytes, draft_name: str | None = None) -> None:
    """A draft beside the file takes its name once it is on disk."""
    path = path.resolve()
    draft = path.with_name(draft_name or f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
