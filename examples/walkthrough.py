"""What the walk-throughs share: a client, and the data that they learn from."""

import argparse
import sys
from pathlib import Path
from typing import Any

from tellwhy import Client, Dataset

client = Client()


def own_file() -> Path | None:
    """The file that was named on the command line, if any."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="your own data")
    path: Path | None = parser.parse_args().file
    return path


def first_row(dataset: Dataset) -> list[Any]:
    """A list of one row, as `predict` and `explain` take it."""
    rows: list[Any] = client.connection.call(
        "GET", "datasets", dataset.id, "rows", query={"limit": 1}
    )["rows"]
    return rows


def picture_url(ref: str, picture: str) -> str:
    return f"{client.connection.url}/v1/models/{ref}/pictures/{picture}"
