"""Measures a workbook's sheets before they load.

A sheet loads as one rectangle, so a small file with one far cell could take all the memory.
"""

import re
import struct
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO
from zipfile import ZipFile, is_zipfile

import numpy as np
import olefile

from app.datasets import swar
from app.datasets.context import ReadContext, unreadable
from app.datasets.readers.office import xls_stream
from app.datasets.readers.xls_size import sheet_sizes
from app.datasets.swar import Bytes, byte_at
from models.core.arrays import Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel

_PIECE_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 10
_LOADED_CELL_BYTES = 32
_WORKSHEET = re.compile(rb"<(?:\w+:)?worksheet\b")
_SHARED_STRING = re.compile(rb't="s"[^>]*>\s*<(?:\w+:)?v>([0-9]{1,9})')
_REFERENCE = np.uint64(int.from_bytes(b' r="', "little"))
_A, _ZERO, _QUOTE, _SLASH, _CLOSE = b'A0"/>'
# The types of an xlsb's records that start a row, and that hold a cell's value.
_ROW, _FIRST_VALUE, _LAST_VALUE = 0, 2, 11
_RECORD_HEAD_BYTES = 12
_ROWS_REPEATED = re.compile(rb"""[^>]*rows-repeated\s*=\s*["']\+?([0-9]{1,18})""")
_COLUMNS_REPEATED = re.compile(rb"""columns-repeated\s*=\s*["']\+?([0-9]{1,18})""")


def check_spans(path: Path, context: ReadContext) -> None:
    if olefile.isOleFile(path):
        _check_xls(path, context)
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        lengths = _shared_string_lengths(archive)
        for name in archive.namelist():
            with archive.open(name) as stream:
                if name.lower() == "content.xml":
                    _check_ods(stream, context)
                elif re.search(r"(?i)worksheets/[^/]+\.bin$", name):
                    check_span(xlsb_span(stream), context)
                elif _WORKSHEET.search(stream.read(_OVERLAP_BYTES)):
                    stream.seek(0)
                    check_span(cells := xlsx_span(stream), context)
                    if cells * lengths.max(initial=0) > context.limits.max_unpacked_bytes:
                        stream.seek(0)
                        context.check_unpacked(_shared_text_bytes(stream, lengths))


def check_span(cells: int, context: ReadContext) -> None:
    context.limits.enforce("max_sheet_cells", cells, "A sheet's span in cells")
    context.check_unpacked(cells * _LOADED_CELL_BYTES)


def _check_xls(path: Path, context: ReadContext) -> None:
    """All of an xls's sheets load at once."""
    try:
        sizes = list(sheet_sizes(xls_stream(path)))
    except (OSError, ValueError, struct.error) as error:
        raise unreadable("a workbook", error) from None
    check_span(sum(size.cells for size in sizes), context)
    context.check_unpacked(sum(size.text_length for size in sizes))


def _shared_string_lengths(archive: ZipFile) -> Indices:
    """An xlsx stores each string once, but it loads once for each cell that holds it."""
    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml"):
            with archive.open(name) as stream:
                # Every other text lies between the tags <si> and </si>.
                texts = islice(chain.from_iterable(_split(stream, b"si>")), 1, None, 2)
                return np.fromiter(map(len, texts), int)
    return np.empty(0, int)


def _shared_text_bytes(xml: IO[bytes], lengths: Indices) -> int:
    total = 0
    for rows in _split(xml, b"row>"):
        indices = np.array(_SHARED_STRING.findall(b"".join(rows)), bytes).astype(int)
        total += int(lengths[indices[indices < len(lengths)]].sum())
    return total


