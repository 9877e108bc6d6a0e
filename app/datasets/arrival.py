"""Lets one process read a file while another still writes it. The writer holds a lock meanwhile."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

_POLL_SECONDS = 0.003
_PATIENCE_SECONDS = 0.3


class Stalled(Exception):
    """The file grows so slowly that its reader is better used for other work."""


@contextmanager
def arriving(file: IO[bytes]) -> Iterator[None]:
    fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield
        file.flush()
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)


def wait_for(file: IO[bytes], size: int) -> None:
    """Until the file has that many bytes, or is whole."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while os.fstat(file.fileno()).st_size < size:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return
        if time.monotonic() > deadline:
            raise Stalled
        time.sleep(_POLL_SECONDS)
