"""JSON: an array of rows, an object that holds one, or one row per line."""

import json
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path
from types import NoneType
from typing import Any

import polars as pl
from pydantic_core import from_json

from app.datasets.context import Block, Heading, ReadContext
from app.datasets.readers.decoding import undecodable
from app.datasets.readers.layout.header import is_word
from app.datasets.storage import parts
from app.datasets.storage.parts import Part
from models.core.data.labels import label_text
from models.core.problems import Problem

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_ARRAY_OF_ROWS = re.compile(r'\s*(\{\s*"rows"\s*:\s*)?\[\s*(?=[\[{\]])')
_AFTER_ROW = re.compile(r"\s*(?:,\s*)?")
_BETWEEN_ITEMS = re.compile(r"(?<=[\]}])\s*,\s*(?=[\[{])")
_BETWEEN_LINES = re.compile(r"\n(?=[\[{])")
_BULK_CHARACTERS = 1 << 16
_CELL_BYTES = 16
_SAMPLE_ROWS = 100
_BATCH_ROWS = 500
_NESTED = (list, dict)


def read_json(path: Path, context: ReadContext) -> Iterator[Block]:
    try:
        yield from read_rows(_parse(path.read_bytes().decode("utf-8-sig")), context)
    except RecursionError:
        raise context.limits.exceeded("max_json_depth", "The depth of the JSON") from None
    except ValueError as error:
        if isinstance(error, UnicodeError):
            raise
        raise Problem("invalid_json", f"This is not valid JSON: {error}. Correct it.") from None


def _parse(text: str) -> Iterator[Any]:
    """Yield the rows a few at a time, so that a large file is never all Python objects at once."""
    opening = _ARRAY_OF_ROWS.match(text)
    if opening and not (opening[1] and '"columns"' in text):
        at = yield from _in_bulk(text, opening.end(), _BETWEEN_ITEMS, lambda s: from_json(f"[{s}]"))
        while not text.startswith("]", at):
            row, at = _DECODER.raw_decode(text, at)
            yield row
            at = _skip(_AFTER_ROW, text, at)
        rest = text[at + 1 :].strip()
        if opening[1]:
            json.loads('{"rows": 0' + rest)
        elif rest:
            raise json.JSONDecodeError("Extra data", text, at + 1)
        return
    value, at = _DECODER.raw_decode(text, _skip(_SPACE, text, 0))
    if (at := _skip(_SPACE, text, at)) == len(text):
        yield from _unwrapped(value)
        return
    yield value
    at = yield from _in_bulk(text, at, _BETWEEN_LINES, _lines)
    while at < len(text):
        value, at = _DECODER.raw_decode(text, at)
        yield value
        at = _skip(_SPACE, text, at)


def _in_bulk(
    text: str, at: int, between: re.Pattern[str], parse: Callable[[str], list[Any]]
) -> Generator[Any, None, int]:
    """Yield rows, parsing many in each call. Returns the offset of the last few, or of an error."""
    # A cut that falls inside a row leaves a piece that does not parse.
    with suppress(ValueError):
        while cut := between.search(text, at + _BULK_CHARACTERS):
            yield from parse(text[at : cut.start()])
            at = cut.end()
    return at


def _lines(text: str) -> list[Any]:
    return [from_json(line) for line in text.split("\n") if line]


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _unwrapped(value: Any) -> list[Any]:
    """The rows in a file's only value, in any of the shapes that pandas and web APIs write."""
    if not isinstance(value, dict):
        return [value]
    members = list(value.values())
    tables = {
        key: member
        for key, member in value.items()
        if isinstance(member, list) and member and isinstance(member[0], dict | list)
    }
    if len(tables) > 1 and "rows" not in tables:
        raise Problem("invalid_rows", 'The JSON holds several arrays. Send one, as {"rows": […]}.')
    if tables:
        rows, names = tables.get("rows") or tables.popitem()[1], value.get("columns")
        if isinstance(names, list) and all(isinstance(row, list) for row in rows):
            _check_lengths([names, *rows], 'The rows and "columns"')
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        return rows
    if members and all(isinstance(member, list) for member in members):
        _check_lengths(members, "The columns")
        return [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]
    if members and all(isinstance(m, dict) and m.keys() == members[0].keys() for m in members):
        if all(key.isdigit() for key in members[0]):
            return [{name: value[name][key] for name in value} for key in members[0]]
        if len(members) > 1:
            return members
    return [value]


def _check_lengths(arrays: list[Any], subject: str) -> None:
    if len(lengths := set(map(len, arrays))) > 1:
        raise Problem(
            "invalid_rows",
            f"{subject} hold from {min(lengths):,} to {max(lengths):,} values. Make them equally "
            "long, with null for a missing value.",
        )


def read_rows(rows: Iterator[Any], context: ReadContext) -> Iterator[Block]:
    head = list(islice(rows, 2))
    if not head:
        return
    table = _JsonTable(context, head[0])
    if isinstance(head[0], list) and _is_header(head, context):
        table.name_columns(head.pop(0))
    # The first few rows show how many make a part.
    head += islice(rows, _SAMPLE_ROWS - len(head))
    count = max(_rows_per_part(len(json.dumps(head, default=str)), len(head)), len(head))
    rows = chain(head, rows)
    while block := table.block(islice(rows, count)):
        count = _rows_per_part(block.part.text_bytes, block.part.row_count, block.part.width)
        yield block
    table.report()


