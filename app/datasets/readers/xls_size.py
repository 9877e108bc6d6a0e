"""Measures an xls from its records, which Microsoft's [MS-XLS] describes."""

from collections.abc import Iterator
from struct import Struct, unpack_from
from typing import NamedTuple

from app.datasets.readers.office import WITH_PASSWORD, not_a_table

_RECORD_HEAD, _PLACE = Struct("<HH"), Struct("<HH")
_BEGIN, _END, _CONTINUE, _SHEET, _SHARED_STRINGS = 0x809, 0xA, 0x3C, 0x85, 0xFC
_PASSWORD = 0x2F
_FORMULA, _SHARED_STRING, _RUN_OF_NUMBERS = 0x6, 0xFD, 0xBD
_CELLS = {_FORMULA, _SHARED_STRING, _RUN_OF_NUMBERS, 0xD6, 0x203, 0x204, 0x205, 0x27E}
_IS_WIDE, _HAS_PHONETICS, _HAS_STYLES = 0x1, 0x4, 0x8


class SheetSize(NamedTuple):
    cells: int
    """Its span, and that of its formulas, which load as a rectangle of their own."""
    text_length: int
    """Of its shared strings, which load once for each cell that holds them."""


def sheet_sizes(book: bytes) -> Iterator[SheetSize]:
    """`book` is the workbook's stream. Raises `ValueError` or `struct.error` if it is damaged."""
    starts, string_records, previous = [], [], None
    for kind, body in _records(book):
        previous = previous if kind == _CONTINUE else kind
        if kind == _PASSWORD:
            raise not_a_table(WITH_PASSWORD)
        if kind == _SHEET:
            starts.append(unpack_from("<I", body)[0])
        elif previous == _SHARED_STRINGS:
            string_records.append(body)
    lengths = dict(enumerate(_string_lengths(string_records)))
    starts.sort()
    # A sheet ends where the next begins at the latest, so no record is walked twice.
    for start, end in zip(starts, [*starts[1:], len(book)], strict=False):
        if start == end:
            raise ValueError("a sheet has no records")
        yield _sheet_size(book[start:end], lengths)


def _records(section: bytes) -> Iterator[tuple[int, bytes]]:
    """The type and body of each record up to the section's end, but not its charts'."""
    at = depth = 0
    while at + _RECORD_HEAD.size <= len(section):
        kind, size = _RECORD_HEAD.unpack_from(section, at)
        at += _RECORD_HEAD.size + size
        if kind == _BEGIN:
            depth += 1
        elif kind == _END:
            if (depth := depth - 1) <= 0:
                return
        elif depth <= 1:
            yield kind, section[at - size : at]


def _sheet_size(sheet: bytes, lengths: dict[int, int]) -> SheetSize:
    height = width = text_length = 0
    has_formulas = False
    for kind, body in _records(sheet):
        if kind not in _CELLS:
            continue
        row, column = _PLACE.unpack_from(body)
        if kind == _RUN_OF_NUMBERS:
            column = int.from_bytes(body[-2:], "little")
        elif kind == _SHARED_STRING:
            text_length += lengths.get(int.from_bytes(body[6:10], "little"), 0)
        has_formulas = has_formulas or kind == _FORMULA
        height, width = max(height, row + 1), max(width, column + 1)
    return SheetSize(height * width * (1 + has_formulas), text_length)


def _string_lengths(records: list[bytes]) -> Iterator[int]:
    """The shared strings' lengths in characters. A string may go on in the next record."""
    rest = iter(records)
    body, at = next(rest, b""), 8
    while True:
        while at >= len(body):
            at -= len(body)
            if not (body := next(rest, b"")):
                return
        length, flags = unpack_from("<HB", body, at)
        yield length
        at, trailing_bytes = at + 3, 0
        if flags & _HAS_STYLES:
            at, trailing_bytes = at + 2, 4 * unpack_from("<H", body, at)[0]
        if flags & _HAS_PHONETICS:
            at, trailing_bytes = at + 4, trailing_bytes + unpack_from("<I", body, at)[0]
        # Each record says anew whether a character takes one byte or two.
        while (held := (len(body) - at) >> (flags & _IS_WIDE)) < length:
            if not (body := next(rest, b"")):
                return
            length, flags, at = length - held, body[0], 1
        at += (length << (flags & _IS_WIDE)) + trailing_bytes
