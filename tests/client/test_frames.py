"""Frames go in, and frames of the same kind come back, whichever way they travel."""

import subprocess
import sys
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

from tellwhy import Refused, predicting
from tellwhy.tables import pandas_table
from tests.harness.service import ROOT

TREE = {"algorithm": "decision-tree", "evaluation": {"method": "none"}}
SIZE = 40
SIDE = np.arange(SIZE) % 2


@pytest.fixture(params=["parquet", "json"])
def transport(request, monkeypatch):
    if request.param == "json":
        monkeypatch.setattr(pandas_table, "find_spec", lambda name: None)


def by_job(monkeypatch, client, model, frame):
    """The answers, once the frame counts as large. Nothing may be left on the service."""
    before = client.datasets()
    with monkeypatch.context() as patch:
        patch.setattr(predicting, "BATCH_ROWS", 3)
        answers = client.predict(model, frame)
    assert client.jobs(limit=1)[0]["kind"] == "scoring"
    assert client.datasets() == before
    return answers


def two_sided(first, second, dtype=None):
    """A column that tells the side, with one missing value."""
    return pd.Series([None, *([first, second][side] for side in SIDE[1:])], dtype=dtype)


def odd_columns():
    days = two_sided("2024-03-01 01:30", "2024-09-01 23:30", "datetime64[ns]")
    return {
        "nullable": (two_sided(1, 5, "Int64"), "number"),
        "single": (two_sided(0.1, 0.7, "float32"), "number"),
        "nullable_single": (two_sided(0.1, 0.7, "Float32"), "number"),
        "flag": (two_sided(True, False, "boolean"), "category"),
        "object_flag": (two_sided(True, False, object), "category"),
        "string": (two_sided("=a", "b c", "string"), "category"),
        "words": (two_sided("red", "blue", "category"), "category"),
        "codes": (two_sided(10, 20, "Int64").astype("category"), "category"),
        "bins": (pd.cut(two_sided(1.0, 9.0), [0.5, 5, 10]), "category"),
        "mixed": (two_sided(1, "one", object), "category"),
        "uuid": (two_sided(uuid.UUID(int=1), uuid.UUID(int=2), object), "category"),
        "decimal": (two_sided(Decimal("1.5"), Decimal("2.25"), object), "number"),
        "sparse": (two_sided(0.0, 2.5).astype("Sparse[float]"), "number"),
        "naive": (days, "date"),
        "zoned": (days.dt.tz_localize("Asia/Kolkata"), "date"),
        "dates": (days.dt.date, "date"),
        "months": (days.dt.to_period("M"), "date"),
        "duration": (two_sided("90s", "2h", "timedelta64[ns]"), "number"),
        "arrow": (two_sided(1.5, 2.5, "double[pyarrow]"), "number"),
    }


def test_every_type_of_column_arrives_with_its_values(client, name, transport, notices):
    columns = odd_columns()
    frame = pd.DataFrame({key: values for key, (values, _) in columns.items()}).assign(y=SIDE)
    untouched = frame.copy()
    dataset = client.upload(frame)
    gap, _, row = client.connection.call("GET", "datasets", dataset.id, "rows")["rows"][:3]
    assert set(gap.values()) == {None, 0}
    assert row["zoned"].startswith("2024-02-29T20:00") and row["naive"].startswith("2024-03-01T01")
    expected = {"single": 0.1, "nullable_single": 0.1, "duration": 90, "flag": True, "codes": 10}
    assert {key: row[key] for key in expected} == expected
    model = client.train(dataset, model=name, target="y", **TREE | {"algorithm": "naive-bayes"})
    types = {feature["name"]: feature["type"] for feature in model.card["features"]}
    assert types == {key: kind for key, (_, kind) in columns.items()}
    notices.clear()
    answers = client.predict(model, frame)
    assert answers["prediction"].tolist()[1:] == SIDE.tolist()[1:]
    rows = client.predict(
        model, frame.drop(columns=["months", "y"]).assign(months=None).to_dict("records")
    )
    assert [row["prediction"] for row in rows[1:]] == SIDE.tolist()[1:]
    assert not [notice for notice in notices if notice["code"] == "unseen_category"]
    assert_frame_equal(frame, untouched)


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([False, True], "bool"),
        ([-3, 7], "int64"),
        ([0.5, 2.0], "float64"),
        (["1", "007"], "str"),
        (["true", "=x"], "str"),
    ],
)
def test_labels_keep_their_type(client, name, transport, monkeypatch, labels, dtype):
    frame = pd.DataFrame({"x": SIDE + 0.5, "y": [labels[side] for side in SIDE]})
    model = client.train(frame, model=name, target="y", costs={labels[0]: np.int64(2)}, **TREE)
    assert sorted(model.card["costs"].values()) == [1, 2]
    answers = client.predict(model, frame)
    assert answers["prediction"].dtype == dtype
    assert answers["prediction"].tolist() == frame["y"].tolist()
    assert_frame_equal(by_job(monkeypatch, client, model, frame), answers, check_exact=True)
    assert_frame_equal(client.predict(model, frame[:0]), answers[:0])


