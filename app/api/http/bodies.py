"""Request bodies: their size limits, and JSON."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Message

from app.api.http.context import RequestContext, context_of
from app.api.http.replies import IDLE_SECONDS
from app.errors import Malformed, WrongMediaType
from models.core.problems import TooLarge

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
    receive = context.receive

    async def receive_and_count() -> Message:
        nonlocal limit
        message = await receive()
        limit -= len(message.get("body", b""))
        if limit < 0:
            raise _too_large(context, setting)
        return message

    context.receive = receive_and_count
    return None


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
            if limit_body(context, "max_json_bytes") != 0 and not is_json(context):
                raise not_json()
            hold_body(context)
            return await handle(_JsonRequest(request.scope, context.receive))

        return handle_json if self.body_field else handle
