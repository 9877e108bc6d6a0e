"""What the client needs of rows in memory, and the simplest kind: a list."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from io import BytesIO
from typing import IO, Any, Self

from tellwhy.replies import Json
from tellwhy.values import column_name, json_bytes

Columns = dict[str, Any]
"""Each column's values, as a list or as a series of the table's own library."""
ColumnTypes = Mapping[str, type]
"""`object` stands for values of mixed types."""


class Table(ABC):
    """Sends and receives JSON, unless a subclass has something quicker."""

    download_format = "jsonl"

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @property
    def categories(self) -> tuple[str, ...]:
        """The columns that are declared to be categorical."""
        return ()

    @abstractmethod
    def slice(self, start: int, stop: int) -> Self: ...

    @abstractmethod
    def select(self, names: Collection[str]) -> Self: ...

    @abstractmethod
    def rows(self) -> Sequence[Any]: ...

    @abstractmethod
    def like(self, columns: Columns, types: ColumnTypes) -> Any:
        """Other columns for the same rows, as the kind of object that the caller passed."""

    def column(self, name: str) -> list[Any]:
        if name not in self.names:
            raise ValueError(f"The data has no column {name!r}.")
        return [next(iter(row.values()), None) for row in self.select([name]).rows()]

    def as_file(self) -> tuple[str, IO[bytes]]:
        return "rows.json", BytesIO(json_bytes(self.rows()))

    def read_download(self, file: IO[bytes]) -> list[Any]:
        """The columns of a file in `download_format`."""
        return [*map(list, zip(*(json.loads(line).values() for line in file), strict=True))]


class RowList(Table):
    """Dicts, or lists of values in the order of a model's features."""

    def __init__(self, rows: Sequence[Any]) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def names(self) -> list[str]:
        keys = {key: None for row in self._rows if isinstance(row, Mapping) for key in row}
        return [*map(column_name, keys)]

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(self._rows[start:stop])

    def select(self, names: Collection[str]) -> Self:
        wanted = set(names)
        return type(self)(
            [{k: v for k, v in row.items() if column_name(k) in wanted} for row in self._rows]
        )

    def rows(self) -> Sequence[Any]:
        return self._rows

    def like(self, columns: Columns, types: ColumnTypes) -> list[Json]:
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
