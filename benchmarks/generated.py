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
    return _csv(blobs_frame(rows, columns))


def mixed_csv(rows: int) -> bytes:
    """An id, floats of 17 digits, integers, prices with gaps, categories and a date."""
    random = np.random.default_rng(0)
    columns: dict[str, Any] = {"id": np.arange(rows)}
    for n in range(4):
        columns[f"measure{n}"] = random.normal(size=rows)
        columns[f"count{n}"] = random.integers(10 ** (n + 2), size=rows)
    for n in range(2):
        prices = np.where(random.random(rows) < 0.05, np.nan, random.gamma(2, 50, rows).round(2))
        columns[f"price{n}"] = pl.Series(prices, nan_to_null=True)
    for size in (2, 5, 40, 300):
        columns[f"kind{size}"] = "kind " + pl.Series(random.integers(size, size=rows)).cast(str)
    columns["day"] = np.datetime64("2015-01-01") + random.integers(3000, size=rows)
    return _csv(pl.DataFrame(columns))


def pixels_csv(rows: int) -> bytes:
    """Four in five are blank."""
    shades = np.random.default_rng(0).integers(-1024, 256, (rows, 784), np.int16)
    return _csv(pl.DataFrame(shades.clip(0), orient="row"))


def messages_csv(rows: int) -> bytes:
    """A code, a time and a text of 16 words, hardly any of which recur; and a label."""
    random = np.random.default_rng(0)
    words = pl.Series([f"w{random.integers(16 ** random.integers(1, 10)):x}" for _ in range(5000)])
    texts = pl.DataFrame(
        {str(n): words.gather(random.integers(5000, size=rows)) for n in range(16)}
    )
    columns = {
        "code": "u" + pl.Series(random.integers(2**62, size=rows)).cast(str),
        "sent": np.datetime64("2015-01-01", "ms") + 1000 * random.integers(3 * 10**8, size=rows),
        "text": texts.select(pl.concat_str(pl.all(), separator=" ")).to_series(),
        "y": random.integers(2, size=rows),
    }
    return _csv(pl.DataFrame(columns))


def _csv(frame: pl.DataFrame) -> bytes:
    frame.write_csv(file := io.BytesIO())
    return file.getvalue()
