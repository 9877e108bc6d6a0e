"""Regular lines of delimited text as cell codes, and the words that the codes refer to."""

import mmap
import re
from typing import NamedTuple

import numpy as np

from app.datasets.cell_codes import EMPTY, FORM_BITS, WORD, Bytes, CellCodes, byte_at, read_decimal
from app.datasets.options import DecimalMark
from models.core.arrays import Codes, Indices
from models.core.kernel import borrowing_kernel, inlined_kernel

_NEWLINE, _RETURN, _SPACE, _QUOTE = b'\n\r "'
_IRREGULAR = -1
_SLOT_BITS = 17
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_SAMPLE_BYTES = 1 << 14
_START, _COLUMN, _PLACE = range(3)


class Irregular(Exception):
    """A line is not a whole row, or its quotes do not pair up."""


class Packed(NamedTuple):
    codes: CellCodes
    """(columns, rows)"""
    words: Bytes
    """A quoted line for each. A word that recurs in its column is seldom listed again."""
    owners: Indices
    """Each word's column."""
    decimal: DecimalMark
    lines: Indices
    """The line on which each row starts, from 0; then the number of lines."""


class _Marks(NamedTuple):
    delimiter: int
    quote: int
    decimal: int


class _Dictionary(NamedTuple):
    text: Bytes
    entries: Indices
    """(words + 1, 3): where each starts in `text`, its column, and its place in that column."""
    latest: Codes
    """By a word's hash, the last entry that had it."""
    sizes: Indices
    """The number of words in each column, then in all."""


def pack(lines: bytes, width: int, delimiter: str, quote: str | None) -> Packed:
    """The text ends with a line end, and the delimiter is no part of a number."""
    text = np.frombuffer(lines, np.uint8)
    marks = b"".join(re.findall(rb"[.,](?<=[0-9].)(?=[0-9])", lines[:_SAMPLE_BYTES]))
    decimal: DecimalMark = "," if delimiter != "," and marks.count(b",") * 2 > len(marks) else "."
    # A row that turns out to be irregular needs room too.
    most_rows = min(int(np.count_nonzero(text == _NEWLINE)), len(text) // width + 1)
    codes, starts = np.empty((width, most_rows), np.int64), np.empty(most_rows + 1, np.int64)
    words = _Dictionary(
        _room(3 * len(text)),
        _room(24 * (codes.size + 1)).view(np.int64).reshape(-1, 3),
        np.full(1 << _SLOT_BITS, -1, np.int32),
        np.zeros(width + 1, np.int64),
    )
    given = _Marks(ord(delimiter), ord(quote) if quote else -1, ord(decimal))
    rows = _encode(text, given, codes, starts, words)
    if rows == _IRREGULAR:
        raise Irregular
    entries = words.entries[: words.sizes[-1] + 1]
    used = words.text[: entries[-1, _START]]
    return Packed(codes[:, :rows], used, entries[:-1, _COLUMN], decimal, starts[: rows + 1])


def _room(size: int) -> Bytes:
    """For the worst case. Unlike the heap, this takes memory only where it is written."""
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)


@borrowing_kernel
def _encode(
    text: Bytes, marks: _Marks, codes: CellCodes, starts: Indices, words: _Dictionary
) -> int:
    """Returns the number of rows. Reads cells as `csv.reader` does with `skipinitialspace`."""
    at = row = line = words.entries[0, _START] = 0
    while at < len(text):
        starts[row] = line
        for column in range(len(codes)):
            closer = marks.delimiter if column < len(codes) - 1 else _NEWLINE
            code, end = read_decimal(text, at, marks.decimal)
            if byte_at(text, end) != closer:
                code, end, breaks = _other_cell(text, at, marks, column, words)
                if end == _IRREGULAR:
                    return _IRREGULAR
                end += text[end] == _RETURN and closer == _NEWLINE
                if text[end] != closer:
                    return _IRREGULAR
                line += breaks
            codes[np.uint64(column), np.uint64(row)] = code
            at = end + 1
        row, line = row + 1, line + 1
    starts[row] = line
    return row


@inlined_kernel
def _other_cell(
    text: Bytes, start: int, marks: _Marks, column: int, words: _Dictionary
) -> tuple[int, int, int]:
    """A padded or quoted decimal, or a word: its code, its end, and the line breaks within it."""
    first = start
    while byte_at(text, first) == _SPACE != marks.delimiter:
        first += 1
    is_quoted = byte_at(text, first) == marks.quote
    code, end = read_decimal(text, first + is_quoted, marks.decimal)
    if not is_quoted and _ends_cell(byte_at(text, end), marks):
        return code, end, 0
    if is_quoted and end < len(text) - 1 and text[end] == marks.quote != text[end + 1]:
        return code, end + 1, 0

    at = first + 1 if is_quoted else start
    size = words.entries[words.sizes[-1], _START] + 1
    digest, breaks = column, 0
    while True:
        byte = byte_at(text, at)
        if is_quoted:
            if at == len(text) - 1:
                return EMPTY, _IRREGULAR, 0
            at += byte == marks.quote
            if byte == marks.quote != byte_at(text, at):
                break
            breaks += byte == _NEWLINE
        elif _ends_cell(byte, marks):
            break
        if byte == _QUOTE:
            words.text[size] = _QUOTE
            size += 1
        words.text[np.uint64(size)] = byte
        at, size, digest = at + 1, size + 1, digest * 129 + byte
    return _place_of(words, size, digest, column) << FORM_BITS | WORD, at, breaks


@inlined_kernel
def _ends_cell(byte: int, marks: _Marks) -> bool:
    return (byte == marks.delimiter) | (byte == _NEWLINE) | (byte == _RETURN)


@inlined_kernel
def _place_of(words: _Dictionary, end: int, digest: int, column: int) -> int:
    """For the word that was just written after the last entry, which stays there if it is new."""
    text, entries, latest, sizes = words
    new, slot = sizes[-1], np.uint64(digest) * _GOLDEN_RATIO >> np.uint64(64 - _SLOT_BITS)
    start, old = entries[new, _START], latest[slot]
    if old >= 0 and entries[old, _COLUMN] == column:
        shift = start - entries[old, _START]
        at = start + 1 if entries[old + 1, _START] + shift == end + 2 else end + 1
        while at < end and byte_at(text, at) == byte_at(text, at - shift):
            at += 1
        if at == end:
            return int(entries[old, _PLACE])
    text[start], text[end], text[end + 1] = _QUOTE, _QUOTE, _NEWLINE
    entries[new, _COLUMN], entries[new, _PLACE] = column, sizes[column]
    entries[new + 1, _START], latest[slot] = end + 2, new
    sizes[column] += 1
    sizes[-1] += 1
    return int(entries[new, _PLACE])
