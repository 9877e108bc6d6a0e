"""The kinds of data that the client takes. A library is imported only when its frame is passed."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Protocol

from tellwhy.replies import Dataset
from tellwhy.tables.table import RowList, Table


class Frame(Protocol):
    """A pandas or Polars `DataFrame`."""

    @property
    def columns(self) -> Any: ...

    @property
    def shape(self) -> tuple[int, int]: ...


FilePath = str | os.PathLike[str]
Rows = Sequence[Mapping[Any, Any] | Sequence[Any]]
Data = Frame | Rows | FilePath | Dataset


def table_of(data: Any) -> Table:
    if _is_frame_of("pandas", data):
        from tellwhy.tables.pandas_table import PandasTable

        return PandasTable.of(data)
    if _is_frame_of("polars", data):
        from tellwhy.tables.polars_table import PolarsTable

        return PolarsTable(data)
    if isinstance(data, list | tuple) and all(isinstance(r, Mapping | list | tuple) for r in data):
        return RowList(data)
    raise TypeError(
        f"This {type(data).__name__} cannot be sent as rows. Pass a pandas or Polars DataFrame, "
        "a list of dicts (even for one row), a file's path or a Dataset."
    )


def _is_frame_of(library: str, data: object) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(data, module.DataFrame)


@contextmanager
def opened(path: FilePath) -> Iterator[tuple[str, IO[bytes]]]:
    """A file's name and content, to send."""
    if isinstance(path, str) and not os.path.exists(path):  # noqa: PTH110  (it may be a long text)
        raise FileNotFoundError(
            f"There is no file {path[:200]!r}. A string is taken as a file's path; "
            "to send a text, pass it in a row, as in [{COLUMN: text}]."
        )
    with Path(path).open("rb") as content:
        # A pipe could not be sent a second time.
        if not content.seekable():
            raise OSError(f"{path} is not a regular file; save it as one first.")
        yield Path(path).name, content
