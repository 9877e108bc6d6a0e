"""A scored dataset: the input's parts with columns of predictions added."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from numpy.typing import NDArray

from app.datasets.context import Block, Heading, ReadContext
from app.datasets.description import Description, Profile, unique_names
from app.datasets.inference.table_types import TypeInference
from app.datasets.options import Limits, ReadOptions
from app.datasets.storage.parts import Part
from models.core.data.labels import label_text
from models.core.data.table import Categorical


def with_columns(data: bytes, new: Mapping[str, NDArray[Any] | Categorical]) -> bytes:
    """A stored part with more columns, each of labels or of numbers."""
    added, columns = [], []
    for name, values in new.items():
        if isinstance(values, Categorical):
            all_strings = all(isinstance(label, str) for label in values.values)
            added.append([name, "category", "strings" if all_strings else "typed"])
            labels = pl.Series(name, [*map(label_text, values.values)], pl.String)
            columns.append(labels.gather(values.codes))
        else:
            added.append([name, "number", "typed"])
            columns.append(pl.Series(name, values))
    # The new columns go first, where their position is the same in parts of any width.
    return Part.of_frame(pl.DataFrame(columns), added=added).data + data


def as_read_by_model(source: Description, inputs: Description) -> Description:
    """The source with the numbers and dates that a model saw in it; `inputs` is from `matched`."""
    source, applied = source.model_copy(deep=True), {c.rules.position: c for c in inputs.columns}
    for column in source.columns:
        rules = applied.get(column.rules.position, column).rules
        seen = rules.model_dump(include={"decimal", "date_order", "last_year"})
        if column.feature.is_numeric and seen != column.rules.model_dump(include=set(seen)):
            column.rules = column.rules.model_copy(update=seen)
            # Its range and quantiles were of other values.
            column.profile = Profile(distinct=column.profile.distinct)
    return source


def describe_scored(source: Description, parts: Iterable[bytes]) -> Description:
    """Describe a scored dataset, from its source and the parts that `with_columns` made."""
    options = ReadOptions.model_validate({"default_missing": False, "decimal": "."})
    context = ReadContext(options, Limits.model_construct(max_unpacked_bytes=1 << 62))
    inference = TypeInference(context)
    for data, rows in zip(parts, source.part_rows, strict=True):
        part = Part(data)
        context.headings = context.headings or [Heading(*added) for added in part.header["added"]]
        inference.add(Block(part, range(rows)))
    added = inference.describe().columns
    scored = source.model_copy(deep=True, update={"warnings": []})
    for column in scored.columns:
        column.rules.position += len(added)
    for column in added:
        column.type = column.used_as
        column.rules.kept = source.reading.missing
    scored.columns += added
    names = unique_names(column.name for column in scored.columns)
    for column, name in zip(scored.columns, names, strict=True):
        column.name = name
    scored.reading.header = True
    return scored
