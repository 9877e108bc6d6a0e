"""Builders that turn a stored column's cells into values of one type, part by part."""

from collections.abc import Sequence
from types import NoneType

import numpy as np
import polars as pl

from app.datasets.csv_output import unescape_formula
from app.datasets.description import CellRules, ColumnInfo
from app.datasets.inference.cells import (
    EXACT_INTEGERS,
    Cells,
    ParsedNumbers,
    StringCells,
    exact_number,
    few_unparsed,
    numbers_in,
    trimmed,
    typed_labels,
)
from app.datasets.inference.dates import dates_in, iso_date
from app.datasets.model_reading import respelt
from models.core.arrays import Codes, Floats
from models.core.data.labels import MISSING, Label, label_text
from models.core.data.table import Categorical, Feature
from models.core.messages import shown
from models.core.problems import Notice, Problem


class NumberBuilder:
    """Numbers or dates, written into a column of the caller's matrix."""

    def __init__(
        self,
        feature: Feature,
        rules: CellRules,
        missing: Sequence[str],
        values: Floats,
        other_rows: int = 0,
    ) -> None:
        """`other_rows` are those that are not read now, but are known to have this type."""
        self._feature, self._rules, self._missing = feature, rules, missing
        self._values, self._other_rows = values, other_rows
        self._unparsed: list[tuple[int, str, int]] = []
        """For each part with unparsed cells: the first one's row and text, and their count."""

    def add(self, cells: Cells, start: int) -> None:
        """Parts may come in any order, from any thread."""
        values, unparsed = parsed_cells(cells, self._feature.type, self._rules, self._missing)
        self._values[start : start + len(values)] = values
        if isinstance(cells, StringCells) and len(unparsed):
            self._unparsed.append(
                (start + int(unparsed[0]), cells.cell(unparsed[0]), len(unparsed))
            )

    def notices(self, first_row: int, strict: bool) -> list[Notice]:
        """Warn of unparsed cells. Raises `Problem` if there are many, or any when `strict`."""
        name, kind = self._feature
        if kind == "date" and self._rules.date_order_guessed and strict:
            raise Problem(
                "ambiguous_dates",
                f"The dates in {name!r} fit either order. Write them as 2024-01-31, or set "
                "date_order to day_first or month_first.",
                ["columns", name],
            )
        if not self._unparsed:
            return []
        row, cell, _ = min(self._unparsed)
        row, count = first_row + row, sum(count for *_, count in self._unparsed)
        others = f"; there are {count:,} such cells" if count > 1 else ""
        message = f"In row {row + 1} of {name!r}, {shown(cell.strip())} is not a {kind}{others}."
        parsed = int(np.count_nonzero(~np.isnan(self._values))) + self._other_rows
        if strict or not few_unparsed(count, parsed, len(self._values) + self._other_rows):
            remedy = "Correct such cells, empty them, or name them in the option missing."
            raise Problem("invalid_cell", f"{message} {remedy}", ["rows", row, name])
        message += " Such cells count as missing."
        return [Notice(code="stray_values", message=message, loc=["rows", row, name])]


