"""A stored dataset as JSON rows, as a table for a model, or as CSV."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from app.datasets.cells import Cells, Words
from app.datasets.columns import CategoryColumn, FigureColumn, TextColumn, json_values
from app.datasets.csv_output import csv_bytes
from app.datasets.csv_rows import csv_rows
from app.datasets.description import CellRules, Description
from app.datasets.options import DecimalMark
from app.datasets.parts import side_by_side
from app.datasets.pipeline import ahead
from models.core.data.labels import Label
from models.core.data.table import Categorical, Feature, Table
from models.core.problems import Notice

_Column = FigureColumn | CategoryColumn | TextColumn


class StoredTable:
    """`get_part` is called on the calling thread, one part at a time."""

    def __init__(self, description: Description, get_part: Callable[[int], bytes]) -> None:
        self.description = description
        self._get_part = get_part
        self._starts = list(accumulate(description.part_rows, initial=0))
        self._missing = description.reading.missing
        self._columns = {column.name: column for column in description.columns}

    def matched(self, description: Description) -> "StoredTable":
        """The same parts, under a description from `match_columns`."""
        return StoredTable(description, self._get_part)

    def rows(self, offset: int, limit: int) -> list[dict[str, Label | None]]:
        rows: list[dict[str, Label | None]] = []
        for index, (start, end) in enumerate(pairwise(self._starts)):
            first, last = max(start, offset), min(end, offset + limit)
            if first < last:
                texts = self._texts(index, slice(first - start, last - start))
                values = [
                    json_values(Words(cells, np.arange(len(cells))), column, self._missing)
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
        figures: list[FigureColumn] = []
        coded: list[CategoryColumn] = []
        texts: list[TextColumn] = []
        columns: list[tuple[int, _Column]] = []
        marks: dict[int, DecimalMark] = {}
        for feature in features:
            rules = self._rules(feature.name)
            if feature.is_numeric:
                values = numbers[:, len(figures)]
                figures.append(FigureColumn(feature, rules, self._missing, values))
                columns.append((rules.position, figures[-1]))
            elif feature.type == "category":
                known = (categories or {}).get(feature.name)
                coded.append(CategoryColumn(rules, self._missing, size, known))
                columns.append((rules.position, coded[-1]))
            else:
                texts.append(TextColumn(rules, self._missing))
                columns.append((rules.position, texts[-1]))
            if feature.type == "number":
                marks[rules.position] = rules.decimal
        self._fill(columns, marks, parts)
        first_row = self._starts[parts.start]
        notices = [notice for column in figures for notice in column.notices(first_row, strict)]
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
        """The header, then each part's cells as they were written."""
        parts, _ = self._span(parts)
        if parts.start == 0:
            yield csv_bytes(list(self._columns))
        for index in parts:
            yield csv_rows(self._get_part(index), self._positions())

    def _rules(self, name: str) -> CellRules:
        return (self._columns.get(name) or self.description.column(name)).rules

    def _span(self, parts: range | None) -> tuple[range, int]:
        if parts is None:
            parts = range(len(self.description.part_rows))
        return parts, sum(self.description.part_rows[index] for index in parts)

    def _positions(self) -> list[int]:
        return [column.rules.position for column in self._columns.values()]

    def _texts(self, index: int, rows: slice) -> list[pl.Series]:
        positions = self._positions()
        found: dict[int, pl.Series] = {}
        for part, places in side_by_side(self._get_part(index), positions):
            found.update(zip(places, part.texts([*places.values()], rows), strict=True))
        return [found[position] for position in positions]

    def _fill(
        self, columns: list[tuple[int, _Column]], marks: dict[int, DecimalMark], parts: range
    ) -> None:
        def read(work: tuple[int, bytes]) -> dict[int, Cells]:
            start, data = work
            found: dict[int, Cells] = {}
            for part, places in side_by_side(data, (position for position, _ in columns)):
                plain = {place for p, place in places.items() if marks.get(p) == part.decimal}
                cells = part.read(places.values(), plain, self._missing)
                found.update(zip(places, cells.values(), strict=True))
            for position, column in columns:
                if isinstance(column, FigureColumn):
                    column.add(found[position], start)
            return found

        starts = [self._starts[index] - self._starts[parts.start] for index in parts]
        work = zip(starts, map(self._get_part, parts), strict=True)
        # Categories and texts are gathered in the order of their rows, so on this thread.
        for start, found in zip(starts, ahead(read, work), strict=True):
            for position, column in columns:
                if not isinstance(column, FigureColumn):
                    column.add(found[position], start)
