"""Writes a stored part as CSV straight from its cell codes, for downloads."""

import io
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from app.datasets import swar
from app.datasets.csv_output import FORMULA, escape_formula
from app.datasets.description import ColumnInfo, Description, DetectedOptions
from app.datasets.inference.cells import extra_markers
from app.datasets.inference.dates import AMBIGUOUS_DATE
from app.datasets.storage import cell_codes
from app.datasets.storage.builders import json_values, typed_series
from app.datasets.storage.cell_codes import EMPTY, FORM_BITS, FORM_MASK, STRING, CellCodes
from app.datasets.storage.parts import Part, locate_columns
from app.datasets.swar import Bytes
from models.core.arrays import Indices
from models.core.compute.kernel import borrowing_kernel
from models.core.data.labels import label_text

_COMMA, _QUOTE, _RETURN, _NEWLINE = b',"\r\n'
_DECIMAL_BYTES = cell_codes.MAX_LINE_BYTES + len('""\r')


class _CsvStrings(NamedTuple):
    text: Bytes
    """One string a line, quoted where CSV needs it."""
    starts: Indices


def csv_rows(data: bytes, description: Description) -> bytes:
    described = {column.rules.position: column for column in description.columns}
    columns: dict[int, tuple[CellCodes, int]] = {}
    listed: list[pl.Series] = []
    count = 0
    for part, indices in locate_columns(data, described):
        plain = {
            position: _plain(part, index, described[position], description.reading)
            for position, index in indices.items()
            if _would_be_misread(part, index, described[position], description.reading)
        }
        part.all_strings = _escape_formulas(part.all_strings)
        for position, index in indices.items():
            if position in plain:
                codes, values = np.arange(part.row_count) << FORM_BITS | STRING, plain[position]
            else:
                codes, values = part.coded(index)
            if len(values):
                codes += (codes & FORM_MASK == STRING) * (count << FORM_BITS)
                listed.append(values)
                count += len(values)
            columns[position] = codes, ord(part.decimal)
    cells, marks = map(np.array, zip(*map(columns.__getitem__, described), strict=True))
    strings = _quoted(listed)
    string_bytes = np.diff(strings.starts)[cells[cells & FORM_MASK == STRING] >> FORM_BITS].sum()
    lines = np.empty(cells.size * _DECIMAL_BYTES + string_bytes, np.uint8)
    return lines[: _write_rows(cells, marks, strings, lines)].tobytes()


def _would_be_misread(part: Part, index: int, column: ColumnInfo, file: DetectedOptions) -> bool:
    """Whether its cells depend on an option, or on a dialect, that the download does not have."""
    rules = column.rules
    if column.missing and extra_markers(file.missing):
        return True
    if column.used_as == "number":
        has_points = rules.percent == "points" and part.strings_of(index).str.contains("%").any()
        return rules.decimal == "," or has_points
    if column.used_as == "date" and (rules.date_order_guessed or "date_order" in file.given):
        cells = part.strings_of(index)
        ambiguous = cells.filter(cells.str.contains(AMBIGUOUS_DATE))
        return (ambiguous.str.contains("/") != (rules.date_order == "month_first")).any()
    return False


def _plain(part: Part, index: int, column: ColumnInfo, file: DetectedOptions) -> pl.Series:
    cells = part.strings([index])[index]
    if column.used_as == "number":
        return typed_series(cells, column, file.missing)
    values = json_values(cells, column, file.missing)
    texts = [None if value is None else label_text(value) for value in values]
    return _escape_formulas(pl.Series(texts, dtype=pl.String))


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
