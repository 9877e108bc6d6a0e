"""HTTP as people's clients speak it."""

import gzip
import json
import re
import shutil
import socket
import subprocess
import zlib
from pathlib import Path

import pytest

from app.settings import Settings
from tests.app.fruit import QUESTION, ROWS, problem, train_fruit
from tests.harness.requirements import require
from tests.harness.service import ROOT

ASKED = json.dumps({"rows": [QUESTION]}).encode()
JSON = {"Content-Type": "application/json"}
GZIPPED = JSON | {"Content-Encoding": "gzip"}


@pytest.fixture(scope="module")
def predict(sqlite_api):
    return f"/v1/models/{train_fruit(sqlite_api)['model']}/predict"


def label_of(reply):
    return json.loads(reply)["predictions"][0]["label"]


@pytest.mark.slow
@pytest.mark.parametrize(("program", "source"), [("java", "Client.java"), ("node", "client.mjs")])
def test_a_real_client_at_its_defaults_uploads_trains_and_predicts(sqlite_server, program, source):
    job = json.dumps({"model": program, "dataset": "DATASET", "target": "fruit"})
    command = [require(shutil.which(program), program), Path(__file__).parent / "clients" / source]
    arguments = [sqlite_server.url, ROOT / "examples/fruit.csv", job, ASKED]
    assert label_of(subprocess.check_output([*command, *arguments], timeout=400)) == "lemon"


@pytest.mark.parametrize("piece_bytes", [1, 10_000])
def test_offers_to_upgrade_are_declined_and_the_bodies_read(sqlite_server, predict, piece_bytes):
    def offer(line, connection, rest):
        head = f"{line} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        return f"{head}Upgrade: h2c\r\nConnection: {connection}\r\n{rest}"

    body = ASKED.decode()
    sized = f"Content-Length: {len(body)}\r\n\r\n{body}"
    chunked = f"Transfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n{body}\r\n0\r\n\r\n"
    requests = (
        offer(f"POST {predict}", "Upgrade, HTTP2-Settings", sized)
        + offer("GET /health/live", "Upgrade", "\r\n")
        + offer(f"POST {predict}", "Upgrade", chunked)
        + offer(f"POST {predict}", "close, Upgrade", sized)
    ).encode()
    with socket.create_connection(("127.0.0.1", sqlite_server.port), timeout=60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for start in range(0, len(requests), piece_bytes):
            connection.sendall(requests[start : start + piece_bytes])
        replies = connection.makefile("rb").read()
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"200"] * 4
    assert replies.count(b'"label":"lemon"') == 3


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip", gzip.compress(ASKED)),
        ("GZIP", gzip.compress(ASKED[:9]) + gzip.compress(ASKED[9:])),
        ("gzip", gzip.compress(ASKED + b" " * (3 << 20))),
        ("deflate", zlib.compress(ASKED)),
        ("identity", ASKED),
    ],
    ids=["gzip", "two streams", "large", "deflate", "identity"],
)
def test_a_compressed_prediction(sqlite_api, predict, encoding, body):
    headers = JSON | {"Content-Encoding": encoding}
    for content in (body, (body[i : i + 7] for i in range(0, len(body), 7))):
        assert label_of(sqlite_api.post(predict, content=content, headers=headers).text) == "lemon"


def test_a_gzipped_job_and_a_gzipped_dataset(sqlite_api):
    job = gzip.compress(json.dumps({"model": "gzip", "rows": ROWS, "target": "fruit"}).encode())
    done = sqlite_api.ok("POST", "/v1/knn/jobs?wait=300", content=job, headers=GZIPPED)
    assert done["status"] == "succeeded"
    rows = gzip.compress(json.dumps(ROWS).encode())
    stored = sqlite_api.ok("POST", "/v1/datasets", content=rows, headers=GZIPPED)["id"]
    assert sqlite_api.ok("GET", f"/v1/datasets/{stored}/rows")["total"] == len(ROWS)


def test_bad_or_oversized_compressed_bodies_are_refused(sqlite_api, predict):
    settings, megabyte = Settings(), gzip.compress(b" " * (1 << 20))
    limits = {predict: settings.max_predict_bytes, "/v1/knn/jobs": settings.max_json_bytes}
    for path, limit in limits.items():
        bomb = megabyte * ((limit >> 20) + 1)
        problem(sqlite_api.post(path, content=bomb, headers=GZIPPED), 413, "request_too_large")
        for body in (ASKED, gzip.compress(ASKED)[:-4], gzip.compress(ASKED) + b"more"):
            problem(sqlite_api.post(path, content=body, headers=GZIPPED), 400, "invalid_encoding")
        brotli = JSON | {"Content-Encoding": "br"}
        problem(sqlite_api.post(path, content=ASKED, headers=brotli), 415)


@pytest.mark.parametrize(
    ("accept", "is_csv"),
    [
        ("text/csv", True),
        ("Text/CSV; charset=utf-8", True),
        ("text/csv, application/json", True),
        ("*/*, text/csv", True),
        ("application/json;q=0.5, text/csv", True),
        ("application/json; q=0, */*; q=.2", True),
        ("text/csv;q=0", False),
        ("text/csv;q=0.1, application/json", False),
        ("text/csv;q=0.1, */*", False),
        ("application/json, text/csv", False),
        ("*/*", False),
        ("text/html", False),
        (";q=x,,", False),
    ],
)
def test_the_reply_has_the_type_that_accept_ranks_first(sqlite_api, predict, accept, is_csv):
    reply = sqlite_api.post(predict, content=ASKED, headers=JSON | {"Accept": accept})
    assert reply.headers["content-type"].startswith("text/csv" if is_csv else "application/json")


def test_a_405_lists_every_method_of_the_path(sqlite_api):
    for path, operations in sqlite_api.ok("GET", "/openapi.json")["paths"].items():
        refusal = sqlite_api.request("TRACE", re.sub(r"\{\w+\}", "1", path))
        methods = {*map(str.upper, operations), *(["HEAD"] if "get" in operations else [])}
        assert (refusal.status_code, set(refusal.headers["allow"].split(", "))) == (405, methods)


def test_a_trailing_slash_redirects_to_a_path_alone(sqlite_api, predict):
    redirect = sqlite_api.get("/v1/jobs/?status=queued")
    assert (redirect.status_code, redirect.headers["location"]) == (307, "/v1/jobs?status=queued")
    reply = sqlite_api.post(f"{predict}/", content=ASKED, headers=JSON, follow_redirects=True)
    assert label_of(reply.text) == "lemon"
    problem(sqlite_api.get("/nowhere/"), 404)
