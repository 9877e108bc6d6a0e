"""A scored dataset: the input's parts with columns of predictions added."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.datasets.description import Description
from app.datasets.intake import Block, Heading, Intake
from app.datasets.options import Limits, ReadOptions
from app.datasets.parts import Part
from app.datasets.survey import Survey, unique_names
from models.core.data.labels import label_text
from models.core.data.table import Categorical


def with_columns(data: bytes, new: Mapping[str, NDArray[Any] | Categorical]) -> bytes:
    """A stored part with more columns: one of labels or whole numbers, then some of floats."""
    (name, first), *others = new.items()
    heading = [name, "number", "typed"]
    if isinstance(first, Categorical):
        all_strings = all(isinstance(value, str) for value in first.values)
        heading = [name, "category", "strings" if all_strings else "typed"]
        cells = pl.Series([*map(label_text, first.values)], dtype=pl.String).gather(first.codes)
    else:
        cells = pl.Series(first)
    added = [heading, *([name, "number", "typed"] for name, _ in others)]
    floats = [np.asarray(values) for _, values in others]
    # The new columns go first, where their position is the same in parts of any width.
    return Part.of_frame(cells.to_frame(), floats, added=added).data + data


def describe_scored(source: Description, parts: Iterable[bytes]) -> Description:
    """The description of what `with_columns` made of each of the source's parts, in order."""
    options = ReadOptions.model_validate({"default_missing": False, "decimal": "."})
    intake = Intake(options, Limits.model_construct(max_unpacked_bytes=1 << 62))
    survey = Survey(intake)
    for data, rows in zip(parts, source.part_rows, strict=True):
        part = Part(data)
        intake.headings = intake.headings or [Heading(*added) for added in part.form["added"]]
        survey.add(Block(part, range(rows)))
    added = survey.describe().columns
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
