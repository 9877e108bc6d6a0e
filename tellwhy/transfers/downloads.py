"""Writes a reply's body to a file."""

import shutil
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import IO, Literal

from tellwhy.connection import Connection
from tellwhy.replies import Json
from tellwhy.tables import FilePath

Destination = FilePath | IO[bytes]
FileFormat = Literal["csv", "parquet", "jsonl"]

_FORMATS: dict[str, FileFormat] = {
    "": "csv",
    ".txt": "csv",
    ".csv": "csv",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
}


def format_of(to: Destination) -> FileFormat:
    """The format that a file's name stands for. CSV under a name such as `.xlsx` would not open."""
    suffix = Path(to).suffix.lower() if isinstance(to, str | PathLike) else ""
    if suffix not in _FORMATS:
        raise ValueError(
            f"A {suffix} file cannot be written. End the name in .csv, .parquet or .jsonl, "
            "or give the format."
        )
    return _FORMATS[suffix]


def download(
    connection: Connection, to: Destination, *path: object, query: Json | None = None
) -> None:
    """`to` is touched only once the whole reply has arrived."""
    from tempfile import TemporaryFile

    with TemporaryFile() as whole, ExitStack() as files:
        connection.send("GET", *path, query=query, into=whole)
        if isinstance(to, str | PathLike):
            to = files.enter_context(Path(to).open("wb"))
        shutil.copyfileobj(whole, to)
