"""What is known about a dataset without reading its rows."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from app.datasets.model_reading import Booleans
from app.datasets.options import DateOrder, DecimalMark, Format, PercentMeaning
from models.core.data.labels import Label
from models.core.data.table import Feature, FeatureType
from models.core.messages import hint
from models.core.problems import Notice, Problem

ColumnType = Literal["number", "category", "text", "date", "id"]


class TopValue(BaseModel):
    value: Label
    count: int


class Profile(BaseModel):
    """Past 10,000 rows, `quantiles` and the `distinct` of numbers and dates are estimates."""

    distinct: int
    whole: bool | None = Field(default=None, description="Whether every number is an integer.")
    min: int | float | str | None = None
    max: int | float | str | None = None
    quantiles: dict[str, int | float | str] | None = Field(
        default=None, description="Keyed by percentage: 5, 25, 50, 75 and 95."
    )
    top: list[TopValue] | None = Field(default=None, description="The commonest categories.")


class CellRules(BaseModel):
    """How a column's stored text becomes values."""

    position: int = Field(description="The column's position in the file, from 0.")
    decimal: DecimalMark = "."
    date_order: DateOrder = "day_first"
    date_order_guessed: bool = False
    last_year: int | None = Field(
        default=None, description="The latest year that two digits stand for; if null, 2069."
    )
    # The default is for the datasets that version 0.1.0 stored.
    percent: PercentMeaning = "points"
    booleans: Booleans | None = Field(
        default=None, exclude=True, description="Set only while it is read for a model."
    )
    literals: bool = Field(
        default=False, description="Whether categories such as 1 and true are not strings."
    )
    kept: list[str] = Field(default=[], description="Missing markers that are values here.")
    spellings: dict[str, str] = Field(
        default={}, description="Each merged spelling, with the one that stands for it."
    )


class ColumnInfo(BaseModel):
    name: str
    type: ColumnType
    missing: int = Field(description="The number of rows with no value.")
    used_as: FeatureType = Field(description="Its type as a feature; an id has one of the others.")
    profile: Profile
    rules: CellRules

    @property
    def feature(self) -> Feature:
        return Feature(self.name, self.used_as)


class DetectedOptions(BaseModel):
    """What was decided about the file. The reading option of the same name overrides each."""

    format: Format
    compression: Literal["gzip", "zip"] | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    header: bool = Field(default=True, description="Whether the file names its columns.")
    skip_rows: int = 0
    skip_footer: int = 0
    blank_rows: int = Field(default=0, description="Empty rows that were left out.")
    decimal: DecimalMark = "."
    missing: list[str] = []
    sheet: str | None = None
    folder: str | None = None
    label_from: Literal["folder", "name"] | None = None
    given: list[str] = Field(default=[], description="The options that came with the file.")


class Description(BaseModel):
    row_count: int
    columns: list[ColumnInfo]
    warnings: list[Notice]
    reading: DetectedOptions
    part_rows: list[int] = Field(description="The number of rows in each stored part.")

    def column(self, name: str) -> ColumnInfo:
        for column in self.columns:
            if column.name == name:
                return column
        raise missing_column(name, [column.name for column in self.columns])


def missing_column(name: str, present: list[str]) -> Problem:
    message = f"The data has no column {name!r}. {hint(name, present)}"
    return Problem("missing_column", message, ["columns", name])


def unique_names(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    names = list(names)
    taken, counts, unique = set(names), dict.fromkeys(names, 0), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name}_{counts[name]}" in taken:
            counts[name] += 1
        unique.append(f"{name}_{counts[name]}" if counts[name] > 1 else name)
        taken.add(unique[-1])
    return unique
