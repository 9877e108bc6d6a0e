"""Regular lines of delimited text as cell codes, and the words that the codes refer to."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.datasets import octets
from app.datasets.cell_codes import EMPTY, FORM_BITS, WORD, Bytes, CellCodes, byte_at, read_decimal
from app.datasets.octets import equal_to
from app.datasets.options import DecimalMark
from models.core.arrays import Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel

_NEWLINE, _RETURN, _SPACE = b"\n\r "
_NO_QUOTE = 0xFF
"""UTF-8 has no such byte."""
_IRREGULAR = -1
_SLOT_BITS = 17
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_SAMPLE_BYTES = 1 << 14
_START, _LENGTH, _ADDED, _COLUMN, _PLACE = range(5)


class Irregular(Exception):
    """A line is not a whole row, or a quoted cell does not end at its quote."""


class Packed(NamedTuple):
    codes: CellCodes
    """(columns, rows)"""
    words: Bytes
    """A line for each, column by column. A word may be listed many times in a column."""
    word_counts: Indices
    lines: Indices
    """The line on which each row starts, from 0; then the number of lines."""
    delimiter: str
    quote: str | None
    decimal: DecimalMark
    text_bytes: int


class _Marks(NamedTuple):
    delimiter: int
    quote: int
    decimal: int


class _Dictionary(NamedTuple):
    entries: Indices
    """(words, 5): start and length in the text, the quotes that it lacks, column, place there."""
    latest: NDArray[np.uint32]
    """By a word's hash, the last entry that had it (24 bits), and an odd byte more of the hash."""
    counts: Indices
    """Of each column's words, then of all."""


def pack(lines: bytes, width: int, delimiter: str = ",", quote: str | None = '"') -> Packed:
    """The text ends with a line end, and the delimiter is no part of a number."""
    text = np.frombuffer(lines.rjust(8), np.uint8)
    found = b"".join(re.findall(rb"[.,](?<=[0-9].)(?=[0-9])", lines[:_SAMPLE_BYTES]))
    decimal: DecimalMark = "," if delimiter != "," and found.count(b",") * 2 > len(found) else "."
    marks = _Marks(ord(delimiter), ord(quote) if quote else _NO_QUOTE, ord(decimal))
    # A row that turns out to be irregular needs room too.
    most_rows = min(int(np.count_nonzero(text == _NEWLINE)), len(text) // width + 1)
    codes, starts = np.empty((width, most_rows), np.int64), np.empty(most_rows + 1, np.int64)
    entries, _, counts = dictionary = _Dictionary(
        np.empty((codes.size, 5), np.int64),
        np.zeros(1 << _SLOT_BITS, np.uint32),
        np.zeros(width + 1, np.int64),
    )
    rows = _encode(text, len(text) - len(lines), marks, codes, starts, dictionary)
    if rows == _IRREGULAR:
        raise Irregular
    words = _listed(text, entries[: counts[-1]], width, marks.quote)
    form = delimiter, quote, decimal, len(lines)
    return Packed(codes[:, :rows], words, counts[:-1], starts[: rows + 1], *form)


def _listed(text: Bytes, entries: Indices, width: int, quote: int) -> Bytes:
    lengths = entries[:, _LENGTH] + entries[:, _ADDED] + 1
    sizes = np.bincount(entries[:, _COLUMN], lengths, width).astype(np.int64)
    words = np.empty(sizes.sum(), np.uint8)
    _copy_words(text, entries, quote, np.cumsum(sizes) - sizes, words)
    return words


@borrowing_kernel
def _copy_words(text: Bytes, entries: Indices, quote: int, ends: Indices, words: Bytes) -> None:
    for entry in entries:
        start, length, end = entry[_START], entry[_LENGTH], ends[entry[_COLUMN]]
        if entry[_ADDED]:  # A word such as 5" is quoted, with its own quotes doubled.
            words[end] = quote
            for byte in text[start : start + length]:
                words[end + 1], words[end + 2] = byte, quote
                end += 1 + (byte == quote)
            words[end + 1] = quote
            end += 2
        else:
            for offset in range(length):
                words[np.uint64(end + offset)] = byte_at(text, start + offset)
            end += length
        words[end], ends[entry[_COLUMN]] = _NEWLINE, end + 1


@borrowing_kernel
def _encode(
    text: Bytes, at: int, marks: _Marks, codes: CellCodes, starts: Indices, words: _Dictionary
) -> int:
    """Returns the number of rows. Reads cells as `csv.reader` does with `skipinitialspace`."""
    row = line = 0
    while at < len(text):
        starts[row] = line
        for column in range(len(codes)):
            closer = marks.delimiter if column < len(codes) - 1 else _NEWLINE
            code, end = read_decimal(text, at, marks.decimal)
            if byte_at(text, end) != closer:
                code, end, breaks = _other_cell(text, at, marks, column, words)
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
    text: Bytes, start: int, marks: _Marks, column: int, words: _Dictionary
) -> tuple[int, int, int]:
    """A padded or quoted decimal, or a word: its code, its end, and the line breaks within it."""
    first, breaks = start, 0
    while byte_at(text, first) == _SPACE != marks.delimiter:
        first += 1
    is_quoted = byte_at(text, first) == marks.quote
    code, end = read_decimal(text, first + is_quoted, marks.decimal)
    after = byte_at(text, end)
    if not is_quoted:
        if (after == marks.delimiter) | (after == _NEWLINE) | (after == _RETURN):
            return code, end, 0
        end, digest, quotes = start - 1, np.uint64(column), -1
        while quotes < 0 or byte_at(text, end) == marks.quote:
            end, digest = _scan(text, end + 1, digest, marks.delimiter, marks.quote, _RETURN)
            quotes += 1
        return _word_code(text, start, end, quotes, digest, column, words), end, 0
    if after == marks.quote and byte_at(text, end + 1) != marks.quote:
        return code, end + 1, 0
    end, digest = first, np.uint64(column)
    while True:
        end, digest = _scan(text, end + 1, digest, marks.quote, marks.quote, marks.quote)
        if end == len(text) - 1:
            return EMPTY, _IRREGULAR, 0
        if byte_at(text, end) == _NEWLINE:
            breaks += 1
            continue
        end += 1
        if byte_at(text, end) != marks.quote:
            return _word_code(text, first, end, 0, digest, column, words), end, breaks


