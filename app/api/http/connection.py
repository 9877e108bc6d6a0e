"""uvicorn's HTTP protocol, changed to send each small reply in one write.

uvicorn writes a reply's head and its body separately, and each write is a system call that wakes
the client. Joining them answers about a sixth more one-row predictions a second, which the lead
over other servers depends on. The base class is internal, so pyproject.toml bounds uvicorn.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_BUFFER_BYTES = 16 << 10


class _BufferedTransport:
    """Holds small writes until the event loop has dealt with every request that is ready."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._buffer = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if len(self._buffer) + len(data) > _MAX_BUFFER_BYTES:
            self._flush()
            self._transport.write(data)
            return
        if not self._buffer:
            self._call_soon(self._flush)
        self._buffer += data

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._buffer and not self.is_closing():
            self._transport.write(self._buffer)
        self._buffer = b""


class BufferedHttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _BufferedTransport(transport)))
