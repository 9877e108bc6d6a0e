"""Shared fixtures, and which tests are `slow`: `make test` leaves those to `make test-all`."""

import shutil
from pathlib import Path

import pytest

from tests.harness.postgres import Postgres, postgres_programs
from tests.harness.requirements import require
from tests.harness.service import Server

DATABASES = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]

_SLOW_FIXTURES = {"postgres", "browser"}
_DRILL = Path(__file__).parent / "drill"


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    # Before xdist starts its workers, each of which would compile the same kernels.
    if session.config.getoption("dist") != "no":
        from app.runtime.compiling import compile_kernels

        compile_kernels()


def pytest_itemcollected(item):
    if _SLOW_FIXTURES.intersection(item.fixturenames) or item.path.is_relative_to(_DRILL):
        item.add_marker("slow")


@pytest.fixture(scope="session")
def postgres():
    require(postgres_programs(), "Postgres")
    with Postgres() as server:
        yield server


def new_database(request, kind):
    if kind == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return f"sqlite:///{request.getfixturevalue('tmp_path_factory').mktemp('db')}/tellwhy.db"


@pytest.fixture(params=DATABASES)
def database_url(request):
    """An empty database of each kind."""
    return new_database(request, request.param)


@pytest.fixture
def sqlite_url(request):
    return new_database(request, "sqlite")


@pytest.fixture(scope="session")
def sqlite_server(request):
    with Server(database_url=new_database(request, "sqlite")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server(postgres):
    with Server(database_url=postgres.new_database()) as server:
        yield server


@pytest.fixture(params=DATABASES)
def server(request):
    """A running service on each database, shared by many tests: it must stay without keys."""
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture
def api(server):
    return server.api


@pytest.fixture(scope="session")
def sqlite_api(sqlite_server):
    """For what does not depend on the database."""
    return sqlite_server.api


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = require(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
