"""Byte access for kernels, and SWAR (SIMD within a register): eight bytes as one integer."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from models.core.compute.intrinsics import instruction
from models.core.compute.kernel import inlined_kernel

Bytes = NDArray[np.uint8]

_ONES, _HIGH_BITS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


def _address(builder: Any, text: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(text, [index]), ir.IntType(64).as_pointer())


@instruction(types.uint64)
def _load(builder: Any, text: Any, index: Any) -> Any:
    return builder.load(_address(builder, text, index), align=1)


@instruction(types.void)
def store(builder: Any, text: Any, index: Any, packed: Any) -> None:
    """Write eight bytes. The caller makes sure that there is room."""
    builder.store(packed, _address(builder, text, index), align=1)


@instruction(types.int64)
def bytes_before(builder: Any, marked: Any) -> Any:
    """The number of bytes before the first that `equal_to` marked; 8 if it marked none."""
    return builder.lshr(builder.cttz(marked, ir.IntType(1)(0)), ir.IntType(64)(3))


@inlined_kernel
def byte_at(text: Bytes, index: int) -> Any:
    """`text[index]`, without Numba's check for a negative index."""
    return np.int64(text[np.uint64(index)])


@inlined_kernel
def load(text: Bytes, index: int) -> Any:
    """Read eight bytes, with zeros past the end. The text must be at least eight bytes long."""
    start = min(index, len(text) - 8)
    return _load(text, start) >> np.uint64(8 * (index - start))


@inlined_kernel
def equal_to(packed: Any, byte: int) -> Any:
    """Set the high bit of the first byte that equals `byte`, and perhaps of later ones."""
    difference = packed ^ _ONES * np.uint64(byte)
    return (difference - _ONES) & ~difference & _HIGH_BITS


@inlined_kernel
def first(packed: Any, count: int) -> Any:
    """Keep the first `count` bytes, and zero the rest."""
    return packed & ~(~np.uint64(0) << np.uint64(4 * count) << np.uint64(4 * count))
