"""A file as rows for a model that is already trained."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from app.datasets.ingest import ingest
from app.datasets.model_schema import ModelSchema
from app.datasets.options import Limits, ReadOptions
from app.datasets.storage.table import StoredTable
from models.core.data.labels import Label
from models.core.data.table import Feature, Table
from models.core.problems import Notice

# The model's schema overrules the guesses that these warnings are about.
_ABOUT_GUESSES = {
    "stray_values",
    "mostly_numbers",
    "empty_column",
    "spellings_merged",
    "numbers_with_units",
}


def read_for_model(
    path: Path | str,
    options: ReadOptions,
    limits: Limits,
    features: Sequence[Feature],
    known_columns: Sequence[str],
    max_rows: int,
    target: str | None = None,
    categories: Mapping[str, Sequence[Label]] | None = None,
) -> tuple[Table, list[Notice]]:
    """`known_columns` are the training table's, in order; `categories` the model's, by feature."""
    parts: dict[int, bytes] = {}
    expected = ModelSchema(features, target, known_columns)
    description = ingest(path, options, limits, parts.__setitem__, expected, max_rows)
    matched = expected.match(description, with_target=False)
    stored = StoredTable(matched, parts.__getitem__)
    table, notices = stored.table(features, strict=True, categories=categories)
    used = {column.rules.position for column in matched.columns}
    unused = [["columns", c.name] for c in description.columns if c.rules.position not in used]
    notices += [
        notice
        for notice in description.warnings
        if notice["code"] not in _ABOUT_GUESSES and notice.get("loc") not in unused
    ]
    if blank := description.reading.blank_rows:
        message = f"Empty rows get no prediction; the file has {blank:,}."
        notices.append(Notice(code="blank_rows", message=message))
    return table, notices
