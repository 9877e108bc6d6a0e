"""Generated tables, for the benchmarks that go through the service."""

import io
from typing import Any

import numpy as np
import polars as pl


def blobs(rows: int, columns: int, seed: int = 0) -> tuple[Any, Any]:
    """Five overlapping classes."""
    centres = np.random.default_rng(0).normal(size=(5, columns))
    random = np.random.default_rng(seed + 1)
    labels = random.integers(5, size=rows)
    return (centres[labels] + random.normal(size=(rows, columns))).round(6), labels


def blobs_frame(rows: int, columns: int) -> pl.DataFrame:
    numbers, labels = blobs(rows, columns)
    frame = pl.DataFrame(numbers, [f"x{column}" for column in range(columns)], orient="row")
    return frame.with_columns(y=np.array(list("abcde"))[labels])


def blobs_csv(rows: int, columns: int) -> bytes:
    file = io.BytesIO()
    blobs_frame(rows, columns).write_csv(file)
    return file.getvalue()
