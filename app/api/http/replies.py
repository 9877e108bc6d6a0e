"""Responses that FastAPI does not build for us."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.reports.kinds import MEDIA_TYPES, PictureFormat

RawHeaders = Sequence[tuple[bytes, bytes]]

JSON_TYPE = (b"content-type", b"application/json")
IDLE_SECONDS = 60
"""How long a client may stall, while it sends a body or takes a reply."""
NO_SCRIPT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

_WRITE_BYTES = 256 << 10
_NO_SCRIPT_HEADERS = [
    (b"content-security-policy", NO_SCRIPT_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
]

PICTURE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}
}


class BytesResponse(Response):
    """A 200 response from ready bytes. It is quicker to build than Starlette's own."""

    background = None

    def __init__(self, body: bytes, headers: RawHeaders = (JSON_TYPE,)) -> None:
        self.body = body
        self.raw_headers = [*headers, (b"content-length", b"%d" % len(body))]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body})


class PacedResponse(Response):
    """A 200 response that may be large, and is sent only as fast as its client takes it.

    So the request lasts, and its memory is counted, for as long as the reply is held.
    """

    background = None

    def __init__(self, pieces: list[bytes], headers: RawHeaders = (JSON_TYPE,)) -> None:
        self._pieces = pieces
        self.raw_headers = [*headers, (b"content-length", b"%d" % sum(map(len, pieces)))]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        for body in _in_writes(self._pieces):
            async with asyncio.timeout(IDLE_SECONDS):
                await send({"type": "http.response.body", "body": body, "more_body": True})
            await asyncio.sleep(0)  # `send` does not yield while the client keeps up.
        await send({"type": "http.response.body", "body": b""})


def _in_writes(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, with small pieces joined and large ones cut."""
    pending = bytearray()
    for piece in pieces:
        for start in range(0, len(piece), _WRITE_BYTES):
            pending += piece[start : start + _WRITE_BYTES]
            if len(pending) >= _WRITE_BYTES:
                yield bytes(pending)
                pending.clear()
    yield bytes(pending)


def inert_response(body: bytes, media_type: str) -> Response:
    """A page, picture or text that shows users' text, and so may run no script and load nothing."""
    return PacedResponse([body], [(b"content-type", media_type.encode()), *_NO_SCRIPT_HEADERS])


def picture_response(picture: bytes, format: PictureFormat) -> Response:
    return inert_response(picture, MEDIA_TYPES[format])


def attachment(file_name: str) -> dict[str, str]:
    safe_name = re.sub(r"[^A-Za-z0-9._-]+", "_", file_name).lstrip("._-")
    return {"Content-Disposition": f'attachment; filename="{safe_name}"'}
