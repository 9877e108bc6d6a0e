"""A blob as a file, of which only a chunk or two are in memory at a time."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any, cast

from app.registry.blobs import Blob

_CHUNK_BYTES = 4 << 20
"""Stored files are cut at this size, so it cannot change without a migration."""


def write_file(blob: Blob, write: Callable[[IO[bytes]], object]) -> int:
    """Call `write` with a file that stores into the blob. Returns the size in bytes."""
    with ThreadPoolExecutor(1) as pool:
        writer = _BlobWriter(blob, pool)
        write(cast(IO[bytes], writer))
        writer.put_chunk().result()
    return writer.tell()


def open_file(blob: Blob, size_bytes: int) -> IO[bytes]:
    return io.BufferedReader(_BlobReader(blob, size_bytes))


def file_chunks(blob: Blob, size_bytes: int) -> Iterator[bytes]:
    return map(blob.get, range(-(-size_bytes // _CHUNK_BYTES)))


class _BlobWriter(io.RawIOBase):
    """Buffers the next chunk while one is being stored."""

    def __init__(self, blob: Blob, pool: ThreadPoolExecutor) -> None:
        self._blob, self._pool = blob, pool
        self._storing: Future[None] = pool.submit(lambda: None)
        self._pending = bytearray()
        self._position = self._size = 0

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        self._size += (size := len(rest))
        while rest:
            room = _CHUNK_BYTES - len(self._pending)
            self._pending += rest[:room]
            rest = rest[room:]
            if len(self._pending) == _CHUNK_BYTES:
                self.put_chunk()
        return size

    def tell(self) -> int:
        return self._size

    def put_chunk(self) -> Future[None]:
        if self._pending:
            self._storing.result()
            self._storing = self._pool.submit(self._blob.put, self._position, self._pending)
            self._position, self._pending = self._position + 1, bytearray()
        return self._storing


class _BlobReader(io.RawIOBase):
    def __init__(self, blob: Blob, size_bytes: int) -> None:
        self._blob, self._size, self._offset = blob, size_bytes, 0
        self._position, self._chunk = -1, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = max(offset + (0, self._offset, self._size)[whence], 0)
        return self._offset

    def readinto(self, target: Any) -> int:
        if self._offset >= self._size:
            return 0
        position, start = divmod(self._offset, _CHUNK_BYTES)
        if position != self._position:
            self._position, self._chunk = position, self._blob.get(position)
        data = memoryview(self._chunk)[start : start + len(target)]
        target[: len(data)] = data
        self._offset += len(data)
        return len(data)
