"""Where the table starts in a file or a sheet, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from app.datasets.context import Heading, Line, ReadContext, Row, is_blank
from app.datasets.model_schema import name_key
from app.datasets.options import LINES_REMEDY, SPACES
from app.datasets.readers.layout.header import ColumnSample, filled, has_repeats
from models.core.problems import Problem

_MAX_TITLES = 100


class TableLayout(NamedTuple):
    start: int
    """The line on which the data starts."""
    width: int
    header: Row | None
    columns: ColumnSample

    @property
    def lines_remedy(self) -> str:
        """The end of a refusal, in case the file is plain texts and no table."""
        return LINES_REMEDY if any(map(self.columns.holds_texts, range(self.width))) else ""


def find_layout(head: Sequence[Line], context: ReadContext) -> TableLayout:
    """Find the titles and the header in the first rows, and set `context.headings`."""
    options = context.options
    stripped = (Line(number, [cell.strip() for cell in cells]) for number, cells in head)
    lines = [line for line in stripped if not is_blank(line.cells)]
    if not lines:
        raise Problem("no_rows", "There are no rows of data to read.")
    context.check_width(max(len(line.cells) for line in lines))
    titles = 0 if options.skip_rows is not None else _count_titles(lines, context)
    if titles:
        skipped = context.locate([line.number for line in lines[:titles]])
        message = f"Skipped {skipped} above the table. Set skip_rows if it starts elsewhere."
        context.warn("skipped_title", message)
    first, *rest = lines[titles:]
    context.reading.skip_rows = first.number - 1
    columns = ColumnSample([line.cells for line in rest])
    width = max(_modal_width([len(line.cells) for line in rest]), len(first.cells))
    context.reading.header = _has_header(first, columns, context)
    if not context.reading.header:
        width = max(width, *(len(line.cells) for line in lines[titles:][:3]))
        context.headings = [Heading() for _ in range(width)]
        return TableLayout(first.number, width, None, columns)
    if options.header_rows is None and not context.expected:
        _refuse_taller_header(lines[max(titles - 1, 0) : titles], first, rest, context)
    more = (options.header_rows or 1) - 1
    names = _joined([first.cells, *(line.cells for line in rest[:more])])
    if any(any(line.cells[len(names) : width]) for line in rest[more:]):
        is_first = len(names) == width - 1 and _has_row_names(rest[more:], width)
        context.warn(
            "short_header",
            f"The header names {len(names)} of {width} columns, and was read as leaving out "
            f"the {'first' if is_first else 'last'}. If that is wrong, name every column.",
        )
        names = ["", *names] if is_first else names
    width = max(width, len(names))
    context.headings = [Heading(name) for name in names + [""] * (width - len(names))]
    last = lines[titles:][: more + 1][-1]
    breaks = sum(len(re.findall("\r\n|\r|\n", cell)) for cell in dict(head)[last.number])
    start = last.number + 1 + (breaks if context.unit == "line" else 0)
    return TableLayout(start, width, first.cells, columns)


def _modal_width(counts: list[int]) -> int:
    """The commonest count, leaving aside lines of one cell where there are others."""
    widths = Counter(count for count in counts if count > 1)
    return max(widths, key=lambda count: (widths[count], count), default=1)


def _count_titles(lines: list[Line], context: ReadContext) -> int:
    """Leading rows that are much emptier than the table's, and do not look like its data."""
    rows = [line.cells for line in lines]
    width = _modal_width([len(row) for row in rows])
    usual = _modal_width([filled(row) for row in rows])
    columns = ColumnSample(rows[len(rows) // 2 :])
    full = next((index for index, row in enumerate(rows) if filled(row) >= usual), 0)
    top = columns.votes(rows[full])
    for count, (row, below) in enumerate(pairwise(rows[: _MAX_TITLES + 1])):
        if width == 1 or _names_expected(row, context):
            return count
        votes = columns.votes(row)
        is_data = len(row) == width and (votes.numbers or votes.familiar or context.expected)
        is_data = is_data and not votes.words_over_numbers and columns.judge(below) != (True, True)
        # A table's index column has no name, so ",value" is a header.
        is_sparse = filled(row) * 2 <= usual and (bool(row[0]) or usual > 2 or not below[0])
        is_above_header = (
            count < full and not top.numbers and top.words_over_numbers > (len(row) == width)
        )
        if not (
            _is_comment(lines[count:], width, columns, context)
            or ((is_sparse or is_above_header) and not is_data)
        ):
            return count
    return len(rows) - 1 if len(rows) <= _MAX_TITLES else 0


def _is_comment(lines: list[Line], width: int, columns: ColumnSample, context: ReadContext) -> bool:
    """Whether the first line is a comment, a phrase split at spaces, or apart from the header."""
    (number, row), (next_number, below) = lines[:2]
    if row[0].startswith(("#", "```")) and (len(row) != width or filled(row) == 1):
        return True
    if context.reading.delimiter == SPACES and all(len(row) > len(cells) for _, cells in lines[1:]):
        return True
    votes = columns.votes(below)
    is_header = votes.words_over_numbers > 0 and not (votes.numbers or votes.familiar)
    return is_header and filled(below) == width and next_number > number + 1 and below != row


def _names_expected(row: Row, context: ReadContext) -> bool:
    if not (expected := context.expected):
        return False
    matches = len(set(map(name_key, row)) & set(map(name_key, expected.columns)))
    return matches * 2 >= min(filled(row), len(expected.features))


def _has_header(first: Line, columns: ColumnSample, context: ReadContext) -> bool:
    options = context.options
    if options.header is not None:
        return options.header
    if options.header_rows or _names_expected(first.cells, context):
        return True
    if context.expected:
        votes = columns.votes(first.cells)
        return votes.words_over_numbers > votes.numbers + votes.familiar
    verdict, is_sure = columns.judge(first.cells)
    if not is_sure:
        context.warn(
            "header_guessed",
            f"Little shows whether {context.locate([first.number])} names the columns. It was "
            f"read as {'names' if verdict else 'data'}; if that is wrong, set "
            f"header={'false' if verdict else 'true'}.",
        )
    return verdict


def _refuse_taller_header(
    above: list[Line], first: Line, rest: list[Line], context: ReadContext
) -> None:
    columns = ColumnSample([line.cells for line in rest[2:]])
    extra = 0
    for line in rest[:3]:
        if line.cells == first.cells or not columns.continues_header(line.cells, first.cells):
            break
        extra += 1
    groups = [line for line in above if has_repeats(first.cells) and filled(line.cells) > 1]
    if tall := [*groups, first, *rest[:extra]][1:]:
        top = (groups or [first])[0].number
        raise Problem(
            "ambiguous_header",
            f"The header seems to take several rows, {context.unit}s {top} to {tall[-1].number}. "
            f"Set skip_rows={top - 1} and header_rows={len(tall) + 1} to join them into names, "
            "or header_rows=1 if only the first is the header.",
        )


def _joined(rows: list[Row]) -> Row:
    """Names from a header's rows. In upper rows, a name also covers the blanks to its right."""
    for upper, lower in pairwise(rows):
        upper += [""] * (len(lower) - len(upper))
        for index in range(1, len(lower)):
            if lower[index] and not upper[index]:
                upper[index] = upper[index - 1]
    columns = zip_longest(*rows, fillvalue="")
    return [" ".join(" ".join(dict.fromkeys(cells)).split()) for cells in columns]


def _has_row_names(lines: list[Line], width: int) -> bool:
    """Whether the first column is unique, like the row names that R writes with no header cell."""
    rows = [line.cells for line in lines if len(line.cells) == width]
    return len({row[0] for row in rows}) == len(rows)
