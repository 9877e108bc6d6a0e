"""A CSV parser that packs decimals into cell codes, and dictionary-encodes all other cells."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.datasets import swar
from app.datasets.options import DecimalMark
from app.datasets.storage.cell_codes import EMPTY, FORM_BITS, STRING, CellCodes, read_decimal
from app.datasets.swar import Bytes, byte_at, equal_to
from models.core.arrays import Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel

_NEWLINE, _RETURN, _SPACE = b"\n\r "
_NO_QUOTE = 0xFF
"""UTF-8 has no such byte."""
_IRREGULAR = -1
_SLOT_BITS = 17
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_SAMPLE_BYTES = 1 << 14
_START, _LENGTH, _ADDED, _COLUMN, _INDEX = range(5)


class IrregularText(Exception):
    """A line is not a whole row, or a quoted cell does not end at its quote."""


class PackedCells(NamedTuple):
    codes: CellCodes
    """(columns, rows)"""
    strings: Bytes
    """One string a line, column by column. A column may list the same string many times."""
    string_counts: Indices
    lines: Indices
    """The line on which each row starts, from 0; then the number of lines."""
    delimiter: str
    quote: str | None
    decimal: DecimalMark
    text_bytes: int


class _Syntax(NamedTuple):
    delimiter: int
    quote: int
    decimal: int


class _StringDictionary(NamedTuple):
    entries: Indices
    """(strings, 5): start and length in the text, quotes to add, column, index in the column."""
    latest: NDArray[np.uint32]
    """A direct-mapped cache by hash: the last entry (24 bits), and a tag from the hash (8 bits)."""
    counts: Indices
    """The number of strings in each column, then in all."""


def pack(lines: bytes, width: int, delimiter: str = ",", quote: str | None = '"') -> PackedCells:
    """Parse text that ends with a newline. The delimiter must not be a digit, `-` or `.`."""
    text = np.frombuffer(lines.rjust(8), np.uint8)
    found = b"".join(re.findall(rb"[.,](?<=[0-9].)(?=[0-9])", lines[:_SAMPLE_BYTES]))
    decimal: DecimalMark = "," if delimiter != "," and found.count(b",") * 2 > len(found) else "."
    syntax = _Syntax(ord(delimiter), ord(quote) if quote else _NO_QUOTE, ord(decimal))
    # A row that turns out to be irregular needs room too.
    most_rows = min(int(np.count_nonzero(text == _NEWLINE)), len(text) // width + 1)
    codes, starts = np.empty((width, most_rows), np.int64), np.empty(most_rows + 1, np.int64)
    entries, _, counts = dictionary = _StringDictionary(
        np.empty((codes.size, 5), np.int64),
        np.zeros(1 << _SLOT_BITS, np.uint32),
        np.zeros(width + 1, np.int64),
    )
    rows = _encode(text, len(text) - len(lines), syntax, codes, starts, dictionary)
    if rows == _IRREGULAR:
        raise IrregularText
    strings = _string_table(text, entries[: counts[-1]], width, syntax.quote)
    source = delimiter, quote, decimal, len(lines)
    return PackedCells(codes[:, :rows], strings, counts[:-1], starts[: rows + 1], *source)


def _string_table(text: Bytes, entries: Indices, width: int, quote: int) -> Bytes:
    lengths = entries[:, _LENGTH] + entries[:, _ADDED] + 1
    sizes = np.bincount(entries[:, _COLUMN], lengths, width).astype(np.int64)
    strings = np.empty(sizes.sum(), np.uint8)
    _copy_strings(text, entries, quote, np.cumsum(sizes) - sizes, strings)
    return strings


@borrowing_kernel
def _copy_strings(text: Bytes, entries: Indices, quote: int, ends: Indices, strings: Bytes) -> None:
    for entry in entries:
        start, length, end = entry[_START], entry[_LENGTH], ends[entry[_COLUMN]]
        if entry[_ADDED]:  # A string such as 5" is quoted, with its own quotes doubled.
            strings[end] = quote
            for byte in text[start : start + length]:
                strings[end + 1], strings[end + 2] = byte, quote
                end += 1 + (byte == quote)
            strings[end + 1] = quote
            end += 2
        else:
            for offset in range(length):
                strings[np.uint64(end + offset)] = byte_at(text, start + offset)
            end += length
        strings[end], ends[entry[_COLUMN]] = _NEWLINE, end + 1


@borrowing_kernel
def _encode(
    text: Bytes,
    at: int,
    syntax: _Syntax,
    codes: CellCodes,
    starts: Indices,
    strings: _StringDictionary,
) -> int:
    """Parse as `csv.reader` does with `skipinitialspace`. Returns the row count, or _IRREGULAR."""
    row = line = 0
    while at < len(text):
        starts[row] = line
        for column in range(len(codes)):
            closer = syntax.delimiter if column < len(codes) - 1 else _NEWLINE
            code, end = read_decimal(text, at, syntax.decimal)
            if byte_at(text, end) != closer:
                code, end, breaks = _other_cell(text, at, syntax, column, strings)
                if end == _IRREGULAR:
                    return _IRREGULAR
                end += byte_at(text, end) == _RETURN and closer == _NEWLINE
                if byte_at(text, end) != closer:
                    return _IRREGULAR
                line += breaks
            codes[np.uint64(column), np.uint64(row)] = code
            at = end + 1
        row, line = row + 1, line + 1
    starts[row] = line
    return row


@inlined_kernel
def _other_cell(
    text: Bytes, start: int, syntax: _Syntax, column: int, strings: _StringDictionary
) -> tuple[int, int, int]:
    """Parse a string, or a padded or quoted decimal. Returns its code, end and line breaks."""
    first, breaks = start, 0
    while byte_at(text, first) == _SPACE != syntax.delimiter:
        first += 1
    is_quoted = byte_at(text, first) == syntax.quote
    code, end = read_decimal(text, first + is_quoted, syntax.decimal)
    after = byte_at(text, end)
    if not is_quoted:
        if (after == syntax.delimiter) | (after == _NEWLINE) | (after == _RETURN):
            return code, end, 0
        end, digest, quotes = start - 1, np.uint64(column), -1
        while quotes < 0 or byte_at(text, end) == syntax.quote:
            end, digest = _scan(text, end + 1, digest, syntax.delimiter, syntax.quote, _RETURN)
            quotes += 1
        return _string_code(text, start, end, quotes, digest, column, strings), end, 0
    if after == syntax.quote and byte_at(text, end + 1) != syntax.quote:
        return code, end + 1, 0
    end, digest = first, np.uint64(column)
    while True:
        end, digest = _scan(text, end + 1, digest, syntax.quote, syntax.quote, syntax.quote)
        if end == len(text) - 1:
            return EMPTY, _IRREGULAR, 0
        if byte_at(text, end) == _NEWLINE:
            breaks += 1
            continue
        end += 1
        if byte_at(text, end) != syntax.quote:
            return _string_code(text, first, end, 0, digest, column, strings), end, breaks


@inlined_kernel
def _scan(text: Bytes, at: int, digest: np.uint64, a: int, b: int, c: int) -> tuple[int, np.uint64]:
    """Advance to a newline or to byte a, b or c. Returns its offset, and the updated hash."""
    while True:
        packed = swar.load(text, at)
        found = equal_to(packed, _NEWLINE) | equal_to(packed, a) | equal_to(packed, b)
        found |= equal_to(packed, c)
        digest = digest * _GOLDEN_RATIO >> np.uint64(7)
        if found:
            count = swar.bytes_before(found)
            return at + count, digest ^ swar.first(packed, count)
        at, digest = at + 8, digest ^ packed


@inlined_kernel
def _string_code(
    text: Bytes,
    start: int,
    end: int,
    quotes: int,
    digest: np.uint64,
    column: int,
    strings: _StringDictionary,
) -> int:
    """The code of `text[start:end]`: its cached entry if there is one, else a new entry."""
    entries, latest, counts = strings
    digest *= _GOLDEN_RATIO
    slot, tag = digest >> np.uint64(64 - _SLOT_BITS), np.uint8(digest >> np.uint64(32)) | 1
    old = np.uint64(latest[slot] >> 8)
    # The tag spares a new string the fetch of an old entry, which is seldom in the cache.
    if np.uint8(latest[slot]) == tag and entries[old, _COLUMN] == column:
        at, shift = start, start - entries[old, _START]
        is_same = entries[old, _LENGTH] == end - start
        while is_same:
            difference = swar.load(text, at) ^ swar.load(text, at - shift)
            if end - at <= 8 and not swar.first(difference, end - at):
                return int(entries[old, _INDEX] << FORM_BITS | STRING)
            at, is_same = at + 8, not difference
    new = counts[-1]
    latest[slot] = new << 8 | tag
    entries[new, _START], entries[new, _LENGTH] = start, end - start
    entries[new, _ADDED] = quotes + 2 if quotes else 0
    entries[new, _COLUMN], entries[new, _INDEX] = column, counts[column]
    counts[column] += 1
    counts[-1] += 1
    return int(entries[new, _INDEX] << FORM_BITS | STRING)
