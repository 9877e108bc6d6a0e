"""A stored part as lines of CSV, written straight from its cell codes."""

import io
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from app.datasets import octets
from app.datasets.cell_codes import (
    EMPTY,
    FORM_BITS,
    FORM_MASK,
    MAX_LINE_BYTES,
    WORD,
    Bytes,
    CellCodes,
    write_decimal,
)
from app.datasets.csv_output import FORMULA, SIGNED_NUMBER
from app.datasets.parts import side_by_side
from models.core.arrays import Indices
from models.core.compute.kernel import borrowing_kernel

_COMMA, _QUOTE, _RETURN, _NEWLINE = b',"\r\n'
_DECIMAL_BYTES = MAX_LINE_BYTES + len('""\r')


class _Words(NamedTuple):
    text: Bytes
    """A line for each, quoted where it needs to be."""
    starts: Indices


def csv_rows(data: bytes, positions: Sequence[int]) -> bytes:
    columns: dict[int, tuple[CellCodes, int]] = {}
    listed: list[pl.Series] = []
    count = 0
    for part, places in side_by_side(data, positions):
        part.all_words = _without_formulas(part.all_words)
        for position, place in places.items():
            codes, values = part.coded(place)
            if len(values):
                codes += (codes & FORM_MASK == WORD) * (count << FORM_BITS)
                listed.append(values)
                count += len(values)
            columns[position] = codes, ord(part.decimal)
    cells, marks = map(np.array, zip(*map(columns.__getitem__, positions), strict=True))
    words = _quoted(listed)
    word_bytes = np.diff(words.starts)[cells[cells & FORM_MASK == WORD] >> FORM_BITS].sum()
    lines = np.empty(cells.size * _DECIMAL_BYTES + word_bytes, np.uint8)
    return lines[: _write_rows(cells, marks, words, lines)].tobytes()


def _without_formulas(words: pl.Series) -> pl.Series:
    is_formula = words.str.contains(FORMULA) & ~words.str.contains(SIGNED_NUMBER)
    return words.str.replace("^", "'").zip_with(is_formula, words) if is_formula.any() else words


def _quoted(listed: list[pl.Series]) -> _Words:
    file = io.BytesIO()
    for _, alike in groupby(listed, lambda values: values.dtype):
        pl.concat(alike).to_frame().write_csv(file, include_header=False)
    text = np.frombuffer(file.getvalue().ljust(8), np.uint8)
    breaks, quotes = np.flatnonzero(text == _NEWLINE), np.flatnonzero(text == _QUOTE)
    ends = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
    return _Words(text, np.append(0, ends + 1))


@borrowing_kernel
def _write_rows(cells: CellCodes, marks: Indices, words: _Words, lines: Bytes) -> int:
    """`cells` is (columns, rows), with each column's decimal mark in `marks`. Returns the size."""
    size = 0
    for row in range(cells.shape[1]):
        for column in range(len(cells)):
            code, mark = cells[column, row], marks[column]
            if code & FORM_MASK == WORD:
                start = words.starts[code >> FORM_BITS]
                length = words.starts[(code >> FORM_BITS) + 1] - start - 1
                for offset in range(0, length, 8):
                    octets.store(lines, size + offset, octets.load(words.text, start + offset))
                size += length
            elif code != EMPTY:
                is_quoted = (mark == _COMMA) & (code & FORM_MASK > 1)
                lines[size] = _QUOTE
                size = write_decimal(code, mark, lines, size + is_quoted)
                lines[size] = _QUOTE
                size += is_quoted
            lines[size] = _COMMA
            size += 1
        lines[size - 1], lines[size] = _RETURN, _NEWLINE
        size += 1
    return size
