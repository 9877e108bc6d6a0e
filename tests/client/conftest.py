import secrets

import pytest

from tellwhy import Client


@pytest.fixture
def notices():
    """The warnings that `client` has been given."""
    return []


@pytest.fixture
def client(sqlite_server, notices):
    with Client(sqlite_server.url, "", on_warning=notices.append) as client:
        yield client


@pytest.fixture
def name():
    return f"m{secrets.token_hex(5)}"
