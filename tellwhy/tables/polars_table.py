"""A Polars frame, which travels as Parquet."""

from collections.abc import Collection
from io import BytesIO
from typing import IO, Any, Self

import polars as pl

from tellwhy.replies import Json
from tellwhy.tables.table import Columns, ColumnTypes, Table
from tellwhy.values import column_name, label_text

_DTYPES = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64, str: pl.String, dict: pl.Object}


class PolarsTable(Table):
    download_format = "parquet"

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __len__(self) -> int:
        return self._frame.height

    @property
    def names(self) -> list[str]:
        return [*map(column_name, self._frame.columns)]

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(self._frame[start:stop])

    def select(self, names: Collection[str]) -> Self:
        # By position, since Polars reads a name such as "*" as a pattern.
        wanted = set(names)
        return type(self)(
            self._frame[:, [n for n, name in enumerate(self.names) if name in wanted]]
        )

    def rows(self) -> list[Json]:
        # Through text, a single-precision 0.1 stays 0.1, as it does in a Parquet file.
        widened = pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)
        return self._frame.with_columns(widened).to_dicts()

    def as_file(self) -> tuple[str, IO[bytes]]:
        self._frame.write_parquet(file := BytesIO(), compression="lz4", statistics=False)
        return "frame.parquet", file

    def read_download(self, file: IO[bytes]) -> list[Any]:
        return pl.read_parquet(file).get_columns()

    def like(self, columns: Columns, types: ColumnTypes) -> pl.DataFrame:
        return pl.DataFrame({name: _series(columns[name], kind) for name, kind in types.items()})


def _series(values: Any, kind: type) -> pl.Series:
    if kind is object:
        return pl.Series([*map(label_text, values)], dtype=pl.String)
    return pl.Series(values=values, dtype=_DTYPES[kind], strict=False)
