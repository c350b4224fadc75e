"""The manual's examples run, page by page, as a reader would run them."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "reports" / "README.md"]


def program(page):
    """A page's Python blocks and `oodlearn` commands, in order."""
    lines = []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            lines.append(block)
        elif page.parent.name == "docs":
            for command in re.findall(r"^oodlearn (.*)", block, re.MULTILINE):
                lines.append(
                    f"import oodlearn.cli; assert oodlearn.cli.main({shlex.split(command)}) == 0"
                )
    return "\n".join(lines)


@pytest.mark.parametrize("page", list(filter(program, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    if "skorch" in program(page):
        pytest.importorskip("skorch")
    command, environment = [sys.executable, "-c", program(page)], os.environ | {"PYTHONUTF8": "1"}
    run = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
    )
    assert run.returncode == 0, run.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_quickstart_answers_and_draws(tmp_path):
    command = [sys.executable, "-X", "utf8", ROOT / "experiments" / "quickstart.py"]
    printed = subprocess.check_output(
        command, cwd=tmp_path, encoding="utf-8", stderr=subprocess.DEVNULL
    )
    assert "Borrow: data from elsewhere helps" in printed and "of the other 87" in printed
    assert "<img" in (tmp_path / "quickstart.html").read_text("utf-8")