def _check_ods(xml: IO[bytes], context: ReadContext) -> None:
    """All of an ods's sheets load at once, with each repeated row and cell written out."""
    earlier_cells = size = rows = height = width = 0
    for text in islice(chain.from_iterable(_split(xml, b"<table:table-row")), 1, None):
        row, _, after = text.partition(b"</table:table-row>")
        repeats = int(found[1]) if (found := _ROWS_REPEATED.match(row)) else 1
        rows += repeats
        # Empty cells at a row's end, and empty rows at a sheet's, take no room.
        last = row.rfind(b"value")
        if (last := max(last, row.rfind(b":formula=", last + 1))) >= 0:
            end = row.find(b">", last)
            cells = row.count(b"<table:table-cell", 0, end) + row.count(b"<table:covered", 0, end)
            size += repeats * len(row)
            for found in _COLUMNS_REPEATED.finditer(row, 0, end):
                cell_end = row.find(b"<table:table-cell", found.end())
                cells += int(found[1]) - 1
                length = (cell_end if cell_end >= 0 else len(row)) - found.end()
                size += repeats * (int(found[1]) - 1) * length
            height, width = rows, max(width, cells)
        if b"</table:table>" in after:
            earlier_cells, rows, height, width = earlier_cells + height * width, 0, 0, 0
    # Each sheet is two rectangles: its values and its formulas.
    check_span(2 * (earlier_cells + height * width), context)
    context.check_unpacked(size)


def _split(xml: IO[bytes], mark: bytes) -> Iterator[list[bytes]]:
    """The texts between the marks, about a megabyte at a time."""
    rest = b""
    while more := xml.read(max(_PIECE_BYTES, len(rest))):
        *texts, rest = (rest + more).split(mark)
        yield texts
    yield [rest]


def xlsb_span(records: IO[bytes]) -> int:
    at, row, height, width, piece = 0, 0, 0, 0, b""
    while more := records.read(_PIECE_BYTES):
        piece, at = piece[at:] + more, max(at - len(piece), 0)
        data = np.frombuffer(piece, np.uint8)
        at, row, height, width = _walk_records(data, at, row, height, width)
    return height * width


@borrowing_kernel
def _walk_records(
    data: Bytes, at: int, row: int, height: int, width: int
) -> tuple[int, int, int, int]:
    """A record is its type, its size, and a body that for a row or a cell starts with its index."""
    while at + _RECORD_HEAD_BYTES <= len(data):
        kind, at = _varint(data, at, 2)
        size, at = _varint(data, at, 4)
        index = 0
        for place in range(4):
            index |= byte_at(data, at + place) << 8 * place
        if kind == _ROW:
            row = index
        elif _FIRST_VALUE <= kind <= _LAST_VALUE:
            height, width = max(height, row + 1), max(width, index + 1)
        at += size
    return at, row, height, width


@inlined_kernel
def _varint(data: Bytes, at: int, most: int) -> tuple[int, int]:
    """Parse up to `most` bytes of seven bits each: (value, end)."""
    value = length = 0
    while length < most:
        byte = byte_at(data, at + length)
        value, length = value | (byte & 0x7F) << 7 * length, length + 1
        if byte < 0x80:
            break
    return value, at + length


def xlsx_span(xml: IO[bytes]) -> int:
    """From the cells' references, such as r="B12"."""
    height, width, piece = 0, 1, b""
    while more := xml.read(_PIECE_BYTES):
        piece = piece[-_OVERLAP_BYTES:] + more
        # The slash ends each of the kernel's loops.
        height, width = _extend_span(np.frombuffer(piece + b"/", np.uint8), height, width)
    return height * width


@borrowing_kernel
def _extend_span(xml: Bytes, height: int, width: int) -> tuple[int, int]:
    at = 0
    while at < len(xml) - 8:
        if swar.first(swar.load(xml, at), 4) != _REFERENCE:
            at += 1
            continue
        column, at = _number(xml, at + 4, _A, 1, 26, 3)
        row, at = _number(xml, at, _ZERO, 0, 10, 9)
        if column > 0 and byte_at(xml, at) == _QUOTE:
            while byte_at(xml, at) != _SLASH and byte_at(xml, at) != _CLOSE:
                at += 1
            # Cells that hold only a style close at once, and take no room.
            if byte_at(xml, at) == _CLOSE:
                height, width = max(height, row), max(width, column)
    return height, width


@inlined_kernel
def _number(xml: Bytes, at: int, first: int, offset: int, base: int, most: int) -> tuple[int, int]:
    """Parse up to `most` digits, of which the byte `first` is worth `offset`: (value, end)."""
    value, end = 0, at + most
    while at < end and 0 <= byte_at(xml, at) - first < base:
        value, at = value * base + byte_at(xml, at) - first + offset, at + 1
    return value, at
