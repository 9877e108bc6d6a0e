"""A folder for one service's temporary files. After `kill -9`, the next start clears it."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "tellwhy-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    for abandoned in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _locked(abandoned):  # Unless it is in use, or another user's.
            shutil.rmtree(abandoned)
    new = Path(tempfile.mkdtemp(prefix=f".{_PREFIX}"))
    with _locked(new):
        # Hidden until now, or a service that starts beside this one could think it abandoned.
        folder = new.rename(new.with_name(new.name.removeprefix(".")))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
