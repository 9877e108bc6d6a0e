"""A progress bar on standard error, for terminals and notebooks."""

import sys
from typing import Self

_BAR_WIDTH = 30
_LINE_WIDTH = 60


def is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


class ProgressBar:
    """One line that is redrawn in place, and wiped at the end."""

    def __init__(self, is_shown: bool) -> None:
        self._is_shown = is_shown

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._write(f"\r{'':{_LINE_WIDTH}}\r")

    def show(self, title: str, share: float) -> None:
        line = f"{title:<12} [{'#' * int(share * _BAR_WIDTH):-<{_BAR_WIDTH}}] {share:4.0%}"
        self._write(f"\r{line:{_LINE_WIDTH}}")

    def _write(self, text: str) -> None:
        if self._is_shown:
            print(text, end="", file=sys.stderr, flush=True)
