import pytest

from app.datasets.readers import delimited
from app.datasets.storage import parts


@pytest.fixture
def small_parts(monkeypatch):
    """Makes a file of a few kB take the paths that a large one takes."""
    monkeypatch.setattr(parts, "PART_BYTES", 1500)
    monkeypatch.setattr(delimited, "_TAIL_BYTES", 300)
