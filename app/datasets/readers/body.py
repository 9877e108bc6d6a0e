"""The rows below the header, without the blank rows, notes and totals among them."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from app.datasets.cells import NUMBER_PATTERNS, read_numbers
from app.datasets.intake import Intake, Line, Row, is_blank
from app.datasets.readers.header import filled, is_figure, is_word
from app.datasets.readers.layout import Layout
from models.core.problems import Problem

_FOOTER_ROWS = 100
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totale|合计|总计|合計|итого):?")


class Body:
    def __init__(self, layout: Layout, intake: Intake) -> None:
        self._layout, self._intake = layout, intake
        self._short: list[int] = []
        self._notes: list[int] = []
        self._keeps_notes = intake.options.skip_footer == 0 or layout.width == 1
        header = layout.header
        self._header = header if header and filled(header) > 1 else None

    def rows(self, lines: Iterable[Line], is_last: bool) -> Iterator[Line]:
        """Rows of the table's width. `is_last` says that the lines end the file."""
        held: deque[Line] = deque()
        blank = 0
        for line in lines:
            if is_blank(line.cells):
                blank += 1
                continue
            if blank:
                self._intake.reading.blank_rows += blank
                blank = 0
            if self._is_header(line.cells):
                if held and self._is_note(held[-1].cells):
                    self._notes.append(held.pop().number)
                self._notes.append(line.number)
                continue
            held.append(line)
            if len(held) > _FOOTER_ROWS and (fitted := self._fitted(held.popleft())):
                yield fitted
        last = list(held)
        if is_last:
            footer = self._intake.reading.skip_footer = self._count_footer(last)
            if self._intake.options.skip_footer is None:
                self._notes += [line.number for line in last[len(last) - footer :]]
            del last[len(last) - footer :]
        yield from filter(None, map(self._fitted, last))

    def may_be_footer(self, cells: Row) -> bool:
        given = self._intake.options.skip_footer
        return bool(given) or self._is_note(cells) or self._is_named_total(cells)

    def report(self) -> None:
        intake = self._intake
        if self._notes:
            intake.warn(
                "skipped_notes",
                f"Skipped {intake.places(sorted(self._notes))}: a note, a total or the header "
                "again. Set skip_footer=0 to keep notes and totals as rows.",
            )
        if self._short:
            intake.warn(
                "short_rows",
                f"There are fewer than {self._layout.width} cells in {intake.places(self._short)}; "
                "the last ones count as missing. If a delimiter was left out, put it back.",
            )

    def _fitted(self, line: Line) -> Line | None:
        number, cells = line
        width = self._layout.width
        if len(cells) == width:
            return line
        if len(cells) > width:
            if "".join(cells[width:]).strip():
                raise Problem(
                    "ragged_row",
                    f"There are {len(cells)} cells in {self._intake.places([number])}, but the "
                    f"table has {width} columns. Put quotes around cells that hold the delimiter, "
                    "or set delimiter, skip_rows or skip_footer.",
                )
            return Line(number, cells[:width])
        is_comment = cells[0].startswith("#") and not self._keeps_notes
        if is_comment or (len(cells) == 1 and width > 2 and self._is_note(cells)):
            self._notes.append(number)
            return None
        self._short.append(number)
        return Line(number, cells + [""] * (width - len(cells)))

    def _is_header(self, cells: Row) -> bool:
        header = self._header
        if header is None or cells[0].strip(" \ufeff") != header[0]:
            return False
        return [cell.strip() for cell in cells[1 : len(header)]] == header[1:]

    def _is_note(self, cells: Row) -> bool:
        """Words that are not among their column's values, alone or in a row that stops short."""
        texts = _texts(cells)
        if self._keeps_notes or not texts or (len(texts) > 1 and len(cells) >= self._layout.width):
            return False
        (place, text), columns = texts[0], self._layout.columns
        others = columns.cells(place)
        if not is_word(text) or others.count(text) > 1:
            return False
        over_figures = any(columns.figures[place : place + 1])
        if len(texts) == 1 and (len(cells) == 1 or over_figures) and not self._intake.expected:
            return True
        # It could be a row with gaps, so ask for a sentence where the column has none.
        is_odd = over_figures or not any(map(_is_prose, others[: len(others) // 2 + 1]))
        return is_odd and _is_prose(text)

    def _is_named_total(self, cells: Row) -> bool:
        texts = _texts(cells)
        if self._keeps_notes or len(texts) < 2:
            return False
        (place, label), *others = texts
        is_named = _TOTAL.fullmatch(label) and self._layout.columns.cells(place).count(label) < 2
        return bool(is_named) and all(is_figure(text) for _, text in others)

    def _is_total(self, cells: Row, above: list[Line]) -> bool:
        """A row that is as complete as any other must also add up, since Total may be a name."""
        if not self._is_named_total(cells):
            return False
        width = self._layout.width
        if len(_texts(cells)) < width or self._layout.columns.figures[:1] == [True]:
            return True
        rows = [*(line.cells for line in above if len(line.cells) >= width), cells]
        texts = pl.Series([cell for row in rows for cell in row[:width]])
        for mark in NUMBER_PATTERNS:
            *numbers, total = read_numbers(texts, mark, ()).values.reshape(-1, width)
            sums = abs(np.nansum(numbers, axis=0))
            if ((abs(total) >= 0.99 * sums) & (sums > 0)).any():
                return True
        return False

    def _count_footer(self, lines: list[Line]) -> int:
        if (given := self._intake.options.skip_footer) is not None:
            return min(given, len(lines))
        count = 0
        for back, (number, cells) in enumerate(reversed(lines[1:]), 1):
            is_narrow = len(cells) * 2 <= self._layout.width
            is_apart = is_narrow and number > lines[-back - 1].number + 1 and is_word(cells[0])
            if is_apart or self._is_note(cells) or self._is_total(cells, lines[:-back]):
                count = back
            elif not is_narrow:
                break
        return count


def _texts(cells: Row) -> list[tuple[int, str]]:
    return [(place, text) for place, text in enumerate(map(str.strip, cells)) if text]


def _is_prose(text: str) -> bool:
    return bool(re.search(r":( |$)|：| .* ", text))