@inlined_kernel
def _scan(text: Bytes, at: int, digest: np.uint64, a: int, b: int, c: int) -> tuple[int, np.uint64]:
    """On to a line end or one of these bytes, hashing what lies before it."""
    while True:
        octet = octets.load(text, at)
        found = equal_to(octet, _NEWLINE) | equal_to(octet, a) | equal_to(octet, b)
        found |= equal_to(octet, c)
        digest = digest * _GOLDEN_RATIO >> np.uint64(7)
        if found:
            count = octets.bytes_before(found)
            return at + count, digest ^ octets.first(octet, count)
        at, digest = at + 8, digest ^ octet


@inlined_kernel
def _word_code(
    text: Bytes,
    start: int,
    end: int,
    quotes: int,
    digest: np.uint64,
    column: int,
    words: _Dictionary,
) -> int:
    entries, latest, counts = words
    digest *= _GOLDEN_RATIO
    slot, tag = digest >> np.uint64(64 - _SLOT_BITS), np.uint8(digest >> np.uint64(32)) | 1
    old = np.uint64(latest[slot] >> 8)
    # The tag spares a new word the fetch of an old entry, which is seldom in the cache.
    if np.uint8(latest[slot]) == tag and entries[old, _COLUMN] == column:
        at, shift = start, start - entries[old, _START]
        is_same = entries[old, _LENGTH] == end - start
        while is_same:
            difference = octets.load(text, at) ^ octets.load(text, at - shift)
            if end - at <= 8 and not octets.first(difference, end - at):
                return int(entries[old, _PLACE] << FORM_BITS | WORD)
            at, is_same = at + 8, not difference
    new = counts[-1]
    latest[slot] = new << 8 | tag
    entries[new, _START], entries[new, _LENGTH] = start, end - start
    entries[new, _ADDED] = quotes + 2 if quotes else 0
    entries[new, _COLUMN], entries[new, _PLACE] = column, counts[column]
    counts[column] += 1
    counts[-1] += 1
    return int(entries[new, _PLACE] << FORM_BITS | WORD)
