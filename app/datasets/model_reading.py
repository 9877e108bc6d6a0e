"""What a model remembers of how its training data was read."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

from pydantic import BaseModel, Field

from app.datasets.options import DateOrder, DecimalMark, PercentMeaning
from models.core.data.labels import Label, label_text, loose_text

Value = TypeVar("Value")

Booleans = tuple[Label, Label]
"""A column's own values for false and for true."""

_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?")

DEFAULT_MISSING = ["?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"]
USUAL_LAST_YEAR = 2069
TRUTHS = dict.fromkeys(["false", "f", "no", "n", "0"], False)
TRUTHS |= dict.fromkeys(["true", "t", "yes", "y", "1"], True)


class ModelReading(BaseModel):
    """How the training data was read. Rows for this model are read in the same way."""

    missing: list[str] = Field([], description="Markers of a missing value, beside the usual ones.")
    kept: dict[str, list[str]] = Field({}, description="The usual markers that are values here.")
    delimiter: str | None = Field(None, description="Null unless the data was delimited text.")
    decimal_commas: list[str] = Field([], description="The columns whose decimal mark is a comma.")
    date_orders: dict[str, DateOrder] = Field({}, description="Where the dates needed an order.")
    last_years: dict[str, int] = Field({}, description="The latest year that two digits mean.")
    percent_points: list[str] = Field([], description="The columns in which 10% is 10, not 0.1.")
    booleans: dict[str, Booleans] = Field(
        {}, description="For each column of false and true, its values for those two."
    )

    string_labels: list[str] = Field(
        [], description='The target, if its classes are strings though some spell numbers, as "1".'
    )

    @property
    def blanks(self) -> list[str]:
        """Every text that means a missing value."""
        return ["", *DEFAULT_MISSING, *self.missing]

    def decimal_of(self, name: str) -> DecimalMark | None:
        """None if the numbers were never text, and so had no mark."""
        if name in self.decimal_commas:
            return ","
        return None if self.delimiter is None else "."

    def percent_of(self, name: str) -> PercentMeaning:
        return "points" if name in self.percent_points else "fraction"

    def read_label(self, name: str, label: Label) -> Label | None:
        """A category or class that was sent as a value. None if it is a missing marker."""
        if label_text(label).strip() in self.missing:
            return None
        return respelt(label, self.booleans[name]) if name in self.booleans else label

    def of_column(self, name: str, *, renamed: str) -> "ModelReading":
        """How that column alone is read, in a table that calls it `renamed`."""

        def entry(by_column: dict[str, Value]) -> dict[str, Value]:
            return {renamed: by_column[name]} if name in by_column else {}

        def mention(columns: list[str]) -> list[str]:
            return [renamed] if name in columns else []

        return ModelReading(
            missing=self.missing,
            kept=entry(self.kept),
            delimiter=self.delimiter,
            decimal_commas=mention(self.decimal_commas),
            date_orders=entry(self.date_orders),
            last_years=entry(self.last_years),
            percent_points=mention(self.percent_points),
            booleans=entry(self.booleans),
            string_labels=mention(self.string_labels),
        )


def reading_of(stored: object, columns: Sequence[str]) -> ModelReading:
    """The `reading` of a card or a model file. Version 0.1.0 stored none, and read 10% as 10."""
    if stored is None:
        return ModelReading(
            percent_points=list(columns), last_years=dict.fromkeys(columns, USUAL_LAST_YEAR)
        )
    return ModelReading.model_validate(stored)


def truth_of(value: Label) -> bool | None:
    return TRUTHS.get(loose_text(label_text(value)))


def booleans_among(values: Sequence[Label]) -> Booleans | None:
    """The values in order, if they are one spelling of false and one of true."""
    if len(values) != 2:
        return None
    found = {truth_of(value): value for value in values}
    return (found[False], found[True]) if found.keys() == {False, True} else None


def respelt(value: Label, booleans: Booleans) -> Label:
    """The column's own false or true, if the value is any spelling of one."""
    truth = truth_of(value)
    return value if truth is None else booleans[truth]


@lru_cache(maxsize=8)
def numeric_markers(missing: tuple[str, ...]) -> list[float]:
    """The missing markers that are numbers, so that -200 also matches -200.0."""
    markers = (marker.replace(",", ".") for marker in missing)
    return [float(marker) for marker in markers if _NUMBER.fullmatch(marker)]
