import csv
import gzip
import io
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.app.fruit import QUESTION, ROWS, noise_csv, problem, train_fruit
from tests.harness.service import Server

TABLE = "size,colour\n1.5,red\n2,\n3,blue\n"
TYPED = [{"size": 1.5, "colour": "red"}, {"size": 2, "colour": None}, {"size": 3, "colour": "blue"}]


@pytest.mark.parametrize(
    "body",
    [
        {"content": TABLE},
        {"content": iter([TABLE.encode()])},
        {"content": gzip.compress(TABLE.replace(",", "\t").encode())},
        {"files": {"file": ("table.csv", TABLE)}},
        {"json": TYPED},
        {"json": {"rows": TYPED}},
    ],
)
def test_every_way_of_sending_gives_the_same_rows(sqlite_api, body):
    response = sqlite_api.post("/v1/datasets", **body)
    assert response.status_code == 201
    dataset = response.json()
    columns = [(c["name"], c["type"], c["missing"]) for c in dataset["columns"]]
    assert columns == [("size", "number", 0), ("colour", "category", 1)]
    assert sqlite_api.ok("GET", f"/v1/datasets/{dataset['id']}/rows")["rows"] == TYPED


def test_list_inspect_page_and_delete(api):
    dataset = api.upload("1;2\n3;4\n5;-9\n", header=False, missing="-9")
    path = f"/v1/datasets/{dataset['id']}"
    assert api.ok("GET", path) == dataset
    assert api.ok("GET", f"{path}/rows?offset=2")["rows"] == [{"column_1": 5, "column_2": None}]
    assert api.ok("GET", f"{path}/rows?offset=9")["rows"] == []
    assert api.ok("GET", "/v1/datasets?limit=1")["items"][0]["id"] == dataset["id"]
    api.ok("DELETE", path)
    problem(api.get(path), 404, "dataset_not_found")


@pytest.mark.parametrize(
    "request_parts",
    [
        {"content": b""},
        {"content": b"\x89PNG\r\n\x1a\n" + bytes(range(256))},
        {"content": TABLE, "params": {"encoding": "no-such"}},
        {"content": TABLE, "params": {"heder": "true"}},
        {"files": {"table": ("table.csv", TABLE)}},
        {"content": b"--x", "headers": {"Content-Type": "multipart/form-data"}},
    ],
)
def test_a_bad_upload_stores_nothing(api, request_parts):
    before = api.ok("GET", "/v1/datasets")["total"]
    response = api.post("/v1/datasets", **request_parts)
    assert response.is_client_error
    problem(response, response.status_code)
    assert api.ok("GET", "/v1/datasets")["total"] == before


def test_scoring_keeps_columns_and_order_and_defuses_formulas(api):
    model = train_fruit(api)["model"]
    rows = [{"note": f"=1+{i}", **row} for i, row in enumerate(ROWS)]
    name = 'a"b\\ 水果.json'
    dataset = api.ok("POST", "/v1/datasets", files={"file": (name, json.dumps(rows))})
    job = api.ok("POST", f"/v1/models/{model}/scorings?wait=60", json={"dataset": dataset["id"]})
    scored = api.ok("GET", f"/v1/datasets/{job['scored_dataset']}/rows")["rows"]
    assert [{key: row[key] for key in rows[0]} for row in scored] == rows
    assert [row["prediction"] for row in scored] == api.labels(model, *ROWS)
    download = api.get(f"/v1/datasets/{job['scored_dataset']}/file")
    assert download.headers["content-disposition"].count('"') == 2
    saved = list(csv.DictReader(io.StringIO(download.content.decode("utf-8-sig"))))
    assert [row["note"] for row in saved] == [f"'{row['note']}" for row in rows]


def test_a_file_is_predicted_and_answered_in_csv(sqlite_api):
    model = train_fruit(sqlite_api)["model"]
    response = sqlite_api.post(
        f"/v1/models/{model}/predict?delimiter=;&decimal=,",
        content="colour;width_cm;grams\nyellow;5,6;110\n",
        headers={"Accept": "text/csv"},
    )
    (row,) = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
    assert [row["prediction"]] == sqlite_api.labels(model, QUESTION)


