"""Tells a carriage return inside an unquoted cell from one that ends a line.

The CSV parser ends a row at either. Here, the rows that it made of one line are its `pieces`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from app.datasets.context import Line
from app.datasets.readers.layout.table_start import TableLayout
from models.core.problems import Problem


def has_lone_returns(lines: Sequence[str]) -> bool:
    return any(line[-1:] == "\r" for line in lines)


def rejoined_head(rows: Sequence[Line], lines: Sequence[str]) -> list[Line]:
    """A file's first rows, whose width is not known yet, with such cells put together again."""
    groups = list(_pieces_by_line(rows, lines, 1))
    # `paste` leaves a carriage return before a delimiter in every line of files that end in CRLF.
    is_pasted = len(groups) > 1 and all(map(_splits_at_delimiter, groups[:2]))
    width = _usual_width(groups) or (_joined_width(groups[0]) if is_pasted else None)
    head: list[Line] = []
    has_table_begun = is_pasted
    for pieces in groups:
        # A single cell beside the header is a title or a note, and no part of a name.
        may_join = has_table_begun or width not in _widths(pieces)
        head += (may_join and _as_one_row(pieces, width)) or pieces
        has_table_begun |= _joined_width(pieces) == width
    return head


def rejoined(
    rows: Iterable[Line], lines: Sequence[str], first: int, layout: TableLayout, doubtful: list[int]
) -> Iterator[Line]:
    """The rows of `lines`, which start at line `first`, with such cells put together again.

    A row is added to `doubtful` if it would be whole without the cells that were joined to it.
    """
    width = layout.width
    for pieces in _pieces_by_line(rows, lines, first):
        widths = _widths(pieces)
        if len(widths) < 2 or min(widths) >= width > 1:
            yield from pieces
        elif width > 1 and (row := _as_one_row(pieces, width)) and _is_plausible(row[0], layout):
            if width in widths and not _splits_at_delimiter(pieces):
                doubtful.append(row[0].number)
            yield from row
        else:
            raise Problem(
                "ragged_row",
                f"Line {pieces[0].number} holds a carriage return, which may end a row or be part "
                "of a cell. Put quotes around that cell, or end all lines in the same way.",
            )


def _is_plausible(row: Line, layout: TableLayout) -> bool:
    """Only a text runs over several lines. At either end of a row, the rest may be a note."""
    first, last = row.cells[0].rstrip("\r"), row.cells[-1]
    ends = {0: first, layout.width - 1: last}
    return all(layout.columns.holds_texts(index) for index, cell in ends.items() if "\r" in cell)


def _pieces_by_line(rows: Iterable[Line], lines: Sequence[str], first: int) -> Iterator[list[Line]]:
    pieces: list[Line] = []
    for row in rows:
        if pieces and not lines[row.number - first - 1].endswith("\r"):
            yield pieces
            pieces = []
        pieces.append(row)
    if pieces:
        yield pieces


def _widths(pieces: list[Line]) -> list[int]:
    return [len(cells) for _, cells in pieces if cells]


def _joined_width(pieces: list[Line]) -> int:
    return 1 + sum(width - 1 for width in _widths(pieces))


def _as_one_row(pieces: list[Line], width: int | None) -> list[Line]:
    """The pieces as one row if that has this width, and otherwise nothing."""
    if len(_widths(pieces)) < 2 or _joined_width(pieces) != width:
        return []
    fragments: list[list[str]] = [[]]
    for _, cells in pieces:
        start, *others = cells or [""]
        fragments[-1].append(start)
        fragments += ([cell] for cell in others)
    return [Line(pieces[0].number, [*map("\r".join, fragments)])]


def _usual_width(groups: list[list[Line]]) -> int | None:
    """That of the lines in one piece."""
    whole = Counter(_joined_width(pieces) for pieces in groups if len(_widths(pieces)) == 1)
    del whole[1]
    return max(whole, key=whole.__getitem__, default=None)


def _splits_at_delimiter(pieces: list[Line]) -> bool:
    return any(cells[:1] == [""] for _, cells in pieces[1:])
