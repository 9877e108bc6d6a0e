"""Reads Parquet, a slice of rows at a time."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from app.datasets.context import Block, Heading, ReadContext, unreadable
from app.datasets.storage import parts
from app.datasets.storage.parts import Part
from models.core.problems import Problem

_SLICE_CELLS = 4_000_000
_NUMBER_BYTES = 16


def read_parquet(path: Path, context: ReadContext) -> Iterator[Block]:
    try:
        table = _flat(pl.scan_parquet(path, glob=False, hive_partitioning=False))
        schema = table.collect_schema()
        context.check_width(len(schema))
        context.headings = [_heading(name, kind) for name, kind in schema.items()]
        rows = table.select(pl.len()).collect().item()
        context.check_unpacked(rows * len(schema))
        table = table.select(_writable(pl.nth(n), kind) for n, kind in enumerate(schema.dtypes()))
        step = _SLICE_CELLS // max(len(schema), 1)
        for start in range(0, rows, step):
            yield from _blocks(table.slice(start, step).collect(), start + 1, context)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise unreadable("Parquet", str(error).replace(str(path), "the file")) from None


def _flat(table: pl.LazyFrame) -> pl.LazyFrame:
    while nested := [name for name, kind in table.collect_schema().items() if kind == pl.Struct]:
        table = table.unnest(nested, separator=".")
    return table


def _heading(name: str, kind: pl.DataType) -> Heading:
    if kind.is_nested() or kind in (pl.Binary, pl.Object):
        raise Problem(
            "unsupported_column",
            f"Column {name!r} holds lists or bytes. Leave it out, or store it as text or numbers.",
            ["columns", name],
        )
    if kind in (pl.Categorical, pl.Enum):
        return Heading(name.strip(), "category", "strings")
    return Heading(name.strip(), origin="strings" if kind == pl.String else "typed")


def _writable(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    is_text = kind in (pl.Categorical, pl.Enum, pl.Time, pl.Null)
    return column.cast(pl.String) if is_text else column


def _blocks(frame: pl.DataFrame, first_row: int, context: ReadContext) -> Iterator[Block]:
    sizes = np.full(frame.height, frame.width * _NUMBER_BYTES)
    for cells in frame.select(pl.col(pl.String)):
        sizes += cells.str.len_bytes().fill_null(0).to_numpy()
    context.check_unpacked(int(sizes.sum()) // _NUMBER_BYTES)
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // parts.PART_BYTES)) + 1
    for start, end in pairwise([0, *cuts.tolist(), frame.height]):
        yield Block(Part.of_frame(frame[start:end]), range(first_row + start, first_row + end))