def _rows_per_part(size: int, rows: int, width: int = 1) -> int:
    return max(1, parts.PART_BYTES // max(size // max(rows, 1), width * _CELL_BYTES, 100))


def _is_header(head: list[Any], context: ReadContext) -> bool:
    if context.options.header is not None:
        return context.options.header
    if len(head) < 2 or not isinstance(head[1], list):
        return False
    all_strings = all(isinstance(cell, str) and is_word(cell) for cell in head[0])
    return all_strings and any(isinstance(cell, int | float) for cell in head[1])


def _text(value: Any) -> str:
    if isinstance(value, _NESTED):
        return json.dumps(value, ensure_ascii=False)
    return label_text(value) if isinstance(value, bool) else str(value)


class _JsonTable:
    def __init__(self, context: ReadContext, first: Any) -> None:
        self.row_count = 0
        self._context = context
        self._kind: type = list if isinstance(first, list) else dict
        self._key_counts: dict[str, int] = {}
        context.reading.header = self._kind is dict
        if self._kind is list:
            context.check_width(len(first))
            context.headings = [Heading(origin="strings") for _ in first]

    def name_columns(self, names: list[Any]) -> None:
        self._context.reading.header = True
        self._context.headings = [Heading(str(name).strip(), origin="strings") for name in names]

    def block(self, rows: Iterator[Any]) -> Block | None:
        """None if there are no more rows."""
        first = self.row_count
        columns = self._columns(rows)
        if self.row_count == first:
            return None
        if not columns:
            raise Problem("invalid_rows", "The rows hold no values.", ["rows", first])
        try:  # JSON can spell half a character, in a value or in a key.
            cells = map(self._cells, columns, self._context.headings)
            part = Part.of_frame(pl.DataFrame({str(n): series for n, series in enumerate(cells)}))
            "".join(heading.name for heading in self._context.headings).encode()
        except UnicodeError as error:
            raise undecodable(error, None) from None
        return Block(part, range(first + 1, self.row_count + 1))

    def report(self) -> None:
        for key, count in self._key_counts.items():
            if absent := self.row_count - count:
                message = f"{key!r} is absent from {absent:,} of the rows, and counts as missing."
                self._context.warn("absent_key", message, key.strip())

    def _columns(self, rows: Iterator[Any]) -> list[list[Any]]:
        """Transpose rows to columns, in batches that fit the processor's cache."""
        columns: list[list[Any]] = []
        count = 0
        while batch := list(islice(rows, _BATCH_ROWS)):
            self._check_shapes(batch)
            found = self._keyed(batch, count) if self._kind is dict else [*zip(*batch, strict=True)]
            columns += ([None] * count for _ in found[len(columns) :])
            for column, values in zip(columns, found, strict=True):
                column += values
            count += len(batch)
            self.row_count += len(batch)
        return columns

    def _check_shapes(self, rows: list[Any]) -> None:
        width = len(self._context.headings)
        for index, row in enumerate(rows, self.row_count):
            if not isinstance(row, self._kind) or (isinstance(row, list) and len(row) != width):
                shape = "an object" if self._kind is dict else f"an array of length {width}"
                raise Problem(
                    "invalid_rows",
                    f"Row {index + 1} is not {shape}. Send all rows as objects, or all as arrays "
                    "of one length.",
                    ["rows", index],
                )

    def _keyed(self, rows: list[dict[str, Any]], held: int) -> list[Any]:
        if dict in map(type, chain.from_iterable(map(dict.values, rows))):
            rows = [dict(self._flattened(row, "", 1)) for row in rows]
        for key, count in Counter(chain.from_iterable(rows)).items():
            if key not in self._key_counts:
                self._context.headings.append(Heading(key.strip(), origin="strings"))
            self._key_counts[key] = self._key_counts.get(key, 0) + count
        self._context.check_width(len(self._key_counts))
        self._context.check_unpacked(len(self._key_counts) * (held + len(rows)) * _CELL_BYTES)
        return [map(dict.get, rows, repeat(key)) for key in self._key_counts]

    def _flattened(self, row: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
        self._check_depth(depth)
        for key, value in row.items():
            if isinstance(value, dict):
                yield from self._flattened(value, f"{prefix}{key}.", depth + 1)
            else:
                yield prefix + key, value

    def _cells(self, values: Any, heading: Heading) -> pl.Series:
        kinds = set(map(type, values)) - {NoneType}
        if kinds & {bool, int, float}:
            heading.origin = "typed"
        if kinds in ({float}, {str}):
            return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.String)
        level, depth = values if kinds & {list, dict} else (), 1
        while level := [value for value in level if isinstance(value, _NESTED)]:
            self._check_depth(depth := depth + 1)
            level = [*chain.from_iterable(v.values() if isinstance(v, dict) else v for v in level)]
        spell = str if kinds <= {int, float, str} else _text
        return pl.Series([None if v is None else spell(v) for v in values], dtype=pl.String)

    def _check_depth(self, depth: int) -> None:
        self._context.limits.enforce("max_json_depth", depth, "The depth of the JSON")
