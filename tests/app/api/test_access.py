import json
import re

import pytest

from tests.app.fruit import QUESTION, ROWS, problem, train_fruit
from tests.harness.service import Server

OPEN = {"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}
FOR_PREDICT_KEYS = re.compile(
    r"/metrics|/v2.*|.*/predict|/v1/(access|algorithms)"
    r"|/v1/models(/\{\w+\}(/versions|/docs|/openapi.json)?)?"
)


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('db')}/locked.db"
    with Server(database_url=url, api_key="the-admin-key", log_level="debug") as server:
        train_fruit(server.api, "knn", model="fruit")
        yield server


def client_with(server, scope):
    return server.client(server.api.ok("POST", "/v1/keys", json={"scope": scope})["key"])


def operations(server):
    for path, methods in server.api.ok("GET", "/openapi.json")["paths"].items():
        for method in methods:
            yield method.upper(), path, re.sub(r"\{\w+\}", "1", path)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_without_keys_only_this_machines_own_callers_are_served(sqlite_api, headers, status):
    assert sqlite_api.get("/v1/models", headers=headers).status_code == status


def test_every_route_but_the_probes_needs_a_key(locked):
    anonymous = locked.client()
    for method, path, address in operations(locked):
        assert anonymous.request(method, address).status_code == (200 if path in OPEN else 401), (
            path
        )
    assert anonymous.get("/docs").is_success and anonymous.get("/openapi.json").is_success
    problem(locked.client("wrong").get("/v1/models"), 401, "unauthorized")


def test_each_scope_reaches_only_its_own_routes(locked):
    predictor, trainer = client_with(locked, "predict"), client_with(locked, "train")
    for method, path, address in operations(locked):
        deletes_a_model = method == "DELETE" and "models" in path and "predictions" not in path
        is_for_admins = path.startswith("/v1/keys") or deletes_a_model
        is_for_all = path in OPEN or (
            FOR_PREDICT_KEYS.fullmatch(path)
            and (method == "GET" or path.endswith(("predict", "infer")))
        )
        body = {"json": {}} if method in ("POST", "PUT") else {}
        assert (trainer.request(method, address, **body).status_code == 403) == is_for_admins, path
        assert (predictor.request(method, address, **body).status_code != 403) == bool(
            is_for_all
        ), path


def test_a_predict_key_sees_no_training_row(locked):
    rows = [
        row | {"grams": row["grams"] + 0.4321, "note": f"secret{i} text"}
        for i, row in enumerate(ROWS)
    ]
    model = train_fruit(locked.api, "knn", rows=rows, types={"note": "text"})["model"]
    question, predictor = QUESTION | {"note": "some text"}, client_with(locked, "predict")
    assert ".4321" in str(locked.api.predict(model, question, explain=True))
    seen = [predictor.predict(model, question, explain=True)]
    seen += [predictor.ok("GET", f"/v1/models/{model}{page}") for page in ("", "/openapi.json")]
    assert not re.search(r"\.4321\b|secret", str(seen))


def test_a_spec_shows_no_value_that_stands_for_one_row(locked):
    rows = [
        row | {"email": f"secret{i % 11}@example.com", "pay": None if i else 4170}
        for i, row in enumerate(ROWS)
    ]
    model = train_fruit(locked.api, rows=rows, types={"email": "category"})["model"]
    assert not re.search("secret|4170", locked.api.get(f"/v1/models/{model}/openapi.json").text)


def test_a_tree_names_only_the_address_that_a_predict_key_sent(locked):
    rows = [{"address": f"secret{i % 600}", "y": "ab"[i % 600 < 172]} for i in range(6000)]
    job = locked.api.train("decision-tree", rows=rows, target="y", types={"address": "category"})
    model, predictor = job["model"], client_with(locked, "predict")
    assert str(locked.api.predict(model, {"address": None}, explain=True)).count("secret") > 100
    assert "secret" not in str(predictor.predict(model, {"address": None}, explain=True))
    (answer,) = predictor.predict(model, {"address": "secret7"}, explain=True)["predictions"]
    assert answer["explanation"]["rule"] == 'IF address in {"secret7", …} THEN "b"'
    assert answer["explanation"]["path"][0]["withheld"] == 171


