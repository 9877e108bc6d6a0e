"""Reading test files the way the service does, with the parts kept in memory."""

import io
import tempfile
import zipfile
from pathlib import Path

import pytest

from app.datasets.ingest import ingest, ingest_rows
from app.datasets.options import Limits, ReadOptions
from app.datasets.storage.table import StoredTable
from models.core.problems import Problem


class Dataset(StoredTable):
    def __init__(self, description, parts):
        super().__init__(description, parts.__getitem__)
        self.parts = parts
        self.reading = description.reading
        self.types = {column.name: column.type for column in description.columns}
        self.names = list(self.types)
        self.warnings = {notice["code"]: notice["message"] for notice in description.warnings}

    def all_rows(self):
        return self.rows(0, self.description.row_count)

    def cells(self):
        return [list(row.values()) for row in self.all_rows()]

    def values(self, name):
        return [row[name] for row in self.all_rows()]


def with_file(content, use):
    if isinstance(content, Path):
        return use(content)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return use(path)


def read(content, limits=None, **options):
    parts = {}
    arguments = ReadOptions(**options), Limits(**limits or {}), parts.__setitem__
    return Dataset(with_file(content, lambda path: ingest(path, *arguments)), parts)


def read_rows(rows):
    parts = {}
    return Dataset(ingest_rows(rows, Limits(), parts.__setitem__), parts)


def column(cells, **options):
    """A dataset whose column `x` holds these cells."""
    return read("x\ty\n" + "".join(f"{cell}\tz\n" for cell in cells), header=True, **options)


def refusal(content, limits=None, **options):
    with pytest.raises(Problem) as caught:
        read(content, limits, **options)
    return caught.value


def decoded(coded):
    return [None if code < 0 else coded.values[code] for code in coded.codes]


def zipped(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()
