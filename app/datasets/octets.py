"""Eight bytes of text as one little-endian integer, so that kernels take them in one step."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from app.datasets.cell_codes import Bytes
from models.core.compute.intrinsics import instruction
from models.core.compute.kernel import inlined_kernel

_ONES, _HIGH_BITS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


def _address(builder: Any, text: Any, place: Any) -> Any:
    return builder.bitcast(builder.gep(text, [place]), ir.IntType(64).as_pointer())


@instruction(types.uint64)
def _load(builder: Any, text: Any, place: Any) -> Any:
    return builder.load(_address(builder, text, place), align=1)


@instruction(types.void)
def store(builder: Any, text: Any, place: Any, octet: Any) -> None:
    """The text has room for all eight."""
    builder.store(octet, _address(builder, text, place), align=1)


@instruction(types.int64)
def bytes_before(builder: Any, marked: Any) -> Any:
    """How many come before the first that `equal_to` marked; 8 if it marked none."""
    return builder.lshr(builder.cttz(marked, ir.IntType(1)(0)), ir.IntType(64)(3))


@inlined_kernel
def load(text: Bytes, place: int) -> Any:
    """Zeros stand in past the end. The text is at least eight bytes long."""
    start = min(place, len(text) - 8)
    return _load(text, start) >> np.uint64(8 * (place - start))


@inlined_kernel
def equal_to(octet: Any, byte: int) -> Any:
    """Marks the first such byte, and perhaps some after it."""
    difference = octet ^ _ONES * np.uint64(byte)
    return (difference - _ONES) & ~difference & _HIGH_BITS


@inlined_kernel
def first(octet: Any, count: int) -> Any:
    return octet & ~(~np.uint64(0) << np.uint64(4 * count) << np.uint64(4 * count))
