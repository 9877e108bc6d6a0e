"""Lets one process read a file while another still writes it. The writer holds a lock meanwhile."""

import fcntl
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

_POLL_SECONDS = 0.003


@contextmanager
def arriving(file: IO[bytes]) -> Iterator[None]:
    fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield
        file.flush()
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)


def is_whole(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def wait_for(file: IO[bytes], size: float = math.inf) -> None:
    """Until the file has that many bytes, or is whole."""
    while os.fstat(file.fileno()).st_size < size and not is_whole(file):
        time.sleep(_POLL_SECONDS)
