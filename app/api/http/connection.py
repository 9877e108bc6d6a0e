"""uvicorn's HTTP protocol, changed to decline upgrades and to send each small reply in one write.

uvicorn writes a reply's head and its body separately, and each write is a system call that wakes
the client. Joining them answers about a sixth more one-row predictions a second, which the lead
over other servers depends on. The base class is internal, so pyproject.toml bounds uvicorn.
"""

import asyncio
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_BUFFER_BYTES = 16 << 10
_INVALID = "Invalid HTTP request received."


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

    def data_received(self, data: bytes | memoryview) -> None:
        self._unset_keepalive_if_required()
        try:
            while True:
                try:
                    return self.parser.feed_data(data)
                except httptools.HttpParserUpgrade as offer:
                    data = memoryview(data)[offer.args[0] :]
                if not self._should_upgrade():
                    return None
                self._decline_upgrade()
        except httptools.HttpParserError:
            self.logger.warning(_INVALID)
            self.send_400_response(_INVALID)

    def _should_upgrade(self) -> bool:
        """When this is true, the base class leaves an offer of an upgrade to `data_received`."""
        return self.parser.get_method() != b"CONNECT"

    def _decline_upgrade(self) -> None:
        """Parse the request's head again without `Upgrade`, which makes httptools skip the body.

        Java's HttpClient offers HTTP/2 in this way on every request. RFC 9110 lets us ignore it.
        """
        version = self.parser.get_http_version().encode()
        lines = [b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)]
        lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        # As the base class does.
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
        self.parser.feed_data(b"\r\n".join([*lines, b"", b""]))
