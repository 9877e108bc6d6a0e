"""Vector instructions for the searches. LLVM lowers them for whichever CPU it finds.

A vector is `LANES` consecutive values of a C-ordered float32 array. No bounds are checked.
"""

from typing import Any

from llvmlite import ir
from llvmlite.binding import get_host_cpu_features
from numba import types
from numba.core import cgutils

from models.core.compute.intrinsics import instruction, vector_at

LANES = 32

QUERIES_ABREAST = 6 if get_host_cpu_features().get("avx512f") else 2
"""As many as have room for their sums in the vector registers."""
QUERY_MULTIPLE = 6
"""What arrays are sized by. It suits either number, since a cached kernel may be another CPU's."""

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FIRST = cgutils.intp_t(0)
_NO_NANS = ("nnan", "nsz", "contract")


def _load(builder: Any, data: Any, block: Any = _FIRST) -> Any:
    position = builder.mul(block, block.type(LANES))
    return builder.load(vector_at(builder, data, position, LANES), align=4)


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _declared(builder: Any, name: str, result: Any) -> Any:
    """One of LLVM's functions of a vector."""
    signature = ir.FunctionType(result, [_VECTOR])
    return cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32")


def _pick(builder: Any, comparison: str, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, first, second), first, second)


@instruction(types.void)
def box_distances(
    builder: Any, lows: Any, highs: Any, place: Any, caps: Any, width: Any, squared: Any, out: Any
) -> None:
    """From `place` to boxes given as (width, LANES) corners; no column counts beyond its cap."""
    total = cgutils.alloca_once_value(builder, _VECTOR(None))
    absolute = _declared(builder, "fabs", _VECTOR)

    def add_columns(boxes_are_points: bool) -> None:
        with cgutils.for_range(builder, width) as loop:
            at, cap = (
                _repeated(builder, builder.load(builder.gep(data, [loop.index])))
                for data in (place, caps)
            )
            nearest = _load(builder, lows, loop.index)
            if not boxes_are_points:
                high = _load(builder, highs, loop.index)
                nearest = _pick(builder, "<", _pick(builder, ">", nearest, at), high)
            gap = _pick(builder, "<", builder.call(absolute, [builder.fsub(nearest, at)]), cap)
            factor = builder.select(squared, gap, _VECTOR([1.0] * LANES))
            term = builder.fmul(gap, factor, flags=_NO_NANS)
            builder.store(builder.fadd(builder.load(total), term, flags=_NO_NANS), total)

    with builder.if_else(builder.icmp_unsigned("==", lows, highs)) as (points, boxes):
        with points:
            add_columns(boxes_are_points=True)
        with boxes:
            add_columns(boxes_are_points=False)
    builder.store(builder.load(total), vector_at(builder, out, _FIRST, LANES), align=4)


def _within(builder: Any, values: Any, limit: Any) -> Any:
    within = builder.fcmp_ordered("<=", values, _repeated(builder, limit))
    return builder.zext(builder.bitcast(within, ir.IntType(LANES)), ir.IntType(64))


@instruction(types.int64)
def products_within(builder: Any, tile: Any, terms: Any, width: Any, limits: Any, out: Any) -> Any:
    """For each of `QUERIES_ABREAST` rows of `terms`, a bit for each lane within that row's limit.

    A lane's value is its first term plus the row's, plus the products of all their other terms.
    `tile` is (width, LANES). Returns the union of the bits.
    """
    queries = [cgutils.intp_t(query) for query in range(QUERIES_ABREAST)]
    rows = [builder.gep(terms, [builder.mul(query, width)]) for query in queries]
    firsts = (builder.fadd(_load(builder, tile), _repeated(builder, builder.load(r))) for r in rows)
    sums = [cgutils.alloca_once_value(builder, first) for first in firsts]
    with cgutils.for_range(builder, width, start=cgutils.intp_t(1)) as loop:
        lanes = _load(builder, tile, loop.index)
        for row, total in zip(rows, sums, strict=True):
            factor = _repeated(builder, builder.load(builder.gep(row, [loop.index])))
            term = builder.fmul(lanes, factor, flags=_NO_NANS)
            builder.store(builder.fadd(builder.load(total), term, flags=_NO_NANS), total)
    union = cgutils.intp_t(0)
    for query, total in zip(queries, sums, strict=True):
        bits = _within(builder, builder.load(total), builder.load(builder.gep(limits, [query])))
        builder.store(bits, builder.gep(out, [query]))
        union = builder.or_(union, bits)
    return union


def _reduced(builder: Any, operation: str, values: Any) -> Any:
    reduce = _declared(builder, f"vector.reduce.{operation}", ir.FloatType())
    return builder.call(reduce, [_load(builder, values)], fastmath=_NO_NANS)


@instruction(types.float32)
def smallest(builder: Any, values: Any) -> Any:
    return _reduced(builder, "fmin", values)


@instruction(types.float32)
def largest(builder: Any, values: Any) -> Any:
    return _reduced(builder, "fmax", values)


@instruction(types.int64)
def lanes_within(builder: Any, values: Any, block: Any, limit: Any) -> Any:
    """A bit for each value of that block that is at most `limit`, a float32."""
    return _within(builder, _load(builder, values, block), limit)


@instruction(types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, cgutils.false_bit)


@instruction(types.int32)
def count_bits(builder: Any, bits: Any) -> Any:
    """Of a 32-bit word."""
    return builder.ctpop(bits)


@instruction(types.void)
def prefetch(builder: Any, array: Any) -> None:
    """Start to bring an array's first values into the cache."""
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    fetch = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    read, keep_close, data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(fetch, [builder.bitcast(array, cgutils.voidptr_t), read, keep_close, data])
