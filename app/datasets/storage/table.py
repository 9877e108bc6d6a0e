"""A stored dataset as JSON rows, as a table for a model, or as CSV."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from app.datasets.csv_output import csv_line
from app.datasets.description import ColumnInfo, Description
from app.datasets.inference.cells import Cells, StringCells
from app.datasets.inference.model_rules import apply_reading
from app.datasets.model_schema import ModelSchema
from app.datasets.options import DecimalMark
from app.datasets.prefetch import prefetch_map
from app.datasets.storage.builders import CategoryBuilder, NumberBuilder, TextBuilder, json_values
from app.datasets.storage.csv_rows import csv_rows
from app.datasets.storage.parts import locate_columns, read_columns
from models.core.data.labels import Label
from models.core.data.table import Categorical, Feature, Table
from models.core.problems import Notice

_Builder = NumberBuilder | CategoryBuilder | TextBuilder


class StoredTable:
    """Reads a dataset through `get_part(index)`, which is called on the caller's thread only."""

    def __init__(self, description: Description, get_part: Callable[[int], bytes]) -> None:
        self.description = description
        self.get_part = lru_cache(1)(get_part)
        self._starts = list(accumulate(description.part_rows, initial=0))
        self._missing = description.reading.missing
        self._columns = {column.name: column for column in description.columns}
        self._positions = [column.rules.position for column in self._columns.values()]

    def matched(self, schema: ModelSchema, *, with_target: bool) -> "StoredTable":
        """Only a model's columns, under its names for them, and read as its training data was."""
        description = schema.match(self.description, with_target=with_target)
        return StoredTable(apply_reading(description, schema, self.first_cells), self.get_part)

    def strings(self, index: int, columns: Sequence[ColumnInfo]) -> dict[str, StringCells]:
        """These columns of one part, by name."""
        found: dict[int, StringCells] = {}
        positions = (column.rules.position for column in columns)
        for part, indices in locate_columns(self.get_part(index), positions):
            cells = part.strings(indices.values())
            found |= {position: cells[index] for position, index in indices.items()}
        return {column.name: found[column.rules.position] for column in columns}

    def first_cells(self, columns: Sequence[ColumnInfo]) -> dict[str, StringCells]:
        return self.strings(0, columns)

    def rows(self, offset: int, limit: int) -> list[dict[str, Label | None]]:
        rows: list[dict[str, Label | None]] = []
        for index, (start, end) in enumerate(pairwise(self._starts)):
            first, last = max(start, offset), min(end, offset + limit)
            if first < last:
                texts = self._texts(index, slice(first - start, last - start))
                values = [
                    json_values(StringCells(cells, np.arange(len(cells))), column, self._missing)
                    for cells, column in zip(texts, self._columns.values(), strict=True)
                ]
                rows += [
                    dict(zip(self._columns, row, strict=True)) for row in zip(*values, strict=True)
                ]
        return rows

    def table(
        self,
        features: Sequence[Feature],
        parts: range | None = None,
        strict: bool = False,
        categories: Mapping[str, Sequence[Label]] | None = None,
    ) -> tuple[Table, list[Notice]]:
        """The named columns, each typed as its feature says.

        `categories` are a trained model's: a cell such as NA is a value if it is among them.
        """
        parts, size = self._span(parts)
        numbers = np.empty((size, sum(feature.is_numeric for feature in features)))
        numeric: list[NumberBuilder] = []
        coded: list[CategoryBuilder] = []
        texts: list[TextBuilder] = []
        columns: list[tuple[int, _Builder]] = []
        decimals: dict[int, DecimalMark] = {}
        for feature in features:
            info = self._columns.get(feature.name) or self.description.column(feature.name)
            rules = info.rules
            if feature.is_numeric:
                values = numbers[:, len(numeric)]
                # A column has few stray cells as a whole, but they may all lie in these parts.
                others = self.description.row_count - size if info.used_as == feature.type else 0
                numeric.append(NumberBuilder(feature, rules, self._missing, values, others))
                columns.append((rules.position, numeric[-1]))
            elif feature.type == "category":
                known = (categories or {}).get(feature.name)
                coded.append(CategoryBuilder(rules, self._missing, size, known))
                columns.append((rules.position, coded[-1]))
            else:
                texts.append(TextBuilder(rules, self._missing))
                columns.append((rules.position, texts[-1]))
            if feature.type == "number":
                decimals[rules.position] = rules.decimal
        self._fill(columns, decimals, parts)
        first_row = self._starts[parts.start]
        notices = [notice for column in numeric for notice in column.notices(first_row, strict)]
        table = Table(features, numbers, [c.coded() for c in coded], [c.texts for c in texts])
        return table, notices

    def labels(
        self, name: str, parts: range | None = None, classes: Sequence[Label] | None = None
    ) -> Categorical:
        """A column as class labels. `classes` are a trained model's."""
        known = None if classes is None else {name: classes}
        table, _ = self.table([Feature(name, "category")], parts, categories=known)
        return table.categories[0]

    def csv(self, parts: range | None = None) -> Iterator[bytes]:
        """The header, then each part's cells: as written, unless they would read back otherwise."""
        parts, _ = self._span(parts)
        if parts.start == 0:
            yield csv_line(self._columns)
        for index in parts:
            yield csv_rows(self.get_part(index), self.description)

    def _span(self, parts: range | None) -> tuple[range, int]:
        """The parts, by default all, and their number of rows."""
        parts = range(len(self.description.part_rows)) if parts is None else parts
        return parts, sum(self.description.part_rows[index] for index in parts)

    def _texts(self, index: int, rows: slice) -> list[pl.Series]:
        found: dict[int, pl.Series] = {}
        for part, indices in locate_columns(self.get_part(index), self._positions):
            found.update(zip(indices, part.texts([*indices.values()], rows), strict=True))
        return [found[position] for position in self._positions]

    def _fill(
        self, columns: list[tuple[int, _Builder]], decimals: dict[int, DecimalMark], parts: range
    ) -> None:
        def read(work: tuple[int, bytes]) -> dict[int, Cells]:
            start, data = work
            found = read_columns(data, {at: decimals.get(at) for at, _ in columns}, self._missing)
            for position, column in columns:
                if isinstance(column, NumberBuilder):
                    column.add(found[position], start)
            return found

        starts = [self._starts[index] - self._starts[parts.start] for index in parts]
        work = zip(starts, map(self.get_part, parts), strict=True)
        # Categories and texts are gathered in the order of their rows, so on this thread.
        for start, found in zip(starts, prefetch_map(read, work), strict=True):
            for position, column in columns:
                if not isinstance(column, NumberBuilder):
                    column.add(found[position], start)