@pytest.mark.slow
def test_limits_refuse_quickly(sqlite_url):
    limits = {"max_upload_bytes": 5000, "max_json_bytes": 3000, "max_predict_rows": 3}
    with Server(database_url=sqlite_url, max_columns=9, **limits) as server:
        api, large = server.api, noise_csv(500, 3).encode()
        problem(api.post("/v1/datasets", content=large), 413, "request_too_large")
        problem(api.post("/v1/datasets", content=iter([large])), 413, "request_too_large")
        problem(api.post("/v1/datasets", content=noise_csv(3, 10)), 413)
        body = {"model": "m", "target": "fruit", "rows": ROWS * 9}
        problem(api.post("/v1/knn/jobs", json=body), 413, "request_too_large")
        predict = f"/v1/models/{train_fruit(api)['model']}/predict"
        problem(api.post(predict, json={"rows": [QUESTION] * 4}), 413, "too_many_rows")
        with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
            head = "POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999"
            connection.sendall(f"{head}\r\n\r\n".encode())
            assert b" 413 " in connection.recv(100)


def test_a_form_holds_one_whole_file(sqlite_api):
    file = ("a.csv", "x,y\n1,a\n2,b\n")
    for form in {"other": file}, [("file", file), ("file", file)], {"file": (None, file[1])}:
        problem(sqlite_api.post("/v1/datasets", files=form), 422, "invalid_request")
    request = sqlite_api.build_request("POST", "/v1/datasets", files={"file": file})
    headers = {"Content-Type": request.headers["content-type"]}
    whole = request.read()
    for body in whole[: whole.index(b"2,b")], b"x,y\n1,a\n", b"":
        problem(sqlite_api.post("/v1/datasets", content=body, headers=headers), 400, "invalid_form")
    bytewise = (bytes([byte]) for byte in whole)
    dataset = sqlite_api.ok("POST", "/v1/datasets", content=bytewise, headers=headers)
    assert (dataset["name"], dataset["row_count"]) == ("a.csv", 2)


def test_a_large_file_counts_only_once_all_of_it_has_come(api):
    rows = b"".join(b"%d.5,place %d\n" % (n, n % 7) for n in range(10_000)) * 150
    content = b"size,town\n" + rows + "1.5,Zürich\n".encode("cp1252")
    dataset = api.upload(content)
    last = api.ok("GET", f"/v1/datasets/{dataset['id']}/rows?offset=1500000")
    assert last == {"rows": [{"size": 1.5, "town": "Zürich"}], "total": 1_500_001}

    request = api.build_request("POST", "/v1/datasets", files={"file": ("a.csv", rows)})
    headers = {"Content-Type": request.headers["content-type"]}
    cut_short = api.post("/v1/datasets", content=request.read()[:-100], headers=headers)
    problem(cut_short, 400, "invalid_form")
    assert api.ok("GET", "/v1/datasets?limit=1")["items"][0]["id"] == dataset["id"]
    api.ok("DELETE", f"/v1/datasets/{dataset['id']}")


@pytest.mark.slow
def test_uploads_that_pause_hold_up_no_other(sqlite_api):
    rows, may_go_on = b"1.5,north\n2.5,south\n" * 600_000, threading.Event()
    paused = threading.Barrier(4)

    def body():
        yield b"size,side\n" + rows
        paused.wait()
        may_go_on.wait()
        yield rows

    with ThreadPoolExecutor(3) as pool:
        uploads = [pool.submit(sqlite_api.upload, body()) for _ in range(3)]
        try:
            paused.wait()
            assert sqlite_api.post("/v1/datasets", content=TABLE, timeout=30).status_code == 201
        finally:
            may_go_on.set()
    assert [upload.result()["row_count"] for upload in uploads] == [2_400_000] * 3
