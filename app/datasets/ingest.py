"""The entry points: read a file or JSON rows, store the parts, and return their description."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from app.datasets.context import Block, ReadContext
from app.datasets.description import Description
from app.datasets.inference.table_types import TypeInference
from app.datasets.model_schema import ModelSchema
from app.datasets.options import Limits, ReadOptions
from app.datasets.prefetch import prefetch_map
from app.datasets.readers.escapes import without_escapes
from app.datasets.readers.formats import read_file
from app.datasets.readers.json_rows import read_rows
from app.datasets.storage.table import StoredTable
from models.core.data.table import Table
from models.core.problems import Notice

PutPart = Callable[[int, bytes], None]

# The model's schema overrules the guesses that these warnings are about.
_ABOUT_GUESSES = {
    "stray_values",
    "mostly_numbers",
    "empty_column",
    "spellings_merged",
    "numbers_with_units",
    "mostly_dates",
    "unread_dates",
    "ambiguous_missing",
    "values_merged",
    "skipped_column",
}


def ingest(
    path: Path,
    options: ReadOptions,
    limits: Limits,
    put_part: PutPart,
    expected: ModelSchema | None = None,
    max_rows: int | None = None,
) -> Description:
    """Read a file of any format. `put_part` is called in order, on the calling thread."""
    limits.enforce("max_upload_bytes", path.stat().st_size, "The file's size in bytes")
    new_context = partial(ReadContext, options, limits, expected, max_rows)
    return _ingest(partial(read_file, path), new_context, put_part)


def ingest_rows(rows: Iterable[Any], limits: Limits, put_part: PutPart) -> Description:
    """Read parsed JSON rows, all objects or all arrays, with no header and no cell changed.

    They may be iterated twice.
    """
    options = ReadOptions.model_validate({"header": False, "merge_spellings": False})
    return _ingest(
        lambda context: read_rows(iter(rows), context),
        lambda: ReadContext(options, limits, keeps_markers=True),
        put_part,
    )


def read_for_model(
    path: Path, options: ReadOptions, limits: Limits, expected: ModelSchema, max_rows: int
) -> tuple[Table, list[Notice]]:
    """Read a file as rows for a trained model, with its warnings. Nothing is stored."""
    parts: dict[int, bytes] = {}
    description = ingest(path, options, limits, parts.__setitem__, expected, max_rows)
    expected.check_unlabelled(description)
    stored = StoredTable(description, parts.__getitem__).matched(expected, with_target=False)
    table, notices = stored.table(expected.features, strict=True, categories=expected.categories)
    notices += [n for n in description.warnings if n.get("loc", [])[:1] != ["columns"]]
    notices += warnings_for_model(stored.description)
    if blank := description.reading.blank_rows:
        message = f"Empty rows get no prediction; the file has {blank:,}."
        notices.append(Notice(code="blank_rows", message=message))
    if empty := _rows_without_values(table, expected.id_column):
        message = (
            f"No feature has a value in {len(empty):,} of the rows, first in row {empty[0] + 1}."
        )
        notices.append(Notice(code="blank_rows", message=message, loc=["rows", empty[0]]))
    return table, notices


def _rows_without_values(table: Table, id_column: str | None) -> list[int]:
    """Such as a row of dashes under the header, which would shift every answer by one."""
    if len(table.features) - (id_column is not None) < 2:
        return []
    is_empty = np.isnan(table.numbers).all(axis=1)
    for column in table.categories:
        is_empty &= column.codes < 0
    rows: list[int] = np.flatnonzero(is_empty).tolist()
    names = (feature.name for feature in table.features if feature.type == "text")
    texts = [cells for name, cells in zip(names, table.texts, strict=True) if name != id_column]
    return [row for row in rows if all(cells[row] is None for cells in texts)]


def warnings_for_model(matched: Description) -> list[Notice]:
    """The warnings about a file's columns that still stand when a trained model reads them."""
    return [notice for notice in matched.warnings if notice["code"] not in _ABOUT_GUESSES]


def _ingest(
    read: Callable[[ReadContext], Iterator[Block]],
    new_context: Callable[[], ReadContext],
    put_part: PutPart,
) -> Description:
    """Store each block while its types are inferred. Some columns may need a second pass."""
    inference = TypeInference(new_context())

    def inferred(block: Block) -> Block:
        block = without_escapes(block, inference.context)
        inference.add(block)
        return block

    for index, block in enumerate(prefetch_map(inferred, read(inference.context), serial=True)):
        put_part(index, block.part.data)
    if to_recount := inference.to_recount():
        inference = TypeInference(new_context(), to_recount)
        for block in read(inference.context):
            inferred(block)
    return inference.describe()