def test_nothing_that_a_predict_key_can_read_shows_an_outlier_entered_thrice(locked):
    outlier = {"x": 98765.4321, "pay": 4170, "note": "secret diary"}
    rows = [{"x": i, "pay": None, "note": f"plain {i % 3}"} for i in range(60)] + [outlier] * 3
    body = {"types": {"note": "text", "pay": "number"}, "features": list(outlier)}
    model = locked.api.train(
        "kmeans", rows=rows, params={"init": [rows[0], outlier], "scale": "none"}, **body
    )["model"]
    near, predictor = {"x": 90000, "pay": None, "note": None}, client_with(locked, "predict")
    marked = re.compile(r"98765\.4|\b4170\b(?![.-])|secret")
    assert marked.search(str(locked.api.predict(model, near, explain=True)))
    seen = [
        predictor.predict(model, near, explain=True),
        predictor.ok("GET", f"/v2/models/{model}"),
    ]
    seen += [
        predictor.ok("GET", f"/v1/models/{model}{page}")
        for page in ("", "/versions", "/openapi.json")
    ]
    seen += [
        predictor.post(f"/v1/models/{model}/predict", json={"rows": [wrong]}).json()
        for wrong in (near | {"x": "?"}, near | {"nte": 1}, near | {"note": "secre"})
    ]
    assert not marked.search(str(seen))


def test_a_revoked_key_stops_working_at_once(locked):
    made = locked.api.ok("POST", "/v1/keys", json={"scope": "predict"})
    assert locked.client(made["key"]).labels("fruit", QUESTION) == ["lemon"]
    assert made["key"] not in locked.api.get("/v1/keys").text
    locked.api.ok("DELETE", f"/v1/keys/{made['id']}")
    problem(locked.client(made["key"]).get("/v1/models"), 401)


def test_logs_are_json_with_request_ids_and_without_secrets(locked):
    sent = {"X-Request-Id": "trace-7"}
    for row in (QUESTION | {"colour": "private"}, QUESTION | {"grams": "private"}):
        reply = locked.api.post("/v1/models/fruit/predict", json={"rows": [row]}, headers=sent)
        assert reply.headers["x-request-id"] == "trace-7"
    locked.api.post("/v1/datasets?missing=private", content="a,b\nprivate,1\n")
    assert locked.api.get("/nowhere").headers["x-request-id"]
    entries = [json.loads(line) for line in locked.output.splitlines() if line.startswith("{")]
    assert [e["status"] for e in entries if e.get("request_id") == "trace-7"] == [200, 422]
    assert not re.search("private|the-admin-key|tw_", locked.output)


@pytest.mark.slow
def test_the_first_key_locks_the_service_but_not_its_owner_out(database_url):
    with Server("--trainers", 0, database_url=database_url) as server:
        made = server.api.ok("POST", "/v1/keys", json={"scope": "predict"})
        problem(server.api.get("/v1/models"), 401)
        admin = server.client(made["admin_key"])
        (key,) = (k for k in admin.ok("GET", "/v1/keys")["items"] if k["scope"] == "admin")
        problem(admin.delete(f"/v1/keys/{key['id']}"), 409, "last_admin_key")


@pytest.mark.slow
def test_bound_beyond_loopback_it_makes_a_key_and_prints_it_once(tmp_path):
    url = f"sqlite:///{tmp_path}/exposed.db"
    with Server("--host", "0.0.0.0", "--trainers", 0, database_url=url) as server:
        problem(server.api.get("/v1/models"), 401)
        server.restart()
        (key,) = re.findall(r"tw_\S+", server.output)
        assert server.client(key).get("/v1/keys", headers={"Host": "example.com"}).is_success
    assert key.encode() not in b"".join(path.read_bytes() for path in tmp_path.iterdir())
