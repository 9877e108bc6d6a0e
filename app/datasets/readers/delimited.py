"""Delimited text. Regular stretches are packed whole; the rest is read row by row."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from app.datasets import parts
from app.datasets.cells import Cells, Words, trimmed
from app.datasets.intake import Block, Intake, Line, Row, in_blocks
from app.datasets.matching import name_key
from app.datasets.options import NO_DELIMITER, SPACES, WIDE_SPACES
from app.datasets.packing import Irregular, pack
from app.datasets.parts import Part
from app.datasets.pipeline import ahead
from app.datasets.readers.body import Body
from app.datasets.readers.dialect import BrokenQuote, Dialect, guess_delimiter, quotes_are_text
from app.datasets.readers.header import is_figure
from app.datasets.readers.layout import Layout, find_layout
from models.core.arrays import Indices
from models.core.problems import Problem, TooLarge

_HEAD_BYTES = 1 << 20
_TAIL_BYTES = 1 << 16
_MAX_LINE_BYTES = 64 << 20


def read_delimited(path: Path, intake: Intake) -> Iterator[Block]:
    intake.unit = "line"
    csv.field_size_limit(intake.limits.max_cell_characters)
    try:
        with path.open("rb") as file:
            dialect, layout = _read_head(file, intake)
            yield from _Reader(file, dialect, layout, intake).blocks()
    except csv.Error:
        subject = "The length of a cell, or of what follows an unclosed quote,"
        raise intake.limits.exceeded("max_cell_characters", subject) from None


def sniff(lines: Sequence[str], intake: Intake) -> Dialect:
    options = intake.options
    quote = None if options.quote == "none" else options.quote or '"'
    names = map(name_key, intake.expected.columns if intake.expected else ())
    is_one_column = bool(lines) and name_key(lines[0]).strip('"') in names
    delimiter = options.delimiter or NO_DELIMITER
    if not (options.delimiter or is_one_column):
        delimiter = guess_delimiter(lines, quote)
    if options.quote is None and quotes_are_text(lines, delimiter):
        quote = None
    return Dialect(delimiter, quote)


def split_lines(data: bytes) -> list[str]:
    return io.StringIO(data.decode(), newline="").readlines()


def _read_head(file: BinaryIO, intake: Intake) -> tuple[Dialect, Layout]:
    """Settle the dialect and the layout, and leave the file at the first row of data."""
    start = file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
    skipped = intake.options.skip_rows or 0
    lines = split_lines(_read_lines(file, _HEAD_BYTES))
    while len(lines) < skipped + 10 and (more := _read_lines(file, _HEAD_BYTES)):
        lines += split_lines(more)
    if lines and (hint := re.fullmatch(r'"?sep=([\t!#-&(-~])"?\1*\s*', lines[0], re.IGNORECASE)):
        skipped = max(skipped, 1)
        delimiter = intake.options.delimiter or hint[1]
        intake.options = intake.options.model_copy(update={"delimiter": delimiter})
    table = lines[skipped:]
    dialect = sniff(table, intake)
    intake.reading.delimiter = "none" if dialect.delimiter == NO_DELIMITER else dialect.delimiter
    intake.reading.quote = dialect.quote or "none"
    head = [Line(n + skipped, cells) for n, cells in dialect.head(table)]
    layout = find_layout(head, intake)
    file.seek(start + len("".join(lines[: layout.start - 1]).encode()))
    return dialect, layout


def _read_lines(file: BinaryIO, size: int) -> bytes:
    """About `size` bytes, up to a line's end, and never leaving only a footer's worth behind."""
    start = file.tell()
    while size <= _MAX_LINE_BYTES:
        file.seek(start + size)
        tail = file.read(_TAIL_BYTES)
        if len(tail) < _TAIL_BYTES:
            file.seek(start)
            return file.read()
        if end := re.search(rb"\n|\r(?=[^\n])", tail):
            file.seek(start)
            return file.read(size + end.end())
        size += _TAIL_BYTES - 1
    raise TooLarge(
        "too_large", f"A line is longer than {_MAX_LINE_BYTES >> 20} MB. Check the file."
    )


class _Stretch(NamedTuple):
    text: bytes
    is_last: bool
    part: Part | None = None
    lines: Indices = np.empty(0, np.int64)


class _Reader:
    def __init__(self, file: BinaryIO, dialect: Dialect, layout: Layout, intake: Intake) -> None:
        self._file, self._dialect, self._layout, self._intake = file, dialect, layout, intake
        self._body = Body(layout, intake)
        self._line = layout.start
        self._unclosed = b""
        self._broken: list[int] = []

    def blocks(self) -> Iterator[Block]:
        for stretch in ahead(self._examined, self._stretches()):
            text, is_last, part, lines = stretch
            if part and not self._unclosed:
                yield Block(part, (self._line + lines[:-1]).data)
                self._line += int(lines[-1])
            else:
                text, self._unclosed = self._unclosed + text, b""
                yield from in_blocks(self._body.rows(self._split(text, is_last), is_last))
        self._body.report()
        if self._broken:
            self._intake.warn(
                "stray_quotes",
                f"The quotes in {self._intake.places(self._broken)} do not pair up, and were kept "
                "as text. Set quote=none if no cell is quoted.",
            )

    def _stretches(self) -> Iterator[_Stretch]:
        while text := self._next_text():
            is_last = not self._file.read(1)
            self._file.seek(0 if is_last else -1, io.SEEK_CUR)
            yield _Stretch(text, is_last)

    def _next_text(self) -> bytes:
        text = _read_lines(self._file, parts.PART_BYTES)
        quote = (self._dialect.quote or "").encode()
        # An odd number of quotes most likely means that the last cell goes on.
        if (
            quote
            and quote in text
            and np.count_nonzero(np.frombuffer(text, np.uint8) == quote[0]) % 2
        ):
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
        for row in self._dialect.split(lines, first):
            if not isinstance(row, BrokenQuote):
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
                    "the quotes inside a quoted cell, or set quote=none.",
                )

    def _examined(self, stretch: _Stretch) -> _Stretch:
        """With its part, if every line is a whole row of data that needs no mending."""
        text = stretch.text.rstrip(b"\r\n") if stretch.is_last else stretch.text
        if not self._may_be_regular(text, stretch.is_last):
            return stretch
        width = self._layout.width
        try:
            packed = pack(text if text.endswith(b"\n") else text + b"\n", width, *self._dialect)
            part = Part.of(packed)
            columns = part.columns
        except (Irregular, pl.exceptions.PolarsError):  # The latter if it is not UTF-8.
            return stretch
        if _has_row(columns, [""] * width) or _has_row(columns, self._layout.header):
            return stretch
        return stretch._replace(part=part, lines=packed.lines)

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


def _word_count(cells: Cells) -> int:
    return len(cells.values) if isinstance(cells, Words) else 0


def _has_row(columns: list[Cells], wanted: Row | None) -> bool:
    """Whether some row may hold just these cells."""
    if wanted is None:
        return False
    matches = None
    pairs = zip(columns, wanted, strict=False)
    for cells, cell in sorted(pairs, key=lambda pair: _word_count(pair[0])):
        if isinstance(cells, Words):
            same = (trimmed(cells.values).fill_null("") == cell).to_numpy()[cells.places]
        elif is_figure(cell):
            continue
        else:
            same = np.isnan(cells)
        matches = same if matches is None else matches & same
        if not matches.any():
            return False
    return matches is not None
