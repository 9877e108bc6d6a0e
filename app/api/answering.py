"""Answers a table of rows: at once if that is quick, and otherwise in threads, a slice at a time.

Slices keep the memory small and let requests take turns. Between two of them, a request stops if
its client has left, or if its reply is turning out too large.
"""

from functools import partial
from time import perf_counter

from fastapi import Response

from app.api.http.context import RequestContext
from app.api.http.offload import Lane
from app.api.http.replies import BytesResponse, PacedResponse
from app.api.reply_formats import Reply
from models.core.data.table import Table
from models.core.problems import TooLarge

INLINE_MICROSECONDS = 2000
_SMALL_MICROSECONDS = 20_000
_SLICE_SECONDS = 0.2
_SLICE_BYTES = 256 << 10
_SLICE_GROWTH = 16
# A model may take as long for one row as for many, so slowness alone makes no slice smaller.
_ROWS_WORTH_A_SLICE = 256
_ROWS_TO_EXTRAPOLATE_FROM = 32


async def answer(context: RequestContext, table: Table, reply: Reply) -> Response:
    row_count, offload = len(table.numbers), context.service.offload
    microseconds = reply.served.microseconds_for(table, reply.explain)
    if microseconds < INLINE_MICROSECONDS:
        reply.add(table)
        response: Response = BytesResponse(b"".join(reply.pieces()), reply.headers)
    else:
        first_slice = max(1, int(row_count * _SMALL_MICROSECONDS / microseconds))
        if first_slice >= row_count:
            with offload.admission("small"):
                await offload.in_thread("small", partial(reply.add, table))
            context.hold(reply.size_bytes)
        else:
            with offload.admission("predict"):
                await context.while_connected(_in_slices(context, table, reply, first_slice))
        response = PacedResponse(reply.pieces(), reply.headers)
    context.predicted_rows = row_count
    return response


async def _in_slices(context: RequestContext, table: Table, reply: Reply, size: int) -> None:
    def add(start: int, end: int) -> float:
        started = perf_counter()
        reply.add(table.between(start, end))
        return perf_counter() - started

    lane: Lane = "python" if reply.explain or reply.served.is_mostly_writing else "kernels"
    request_bytes = max(context.held_bytes, table.numbers.nbytes)
    context.hold(request_bytes)
    while (done := reply.row_count) < len(table):
        bytes_before = reply.size_bytes
        seconds = await context.service.offload.in_thread(lane, partial(add, done, done + size))
        expected_bytes = _expected_bytes(reply, len(table))
        if expected_bytes > (limit := context.service.settings.max_reply_bytes):
            raise _too_large(reply, limit)
        context.hold(request_bytes + expected_bytes)
        size = _next_slice_size(size, seconds, reply.size_bytes - bytes_before)


def _next_slice_size(rows: int, seconds: float, size_bytes: int) -> int:
    """From the rows, time and bytes of the last slice."""
    by_time = max(rows * _SLICE_SECONDS / seconds, _ROWS_WORTH_A_SLICE)
    by_bytes = rows * _SLICE_BYTES / size_bytes
    return max(1, int(min(by_time, by_bytes, rows * _SLICE_GROWTH)))


def _expected_bytes(reply: Reply, row_count: int) -> int:
    """The size of the whole reply, if the rows so far are enough to tell; else its size so far."""
    if reply.row_count < _ROWS_TO_EXTRAPOLATE_FROM:
        return reply.size_bytes
    return reply.size_bytes * row_count // reply.row_count


def _too_large(reply: Reply, limit_bytes: int) -> TooLarge:
    rows_that_fit = max(1, int(0.9 * limit_bytes * reply.row_count / reply.size_bytes))
    return TooLarge(
        "reply_too_large",
        f"The reply would be over {limit_bytes:,} bytes, the limit set by TELLWHY_MAX_REPLY_BYTES. "
        f"Send about {rows_that_fit:,} row{'s' * (rows_that_fit != 1)} at a time, or use a "
        "scoring job.",
    )
