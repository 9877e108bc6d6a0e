"""Applies a model's missing markers and its spellings of true and false to rows sent as values."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from app.datasets.model_reading import ModelReading, numeric_markers
from models.core.data.dates import seconds_from_iso
from models.core.data.labels import label_text
from models.core.data.table import Feature, Table


class Respeller:
    def __init__(self, features: Sequence[Feature], reading: ModelReading) -> None:
        self._reading, self._markers = reading, set(reading.missing)
        numeric = [feature.type for feature in features if feature.is_numeric]
        markers = {"number": number_markers(reading), "date": date_markers(reading)}
        self._numeric = [
            (values, np.array([each == kind for each in numeric]))
            for kind, values in markers.items()
            if values and kind in numeric
        ]
        self._categories = []
        for column, name in enumerate(f.name for f in features if f.type == "category"):
            booleans = reading.booleans.get(name)
            if booleans or self._markers:
                self._categories.append((column, name, {*map(label_text, booleans or ())}))
        self.is_needed = bool(self._markers or self._categories)

    def apply(self, table: Table) -> Table:
        """Changes the table, and returns it."""
        for values, columns in self._numeric:
            for value in values:
                table.numbers[(table.numbers == value) & columns] = np.nan
        for column, name, usual in self._categories:
            if not usual.issuperset(map(label_text, table.categories[column].values)):
                table.categories = [*table.categories]
                read = partial(self._reading.read_label, name)
                table.categories[column] = table.categories[column].mapped(read)
        if self._markers:
            table.texts = [
                [None if text and text.strip() in self._markers else text for text in texts]
                for texts in table.texts
            ]
        return table


def number_markers(reading: ModelReading) -> set[float]:
    markers = numeric_markers(tuple(reading.missing))
    # A tensor of FP32 rounds a marker such as -999.9.
    return {*markers, *(float(np.float32(m)) for m in markers if abs(m) < 1e38)}


def date_markers(reading: ModelReading) -> set[float]:
    seconds = set()
    for marker in reading.missing:
        with suppress(ValueError):
            seconds.add(seconds_from_iso(marker))
    return seconds
