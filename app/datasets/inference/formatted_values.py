"""Reads the strings of JSON rows, such as "1.234,5" or "31/01/2024", as a model's cells were."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import polars as pl

from app.datasets.inference.cells import (
    ParsedNumbers,
    StringCells,
    cast_numbers,
    numbers_in,
)
from app.datasets.inference.dates import dates_in, iso_date
from app.datasets.model_reading import DEFAULT_MISSING, ModelReading
from app.datasets.options import DateOrder, DecimalMark
from models.core.data.table import Feature


def make_plain(rows: Sequence[Any], features: Sequence[Feature], reading: ModelReading) -> None:
    """Replace those strings in the rows, which are objects or arrays and are not yet validated."""
    arrays = [row for row in rows if type(row) is list and len(row) == len(features)]
    objects = [row for row in rows if type(row) is dict]
    for column, feature in enumerate(features):
        if feature.is_numeric:
            places: list[tuple[Any, int | str]] = [(row, column) for row in arrays]
            places += [(row, feature.name) for row in objects if feature.name in row]
            places = [(row, key) for row, key in places if type(row[key]) is str]
            if texts := list({row[key] for row, key in places}):
                plain = _plain_values(texts, feature, reading)
                for row, key in places:
                    row[key] = plain.get(row[key], row[key])


def _plain_values(
    texts: Sequence[str], feature: Feature, reading: ModelReading
) -> dict[str, float | str | None]:
    """The number, ISO date or None that each text stands for, where there is no doubt."""
    cells = StringCells(pl.Series(texts, dtype=pl.String), np.arange(len(texts)))
    parsed = _each_way(cells, feature, reading)
    values = np.array([way.values for way in parsed])
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    is_clear = lowest == highest
    is_clear |= np.isnan(lowest) & ~np.isin(cells.indices, parsed[0].unparsed)
    if feature.type == "number":
        # "1.234" is valid as it stands, and must not depend on the rows that come with it.
        is_clear &= ~np.isfinite(cast_numbers(cells.values, "."))
        # A caller that prints NaN has a fault in its sums, whatever files may hold.
        is_clear &= np.array([text.strip().lower() != "nan" for text in texts])
    spell = iso_date if feature.type == "date" else float
    return {
        texts[row]: None if np.isnan(lowest[row]) else spell(float(lowest[row]))
        for row in np.flatnonzero(is_clear).tolist()
    }


def _each_way(cells: StringCells, feature: Feature, reading: ModelReading) -> list[ParsedNumbers]:
    """The cells under the model's date order or decimal mark, or under both if it has none."""
    name, missing = feature.name, [*DEFAULT_MISSING, *reading.missing]
    if feature.type == "date":
        order, last_year = reading.date_orders.get(name), reading.last_years.get(name)
        return [
            dates_in(cells, o, missing, last_year)
            for o in ([order] if order else get_args(DateOrder))
        ]
    mark = reading.decimal_of(name)
    return [
        numbers_in(cells, m, missing, reading.percent_of(name), name in reading.booleans)
        for m in ([mark] if mark else get_args(DecimalMark))
    ]
