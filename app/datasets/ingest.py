"""A file or JSON rows in; stored parts and their description out."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from app.datasets.description import Description
from app.datasets.intake import Block, Intake
from app.datasets.model_schema import ModelSchema
from app.datasets.options import Limits, ReadOptions
from app.datasets.pipeline import ahead
from app.datasets.readers.formats import read_file
from app.datasets.readers.json_rows import read_rows
from app.datasets.survey import Survey

PutPart = Callable[[int, bytes], None]


def ingest(
    path: Path | str,
    options: ReadOptions,
    limits: Limits,
    put_part: PutPart,
    expected: ModelSchema | None = None,
    max_rows: int | None = None,
) -> Description:
    """Read a file of any format. `put_part` is called in order, on the calling thread."""
    file = Path(path)
    limits.enforce("max_upload_bytes", file.stat().st_size, "The file's size in bytes")
    new_intake = partial(Intake, options, limits, expected, max_rows)
    return _ingest(partial(read_file, file), new_intake, put_part)


def ingest_rows(rows: Sequence[Any], limits: Limits, put_part: PutPart) -> Description:
    """Read parsed JSON rows, all objects or all arrays. Every row and word is taken as it is."""
    options = ReadOptions.model_validate({"header": False, "merge_spellings": False})
    return _ingest(
        lambda intake: read_rows(iter(rows), intake),
        lambda: Intake(options, limits, keeps_marks=True),
        put_part,
    )


def _ingest(
    read: Callable[[Intake], Iterator[Block]], new_intake: Callable[[], Intake], put_part: PutPart
) -> Description:
    survey = Survey(new_intake())

    def surveyed(block: Block) -> Block:
        survey.add(block)
        return block

    for index, block in enumerate(ahead(surveyed, read(survey.intake), in_turn=True)):
        put_part(index, block.part.data)
    if unsettled := survey.unsettled():
        survey = Survey(new_intake(), unsettled)
        for block in read(survey.intake):
            survey.add(block)
    return survey.describe()
