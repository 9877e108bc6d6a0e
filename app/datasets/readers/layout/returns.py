"""Tells a carriage return inside an unquoted cell from one that ends a line.

The CSV parser ends a row at either. Here, the rows that it made of one line are its `pieces`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from app.datasets.context import Line
from models.core.problems import Problem


def has_lone_returns(lines: Sequence[str]) -> bool:
    return any(line[-1:] == "\r" for line in lines)


def rejoined_head(rows: Sequence[Line], lines: Sequence[str]) -> list[Line]:
    """A file's first rows, whose width is not known yet, with such cells put together again."""
    groups = list(_pieces_by_line(rows, lines, 1))
    width = _likely_width(groups) if len(groups) > 1 else None
    return [row for pieces in groups for row in (_as_one_row(pieces, width) or pieces)]


def rejoined(rows: Iterable[Line], lines: Sequence[str], first: int, width: int) -> Iterator[Line]:
    """The rows of `lines`, which start at line `first`, with such cells put together again."""
    for pieces in _pieces_by_line(rows, lines, first):
        widths = _widths(pieces)
        if len(widths) < 2 or min(widths) >= width > 1:
            yield from pieces
        elif width > 1 and (row := _as_one_row(pieces, width)):
            yield from row
        else:
            raise Problem(
                "ragged_row",
                f"Line {pieces[0].number} holds a carriage return, which may end a row or be part "
                "of a cell. Put quotes around that cell, or end all lines in the same way.",
            )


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


def _likely_width(groups: list[list[Line]]) -> int | None:
    """That of the lines in one piece; else of the first line, unless its pieces look like rows."""
    whole = Counter(_joined_width(pieces) for pieces in groups if len(_widths(pieces)) == 1)
    del whole[1]
    if whole:
        return whole.most_common(1)[0][0]
    top = groups[0]
    starts_at_delimiter = any(cells[:1] == [""] for _, cells in top[1:])
    return _joined_width(top) if starts_at_delimiter or len({*_widths(top)}) > 1 else None