@pytest.mark.parametrize(
    "job",
    [
        {"target": "kind", **TREE},
        {"target": "amount", "task": "regression", **TREE},
        {"algorithm": "kmeans", "params": {"k": 2}, "features": ["low", "distance"]},
    ],
    ids=["classification", "regression", "clustering"],
)
def test_every_kind_of_data_gets_a_scoring_jobs_columns(client, name, monkeypatch, tmp_path, job):
    # The features are named as answers are, and one row is wholly empty.
    features = pl.DataFrame({"low": [None, *(SIDE[1:] * 9.5)], "distance": [None, *SIDE[1:] * 3.0]})
    frame = features.with_columns(kind=np.array(["a", "b"])[SIDE], amount=SIDE * 100)
    renamed = frame.rename({"low": "x", "distance": "z"})
    plain = client.train(renamed, model=f"{name}-plain", **job | {"features": ["x", "z"]})
    client.score(plain, renamed, tmp_path / "scored.parquet")
    expected = pl.read_parquet(tmp_path / "scored.parquet").drop(renamed.columns)
    model = client.train(frame, model=name, **job | {"features": features.columns})

    answers = client.predict(model, frame)
    assert isinstance(answers, pl.DataFrame) and answers.columns == expected.columns
    assert answers.rows() == expected.rows()
    large = by_job(monkeypatch, client, model, frame)
    assert large.equals(answers) and large.schema == answers.schema
    assert client.predict(model, frame.clear()).schema == answers.schema
    frame.write_parquet(tmp_path / "rows.parquet")
    for data in frame.to_dicts(), features.rows(), tmp_path / "rows.parquet", client.upload(frame):
        assert client.predict(model, data) == answers.to_dicts()
    assert client.predict(model, []) == []


def test_the_index_comes_back_and_is_not_learnt_from(client, name, transport, monkeypatch):
    frame = pd.DataFrame(np.c_[SIDE * 2.5, SIDE])
    frame.index = pd.MultiIndex.from_arrays([SIDE[::-1], ["a"] * SIZE], names=["shop", None])
    model = client.train(frame, model=name, target=1, features=[0], **TREE)
    assert model.card["columns"] == ["0", "1"]
    for answers in client.predict(model, frame), by_job(monkeypatch, client, model, frame):
        assert answers.index.identical(frame.index)
        assert answers["prediction"].tolist() == SIDE.tolist()


def test_columns_with_several_levels_are_joined(client, name):
    frame = pd.DataFrame({("price", "mean"): SIDE * 2.5, ("y", ""): SIDE})
    model = client.train(frame, model=name, target=("y", ""), **TREE)
    assert model.card["columns"] == ["price.mean", "y"]
    explained = client.explain(model, frame[:2])
    assert "price.mean" in str(explained["explanation"][0])


def test_polars_types_and_odd_names(client, name):
    frame = pl.DataFrame(
        {
            "*": pl.Series(SIDE / 10, dtype=pl.Float32),
            "^a.*$": pl.Series(np.array(["p", "q"])[SIDE], dtype=pl.Enum(["p", "q"])),
            "at": pl.Series(SIDE * 10**15).cast(pl.Datetime("us", "Asia/Tokyo")),
            "y": SIDE == 1,
        }
    )
    model = client.train(frame, model=name, target="y", **TREE)
    explained = client.explain(model, frame)
    assert explained["prediction"].equals(frame["y"], check_dtypes=True)
    assert isinstance(explained["explanation"][0], dict)


def test_data_that_cannot_be_used_is_refused_by_name(client, name):
    frame = pd.DataFrame({"grams": SIDE * 2.5, "y": SIDE})
    model = client.train(frame, model=name, target="y", **TREE)
    with pytest.raises(Refused, match=r"no column 'grams'\. Did you mean 'gram'"):
        client.predict(model, frame.rename(columns={"grams": "gram"}))
    with pytest.raises(ValueError, match="Several columns are named '1'"):
        client.upload(frame.set_axis([1, "1"], axis="columns"))
    with pytest.raises(Refused, match="no rows"):
        client.train(frame[:0], model=name, target="y")
    for data in {"grams": 1}, frame["grams"], frame.to_numpy(), [1, 2]:
        with pytest.raises(TypeError, match="a list of dicts"):
            client.predict(model, data)
    for text in "Where is my parcel?", "A text too long to be a file's name. " * 200:
        with pytest.raises(FileNotFoundError, match="to send a text, pass it in a row"):
            client.predict(model, text)


def test_it_needs_only_httpx_and_the_callers_own_library(sqlite_server, name):
    script = """
import sys
sys.modules.update(dict.fromkeys(["pyarrow", "polars", "app", "models", "orjson", "pydantic"]))
from tellwhy import Client, predicting
client = Client(sys.argv[1])
assert not {"pandas", "numpy"} & set(sys.modules)
import pandas as pd
frame = pd.DataFrame({"x": [0.1, 0.7] * 20, "y": ["a", "b"] * 20})
model = client.train(frame, model=sys.argv[2], target="y", algorithm="naive-bayes")
predicting.BATCH_ROWS = 3
assert client.predict(model, frame)["prediction"].equals(frame["y"])
"""
    subprocess.run([sys.executable, "-c", script, sqlite_server.url, name], cwd=ROOT, check=True)
