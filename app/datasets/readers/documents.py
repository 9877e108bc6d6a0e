"""Files that are not tables: a text, or a picture drawn in lines of 0 and 1."""

from collections.abc import Iterator
from pathlib import Path

from app.datasets.context import Block, Heading, Line, ReadContext, in_blocks
from app.datasets.model_schema import name_key
from app.datasets.options import Format
from app.datasets.readers.layout.dialect import sniff, split_lines
from models.core.problems import Problem

_HEAD_BYTES = 1 << 20


def bitmap_lines(text: str) -> list[str] | None:
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    is_even = len(lines) > 1 and len(lines[0]) > 1 and len(set(map(len, lines))) == 1
    return lines if is_even and not "".join(lines).strip("01") else None


def pixel_headings(count: int, context: ReadContext) -> list[Heading]:
    context.check_width(count)
    return [Heading(f"pixel_{n}", "number") for n in range(1, count + 1)]


def document_format(head: str, context: ReadContext) -> Format | None:
    """`text` or `bitmap` if the file is one such input for the expected model; else None."""
    options, expected = context.options, context.expected
    if not expected or options.delimiter or options.header is not None:
        return None
    if len(expected.features) > 1:
        is_drawn = all(feature.name.startswith("pixel_") for feature in expected.features)
        return "bitmap" if is_drawn and not "".join(head.split()).strip("01") else None
    if expected.features[0].type != "text" or not head.strip():
        return None
    lines = split_lines(head.strip().encode())[:20]
    dialect = sniff(lines, context)
    rows = [row.cells for row in dialect.head(lines)] or [[]]
    named = name_key(expected.features[0].name) in map(name_key, rows[0])
    widths = {len(row) for row in rows[:-1] or rows if row}
    is_even = widths == {len(expected.columns)} != {1}
    # Prose holds commas, but seldom after the first word of each of several lines.
    is_labelled = len(rows) > 2 and all(any(" " not in c.strip() for c in row) for row in rows)
    return None if named or (is_even and (dialect.delimiter == "\t" or is_labelled)) else "text"


def read_text(path: Path, context: ReadContext) -> Iterator[Block]:
    text = _whole_text(path, context)
    context.headings = [text_heading(context)]
    if context.options.format is None and "\n" in text:
        message = "The whole file was read as one text. Set format=lines if each line is one."
        context.warn("one_text", message)
    return in_blocks([Line(1, [text])] if text else [])


def read_lines(path: Path, context: ReadContext) -> Iterator[Block]:
    context.unit = "line"
    context.headings = [text_heading(context)]
    with path.open("rb") as start:
        # Where lines end in LF or CRLF, a carriage return alone is part of a text.
        newline = "\n" if b"\n" in start.read(_HEAD_BYTES)[:-1] else None
    with path.open(encoding="utf-8-sig", newline=newline) as file:
        # A line that is cut here is over the limit on a cell's length.
        lines = iter(lambda: file.readline(2 * context.limits.max_cell_characters), "")
        texts = enumerate(map(str.strip, lines), 1)
        yield from in_blocks(Line(number, [text]) for number, text in texts if text)


def read_bitmap(path: Path, context: ReadContext) -> Iterator[Block]:
    lines = bitmap_lines(_whole_text(path, context))
    if lines is None:
        raise Problem("invalid_bitmap", "A bitmap is lines of 0 and 1, all of the same length.")
    pixels = list("".join(lines))
    if context.expected:
        count = sum(name.startswith("pixel_") for name in context.expected.columns)
        if len(pixels) != count:
            raise Problem(
                "invalid_bitmap",
                f"The bitmap has {len(lines)} lines of {len(lines[0])} pixels, but the model was "
                f"trained on {count:,} pixels. Draw it at the same size.",
            )
    context.headings = pixel_headings(len(pixels), context)
    return in_blocks([Line(1, pixels)])


def _whole_text(path: Path, context: ReadContext) -> str:
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(context.limits.max_cell_characters + 1)
    context.limits.enforce("max_cell_characters", len(text), "The length of the text")
    return text.strip()


def text_heading(context: ReadContext) -> Heading:
    features = context.expected.features if context.expected else ()
    return Heading(features[0].name if len(features) == 1 else "text", "text")
