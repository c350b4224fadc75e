"""The command `oodlearn`. It imports the library only once the arguments are sound."""

import atexit
import gc
import io
import re
import sys
from collections.abc import Sequence

import oodlearn as ood
from oodlearn.cli import commands
from oodlearn.cli.parser import parse
from oodlearn.cli.workers import start_fork_server

_KEYWORDS = "loss|seed|groups|features|categorical|encoding|text|embed|time|subgroups|labels"


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console's code page may lack a user's names.
            stream.reconfigure(errors="backslashreplace")
    options = parse(arguments)
    gc.set_threshold(100_000)  # Compiling and drawing make very many objects that are no garbage,
    atexit.register(gc.freeze)  # and that need no search at the end.
    try:
        owns_process = arguments is None
        options.forks = owns_process and "jobs" in options and start_fork_server(options.jobs)
        getattr(commands, options.command)(options)
    except KeyboardInterrupt:
        resumes = " The same command carries on." if options.store else ""
        print(f"oodlearn: interrupted.{resumes}", file=sys.stderr)
        return 130
    except (ValueError, OSError, ImportError, ood.SweepError) as error:
        message = str(error).partition(" Rebuild")[0]
        message = re.sub(rf"\b({_KEYWORDS})=(?:'?(\w+)'?)?", _as_option, message)
        print("oodlearn: error:", *message.splitlines(), file=sys.stderr)
        return 1
    return 0


def _as_option(keyword: re.Match[str]) -> str:
    return " ".join(filter(None, (f"--{keyword[1]}", keyword[2])))
