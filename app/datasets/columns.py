"""A stored column's text as the values of one type, gathered part by part."""

from collections.abc import Sequence

import numpy as np

from app.datasets.cells import (
    Cells,
    Figures,
    Words,
    exact_number,
    literals,
    numbers_in,
    tolerated,
    trimmed,
)
from app.datasets.dates import dates_in, iso_date
from app.datasets.description import CellRules, ColumnInfo
from models.core.arrays import Codes, Floats
from models.core.data.labels import MISSING, Label, label_text
from models.core.data.table import Categorical, Feature
from models.core.messages import shown
from models.core.problems import Notice, Problem


class FigureColumn:
    """Numbers or dates, written into a column of the caller's matrix."""

    def __init__(
        self, feature: Feature, rules: CellRules, missing: Sequence[str], values: Floats
    ) -> None:
        self._feature, self._rules, self._missing = feature, rules, missing
        self._values = values
        self._misfits: list[tuple[int, str, int]] = []
        """For each part that has any: the first one's row and text, and how many there are."""

    def add(self, cells: Cells, start: int) -> None:
        """Parts may come in any order, from any thread."""
        values, misfits = _figures(cells, self._feature.type, self._rules, self._missing)
        self._values[start : start + len(values)] = values
        if isinstance(cells, Words) and len(misfits):
            self._misfits.append((start + int(misfits[0]), cells.cell(misfits[0]), len(misfits)))

    def notices(self, first_row: int, strict: bool) -> list[Notice]:
        """Warnings about cells that were not understood, or a `Problem` if that cannot pass."""
        name, kind = self._feature
        if kind == "date" and self._rules.date_order_guessed and strict:
            raise Problem(
                "ambiguous_dates",
                f"The dates in {name!r} fit either order. Write them as 2024-01-31, or set "
                "date_order to day_first or month_first.",
                ["columns", name],
            )
        if not self._misfits:
            return []
        row, cell, _ = min(self._misfits)
        row, count = first_row + row, sum(count for *_, count in self._misfits)
        others = f", nor are {count - 1:,} more cells" if count > 1 else ""
        message = f"In row {row + 1} of {name!r}, {shown(cell.strip())} is not a {kind}{others}."
        fits = np.count_nonzero(~np.isnan(self._values))
        if strict or not tolerated(count, int(fits), len(self._values)):
            remedy = "Correct such cells, empty them, or name them in the option missing."
            raise Problem("invalid_cell", f"{message} {remedy}", ["rows", row, name])
        message += " Such cells count as missing."
        return [Notice(code="stray_values", message=message, loc=["rows", row, name])]


class CategoryColumn:
    def __init__(
        self, rules: CellRules, missing: Sequence[str], rows: int, known: Sequence[Label] | None
    ) -> None:
        """With `known`, a model's categories decide what is a value, not the file's habits."""
        self._rules = rules
        texts = self._known = {label_text(label): label for label in known or ()}
        self._gaps = {"", *missing}.difference(rules.kept if known is None else texts)
        self._spellings = {a: b for a, b in rules.spellings.items() if a not in texts}
        self._codes: Codes = np.empty(rows, np.int32)
        self._positions: dict[str, int] = {}

    def add(self, cells: Cells, start: int) -> None:
        assert isinstance(cells, Words)
        values, rows = cells
        first_rows = np.full(len(values), len(rows))
        np.minimum.at(first_rows, rows, np.arange(len(rows)))
        order, codes = first_rows.argsort(), np.empty(len(values), np.int32)
        codes[order] = [self._code(text or "") for text in trimmed(values.gather(order)).to_list()]
        self._codes[start : start + len(rows)] = codes[rows]

    def _code(self, text: str) -> int:
        if text in self._gaps:
            return MISSING
        return self._positions.setdefault(self._spellings.get(text, text), len(self._positions))

    def coded(self) -> Categorical:
        texts = list(self._positions)
        if not (self._rules.literals or any(not isinstance(v, str) for v in self._known.values())):
            return Categorical(self._codes, texts)
        labels = map(self._known.get, texts, literals(texts, self._rules.decimal))
        # 7 and 7.0 become one value.
        merged = Categorical.of([*labels, None])
        return Categorical(merged.codes[self._codes], merged.values)


class TextColumn:
    def __init__(self, rules: CellRules, missing: Sequence[str]) -> None:
        self.texts: list[str | None] = []
        self._gaps = list({"", *missing}.difference(rules.kept))

    def add(self, cells: Cells, start: int) -> None:
        assert isinstance(cells, Words)
        texts = trimmed(cells.cells())
        self.texts[start:] = texts.set(texts.is_in(self._gaps), None).to_list()


def json_values(cells: Words, column: ColumnInfo, missing: Sequence[str]) -> list[Label | None]:
    """Cells as the values of their column's own type."""
    if column.used_as == "text":
        texts = TextColumn(column.rules, missing)
        texts.add(cells, 0)
        return list(texts.texts)
    if column.used_as == "category":
        categories = CategoryColumn(column.rules, missing, len(cells.places), None)
        categories.add(cells, 0)
        codes, values = categories.coded()
        return [None if code == MISSING else values[code] for code in codes.tolist()]
    figures = _figures(cells, column.used_as, column.rules, missing).values.tolist()
    if column.used_as == "date":
        return [None if np.isnan(value) else iso_date(value) for value in figures]
    return [
        None if value != value else exact_number(text.strip(), value)
        for text, value in zip(cells.cells().to_list(), figures, strict=True)
    ]


def _figures(cells: Cells, kind: str, rules: CellRules, missing: Sequence[str]) -> Figures:
    if kind == "date" and isinstance(cells, Words):
        return dates_in(cells, rules.date_order, missing)
    return numbers_in(cells, rules.decimal, missing)
