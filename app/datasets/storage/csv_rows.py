"""Writes a stored part as CSV straight from its cell codes, for downloads."""

import io
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from app.datasets import swar
from app.datasets.csv_output import FORMULA, escape_formula
from app.datasets.storage import cell_codes
from app.datasets.storage.cell_codes import EMPTY, FORM_BITS, FORM_MASK, STRING, CellCodes
from app.datasets.storage.parts import locate_columns
from app.datasets.swar import Bytes
from models.core.arrays import Indices
from models.core.compute.kernel import borrowing_kernel

_COMMA, _QUOTE, _RETURN, _NEWLINE = b',"\r\n'
_DECIMAL_BYTES = cell_codes.MAX_LINE_BYTES + len('""\r')


class _CsvStrings(NamedTuple):
    text: Bytes
    """One string a line, quoted where CSV needs it."""
    starts: Indices


def csv_rows(data: bytes, positions: Sequence[int]) -> bytes:
    columns: dict[int, tuple[CellCodes, int]] = {}
    listed: list[pl.Series] = []
    count = 0
    for part, indices in locate_columns(data, positions):
        part.all_strings = _escape_formulas(part.all_strings)
        for position, index in indices.items():
            codes, values = part.coded(index)
            if len(values):
                codes += (codes & FORM_MASK == STRING) * (count << FORM_BITS)
                listed.append(values)
                count += len(values)
            columns[position] = codes, ord(part.decimal)
    cells, marks = map(np.array, zip(*map(columns.__getitem__, positions), strict=True))
    strings = _quoted(listed)
    string_bytes = np.diff(strings.starts)[cells[cells & FORM_MASK == STRING] >> FORM_BITS].sum()
    lines = np.empty(cells.size * _DECIMAL_BYTES + string_bytes, np.uint8)
    return lines[: _write_rows(cells, marks, strings, lines)].tobytes()


def _escape_formulas(strings: pl.Series) -> pl.Series:
    found = strings.str.extract(FORMULA.pattern).is_not_null().arg_true()
    escaped = [escape_formula(text) for text in strings.gather(found).to_list()]
    return strings.clone().scatter(found, escaped) if escaped else strings


def _quoted(listed: list[pl.Series]) -> _CsvStrings:
    file = io.BytesIO()
    for _, alike in groupby(listed, lambda values: values.dtype):
        pl.concat(alike).to_frame().write_csv(file, include_header=False)
    text = np.frombuffer(file.getvalue().ljust(8), np.uint8)
    breaks, quotes = np.flatnonzero(text == _NEWLINE), np.flatnonzero(text == _QUOTE)
    ends = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
    return _CsvStrings(text, np.append(0, ends + 1))


@borrowing_kernel
def _write_rows(cells: CellCodes, marks: Indices, strings: _CsvStrings, lines: Bytes) -> int:
    """`cells` is (columns, rows), with each column's decimal mark in `marks`. Returns the size."""
    size = 0
    for row in range(cells.shape[1]):
        for column in range(len(cells)):
            code, mark = cells[column, row], marks[column]
            if code & FORM_MASK == STRING:
                start = strings.starts[code >> FORM_BITS]
                length = strings.starts[(code >> FORM_BITS) + 1] - start - 1
                for offset in range(0, length, 8):
                    swar.store(lines, size + offset, swar.load(strings.text, start + offset))
                size += length
            elif code != EMPTY:
                is_quoted = (mark == _COMMA) & (code & FORM_MASK > 1)
                lines[size] = _QUOTE
                size = cell_codes.write_decimal(code, mark, lines, size + is_quoted)
                lines[size] = _QUOTE
                size += is_quoted
            lines[size] = _COMMA
            size += 1
        lines[size - 1], lines[size] = _RETURN, _NEWLINE
        size += 1
    return size
