"""Where in their dataset the training rows stand, so that an explanation can point to them."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Indices
from models.core.contract import RowOrigins
from models.core.fitted_state import FittedState


class StoredOrigins(NamedTuple):
    """An array is empty where nothing is known: all are in format 1."""

    dataset_rows: Indices
    id_ends: Indices
    id_bytes: NDArray[np.uint8]
    """The ids end to end, in UTF-8."""

    @classmethod
    def read(cls, fitted: FittedState, row_count: int) -> Self:
        def by_row(name: str) -> Indices:
            if name not in fitted.arrays:
                return np.empty(0, np.int64)
            return fitted.array(name, np.int64, (row_count,), 0)

        ends, text = by_row("id_ends"), np.empty(0, np.uint8)
        if len(ends):
            text = fitted.array("id_bytes", np.uint8, (None,))
        return cls(by_row("dataset_rows"), ends, text)

    def id_of(self, row: int) -> str | None:
        start = self.id_ends[row - 1] if row else 0
        return self.id_bytes[start : self.id_ends[row]].tobytes().decode(errors="replace") or None


def origin_arrays(origins: RowOrigins) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {"dataset_rows": origins.rows}
    if origins.ids is not None:
        ids = [(text or "").encode() for text in origins.ids]
        arrays["id_ends"] = np.cumsum(np.fromiter(map(len, ids), np.int64, len(ids)))
        arrays["id_bytes"] = np.frombuffer(b"".join(ids), np.uint8)
    return arrays
