"""Numba intrinsics: lets a kernel use LLVM instructions, such as SIMD, that Numba does not emit."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def instruction(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Makes `emit(builder, *arguments)` an intrinsic of type `result`. Arrays come as pointers."""

    def declare(emit: Callable[..., Any]) -> Callable[..., Any]:
        def typed(typing_context: Any, *kinds: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
                values = [
                    context.make_array(kind)(context, builder, value).data
                    if isinstance(kind, types.Array)
                    else value
                    for kind, value in zip(
                        kinds, cgutils.unpack_tuple(builder, packed[0]), strict=True
                    )
                ]
                return emit(builder, *values)

            return result(types.StarArgTuple.from_types(kinds)), generate

        declared: Callable[..., Any] = intrinsic(typed)
        return declared

    return declare


def vector_at(builder: Any, data: Any, position: Any, length: int) -> Any:
    """The address of `length` values from `data[position]` on, as one vector."""
    kind = ir.VectorType(data.type.pointee, length)
    return builder.bitcast(builder.gep(data, [position]), kind.as_pointer())
