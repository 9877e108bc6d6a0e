"""A folder for one service's temporary files, which is cleared even after `kill -9`."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "tellwhy-scratch-"
_SECONDS_TO_TAKE_THE_LOCK = 1


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _clear_abandoned()
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as folder, FileLock(Path(folder, "lock")):
        yield Path(folder)


def _clear_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, or is another user's.
            if time.time() - folder.stat().st_mtime > _SECONDS_TO_TAKE_THE_LOCK:
                with FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(folder)
