import json

import numpy as np
import pytest

from models import ALGORITHMS
from tests.app.callers import reply_to, send_rows
from tests.app.fruit import QUESTION, ROWS, noise_csv, problem, train_fruit


@pytest.fixture(scope="module")
def model(sqlite_api):
    return train_fruit(sqlite_api)["model"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_typed_and_neutral_routes_agree_and_explain(sqlite_api, algorithm):
    model = train_fruit(sqlite_api, algorithm)["model"]
    body = {"rows": [QUESTION, list(QUESTION.values()), ROWS[0]], "explain": True}
    reply = sqlite_api.ok("POST", f"/v1/{algorithm}/models/{model}/predict", json=body)
    assert reply == sqlite_api.predict(model, *body["rows"], explain=True)
    assert reply["predictions"][0] == reply["predictions"][1]
    assert reply["predictions"][0]["explanation"]
    other = next(name for name in ALGORITHMS if name != algorithm)
    problem(
        sqlite_api.post(f"/v1/{other}/models/{model}/predict", json=body), 422, "wrong_algorithm"
    )


@pytest.mark.parametrize(
    ("body", "code", "loc"),
    [
        ({"rows": []}, "invalid_request", ["rows"]),
        ({}, "invalid_request", ["rows"]),
        ([QUESTION], "invalid_request", []),
        ({"rows": QUESTION}, "invalid_request", ["rows"]),
        ({"rows": [QUESTION], "explain": "yes"}, "invalid_request", ["explain"]),
        ({"rows": [QUESTION, 5]}, "invalid_row", ["rows", 1]),
        ({"rows": [[1, 2]]}, "invalid_row", ["rows", 0]),
        ({"rows": [[1, 2, "red", 4]]}, "invalid_row", ["rows", 0]),
        ({"rows": [[1, "wide", "red"]]}, "invalid_value", ["rows", 0, "width_cm"]),
        ({"rows": [[10**400, 1, "red"]]}, "invalid_value", ["rows", 0, "grams"]),
        ({"rows": [QUESTION | {"colour": {}}]}, "invalid_value", ["rows", 0, "colour"]),
        ({"rows": [{"grams": 1, "colour": "red"}]}, "missing_feature", ["rows", 0, "width_cm"]),
        ({"rows": [QUESTION | {"taste": 1}]}, "unknown_feature", ["rows", 0, "taste"]),
    ],
)
def test_a_bad_request_names_its_place(sqlite_api, model, body, code, loc):
    response = sqlite_api.post(f"/v1/models/{model}/predict", json=body)
    assert problem(response, 422, code)["errors"][0]["loc"] == loc


@pytest.mark.parametrize("ref", ["none", "{}@9", "{}@staging", "a%00b", "A@@"])
def test_an_unknown_reference_is_a_404(api, ref):
    path = f"/v1/models/{ref.format(train_fruit(api)['model'])}/predict"
    problem(api.post(path, json={"rows": [QUESTION]}), 404)


def test_a_large_batch_answers_as_small_ones_do(sqlite_api):
    model = sqlite_api.train("knn", dataset=sqlite_api.upload(noise_csv(300, 8))["id"], target="y")[
        "model"
    ]
    rows = np.random.default_rng(1).normal(size=(9000, 8)).tolist()
    answers = sqlite_api.predict(model, *rows)["predictions"]
    assert len(answers) == len(rows)
    assert answers[-3:] == sqlite_api.predict(model, *rows[-3:])["predictions"]
    rows[8000][2] = "x"
    refusal = problem(sqlite_api.post(f"/v1/models/{model}/predict", json={"rows": rows}), 422)
    assert refusal["errors"][0]["loc"] == ["rows", 8000, "x2"]


def test_a_wide_model_explains_fewer_rows_at_once(sqlite_api):
    job = sqlite_api.train("knn", dataset=sqlite_api.upload(noise_csv(20, 600))["id"], target="y")
    body = {"rows": [[0] * 600] * 501, "explain": True}
    response = sqlite_api.post(f"/v1/models/{job['model']}/predict", json=body)
    assert "at most 500 rows" in problem(response, 413, "too_many_rows")["detail"]


def test_unseen_warnings_are_bounded(sqlite_api, model):
    warnings = sqlite_api.predict(model, *[[1, 2, "blue"]] * 500)["warnings"]
    assert (len(warnings), warnings[-1]["message"][:3]) == (101, "400")


def test_a_tree_ten_thousand_levels_deep(sqlite_api):
    rows = [{"x": i * 1.5, "y": "ab"[i % 2]} for i in range(10_001)]
    job = sqlite_api.train(
        "decision-tree",
        rows=rows,
        target="y",
        params={"pruning": "none"},
        evaluation={"method": "none"},
    )
    assert sqlite_api.labels(job["model"], *rows) == [row["y"] for row in rows]
    assert len(sqlite_api.ok("GET", f"/v1/models/{job['model']}/structure")["nodes"]) == 20_001


def test_one_row_requests_that_arrive_together_get_their_own_answers(sqlite_server):
    api = sqlite_server.api
    rows = [row | {"note": f"a {row['colour']} one of them"} for row in ROWS]
    name = train_fruit(api, "naive-bayes", rows=rows, types={"note": "text"})["model"]
    questions = [
        {"grams": 10.0**n, "width_cm": None, "colour": colour, "note": colour}
        for n in range(5)
        for colour in ("red", None, f"shade {n}", "yellow")
    ]
    expected = [api.predict(name, question) for question in questions]
    server = sqlite_server.process
    # While it is stopped, the requests queue up.
    server.suspend()
    try:
        bodies = (json.dumps({"rows": [question]}).encode() for question in questions)
        connections = [send_rows(sqlite_server, name, body) for body in bodies]
    finally:
        server.resume()
    for connection, reply in zip(connections, expected, strict=True):
        with connection, reply_to(connection) as response:
            assert json.load(response) == reply
