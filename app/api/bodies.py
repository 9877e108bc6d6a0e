"""Request bodies: their size limits, JSON, and files on their way to disk."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect
from starlette.types import Message

from app.api.call import Call, call_of
from app.errors import Malformed, WrongMediaType
from models.core.problems import Problem, TooLarge

_SILENCE_SECONDS = 60
_JSON_STARTS = {b"application/json", b"application/json;", b"application/json "}

FILE_SCHEMA = {"type": "string", "format": "binary"}
FILE_CONTENT = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": FILE_SCHEMA}, "required": ["file"]}
    },
    "application/octet-stream": {"schema": FILE_SCHEMA},
}


def _too_large(call: Call, setting: str) -> TooLarge:
    return TooLarge(
        "request_too_large",
        f"The body is over {getattr(call.service.settings, setting):,} bytes, the limit set by "
        f"TELLWHY_{setting.upper()}. Large tables go to POST /v1/datasets, and may be gzipped.",
    )


def limit_body(call: Call, setting: str) -> int | None:
    """Hold the body to the bytes that this setting allows. Returns its size, if that is stated."""
    limit: int = getattr(call.service.settings, setting)
    if stated := call.headers.get(b"content-length"):
        if (size := int(stated)) > limit:
            raise _too_large(call, setting)
        return size
    receive = call.receive

    async def counting() -> Message:
        nonlocal limit
        message = await receive()
        limit -= len(message.get("body", b""))
        if limit < 0:
            raise _too_large(call, setting)
        return message

    call.receive = counting
    return None


def limit_silence(call: Call) -> None:
    """A client that stalls must not keep its place among the heavy requests."""
    receive = call.receive

    async def in_time() -> Message:
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                return await receive()
        except TimeoutError:
            message = f"None of the body came for {_SILENCE_SECONDS} s; nothing was stored."
            raise Malformed("incomplete_request", message) from None

    call.receive = in_time


async def read_body(call: Call) -> bytes:
    chunks = []
    while True:
        message = await call.receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunks.append(message["body"])
        if not message.get("more_body"):
            return b"".join(chunks)


def is_json(call: Call) -> bool:
    return call.headers.get(b"content-type", b"")[:17].lower() in _JSON_STARTS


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
            f"The body is not valid JSON: {error}. JSON has no NaN or infinity; a gap is null.",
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
            call = call_of(request)
            if limit_body(call, "max_json_bytes") != 0 and not is_json(call):
                raise not_json()
            return await handle(_JsonRequest(request.scope, call.receive))

        return handle_json if self.body_field else handle


class Upload(NamedTuple):
    path: Path
    name: str | None


@asynccontextmanager
async def uploaded_file(call: Call) -> AsyncIterator[Upload]:
    """The multipart `file`, or else the body, in a temporary file."""
    limit_silence(call)
    request, name = call.request, None
    with tempfile.NamedTemporaryFile(dir=call.service.scratch) as file:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            try:
                form = await request.form(max_files=1, max_fields=20)
            except (MultiPartException, ValueError):
                raise Malformed("invalid_form", "Send a multipart form with one `file`.") from None
            try:
                part = form.get("file")
                if not isinstance(part, UploadFile) or len(form) > 1:
                    message = "The form takes one file, named `file`; options go in the query."
                    raise Problem("invalid_request", message, ["file"])
                name = "".join(filter(str.isprintable, part.filename or ""))[:200] or None
                await asyncio.to_thread(shutil.copyfileobj, part.file, file, 1 << 20)
            finally:
                await form.close()
        else:
            async for chunk in request.stream():
                file.write(chunk)
        file.flush()
        yield Upload(Path(file.name), name)
