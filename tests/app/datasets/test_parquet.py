import io
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.datasets.readers.parquet import unpacked_bytes
from models.core.data.table import Feature
from models.core.problems import TooLarge
from tests.app.datasets.reading import read, refusal
from tests.app.datasets.test_prediction import for_model


def written(columns, **options):
    output = io.BytesIO()
    pq.write_table(pa.table(columns), output, **options)
    return output.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        written({"t": [1.5, 2.5], "odd": [["a"], ["b", "c"]]}),
        written({"t": [1.5, 2.5], "odd": [b"\xff", b"\0"]}),
        written({"t": [1.5, 2.5], "odd": pa.array([Decimal(1)] * 2, pa.decimal256(50, 2))}),
        written({"t": [1.5, 2.5], "odd": pa.array([[("a", 1)]] * 2, pa.map_("str", "int8"))}),
        pd.DataFrame(
            {"odd": pd.period_range("2020-01", periods=2, freq="M"), "t": [1.5, 2.5]}
        ).to_parquet(),
        pd.DataFrame({"odd": pd.interval_range(0, 2), "t": [1.5, 2.5]}).to_parquet(),
    ],
    ids=["list", "bytes", "wide-decimal", "map", "period", "interval"],
)
def test_an_odd_column_is_skipped_and_the_others_are_read(data):
    dataset = read(data)
    assert dataset.all_rows() == [{"t": 1.5}, {"t": 2.5}]
    assert "'odd'" in dataset.warnings["skipped_column"]
    table, notices = for_model(data, [Feature("t", "number")], ["t", "label"])
    assert (table.numbers.tolist(), notices) == ([[1.5], [2.5]], [])


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "+02:00", "Asia/Kolkata", "UTC"])
def test_any_zone_gives_the_same_moment(zone, unit):
    data = written({"at": pa.array([0], pa.timestamp(unit, zone)), "y": ["a"]})
    assert read(data).cells() == [["1970-01-01", "a"]]


def test_sparks_timestamps_reach_the_year_9999():
    days = [datetime(1500, 1, 1), datetime(9999, 12, 31)]
    columns = {"day": days, "valid": [{"to": day} for day in days]}
    dataset = read(written(columns, use_deprecated_int96_timestamps=True, store_schema=False))
    assert dataset.values("day") == dataset.values("valid.to") == ["1500-01-01", "9999-12-31"]


def test_the_index_of_a_frame_is_not_a_feature():
    frame = pd.DataFrame({"x": np.arange(50) / 2}).sample(frac=0.8, random_state=0)
    assert read(frame.to_parquet()).types == {"x": "number", "__index_level_0__": "id"}
    read_back = pd.read_csv(io.StringIO(frame.to_csv()))
    assert read(read_back.to_csv(index=False)).types == {"Unnamed: 0": "id", "x": "number"}


@pytest.mark.parametrize("writer", ["pyarrow", "polars"])
def test_the_unpacked_size_is_the_footers(writer, tmp_path):
    path = tmp_path / "table.parquet"
    columns = {"x": np.random.default_rng(0).random(9000), "s": ["abc", None, "de"] * 3000}
    if writer == "polars":
        pl.DataFrame(columns).write_parquet(path, row_group_size=1000)
    else:
        path.write_bytes(written(columns, row_group_size=1000))
    groups = map(pq.read_metadata(path).row_group, range(9))
    sizes = (group.column(n).total_uncompressed_size for group in groups for n in range(2))
    assert unpacked_bytes(path) == sum(sizes)


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_too_much_text_is_refused_before_it_is_unpacked(use_dictionary, monkeypatch):
    data = written({"t": ["x" * 9999] * 200}, use_dictionary=use_dictionary, compression="zstd")
    # A dictionary's text is held once, and is measured as soon as it has been read.
    monkeypatch.delattr(f"app.datasets.readers.parquet.{'Part' if use_dictionary else '_blocks'}")
    assert isinstance(refusal(data, {"max_unpacked_bytes": 10**6}), TooLarge)


def test_floats_match_a_marker_that_has_an_exponent():
    dataset = read(written({"v": [1.5, 1e20, 2.5]}), missing=["1e+20"])
    assert dataset.values("v") == [1.5, None, 2.5]
    assert np.isnan(dataset.table([Feature("v", "number")])[0].numbers[1, 0])


def test_zero_and_minus_zero_keep_their_own_texts():
    table = read(written({"v": [-0.0, 0.0, 1e300]})).table([Feature("v", "text")])[0]
    assert table.texts[0][:2] == ["-0.0", "0.0"]
