"""Work on datasets as it runs in a child process. The API process itself never loads Polars."""

import io
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from app.datasets.description import Description
from app.datasets.model_schema import ModelSchema
from app.datasets.options import Limits, ReadOptions
from app.registry.blobs import Blob
from app.registry.database import Database
from app.registry.datasets import blobs_of
from app.registry.lookup import by_id
from app.registry.records import DatasetRecord, Json
from models.core.data.table import Table
from models.core.problems import Notice

if TYPE_CHECKING:
    from app.datasets.storage.table import StoredTable


def load_readers(scratch: Path) -> None:
    # So that a killed reader's files go when the service's do.
    tempfile.tempdir = str(scratch)
    warm_up_reading()


def warm_up_reading() -> None:
    from app.datasets.ingest import ingest_rows
    from app.datasets.readers.sheet_span import xlsb_span, xlsx_span
    from app.datasets.storage.table import StoredTable

    parts: dict[int, bytes] = {}
    description = ingest_rows([[1.5, "a"]], Limits(), parts.__setitem__)
    table = StoredTable(description, parts.__getitem__)
    table.rows(0, 1)
    list(table.csv())
    xlsx_span(io.BytesIO(b"<worksheet/>"))
    xlsb_span(io.BytesIO(bytes(2)))


def store_file(path: Path, options: ReadOptions, limits: Limits, blob: Blob) -> Json:
    from app.datasets.ingest import ingest

    return ingest(path, options, limits, blob.put).model_dump(mode="json")


def store_rows(rows_json: bytes, limits: Limits, blob: Blob) -> Json:
    from app.datasets.ingest import ingest_rows

    return ingest_rows(orjson.loads(rows_json), limits, blob.put).model_dump(mode="json")


def open_table(database: Database, dataset_id: str, last: int | None = None) -> "StoredTable":
    """With `last`, only that many of its last columns."""
    from app.datasets.storage.table import StoredTable

    with database.transaction() as session:
        record = by_id(session, DatasetRecord, dataset_id)
        places = [(blob, n) for blob, count in blobs_of(session, record) for n in range(count)]

    def get_part(index: int) -> bytes:
        blob_id, position = places[index]
        return Blob(database, blob_id).get(position)

    description = Description.model_validate(record.description)
    if last:
        description.columns = description.columns[-last:]
    return StoredTable(description, get_part)


def store_joined(
    base_id: str,
    added_id: str | None,
    rows_json: bytes | None,
    schema: ModelSchema,
    limits: Limits,
    blob: Blob,
) -> Json:
    """Stores the rows of a dataset and of a request as parts that follow those of the base."""
    from app.datasets.ingest import ingest_rows
    from app.datasets.storage.joined import join
    from app.datasets.storage.table import StoredTable

    added = [open_table(blob.database, added_id)] if added_id else []
    if rows_json:
        parts: dict[int, bytes] = {}
        description = ingest_rows(orjson.loads(rows_json), limits, parts.__setitem__)
        added.append(StoredTable(description, parts.__getitem__))
    joined = join(open_table(blob.database, base_id), added, schema, blob.put, blob.get)
    return joined.description.model_dump(mode="json")


def rows_as_json(database: Database, dataset_id: str, offset: int, limit: int) -> bytes:
    table = open_table(database, dataset_id)
    return orjson.dumps({"rows": table.rows(offset, limit), "total": table.description.row_count})


def part_as_csv(database: Database, dataset_id: str, last: int | None, index: int) -> bytes:
    return b"".join(open_table(database, dataset_id, last).csv(range(index, index + 1)))


def part_as_json_lines(database: Database, dataset_id: str, last: int | None, index: int) -> bytes:
    from app.datasets.storage.downloads import json_lines

    return json_lines(open_table(database, dataset_id, last), index)


def save_as_parquet(database: Database, dataset_id: str, last: int | None, path: Path) -> None:
    from app.datasets.storage.downloads import write_parquet

    write_parquet(open_table(database, dataset_id, last), path)


def read_file_for_model(
    path: Path, options: ReadOptions, limits: Limits, expected: ModelSchema, max_rows: int
) -> tuple[Table, list[Notice]]:
    from app.datasets.ingest import read_for_model

    return read_for_model(path, options, limits, expected, max_rows)
