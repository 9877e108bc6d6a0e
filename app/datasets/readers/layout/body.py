"""Filters the rows below the header: drops blank rows, notes and totals, and pads short rows."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from app.datasets.context import Line, ReadContext, Row, is_blank
from app.datasets.inference.cells import NUMBER_PATTERNS, read_numbers
from app.datasets.readers.layout.header import filled, is_numeric, is_word
from app.datasets.readers.layout.table_start import TableLayout
from models.core.problems import Problem

_FOOTER_ROWS = 100
_NOTE = re.compile(r"(?i)(sources?|notes?|quelle|fuente|注|来源) ?[:：]|[*†‡©]|[(\[][0-9a-z][)\]] ")
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totale|合计|总计|合計|итого):?")


class TableBody:
    def __init__(self, layout: TableLayout, context: ReadContext) -> None:
        self._layout, self._context = layout, context
        self._short: list[int] = []
        self._notes: list[int] = []
        self._keeps_notes = context.options.skip_footer == 0 or layout.width == 1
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
                self._context.reading.blank_rows += blank
                blank = 0
            if self._is_header(line.cells):
                if held and self._is_note(held[-1].cells):
                    self._notes.append(held.pop().number)
                self._notes.append(line.number)
                continue
            held.append(line)
            if len(held) > _FOOTER_ROWS and (fitted := self._to_width(held.popleft())):
                yield fitted
        last = list(held)
        if is_last:
            footer = self._context.reading.skip_footer = self._count_footer(last)
            if self._context.options.skip_footer is None:
                self._notes += [line.number for line in last[len(last) - footer :]]
            del last[len(last) - footer :]
        yield from filter(None, map(self._to_width, last))

    def may_be_footer(self, cells: Row) -> bool:
        given = self._context.options.skip_footer
        is_odd = self._is_note(cells) or self._stands_out(cells)
        return bool(given) or is_odd or self._is_named_total(cells)

    def report(self) -> None:
        context = self._context
        if self._notes:
            context.warn(
                "skipped_notes",
                f"Skipped {context.locate(sorted(self._notes))}: a note, a total or the header "
                "again. Set skip_footer=0 to keep notes and totals as rows.",
            )
        if self._short:
            context.warn(
                "short_rows",
                f"There are fewer than {self._layout.width} cells in "
                f"{context.locate(self._short)}; the last ones count as missing. If a delimiter "
                "was left out, put it back.",
            )

    def _to_width(self, line: Line) -> Line | None:
        number, cells = line
        width = self._layout.width
        if len(cells) == width:
            return line
        if len(cells) > width:
            if "".join(cells[width:]).strip():
                raise Problem(
                    "ragged_row",
                    f"There are {len(cells)} cells in {self._context.locate([number])}, but "
                    f"the table has only {width}. Put quotes around cells that hold the "
                    "delimiter, or set delimiter, skip_rows or skip_footer."
                    + self._layout.lines_remedy,
                )
            return Line(number, cells[:width])
        is_comment = cells[0].startswith(("#", "```")) and not self._keeps_notes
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
        """Whether a lone cell or a short row starts with text that is not a value of its column."""
        texts = _texts(cells)
        if self._keeps_notes or not texts or (len(texts) > 1 and len(cells) >= self._layout.width):
            return False
        (index, text), columns = texts[0], self._layout.columns
        others = columns.cells(index)
        if not is_word(text) or others.count(text) > 1:
            return False
        over_numbers = any(columns.numeric[index : index + 1])
        if len(texts) == 1 and (len(cells) == 1 or over_numbers) and not self._context.expected:
            return True
        # Under a column of texts, an unlabelled text is a row unless it starts as notes do.
        is_sentence = _is_prose(text) and self._layout.width > 2 and not self._context.expected
        if (is_sentence or _NOTE.match(text)) and self._stands_out(cells):
            return True
        # It could be a row with missing cells, so require a sentence where the column has none.
        is_odd = over_numbers or not any(map(_is_prose, others[: len(others) // 2 + 1]))
        return is_odd and _is_prose(text)

    def _stands_out(self, cells: Row) -> bool:
        """Whether the row has one cell filled in, in a table whose rows have more."""
        is_usual = self._layout.columns.has_lone_cells
        return not (self._keeps_notes or is_usual) and len(_texts(cells)) == 1

    def _is_named_total(self, cells: Row) -> bool:
        texts = _texts(cells)
        if self._keeps_notes or len(texts) < 2:
            return False
        (index, label), *others = texts
        is_named = _TOTAL.fullmatch(label) and self._layout.columns.cells(index).count(label) < 2
        return bool(is_named) and all(is_numeric(text) for _, text in others)

    def _is_total(self, cells: Row, above: list[Line]) -> bool:
        """Whether it is a totals row. A full row must also add up, since Total may be a name."""
        if not self._is_named_total(cells):
            return False
        width = self._layout.width
        if len(_texts(cells)) < width or self._layout.columns.numeric[:1] == [True]:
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
        if (given := self._context.options.skip_footer) is not None:
            return min(given, len(lines))
        count = 0
        for back, (number, cells) in enumerate(reversed(lines[1:]), 1):
            is_narrow = len(cells) * 2 <= self._layout.width or self._stands_out(cells)
            is_text = is_word(next(filter(None, cells)))
            is_apart = is_narrow and is_text and number > lines[-back - 1].number + 1
            if is_apart or self._is_note(cells) or self._is_total(cells, lines[:-back]):
                count = back
            elif not is_narrow:
                break
        return count


def _texts(cells: Row) -> list[tuple[int, str]]:
    return [(index, text) for index, text in enumerate(map(str.strip, cells)) if text]


def _is_prose(text: str) -> bool:
    return bool(re.search(r":( |$)|：| .* ", text))