class CategoryBuilder:
    def __init__(
        self, rules: CellRules, missing: Sequence[str], rows: int, known: Sequence[Label] | None
    ) -> None:
        """`known` are a model's categories, which are never read as missing or respelt."""
        self._rules = rules
        texts = self._known = {label_text(label): label for label in known or ()}
        self._markers = {"", *missing}.difference(rules.kept if known is None else texts)
        self._spellings = {a: b for a, b in rules.spellings.items() if a not in texts}
        # A model may have learnt a category with the apostrophe that a download put before it.
        escaped = {unescape_formula(text): text for text in texts if text.startswith("'")}
        self._spellings |= {a: b for a, b in escaped.items() if a not in texts}
        self._codes: Codes = np.empty(rows, np.int32)
        self._positions: dict[str, int] = {}

    def add(self, cells: Cells, start: int) -> None:
        assert isinstance(cells, StringCells)
        values, rows = cells
        first_rows = np.full(len(values), len(rows))
        np.minimum.at(first_rows, rows, np.arange(len(rows)))
        order, codes = first_rows.argsort(), np.empty(len(values), np.int32)
        codes[order] = [self._code(text or "") for text in trimmed(values.gather(order)).to_list()]
        self._codes[start : start + len(rows)] = codes[rows]

    def _code(self, text: str) -> int:
        if text in self._markers:
            return MISSING
        return self._positions.setdefault(self._spellings.get(text, text), len(self._positions))

    def coded(self) -> Categorical:
        column, booleans = self._typed(), self._rules.booleans
        return column.mapped(lambda value: respelt(value, booleans)) if booleans else column

    def _typed(self) -> Categorical:
        texts = list(self._positions)
        if not (self._rules.literals or any(not isinstance(v, str) for v in self._known.values())):
            return Categorical(self._codes, texts)
        typed = typed_labels(texts, self._rules.decimal, self._rules.percent)
        labels = map(self._known.get, texts, typed)
        # 7 and 7.0 become one value.
        merged = Categorical.of([*labels, None])
        return Categorical(merged.codes[self._codes], merged.values)


class TextBuilder:
    def __init__(self, rules: CellRules, missing: Sequence[str]) -> None:
        self.texts: list[str | None] = []
        self._markers = list({"", *missing}.difference(rules.kept))

    def add(self, cells: Cells, start: int) -> None:
        assert isinstance(cells, StringCells)
        texts = trimmed(cells.cells())
        self.texts[start:] = texts.set(texts.is_in(self._markers), None).to_list()


def json_values(
    cells: StringCells, column: ColumnInfo, missing: Sequence[str]
) -> list[Label | None]:
    """Cells as JSON values of their column's inferred type."""
    if column.used_as == "text":
        texts = TextBuilder(column.rules, missing)
        texts.add(cells, 0)
        return list(texts.texts)
    if column.used_as == "category":
        categories = CategoryBuilder(column.rules, missing, len(cells.indices), None)
        categories.add(cells, 0)
        codes, values = categories.coded()
        return [None if code == MISSING else values[code] for code in codes.tolist()]
    numbers = parsed_cells(cells, column.used_as, column.rules, missing).values.tolist()
    if column.used_as == "date":
        return [None if np.isnan(value) else iso_date(value) for value in numbers]
    return [
        None if value != value else exact_number(text.strip(), value)
        for text, value in zip(cells.cells().to_list(), numbers, strict=True)
    ]


def typed_series(cells: Cells, column: ColumnInfo, missing: Sequence[str]) -> pl.Series:
    """The values of `json_values`, in one type: as strings if the labels are of several.

    `cells` may be floats only if the column is of numbers that are not all whole.
    """
    if column.feature.is_numeric:
        numbers = parsed_cells(cells, column.used_as, column.rules, missing).values
        series = pl.Series(numbers, nan_to_null=True)
        if column.used_as == "date":
            return (series * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
        if not column.profile.whole or (np.abs(numbers) >= 2**63).any():
            return series
        if not (np.abs(numbers) >= EXACT_INTEGERS).any():
            return series.cast(pl.Int64)
    assert isinstance(cells, StringCells)
    values = json_values(cells, column, missing)
    kinds = set(map(type, values)) - {NoneType}
    if len(kinds) > 1 and kinds != {int, float}:
        return pl.Series([None if value is None else label_text(value) for value in values])
    return pl.Series(values, strict=False)


def parsed_cells(
    cells: Cells, kind: str, rules: CellRules, missing: Sequence[str]
) -> ParsedNumbers:
    if kind == "date" and isinstance(cells, StringCells):
        return dates_in(cells, rules.date_order, missing, rules.last_year)
    return numbers_in(cells, rules.decimal, missing, rules.percent, bool(rules.booleans))
