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


@instruction(types.void)
def prefetch(builder: Any, data: Any, position: Any) -> None:
    """Starts loading `data`'s flat element `position` into the cache. Any position is safe."""
    address = builder.bitcast(builder.gep(data, [position]), cgutils.voidptr_t)
    signature = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(function, [address, for_reading, keep_close, is_data])


@instruction(types.void)
def call_back(builder: Any, address: Any, first: Any, second: Any) -> None:
    """Calls the C function at `address`, which takes two int64s and returns nothing."""
    signature = ir.FunctionType(ir.VoidType(), [first.type, second.type])
    builder.call(builder.inttoptr(address, signature.as_pointer()), [first, second])
