"""Files on their way to disk, sent as the body or in a form."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, NamedTuple

from fastapi import Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from app.api.bodies import limit_silence
from app.api.call import Call
from app.errors import Malformed
from models.core.problems import Problem

FILE_SCHEMA = {"type": "string", "format": "binary"}
FILE_CONTENT = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": FILE_SCHEMA}, "required": ["file"]}
    },
    "application/octet-stream": {"schema": FILE_SCHEMA},
}


class Upload(NamedTuple):
    path: Path
    name: str | None


@asynccontextmanager
async def uploaded_file(call: Call) -> AsyncIterator[Upload]:
    """The multipart `file`, or else the body, in a temporary file."""
    limit_silence(call)
    request, name = call.request, None
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    with tempfile.NamedTemporaryFile(dir=call.service.scratch) as file:
        if kind.lower() == b"multipart/form-data":
            name = await _Form(file).receive(request, parameters.get(b"boundary", b""))
        else:
            async for chunk in request.stream():
                file.write(chunk)
        file.flush()
        yield Upload(Path(file.name), name)


class _Form:
    """Starlette's own would write the file twice, and accept a form that was cut short."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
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
                    "on_part_data": self._write,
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

    def _write(self, data: bytes, start: int, end: int) -> None:
        self._file.write(memoryview(data)[start:end])

    def _end(self) -> None:
        self._has_ended = True


def _invalid_form() -> Malformed:
    return Malformed("invalid_form", "Send a whole multipart form with one `file`.")


def _not_one_file() -> Problem:
    message = "The form takes one file, named `file`; options go in the query."
    return Problem("invalid_request", message, ["file"])
