"""Each guide runs on a new service, and prints what its page shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.service import ROOT, Server

GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
END_OF_BLOCK = "<end of block>"


def as_shell(language, code):
    command = {"sh": code, "python": f"python - <<'PYTHON'\n{code}PYTHON\n"}[language]
    return f"{command}echo '{END_OF_BLOCK}'\n"


def shape(output):
    """Figures move whenever an algorithm is tuned, and a page wraps long lines."""
    return re.sub(r"\s", "", re.sub(r"-?\d+(?:[.,]\d+)*", "#", output))


@pytest.mark.slow
@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_prints_what_it_shows(guide, sqlite_url, tmp_path):
    """A `text` block is the output of the block before it, in which `…` stands for anything."""
    commands, shown = [], {}
    for language, block in re.findall(r"```(\w*)\n(.*?)```", guide.read_text(), re.S):
        if language == "text":
            shown[len(commands) - 1] = block
        else:
            commands.append(as_shell(language, block))
    assert shown

    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with Server(database_url=sqlite_url) as server:
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        done = subprocess.run(
            ["sh", "-ec", "".join(commands).replace(":8000", f":{server.port}")],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "TELLWHY_URL": server.url},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    print(done.stdout)
    assert done.returncode == 0
    printed = done.stdout.split(END_OF_BLOCK)
    for number, block in shown.items():
        pattern = ".*".join(map(re.escape, shape(block).split("…")))
        assert re.search(pattern, shape(printed[number])), block
