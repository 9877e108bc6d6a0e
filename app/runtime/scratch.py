"""A folder for one service's temporary files. After `kill -9`, the next start clears it."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from app.errors import Unavailable


@contextmanager
def scratch_folder(parent: Path | None = None, prefix: str = "tellwhy-scratch-") -> Iterator[Path]:
    """A new folder in `parent`, which by default is the system's temporary folder."""
    parent = parent or Path(tempfile.gettempdir())
    for abandoned in parent.glob(f"{prefix}*"):
        with suppress(OSError), _locked(abandoned):  # Unless it is in use, or another user's.
            shutil.rmtree(abandoned)
    new = Path(tempfile.mkdtemp(prefix=f".{prefix}", dir=parent))
    with _locked(new, fcntl.LOCK_SH):
        # Hidden until now, or a service that starts beside this one could think it abandoned.
        folder = new.rename(new.with_name(new.name.removeprefix(".")))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def scratch_file(folder: Path) -> Iterator[IO[bytes]]:
    """A temporary file in a scratch folder, which is made again if a cleaner has removed it."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"Another user has made {folder}")
    # A folder that was made again has lost the service's lock.
    with (
        _locked(folder, fcntl.LOCK_SH),
        tempfile.NamedTemporaryFile(dir=folder, delete=False) as file,
    ):
        path = Path(file.name)
        try:
            yield file
        except Exception as error:
            if path.exists():
                raise
            message = "The temporary folder was cleaned meanwhile; nothing was kept. Try again."
            raise Unavailable("interrupted", message) from error
        finally:
            path.unlink(missing_ok=True)


@contextmanager
def _locked(folder: Path, kind: int = fcntl.LOCK_EX | fcntl.LOCK_NB) -> Iterator[None]:
    """A folder in use has a shared lock, and clearing one takes an exclusive lock."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)
