"""The Python client for a command: its errors become messages and exit codes."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from app.cli import display
from app.cli.remedies import in_flags
from tellwhy import Busy, Client, Dataset, TellwhyError, Unreachable
from tellwhy.errors import JobInterrupted

REFUSED = 1
UNREACHABLE = 3

_RETRY_SECONDS = 15


@contextmanager
def client_or_exit(url: str) -> Iterator[Client]:
    try:
        with Client(
            url,
            retry_seconds=_RETRY_SECONDS,
            on_warning=display.show_warning,
            on_upload=_show_upload,
        ) as client:
            yield client
    except TellwhyError as error:
        for message in [each["msg"] for each in error.errors] or [error.message]:
            display.note(f"Error: {in_flags(message)}")
        may_pass = isinstance(error, Busy | Unreachable)
        raise typer.Exit(UNREACHABLE if may_pass else REFUSED) from None
    except JobInterrupted as interruption:
        has_stopped = interruption.job["status"] == "cancelled"
        display.note("Cancelled." if has_stopped else "The job had ended; see `tellwhy jobs`.")
        raise typer.Exit(REFUSED) from None
    except BrokenPipeError:
        raise  # Such as `| head`, which Typer ends quietly.
    except OSError as error:
        raise typer.BadParameter(str(error)) from None


def _show_upload(dataset: Dataset) -> None:
    sizes = {"row": dataset.row_count, "column": len(dataset.columns)}
    counts = (f"{size:,} {noun}{'s' * (size != 1)}" for noun, size in sizes.items())
    display.note(f"{dataset.name}: {', '.join(counts)}")
