"""Public data that the project may read but not ship."""

from pathlib import Path

from tests.harness.requirements import require

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def shared_file(name):
    require(DATA.is_dir(), "The public data folder ../shared/data")
    return DATA / name
