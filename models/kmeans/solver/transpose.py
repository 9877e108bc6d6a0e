"""A SIMD intrinsic that gathers rows and transposes them to float32. It checks no bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from models.core.compute.intrinsics import instruction, vector_at

TILE_ROWS, TILE_COLUMNS = 16, 4


def _shuffled(builder: Any, pair: list[Any], order: range) -> Any:
    mask = ir.VectorType(cgutils.int32_t, len(order))(list(order))
    return builder.shuffle_vector(*pair, mask)


@instruction(types.void)
def copy_tile(builder: Any, cells: Any, starts: Any, origin: Any, out: Any, stride: Any) -> None:
    """`out[column * stride + row] = cells[starts[row] + column] - origin[column]`, as float32."""
    offsets = builder.load(vector_at(builder, origin, cgutils.intp_t(0), TILE_COLUMNS), align=8)
    parts = []
    for row in range(TILE_ROWS):
        start = builder.load(builder.gep(starts, [cgutils.intp_t(row)]))
        values = builder.load(vector_at(builder, cells, start, TILE_COLUMNS), align=8)
        floats = ir.VectorType(ir.FloatType(), TILE_COLUMNS)
        parts.append(builder.fptrunc(builder.fsub(values, offsets), floats))
    while len(parts) > 2:
        joined = range(2 * parts[0].type.count)
        parts = [_shuffled(builder, parts[at : at + 2], joined) for at in range(0, len(parts), 2)]
    for column in range(TILE_COLUMNS):
        values = _shuffled(builder, parts, range(column, TILE_ROWS * TILE_COLUMNS, TILE_COLUMNS))
        position = builder.mul(stride, cgutils.intp_t(column))
        builder.store(values, vector_at(builder, out, position, TILE_ROWS), align=4)
