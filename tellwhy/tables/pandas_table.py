"""A pandas frame, which travels as Parquet, or as JSON if pyarrow is not installed."""

from collections import Counter
from collections.abc import Collection
from importlib.util import find_spec
from io import BytesIO
from typing import IO, Any, Self

import pandas as pd

from tellwhy.replies import Json
from tellwhy.tables.table import Columns, ColumnTypes, Table
from tellwhy.values import column_name, json_value, label_text

_DTYPES = {
    bool: "bool",
    int: "int64",
    float: "float64",
    str: "str",
    dict: "object",
    object: "object",
}
_INT64 = range(-(2**63), 2**63)


class PandasTable(Table):
    """The index is never sent. It comes back with the answers."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.download_format = "parquet" if find_spec("pyarrow") else "jsonl"

    @classmethod
    def of(cls, frame: Any) -> Self:
        names = [*map(column_name, frame.columns)]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"Several columns are named {repeated[0]!r}; rename or drop one.")
        renamed = frame.copy(deep=False)
        renamed.columns = names
        return cls(renamed)

    def __len__(self) -> int:
        return len(self._frame)

    @property
    def names(self) -> list[str]:
        return list(self._frame.columns)

    @property
    def categories(self) -> tuple[str, ...]:
        dtypes = self._frame.dtypes.items()
        return tuple(name for name, dtype in dtypes if isinstance(dtype, pd.CategoricalDtype))

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(self._frame.iloc[start:stop])

    def select(self, names: Collection[str]) -> Self:
        return type(self)(self._frame[list(names)])

    def rows(self) -> list[Json]:
        columns = self._plain_columns()
        # Iterating over NumPy's own scalars keeps them single-precision, for `json_value`.
        values = (c.array if c.dtype in ("float32", "Float32") else c for c in columns.values())
        return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]

    def as_file(self) -> tuple[str, IO[bytes]]:
        if self.download_format != "parquet":
            return super().as_file()
        frame = pd.DataFrame(self._plain_columns(), copy=False)
        frame.to_parquet(
            file := BytesIO(), index=False, use_dictionary=False, write_statistics=False
        )
        return "frame.parquet", file

    def read_download(self, file: IO[bytes]) -> list[Any]:
        if self.download_format != "parquet":
            return super().read_download(file)
        return [series for _, series in pd.read_parquet(file).items()]

    def like(self, columns: Columns, types: ColumnTypes) -> Any:
        series = {name: pd.Series(columns[name], dtype=_DTYPES[types[name]]) for name in types}
        frame = pd.DataFrame(series, copy=False)
        frame.index = self._frame.index
        return frame

    def _plain_columns(self) -> dict[str, Any]:
        return {name: _plain(each.reset_index(drop=True)) for name, each in self._frame.items()}


def _plain(series: Any) -> Any:
    """The column in a type that Parquet holds and the service reads."""
    dtype = series.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return series.dt.start_time
    if isinstance(dtype, pd.SparseDtype):
        return _plain(series.sparse.to_dense())
    if isinstance(dtype, pd.CategoricalDtype):
        if pd.api.types.infer_dtype(dtype.categories) == "string":
            return series
        # Missing values have the code -1, and so take the None at the end.
        values = _one_type([*map(json_value, dtype.categories), None])
        return values.take(series.cat.codes).reset_index(drop=True)
    holds_objects = dtype == "object" or isinstance(dtype, pd.IntervalDtype)
    if holds_objects and pd.api.types.infer_dtype(series) != "string":
        return _one_type([*map(json_value, series)])
    return series


def _one_type(values: list[Any]) -> Any:
    """A Parquet column has one type, so values of mixed types become their text."""
    kinds = {
        str if type(value) is int and value not in _INT64 else type(value)
        for value in values
        if value is not None
    }
    if not (kinds <= {int, float} or kinds == {bool}):
        values = [None if value is None else label_text(value) for value in values]
    return pd.Series(values, dtype=object)
