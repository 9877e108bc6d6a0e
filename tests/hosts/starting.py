"""What the tests of hosts ask of a start."""

import sys

from tests.app.fruit import QUESTION, train_fruit
from tests.harness.service import TELLWHY, Server


def refusal(command=TELLWHY, **settings):
    """The one line with which `tellwhy serve` stops."""
    server = Server(command=command, **settings)
    server.launch()
    try:
        assert server.process.wait(120) == 1
        (line,) = server.output.splitlines()
    finally:
        server.__exit__()
    return line


def assert_works(server):
    model = train_fruit(server.api)["model"]
    assert server.api.labels(model, QUESTION) == ["lemon"]
    return model


def posing_as_sqlite(*version):
    """The command, in a Python whose first process reports this version of SQLite."""
    pose = f"import sqlite3; sqlite3.sqlite_version_info = {version}"
    return sys.executable, "-c", f"{pose}; from tellwhy.command import main; main()"
