"""SIMD instructions for the indexes. LLVM lowers them for whichever CPU it finds.

A vector is `SIMD_WIDTH` consecutive float32 values, its lanes. No bounds are checked.
"""

from typing import Any

from llvmlite import ir
from llvmlite.binding import get_host_cpu_features
from numba import types
from numba.core import cgutils

from models.core.compute.intrinsics import instruction, vector_at

SIMD_WIDTH = 32

QUERY_BATCH = 6 if get_host_cpu_features().get("avx512f") else 2
"""How many queries' running sums fit in the vector registers at once."""
QUERY_PADDING = 6
"""Arrays are padded to a multiple of both sizes, since a cached kernel may be another CPU's."""

_VECTOR = ir.VectorType(ir.FloatType(), SIMD_WIDTH)
_FIRST = cgutils.intp_t(0)
_NO_NANS = ("nnan", "nsz", "contract")


def _load(builder: Any, data: Any, block: Any = _FIRST) -> Any:
    position = builder.mul(block, block.type(SIMD_WIDTH))
    return builder.load(vector_at(builder, data, position, SIMD_WIDTH), align=4)


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, SIMD_WIDTH)(None))


def _intrinsic(builder: Any, name: str, result: Any) -> Any:
    """The LLVM intrinsic of this name that takes one vector."""
    signature, full_name = ir.FunctionType(result, [_VECTOR]), f"llvm.{name}.v{SIMD_WIDTH}f32"
    return cgutils.get_or_insert_function(builder.module, signature, full_name)


def _select(builder: Any, comparison: str, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, first, second), first, second)


@instruction(types.void)
def box_distances(
    builder: Any, lows: Any, highs: Any, coords: Any, caps: Any, width: Any, squared: Any, out: Any
) -> None:
    """Distances from a point to boxes, with corners (width, SIMD_WIDTH) and each axis capped."""
    total = cgutils.alloca_once_value(builder, _VECTOR(None))
    absolute = _intrinsic(builder, "fabs", _VECTOR)

    def add_columns(boxes_are_points: bool) -> None:
        with cgutils.for_range(builder, width) as loop:
            at, cap = (
                _broadcast(builder, builder.load(builder.gep(data, [loop.index])))
                for data in (coords, caps)
            )
            nearest = _load(builder, lows, loop.index)
            if not boxes_are_points:
                high = _load(builder, highs, loop.index)
                nearest = _select(builder, "<", _select(builder, ">", nearest, at), high)
            diff = _select(builder, "<", builder.call(absolute, [builder.fsub(nearest, at)]), cap)
            factor = builder.select(squared, diff, _VECTOR([1.0] * SIMD_WIDTH))
            term = builder.fmul(diff, factor, flags=_NO_NANS)
            builder.store(builder.fadd(builder.load(total), term, flags=_NO_NANS), total)

    with builder.if_else(builder.icmp_unsigned("==", lows, highs)) as (points, boxes):
        with points:
            add_columns(boxes_are_points=True)
        with boxes:
            add_columns(boxes_are_points=False)
    builder.store(builder.load(total), vector_at(builder, out, _FIRST, SIMD_WIDTH), align=4)


def _within(builder: Any, values: Any, limit: Any) -> Any:
    within = builder.fcmp_ordered("<=", values, _broadcast(builder, limit))
    return builder.zext(builder.bitcast(within, ir.IntType(SIMD_WIDTH)), ir.IntType(64))


@instruction(types.int64)
def products_within(builder: Any, tile: Any, terms: Any, width: Any, limits: Any, out: Any) -> Any:
    """Dot products of `QUERY_BATCH` rows of `terms` with a `tile` (width, SIMD_WIDTH) of points.

    The first terms are added, not multiplied. `out` gets, for each row, a bit mask of the points
    within its limit. Returns the union of the masks.
    """
    queries = [cgutils.intp_t(query) for query in range(QUERY_BATCH)]
    rows = [builder.gep(terms, [builder.mul(query, width)]) for query in queries]
    firsts = (_broadcast(builder, builder.load(row)) for row in rows)
    starts = (builder.fadd(_load(builder, tile), first) for first in firsts)
    sums = [cgutils.alloca_once_value(builder, start) for start in starts]
    with cgutils.for_range(builder, width, start=cgutils.intp_t(1)) as loop:
        values = _load(builder, tile, loop.index)
        for row, total in zip(rows, sums, strict=True):
            factor = _broadcast(builder, builder.load(builder.gep(row, [loop.index])))
            term = builder.fmul(values, factor, flags=_NO_NANS)
            builder.store(builder.fadd(builder.load(total), term, flags=_NO_NANS), total)
    union = cgutils.intp_t(0)
    for query, total in zip(queries, sums, strict=True):
        mask = _within(builder, builder.load(total), builder.load(builder.gep(limits, [query])))
        builder.store(mask, builder.gep(out, [query]))
        union = builder.or_(union, mask)
    return union


def _reduced(builder: Any, operation: str, values: Any) -> Any:
    reduce = _intrinsic(builder, f"vector.reduce.{operation}", ir.FloatType())
    return builder.call(reduce, [_load(builder, values)], fastmath=_NO_NANS)


@instruction(types.float32)
def smallest(builder: Any, values: Any) -> Any:
    return _reduced(builder, "fmin", values)


@instruction(types.float32)
def largest(builder: Any, values: Any) -> Any:
    return _reduced(builder, "fmax", values)


@instruction(types.int64)
def mask_within(builder: Any, values: Any, block: Any, limit: Any) -> Any:
    """A bit mask of the values in vector number `block` that are at most `limit`, a float32."""
    return _within(builder, _load(builder, values, block), limit)


@instruction(types.int64)
def lowest_bit(builder: Any, mask: Any) -> Any:
    return builder.cttz(mask, cgutils.false_bit)


@instruction(types.int32)
def count_bits(builder: Any, word: Any) -> Any:
    """The popcount of a 32-bit word."""
    return builder.ctpop(word)
