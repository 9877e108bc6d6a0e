"""Reads Parquet, a slice of rows at a time."""

import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from app.datasets.context import Block, Heading, ReadContext, unreadable
from app.datasets.storage import parts
from app.datasets.storage.parts import Part
from models.core.problems import Problem

_SLICE_CELLS = 4_000_000
_SLICE_BYTES = 128 << 20
_NUMBER_BYTES = 16
_DECIMAL_DIGITS = 38
_TAIL_BYTES = 8
# Polars does not report sizes. In the footer's compact Thrift, each column chunk has these fields
# in a row: its codec, its number of values, its unpacked size, its packed size and an offset.
_VARINT = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
_UNPACKED_SIZE = re.compile(rb"\x15[\x00-\x0e]\x16%b\x16(%b)\x16%b[\x19\x26]" % ((_VARINT,) * 3))

# Otherwise Polars panics at a zone such as +05:30. A zone does not change the stored moment.
os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"


def read_parquet(path: Path, context: ReadContext) -> Iterator[Block]:
    try:
        table = _scan(path, context)
        schema = table.collect_schema()
        context.headings = [_heading(name, kind) for name, kind in schema.items()]
        rows, size = table.select(pl.len()).collect().item(), unpacked_bytes(path)
        context.check_unpacked(max(rows * len(schema), size))
        # Numbered, since Polars reads a name such as ^a.*$ as a pattern.
        table = table.select(
            _writable(pl.nth(n), kind).alias(str(n)) for n, kind in enumerate(schema.dtypes())
        )
        step = min(_SLICE_CELLS // len(schema), rows * _SLICE_BYTES // max(size, 1) + 1)
        for start in range(0, rows, step):
            yield from _blocks(table.slice(start, step).collect(), start + 1, context)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise unreadable("Parquet", str(error).replace(str(path), "the file")) from None


def unpacked_bytes(path: Path) -> int:
    """The size of the pages once decompressed, as the footer declares it."""
    with path.open("rb") as file:
        end = file.seek(-_TAIL_BYTES, os.SEEK_END)
        file.seek(end - int.from_bytes(file.read(4), "little"))
        sizes = _UNPACKED_SIZE.findall(file.read())
    # Each byte holds seven bits, and the lowest bit of all is the sign.
    return sum((byte & 0x7F) << 7 * n for size in sizes for n, byte in enumerate(size)) // 2


def _scan(path: Path, context: ReadContext) -> pl.LazyFrame:
    """The columns that can be read, with structs flattened."""
    scan = partial(pl.scan_parquet, path, glob=False, hive_partitioning=False)
    stored = scan()
    names = _plain_columns(_flat(stored).collect_schema(), context)
    # As nanoseconds, Spark's timestamps would stop at the year 2262.
    schema = {
        name: _in_microseconds(kind)
        for name, kind in stored.collect_schema().items()
        if kind == pl.Struct or _is_plain(kind)
    }
    casts = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
    table = _flat(scan(schema=schema, cast_options=casts, extra_columns="ignore"))
    return table.select(pl.nth(n) for n, name in enumerate(table.collect_schema()) if name in names)


def _in_microseconds(kind: Any) -> Any:
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _in_microseconds(field.dtype) for field in kind.fields})
    if isinstance(kind, pl.Datetime) and kind.time_unit == "ns":
        return pl.Datetime("us", kind.time_zone)
    return kind


def _flat(table: pl.LazyFrame) -> pl.LazyFrame:
    while nested := [name for name, kind in table.collect_schema().items() if kind == pl.Struct]:
        table = table.unnest(nested, separator=".")
    return table


def _plain_columns(schema: pl.Schema, context: ReadContext) -> set[str]:
    """The others, such as lists, bytes and pandas' periods, are skipped with a warning."""
    context.check_width(len(schema))
    odd = [name for name, kind in schema.items() if not _is_plain(kind)]
    remedy = "Only text, numbers, booleans, dates and times are read: convert what you need."
    if len(odd) == len(schema):
        raise Problem("unsupported_column", f"No column can be read. {remedy}")
    for name in odd:
        context.warn("skipped_column", f"Skipped {name!r}, of type {schema[name]}. {remedy}", name)
    return schema.keys() - odd


def _is_plain(kind: pl.DataType) -> bool:
    if isinstance(kind, pl.Decimal):
        return kind.precision <= _DECIMAL_DIGITS
    others = (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null)
    return kind.is_numeric() or kind.is_temporal() or kind in others


def _heading(name: str, kind: pl.DataType) -> Heading:
    if kind in (pl.Categorical, pl.Enum):
        return Heading(name.strip(), "category", "strings")
    return Heading(name.strip(), origin="strings" if kind == pl.String else "typed")


def _writable(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if isinstance(kind, pl.Datetime) and ":" in (kind.time_zone or ""):
        return column.to_physical().cast(pl.Datetime(kind.time_unit, "UTC"))
    is_text = kind in (pl.Categorical, pl.Enum, pl.Time, pl.Null)
    return column.cast(pl.String) if is_text else column


def _blocks(frame: pl.DataFrame, first_row: int, context: ReadContext) -> Iterator[Block]:
    sizes = np.full(frame.height, frame.width * _NUMBER_BYTES)
    for cells in frame.select(pl.col(pl.String)):
        sizes += cells.str.len_bytes().fill_null(0).to_numpy()
    context.check_unpacked(int(sizes.sum()) - frame.height * frame.width * _NUMBER_BYTES)
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // parts.PART_BYTES)) + 1
    for start, end in pairwise([0, *cuts.tolist(), frame.height]):
        yield Block(Part.of_frame(frame[start:end]), range(first_row + start, first_row + end))
