"""Measures an xlsx sheet without loading it, from its cell references such as r="B12"."""

from typing import IO

import numpy as np

from app.datasets import swar
from app.datasets.swar import Bytes, byte_at
from models.core.compute.kernel import borrowing_kernel, inlined_kernel

_PIECE_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 10
_REFERENCE = np.uint64(int.from_bytes(b' r="', "little"))
_A, _ZERO, _QUOTE, _SLASH, _CLOSE = b'A0"/>'


def span_in_cells(xml: IO[bytes]) -> int:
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
