"""A scored dataset: the input's parts with columns of predictions added."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from numpy.typing import NDArray

from app.datasets.description import Description
from app.datasets.intake import Block, Heading, Intake
from app.datasets.options import Limits, ReadOptions
from app.datasets.parts import Part
from app.datasets.survey import Survey, unique_names
from models.core.labels import MISSING, label_text
from models.core.table import Coded


def with_columns(data: bytes, new: Mapping[str, NDArray[Any] | Coded]) -> bytes:
    """A stored part with more columns: arrays of numbers, or labels."""
    part = Part(data)
    columns, added = part.texts(range(part.width)), []
    for name, values in new.items():
        if isinstance(values, Coded):
            texts = pl.Series([*map(label_text, values.values), None], dtype=pl.String)
            columns.append(texts.gather(values.codes).set(pl.Series(values.codes == MISSING), None))
            all_strings = all(isinstance(value, str) for value in values.values)
            added.append([name, "category", "strings" if all_strings else "typed"])
        else:
            columns.append(pl.Series(values, nan_to_null=True))
            added.append([name, "number", "typed"])
    # The new columns go first, where their position is the same in parts of any width.
    ordered = columns[len(columns) - len(new) :] + columns[: len(columns) - len(new)]
    frame = pl.DataFrame({str(place): cells for place, cells in enumerate(ordered)})
    return Part.of_frame(frame, added=added).data


def describe_scored(source: Description, parts: Iterable[bytes]) -> Description:
    """The description of what `with_columns` made of each of the source's parts, in order."""
    options = ReadOptions.model_validate({"default_missing": False, "decimal": "."})
    intake = Intake(options, Limits.model_construct(max_unpacked_bytes=1 << 62))
    survey = Survey(intake)
    for data, rows in zip(parts, source.part_rows, strict=True):
        part = Part(data)
        intake.headings = intake.headings or [Heading(*added) for added in part.form["added"]]
        found = part.texts(range(len(intake.headings)))
        frame = pl.DataFrame({str(place): cells for place, cells in enumerate(found)})
        survey.add(Block(Part.of_frame(frame), range(rows)))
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
