"""Responses that FastAPI does not build for us."""

import re
from collections.abc import Sequence
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.reports.kinds import MEDIA_TYPES, PictureFormat

JSON_TYPE = (b"content-type", b"application/json")

# A page or picture shows users' text, so it must not run scripts or load anything.
NO_SCRIPT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}
PICTURE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}
}


class BytesResponse(Response):
    """A 200 response from ready bytes. It is quicker to build than Starlette's own."""

    background = None

    def __init__(self, body: bytes, headers: Sequence[tuple[bytes, bytes]] = (JSON_TYPE,)) -> None:
        self.body = body
        self.raw_headers = [*headers, (b"content-length", b"%d" % len(body))]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body})


def picture_response(picture: bytes, format: PictureFormat) -> Response:
    return Response(picture, headers=NO_SCRIPT_HEADERS, media_type=MEDIA_TYPES[format])


def attachment(file_name: str) -> dict[str, str]:
    safe_name = re.sub(r"[^A-Za-z0-9._-]+", "_", file_name).lstrip("._-")
    return {"Content-Disposition": f'attachment; filename="{safe_name}"'}
