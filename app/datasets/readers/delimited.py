"""Reads CSV and other delimited text. Regular chunks are packed whole, and others row by row."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from app.datasets.context import Block, Line, ReadContext, Row, in_blocks
from app.datasets.inference.cells import Cells, StringCells, trimmed
from app.datasets.options import LINES_REMEDY, NO_DELIMITER, SPACES, WIDE_SPACES
from app.datasets.prefetch import prefetch_map
from app.datasets.readers.layout.body import TableBody
from app.datasets.readers.layout.dialect import BrokenQuote, Dialect, sniff, split_lines
from app.datasets.readers.layout.header import is_numeric
from app.datasets.readers.layout.returns import has_lone_returns, rejoined
from app.datasets.readers.layout.table_start import TableLayout, find_layout
from app.datasets.storage import parts
from app.datasets.storage.parts import Part
from models.core.arrays import Indices
from models.core.problems import Problem, TooLarge

_HEAD_BYTES = 1 << 20
_TAIL_BYTES = 1 << 16
_MAX_LINE_BYTES = 64 << 20


def read_delimited(path: Path, context: ReadContext) -> Iterator[Block]:
    context.unit = "line"
    csv.field_size_limit(context.limits.max_cell_characters)
    try:
        with path.open("rb") as file:
            yield from _DelimitedReader(file, _read_head(file, context), context).blocks()
    except csv.Error:
        subject = "The length of a cell, or of what follows an unclosed quote,"
        raise context.limits.exceeded("max_cell_characters", subject) from None


class _Head(NamedTuple):
    dialect: Dialect
    layout: TableLayout
    has_line_feeds: bool
    """Whether lines end in LF or CRLF, so that a carriage return alone may be part of a cell."""


def _read_head(file: BinaryIO, context: ReadContext) -> _Head:
    """Detect the dialect and the layout, and leave the file at the first row of data."""
    start = file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
    skipped = context.options.skip_rows or 0
    lines = split_lines(_read_lines(file, _HEAD_BYTES))
    while len(lines) < skipped + 10 and (more := _read_lines(file, _HEAD_BYTES)):
        lines += split_lines(more)
    if lines and (hint := re.fullmatch(r'"?sep=([\t!#-&(-~])"?\1*\s*', lines[0], re.IGNORECASE)):
        skipped = max(skipped, 1)
        delimiter = context.options.delimiter or hint[1]
        context.options = context.options.model_copy(update={"delimiter": delimiter})
    table = lines[skipped:]
    dialect = sniff(table, context)
    context.reading.delimiter = "none" if dialect.delimiter == NO_DELIMITER else dialect.delimiter
    context.reading.quote = dialect.quote or "none"
    head = [Line(n + skipped, cells) for n, cells in dialect.head(table)]
    layout = find_layout(head, context)
    file.seek(start + len("".join(lines[: layout.start - 1]).encode()))
    has_line_feeds = any(lines[number - 2].endswith("\n") for number, _ in head[1:])
    return _Head(dialect, layout, has_line_feeds)


def _read_lines(file: BinaryIO, size: int) -> bytes:
    """Read about `size` bytes up to a line's end, or to the file's end if that is near."""
    start = file.tell()
    while size <= _MAX_LINE_BYTES:
        file.seek(start + size)
        tail = file.read(_TAIL_BYTES)
        if len(tail) < _TAIL_BYTES:
            file.seek(start)
            return file.read()
        if end := re.search(rb"\n", tail) or re.search(rb"\r(?=[^\n])", tail):
            file.seek(start)
            return file.read(size + end.end())
        size += _TAIL_BYTES - 1
    raise TooLarge(
        "too_large", f"A line is longer than {_MAX_LINE_BYTES >> 20} MB. Check the file."
    )


class _Chunk(NamedTuple):
    text: bytes
    is_last: bool
    part: Part | None = None
    lines: Indices = np.empty(0, np.int64)


class _DelimitedReader:
    def __init__(self, file: BinaryIO, head: _Head, context: ReadContext) -> None:
        self._file, self._context = file, context
        self._dialect, self._layout, self._has_line_feeds = head
        self._body = TableBody(head.layout, context)
        self._line = head.layout.start
        self._unclosed = b""
        """The end of the last chunk, from a row whose quoted cell goes on in the next."""
        self._broken: list[int] = []
        self._joined: list[int] = []
        self._spanning: list[int] = []
        """Where a text of several lines starts, in a file that could as well be plain lines."""

    def blocks(self) -> Iterator[Block]:
        for chunk in prefetch_map(self._packed, self._chunks()):
            text, is_last, part, lines = chunk
            if part and not self._unclosed:
                yield Block(part, (self._line + lines[:-1]).data)
                self._line += int(lines[-1])
            else:
                text, self._unclosed = self._unclosed + text, b""
                yield from in_blocks(self._body.rows(self._split(text, is_last), is_last))
        self._body.report()
        if self._broken:
            self._context.warn(
                "stray_quotes",
                f"The quotes in {self._context.locate(self._broken)} do not pair up, and were kept "
                "as text. Set quote=none if no cell is quoted.",
            )
        if self._joined:
            self._context.warn(
                "short_rows",
                f"A carriage return in {self._context.locate(self._joined)} was read as part of a "
                "cell. If it sets a note apart from its row, end all lines in the same way.",
            )
        if self._spanning:
            self._context.warn(
                "one_text",
                f"The quotes that open in {self._context.locate(self._spanning)} join several "
                f"lines into one text.{LINES_REMEDY}",
            )

    def _chunks(self) -> Iterator[_Chunk]:
        while text := self._next_text():
            is_last = not self._file.read(1)
            self._file.seek(0 if is_last else -1, io.SEEK_CUR)
            yield _Chunk(text, is_last)

    def _next_text(self) -> bytes:
        text = _read_lines(self._file, parts.PART_BYTES)
        quote = (self._dialect.quote or "").encode()
        # An odd number of quotes most likely means that the last cell goes on.
        has_quotes = quote and quote in text
        if has_quotes and np.count_nonzero(np.frombuffer(text, np.uint8) == quote[0]) % 2:
            more = []
            for line in iter(lambda: self._file.readline(_TAIL_BYTES), b""):
                more.append(line)
                if line.count(quote) % 2 or len(more) > 100:
                    break
            text += b"".join(more)
            if not text.endswith(b"\n"):
                text += _read_lines(self._file, 0)
        return text

    def _split(self, text: bytes, is_last: bool) -> Iterator[Line]:
        lines, first = split_lines(text), self._line
        self._line += len(lines)
        rows = self._rows(lines, first, is_last)
        if self._has_line_feeds and has_lone_returns(lines):
            return rejoined(rows, lines, first, self._layout, self._joined)
        return rows

    def _rows(self, lines: list[str], first: int, is_last: bool) -> Iterator[Line]:
        may_be_lines = self._layout.width == 1 and not self._layout.header
        for row in self._dialect.split(lines, first):
            if not isinstance(row, BrokenQuote):
                if may_be_lines and "\n" in "".join(row.cells):
                    self._spanning.append(row.number)
                yield row
            elif row.is_unclosed and not is_last:
                self._line = row.line.number
                self._unclosed = "".join(lines[self._line - first :]).encode()
                return
            elif len(row.line.cells) in (1, self._layout.width):
                self._broken.append(row.line.number)
                yield row.line
            else:
                raise Problem(
                    "unclosed_quote",
                    f"A quote in line {row.line.number} is not closed where its cell ends. Double "
                    "the quotes inside a quoted cell, or set quote=none."
                    + self._layout.lines_remedy,
                )

    def _packed(self, chunk: _Chunk) -> _Chunk:
        """The chunk with its part, if all its lines are whole rows of data; else unchanged."""
        text = chunk.text.rstrip(b"\r\n") if chunk.is_last else chunk.text
        if not self._may_be_regular(text, chunk.is_last):
            return chunk
        width, text = self._layout.width, text if text.endswith(b"\n") else text + b"\n"
        if not (packed := Part.of_text(text, width, *self._dialect)):
            return chunk
        part, lines = packed
        try:
            columns = part.columns
        except pl.exceptions.PolarsError:  # It is not UTF-8.
            return chunk
        if _has_row(columns, [""] * width) or _has_row(columns, self._layout.header):
            return chunk
        return chunk._replace(part=part, lines=lines)

    def _may_be_regular(self, text: bytes, is_last: bool) -> bool:
        delimiter = self._dialect.delimiter
        is_plain_mark = delimiter != WIDE_SPACES and delimiter not in "-.0123456789"
        if len(text) < _TAIL_BYTES or self._layout.width == 1 or not is_plain_mark:
            return False
        paddings = (b"  ", b"\t", b"\n ", b" \n", b" \r")
        if delimiter == SPACES and (text.startswith(b" ") or any(pad in text for pad in paddings)):
            return False
        last = text[text.rfind(b"\n") + 1 :] if is_last else b""
        return not any(
            self._body.may_be_footer(row.cells) for row in self._dialect.head(split_lines(last))
        )


def _has_row(columns: list[Cells], wanted: Row | None) -> bool:
    """Whether some row may equal `wanted`, such as a blank row or the header again."""
    if wanted is None:
        return False
    matches = None
    pairs = [*zip(columns, wanted, strict=False)]
    # Columns with few strings are the quickest to compare, so they go first.
    pairs.sort(key=lambda pair: len(pair[0].values) if isinstance(pair[0], StringCells) else 0)
    for cells, cell in pairs:
        if isinstance(cells, StringCells):
            same = (trimmed(cells.values).fill_null("") == cell).to_numpy()[cells.indices]
        elif is_numeric(cell):
            continue
        else:
            same = np.isnan(cells)
        matches = same if matches is None else matches & same
        if not matches.any():
            return False
    return matches is not None
