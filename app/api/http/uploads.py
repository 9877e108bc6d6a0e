"""Saves an uploaded file to disk, whether it is sent as the body or in a multipart form."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from fastapi import Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from app.api.http.bodies import limit_idle_time
from app.api.http.context import RequestContext
from app.errors import Malformed
from app.runtime.scratch import scratch_file
from models.core.problems import Problem

FILE_SCHEMA = {"type": "string", "format": "binary"}
FILE_CONTENT = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": FILE_SCHEMA}, "required": ["file"]}
    },
    "application/octet-stream": {"schema": FILE_SCHEMA},
}


_Write = Callable[[bytes | memoryview], object]


class Upload(NamedTuple):
    path: Path
    name: str | None


@asynccontextmanager
async def uploaded_file(context: RequestContext) -> AsyncIterator[Upload]:
    """The multipart `file`, or else the body, in a temporary file."""
    limit_idle_time(context)
    with scratch_file(context.service.scratch) as file:
        name = await _receive(context.request, file.write)
        file.flush()
        yield Upload(Path(file.name), name)


async def _receive(request: Request, write: _Write) -> str | None:
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind.lower() == b"multipart/form-data":
        return await _MultipartForm(write).receive(request, parameters.get(b"boundary", b""))
    async for chunk in request.stream():
        write(chunk)
    return None


class _MultipartForm:
    """Streams a form's one file. Starlette's parser would copy it, and accept a truncated form."""

    def __init__(self, write: _Write) -> None:
        self._write = write
        self._headers = [[b"", b""]]
        self._name: bytes | None = None
        self._has_ended = False

    async def receive(self, request: Request, boundary: bytes) -> str | None:
        """Returns the file's name."""
        try:
            parser = MultipartParser(
                boundary,
                {
                    "on_header_field": lambda data, a, b: self._extend_header(0, data[a:b]),
                    "on_header_value": lambda data, a, b: self._extend_header(1, data[a:b]),
                    "on_header_end": lambda: self._headers.append([b"", b""]),
                    "on_headers_finished": self._begin_part,
                    "on_part_data": self._write_part,
                    "on_end": self._end,
                },
            )
            async for chunk in request.stream():
                parser.write(chunk)
        except FormParserError:
            raise _invalid_form() from None
        if not self._has_ended:
            raise _invalid_form()
        if self._name is None:
            raise _not_one_file()
        return "".join(filter(str.isprintable, self._name.decode(errors="replace")))[:200] or None

    def _extend_header(self, side: int, data: bytes) -> None:
        self._headers[-1][side] += data

    def _begin_part(self) -> None:
        headers = {name.lower(): value for name, value in self._headers}
        _, given = parse_options_header(headers.get(b"content-disposition"))
        if self._name is not None or given.get(b"name") != b"file" or b"filename" not in given:
            raise _not_one_file()
        self._name = given[b"filename"]

    def _write_part(self, data: bytes, start: int, end: int) -> None:
        self._write(memoryview(data)[start:end])

    def _end(self) -> None:
        self._has_ended = True


def _invalid_form() -> Malformed:
    return Malformed("invalid_form", "Send a whole multipart form with one `file`.")


def _not_one_file() -> Problem:
    message = "The form takes one file, named `file`; options go in the query."
    return Problem("invalid_request", message, ["file"])
