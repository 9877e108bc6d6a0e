"""Writes a stored dataset's values as JSON Lines or Parquet."""

from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import polars as pl

from app.datasets.description import ColumnInfo
from app.datasets.storage.builders import typed_series
from app.datasets.storage.parts import read_columns
from app.datasets.storage.table import StoredTable


def json_lines(table: StoredTable, index: int) -> bytes:
    """The rows of one part."""
    counts = table.description.part_rows
    rows = table.rows(sum(counts[:index]), counts[index])
    return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def write_parquet(table: StoredTable, path: Path) -> None:
    """Each part goes to a file first, since a column's type is known only after the last."""
    columns, missing = table.description.columns, table.description.reading.missing
    # Whole numbers are read as strings, since a float would round the long ones.
    decimals = {
        c.rules.position: c.rules.decimal if c.used_as == "number" and not c.profile.whole else None
        for c in columns
    }
    with TemporaryDirectory(prefix="tellwhy-") as folder:
        parts = []
        for index in range(len(table.description.part_rows)):
            cells = read_columns(table.get_part(index), decimals, missing)
            values = [typed_series(cells[c.rules.position], c, missing) for c in columns]
            frame = pl.DataFrame({str(n): series for n, series in enumerate(values)})
            frame.write_parquet(file := Path(folder, str(index)), compression="lz4")
            parts.append(pl.scan_parquet(file, glob=False))
        whole = pl.concat(parts, how="vertical_relaxed")
        final = [_final(whole, str(n), column) for n, column in enumerate(columns)]
        whole.select(final).sink_parquet(path)


def _final(whole: pl.LazyFrame, key: str, column: ColumnInfo) -> pl.Expr:
    values = pl.col(key).alias(column.name)
    if column.used_as == "date":
        is_midnight = values == values.dt.truncate("1d")
        return values.dt.date() if whole.select(is_midnight.all()).collect().item() else values
    if column.type == "category" and whole.collect_schema()[key] == pl.String:
        # Declared so, a word such as NA or 007 stays a word when the file is read again.
        return values.cast(pl.Categorical)
    return values
