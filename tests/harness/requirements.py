"""What tests need of the machine: programs and public data."""

import os

import pytest


def require(found, name):
    """Something missing skips its tests on a developer's machine, and fails them in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is missing")
    return found
