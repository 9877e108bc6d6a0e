"""What every reader is given (a `ReadContext`), and what it yields (`Block`s of rows)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple

from app.datasets.description import DetectedOptions
from app.datasets.model_schema import ModelSchema
from app.datasets.options import Limits, ReadOptions
from app.datasets.storage import parts
from app.datasets.storage.parts import Part
from models.core.data.table import FeatureType
from models.core.problems import Notice, Problem

Row = list[str]

HEAD_ROWS = 300
"""How many rows decide a file's delimiter and layout."""


class Line(NamedTuple):
    number: int
    """Where the row starts in the file, from 1."""
    cells: Row


class Block(NamedTuple):
    part: Part
    lines: Sequence[int]
    """Where each row starts in the file, from 1."""


@dataclass
class Heading:
    name: str = ""
    type: FeatureType | None = None
    """Set where the format declares it."""
    origin: Literal["text", "strings", "typed"] = "text"
    """`text` if the format has no types (CSV); else whether it stores the cells as strings."""


@dataclass
class ReadContext:
    """The state of one pass over one file. The reader fills in `headings` and what follows it."""

    options: ReadOptions
    limits: Limits
    expected: ModelSchema | None = None
    """Set when the file is read for a trained model."""
    max_rows: int | None = None
    keeps_markers: bool = False
    """Whether NA, ? and the like are values in a column of strings."""
    headings: list[Heading] = field(default_factory=list)
    reading: DetectedOptions = field(default_factory=lambda: DetectedOptions(format="json"))
    warnings: list[Notice] = field(default_factory=list)
    unit: Literal["line", "row"] = "row"
    """What the numbers in `Block.lines` count."""

    def warn(self, code: str, message: str, column: str | None = None) -> None:
        notice = Notice(code=code, message=message)
        if column is not None:
            notice["loc"] = ["columns", column]
        self.warnings.append(notice)

    def check_width(self, width: int) -> None:
        self.limits.enforce("max_columns", width, "The number of columns")

    def check_unpacked(self, size: int) -> None:
        self.limits.enforce("max_unpacked_bytes", size, "The unpacked size in bytes")

    def locate(self, numbers: Sequence[int]) -> str:
        """Row numbers for a message: "line 3", or "lines 3, 4, 5, 6, 7 and 2 more"."""
        more = f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else ""
        plural = "s" if len(numbers) > 1 else ""
        return f"{self.unit}{plural} {', '.join(map(str, numbers[:5]))}{more}"


def in_blocks(lines: Iterable[Line]) -> Iterator[Block]:
    """Rows of one width, as blocks of a few MB."""
    rest = iter(lines)
    for first in rest:
        numbers: list[int] = []
        rows = _for_one_part(chain([first], rest), numbers)
        yield Block(Part.of_rows(rows, len(first.cells)), numbers)


def _for_one_part(lines: Iterator[Line], numbers: list[int]) -> Iterator[Row]:
    """Yield rows until a part is full, and append their line numbers to `numbers`."""
    size = 0
    for number, cells in lines:
        numbers.append(number)
        yield cells
        # Counting a cell as several bytes bounds the memory of many short ones.
        size += len("".join(cells)) + 4 * len(cells)
        if size >= parts.PART_BYTES:
            return


def is_blank(cells: Row) -> bool:
    """Whether a row is empty, or only a ruled line."""
    text = "".join(cells).strip()
    return not text or ("---" in text and not text.strip("-+: "))


def unreadable(kind: str, reason: object) -> Problem:
    cause = str(reason).partition("\n")[0].rstrip(".")[:200]
    return Problem(
        "unreadable_file", f"This cannot be read as {kind}: {cause}. Save or export it again."
    )
