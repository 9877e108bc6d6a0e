"""Public data that the project may read but not ship."""

from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def shared_file(name):
    if not DATA.is_dir():
        pytest.skip("the public data folder ../shared/data is absent")
    return DATA / name
