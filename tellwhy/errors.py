"""The client's exceptions, and the service's warnings as Python's."""

import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence

from tellwhy.replies import FieldError, Job, Notice

PROMOTING_REQUEST = r'PUT \{"version": (\d+)\} to /v1/models/([\w-]+)/aliases/live'
"""How the service tells a caller to make a new version live."""


class TellwhyError(Exception):
    """`code` is stable, and `message` names the cause and the remedy."""

    def __init__(
        self,
        code: str,
        message: str,
        status: int | None = None,
        errors: Sequence[FieldError] = (),
        request_id: str | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message
        self.status, self.errors, self.request_id = status, errors, request_id

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


class Refused(TellwhyError):
    """The service answered with an error, which trying again would not change."""


class Busy(TellwhyError):
    """The service still answered 429 or 503 when the time for retries was over."""


class Unreachable(TellwhyError):
    """Nothing answered, or something that is not Tellwhy did."""


class JobFailed(TellwhyError):
    """A job failed, or was cancelled."""

    job: Job


class JobInterrupted(KeyboardInterrupt):
    """Ctrl-C while a job ran. `job` is its state after it was told to stop."""

    job: Job


class TellwhyWarning(UserWarning):
    """A warning from the service."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


def condensed(notices: Iterable[Notice]) -> Iterator[Notice]:
    """A reply warns of up to 100 cells, one by one. Here each column's first stands for them."""
    groups: dict[object, list[Notice]] = {}
    for position, notice in enumerate(notices):
        match notice.get("loc"):
            case ["rows", _, column]:
                groups.setdefault((notice["code"], column), []).append(notice)
            case _:
                groups[position] = [notice]
    for first, *others in groups.values():
        more = f" The same goes for {len(others)} more of its values." if others else ""
        yield first | {"message": first["message"] + more}


def warn(notice: Notice) -> None:
    """Issue a `TellwhyWarning` that points to the line which called the client."""
    level = 1
    while sys._getframe(level - 1).f_globals.get("__name__", "").startswith("tellwhy."):
        level += 1
    message = re.sub(PROMOTING_REQUEST, r'call client.promote("\2", \1)', notice["message"])
    warnings.warn(TellwhyWarning(notice["code"], message), stacklevel=level)
