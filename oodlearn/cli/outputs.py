"""Where the command's files go. A default name never replaces a file that is someone else's."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

_OWN_PAGE = b"<title>oodlearn report</title>"


def is_own_page(path: Path) -> bool:
    with path.open("rb") as file:
        return _OWN_PAGE in file.read(1000)


def choose_path(
    given: Path | None,
    default: Path,
    option: str,
    suffixes: tuple[str, ...],
    is_own: Callable[[Path], bool],
) -> Path:
    """It fails now, and not after the work, if the file cannot be written."""
    path = given or default
    numbered = (default.with_stem(f"{default.stem}-{number}") for number in count(2))
    while given is None and path.exists() and not (path.is_file() and is_own(path)):
        path = next(numbered)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise ValueError(f"{option} must be a file whose name ends in {suffixes[0]}, not {path}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    existed = path.exists()
    path.open("a").close()
    if not existed:
        path.unlink()
    return path
