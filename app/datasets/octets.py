"""Eight bytes of text as one little-endian integer, so that kernels take them in one step."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from app.datasets.cell_codes import Bytes
from models.core.kernel import inlined_kernel

_ONES, _HIGH_BITS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, values[1:2]), ir.IntType(64).as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def _load(typing: Any, text: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return types.uint64(text, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, text: Any, place: Any, octet: Any) -> Any:
    """The text has room for all eight."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=1)

    return types.void(text, types.int64, types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def bytes_before(typing: Any, marked: Any) -> Any:
    """How many come before the first that `equal_to` marked; 8 if it marked none."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.lshr(builder.cttz(values[0], ir.IntType(1)(0)), ir.IntType(64)(3))

    return types.int64(types.uint64), emit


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
