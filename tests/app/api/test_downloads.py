"""What comes out can go back in."""

import csv
import io
import json
from pathlib import Path

import polars as pl
import pytest

from tests.app.api.dialects import DIALECTS, random_rows

HANDLES = Path(__file__).parent / "inputs" / "handles.csv"
FORMATS = ["csv", "parquet", "jsonl"]
AWKWARD = """=name,code,big,moment,ratio,none
=1+1,007,9007199254740993,2024-01-31T10:20:30.123456Z,0.1,
'=1+1,010,-3,2024-02-01,1e-300,
''@x,007,,,2,
'plain,7,4,1999-12-31T23:59:59Z,,
--,,5,2024-02-01,1.5,
"""


@pytest.fixture
def api(sqlite_api):
    return sqlite_api


def rows_of(api, dataset):
    return api.ok("GET", f"/v1/datasets/{dataset}/rows")["rows"]


def download(api, dataset, format):
    response = api.get(f"/v1/datasets/{dataset}/file", params={"format": format})
    assert response.headers["content-disposition"].endswith(f'.{format}"'), response.text
    return response.content


def check_round_trip(api, dataset, format):
    again = api.upload(download(api, dataset, format))["id"]
    expected = rows_of(api, dataset)
    if format == "csv":  # It has no booleans, only their spellings.
        expected = [
            {k: json.dumps(v) if type(v) is bool else v for k, v in row.items()} for row in expected
        ]
    assert rows_of(api, again) == expected


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", DIALECTS)
def test_a_download_reads_back_as_the_same_values(api, name, format):
    dialect = DIALECTS[name]
    dataset = api.upload(dialect.write(random_rows(0, 30)), **dialect.options or {})
    check_round_trip(api, dataset["id"], format)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("table", "options"),
    [
        (HANDLES, {}),
        (AWKWARD, {}),
        ("a;b\n1,234;01/02/2024\n2,345;03/04/2024\n", {}),
        (
            "a,b\n10%,01/02/2024\n12.5%,03/04/2024\n",
            {"percent": "points", "date_order": "day_first"},
        ),
    ],
    ids=range(4),
)
def test_awkward_cells_read_back(api, table, options, format):
    check_round_trip(api, api.upload(table, **options)["id"], format)


def test_only_csv_has_apostrophes(api):
    dataset = api.upload(HANDLES)["id"]
    assert download(api, dataset, "csv").splitlines()[1].startswith(b"'@user0,")
    assert json.loads(download(api, dataset, "jsonl").splitlines()[0])["handle"] == "@user0"
    assert pl.read_parquet(download(api, dataset, "parquet"))["handle"][0] == "@user0"


def test_no_cell_of_a_csv_download_is_a_formula(api):
    text = download(api, api.upload(AWKWARD, missing="7")["id"], "csv").decode()
    firsts = [row[0] for row in csv.reader(io.StringIO(text))]
    assert firsts == ["'=name", "'=1+1", "'=1+1", "''@x", "'plain", "'--"]


def test_parquet_has_each_columns_type(api):
    dataset = api.upload(DIALECTS["jsonl"].write(random_rows(0, 30)))["id"]
    found = pl.read_parquet(download(api, dataset, "parquet"))
    assert found.to_dicts() == random_rows(0, 30)


@pytest.mark.parametrize("format", FORMATS)
def test_a_scored_dataset_reads_back(api, format):
    dataset = api.upload(DIALECTS["german"].write(random_rows(0, 30)))["id"]
    model = api.train("naive-bayes", dataset=dataset, target="y")["model"]
    job = api.ok("POST", f"/v1/models/{model}/scorings?wait=300", json={"dataset": dataset})
    check_round_trip(api, job["scored_dataset"], format)


def test_every_route_refuses_an_unknown_query_option(api):
    for path, methods in api.ok("GET", "/openapi.json")["paths"].items():
        for method in methods:
            response = api.request(
                method, path.replace("{", "").replace("}", ""), params="fromat=x"
            )
            assert response.status_code == (400 if path.startswith("/v2") else 422), path
            assert "no query option 'fromat'" in response.text
    assert "Did you mean 'format'?" in api.get("/v1/datasets/latest/file?fromat=jsonl").text


def test_json_rows_take_no_reading_option(api):
    model = api.train("knn", dataset=api.upload(HANDLES)["id"], target="y", features=["x"])["model"]
    path, body = f"/v1/models/{model}/predict", {"rows": [[1]]}
    assert "explanation" in api.ok("POST", f"{path}?explain=true", json=body)["predictions"][0]
    assert "is for files" in api.post(f"{path}?missing=1", json=body).json()["detail"]
