"""Request bodies: their size limits, compression, and JSON."""

import asyncio
import zlib
from collections.abc import Callable, Coroutine
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from app.api.http.context import RequestContext, context_of
from app.api.http.replies import IDLE_SECONDS
from app.errors import Malformed, WrongMediaType
from models.core.problems import TooLarge

_ENCODINGS = (b"gzip", b"x-gzip", b"deflate")
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
_PIECE_BYTES = 256 << 10
_JSON_STARTS = {b"application/json", b"application/json;", b"application/json "}


def _too_large(context: RequestContext, setting: str) -> TooLarge:
    return TooLarge(
        "request_too_large",
        f"The body is over {getattr(context.service.settings, setting):,} bytes, the limit set by "
        f"TELLWHY_{setting.upper()}. Large tables go to POST /v1/datasets, and may be gzipped.",
    )


def limit_body(context: RequestContext, setting: str) -> int | None:
    """Refuse a body larger than this setting allows. Returns its Content-Length, if it has one."""
    limit: int = getattr(context.service.settings, setting)
    if stated := context.headers.get(b"content-length"):
        if (size := int(stated)) > limit:
            raise _too_large(context, setting)
        return size
    _limit_as_it_arrives(context, setting)
    return None


def _limit_as_it_arrives(context: RequestContext, setting: str) -> None:
    limit: int = getattr(context.service.settings, setting)
    receive = context.receive

    async def receive_and_count() -> Message:
        nonlocal limit
        message = await receive()
        limit -= len(message.get("body", b""))
        if limit < 0:
            raise _too_large(context, setting)
        return message

    context.receive = receive_and_count


def decompress_body(context: RequestContext, setting: str) -> bool:
    """Undo the body's Content-Encoding, if it has one. The setting limits the result too."""
    encoding = context.headers.get(b"content-encoding")
    if not encoding or encoding.lower() == b"identity":
        return False
    if encoding.lower() not in _ENCODINGS:
        raise WrongMediaType("unsupported_media_type", "Content-Encoding may be gzip or deflate.")
    context.receive = _Decompressor(context.receive)
    _limit_as_it_arrives(context, setting)
    return True


class _Decompressor:
    """An ASGI `receive` that inflates another's body, in pieces that keep the event loop free."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._stream = zlib.decompressobj(_ZLIB_OR_GZIP)
        self._unread = b""
        self._more_body = True

    async def __call__(self) -> Message:
        if self._unread:
            await asyncio.sleep(0)
        else:
            message = await self._receive()
            if message["type"] != "http.request":
                return message
            self._unread, self._more_body = message["body"], message.get("more_body", False)
        piece = self._inflate() if self._unread else b""
        has_more = self._more_body or bool(self._unread)
        if not has_more and not self._stream.eof:
            raise _invalid_encoding()
        return {"type": "http.request", "body": piece, "more_body": has_more}

    def _inflate(self) -> bytes:
        if self._stream.eof:  # A gzip file may hold several streams, one after another.
            self._stream = zlib.decompressobj(_ZLIB_OR_GZIP)
        try:
            piece = self._stream.decompress(self._unread, _PIECE_BYTES)
        except zlib.error:
            raise _invalid_encoding() from None
        self._unread = self._stream.unused_data or self._stream.unconsumed_tail
        return piece


def _invalid_encoding() -> Malformed:
    return Malformed(
        "invalid_encoding",
        "The body is cut short, or is not compressed as Content-Encoding says. Send it whole, "
        "or drop that header.",
    )


def limit_idle_time(context: RequestContext) -> None:
    """Time out a body that stops arriving, which would hold a heavy request's slot for ever."""
    receive = context.receive

    async def receive_in_time() -> Message:
        try:
            async with asyncio.timeout(IDLE_SECONDS):
                return await receive()
        except TimeoutError:
            message = f"None of the body came for {IDLE_SECONDS} s; nothing was stored."
            raise Malformed("incomplete_request", message) from None

    context.receive = receive_in_time


def hold_body(context: RequestContext) -> None:
    """Count a body that is read into memory among the bytes in flight, as it arrives."""
    limit_idle_time(context)
    receive = context.receive

    async def receive_and_hold() -> Message:
        message = await receive()
        context.hold(context.held_bytes + len(message.get("body", b"")))
        return message

    context.receive = receive_and_hold


def expect_json(context: RequestContext) -> None:
    """Set the request up to read a JSON body that is not a prediction's."""
    if limit_body(context, "max_json_bytes") != 0 and not is_json(context):
        raise not_json()
    decompress_body(context, "max_json_bytes")
    hold_body(context)


async def read_body(context: RequestContext) -> bytes:
    chunks = []
    while True:
        message = await context.receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunks.append(message["body"])
        if not message.get("more_body"):
            return b"".join(chunks)


def is_json(context: RequestContext) -> bool:
    return context.headers.get(b"content-type", b"")[:17].lower() in _JSON_STARTS


def not_json() -> WrongMediaType:
    return WrongMediaType(
        "unsupported_media_type", "Send JSON with the header `Content-Type: application/json`."
    )


def parse_json(body: bytes | memoryview) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Malformed(
            "invalid_json",
            f"The body is not valid JSON: {error}. For NaN or infinity, send null.",
        ) from None


class _JsonRequest(Request):
    async def json(self) -> Any:
        # Python's own parser lets NaN and half a surrogate pair through.
        return parse_json(await self.body())


class JsonRoute(APIRoute):
    """A route whose JSON body is bounded and strictly parsed."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_json(request: Request) -> Response:
            context = await context_of(request)
            expect_json(context)
            return await handle(_JsonRequest(request.scope, context.receive))

        return handle_json if self.body_field else handle
