"""A caller's own key for a row, under which its prediction is kept."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from app.datasets.model_schema import ModelSchema
from models.core.data.table import Feature, Table
from models.core.messages import shown
from models.core.problems import Problem

MAX_ID_LENGTH = 200

# Postgres cannot store a NUL in text.
TextId = Annotated[
    str, Field(strict=True, min_length=1, max_length=MAX_ID_LENGTH, pattern=r"^[^\x00]*$")
]
RowId = TextId | Annotated[int, Field(strict=True, gt=-(2**63), lt=2**63)]

_IDS = TypeAdapter(Annotated[list[RowId], Field(strict=True, fail_fast=True)])


def checked_ids(given: Any, row_count: int) -> list[str]:
    """7 and "7" are the same id."""
    try:
        ids = [*map(str, _IDS.validate_python(given))]
    except ValidationError as error:
        message = (
            f"`ids` must be a list of integers, or of strings of 1 to {MAX_ID_LENGTH} characters."
        )
        raise Problem("invalid_request", message, ["ids", *error.errors()[0]["loc"][:1]]) from None
    if len(ids) != row_count:
        message = f"The length of `ids` is {len(ids):,}, not {row_count:,}; send one for each row."
        raise Problem("invalid_request", message, ["ids"])
    if len({*ids}) < row_count:
        first = {key: place for place, key in reversed([*enumerate(ids)])}
        place = next(place for place, key in enumerate(ids) if first[key] != place)
        message = f"The id {shown(ids[place])} is given twice; give each row its own."
        raise Problem("invalid_request", message, ["ids", place])
    return ids


def with_id_column(schema: ModelSchema, name: str) -> ModelSchema:
    """For reading a file's ids as one more text, as those of its outcomes will be read."""
    if name in schema.types:
        message = f"{shown(name)} is a feature or the target. Give the ids a column of their own."
        raise Problem("invalid_request", message, ["query", "id_column"])
    return schema._replace(features=[*schema.features, Feature(name, "text")], id_column=name)


def split_ids(table: Table) -> tuple[Table, list[str]]:
    """The model's own features, and the ids, of a table that was read `with_id_column`."""
    *texts, ids = table.texts
    if None in ids:
        row = ids.index(None)
        raise Problem("invalid_request", f"rows[{row}] has no id; give each row one.", ["ids", row])
    features = Table(table.features[:-1], table.numbers, table.categories, texts)
    return features, checked_ids(list(ids), len(table))
