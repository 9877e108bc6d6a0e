"""The guides run, and print what their pages show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.service import ROOT, Server

END_OF_BLOCK = "<end of block>"


def as_shell(language, code):
    command = {"sh": code, "python": f"python - <<'PYTHON'\n{code}PYTHON\n"}[language]
    return f"{command}echo '{END_OF_BLOCK}'\n"


def shape(output):
    """Figures move whenever an algorithm is tuned, and a page wraps long lines."""
    return re.sub(r"\s", "", re.sub(r"-?\d+(?:[.,]\d+)*", "#", output))


def follow(guide, server, folder):
    """A `text` block is the output of the block before it, in which `…` stands for anything."""
    commands, shown = [], {}
    for language, block in re.findall(r"```(\w*)\n(.*?)```", guide.read_text(), re.S):
        if language == "text":
            shown[len(commands) - 1] = block
        else:
            commands.append(as_shell(language, block))
    assert shown, guide.name

    folder.mkdir()
    (folder / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", "".join(commands).replace(":8000", f":{server.port}")],
        cwd=folder,
        env=os.environ | {"PATH": path, "TELLWHY_URL": server.url},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{guide.name} printed:\n{done.stdout}"
    printed = done.stdout.split(END_OF_BLOCK)
    for number, block in shown.items():
        pattern = ".*".join(map(re.escape, shape(block).split("…")))
        difference = f"{guide.name} shows:\n{block}but printed:\n{printed[number]}"
        assert re.search(pattern, shape(printed[number])), difference


@pytest.mark.slow
def test_the_guides_print_what_they_show(sqlite_url, tmp_path):
    # A guide that makes a key goes last, since every later request would need it.
    pages = (ROOT / "docs/guides").glob("*.md")
    guides = sorted(pages, key=lambda page: ("keys create" in page.read_text(), page.name))
    assert guides
    with Server(database_url=sqlite_url) as server:
        for guide in guides:
            follow(guide, server, tmp_path / guide.stem)
