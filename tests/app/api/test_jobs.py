from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.algorithms import CLASSIFIERS
from tests.app.fruit import QUESTION, ROWS, noise_csv, problem, train_fruit
from tests.harness.service import Program, Server, eventually

SLOW = {"target": "y", "grid": {"k": list(range(1, 100))}, "evaluation": {"folds": 50}}


@pytest.mark.parametrize(
    ("change", "loc"),
    [
        ({"target": "friut"}, ["target"]),
        ({"task": "regression"}, ["target"]),
        ({"features": ["grams", "size"]}, ["features", 1]),
        ({"features": ["fruit"]}, ["features", 0]),
        ({"types": {"size": "text"}}, ["types", "size"]),
        ({"params": {"k": 0}}, ["params", "k"]),
        ({"params": {"k": 99}}, ["params", "k"]),
        ({"params": {"neighbours": 3}}, ["params", "neighbours"]),
        ({"grid": {"k": [1, -1]}}, ["grid", "k", 1]),
        ({"evaluation": {"folds": 50}}, ["evaluation", "folds"]),
        ({"evaluation": {"time_by": "colour"}}, ["evaluation", "time_by"]),
        ({"model": "Bad Name"}, ["model"]),
        ({"dataset": "latest"}, []),
        ({"dataset": "no\x00such", "rows": None}, ["dataset"]),
        ({"evaluation": {"dataset": "no-such"}}, ["evaluation", "dataset"]),
        ({"promote": "yes"}, ["promote"]),
        ({"promote": "if_better"}, []),
    ],
)
def test_what_is_wrong_at_once_is_a_422_and_stores_nothing(sqlite_api, change, loc):
    def totals():
        return [sqlite_api.ok("GET", path)["total"] for path in ("/v1/jobs", "/v1/datasets")]

    before = totals()
    body = {"model": "refused", "rows": ROWS, "target": "fruit"} | change
    assert problem(sqlite_api.post("/v1/knn/jobs", json=body), 422)["errors"][0]["loc"] == loc
    assert totals() == before


@pytest.mark.parametrize(
    ("values", "are_classes"),
    [
        ([0, 1, 2], True),
        ([*range(101, 131)] * 10, True),
        ([*range(200)] * 8, True),
        ([0.5, 1.0, 1.5] * 2, True),
        (["2024-01-01", "2024-06-01"] * 6, True),
        ([210_000, 185_500, 340_000, 99_000, 120_250], False),
        ([*range(1, 81)] * 5, False),
        ([*range(17, 91)] * 20, False),
        ([number / 7 for number in range(15)] * 2, False),
    ],
)
def test_a_target_of_measurements_is_refused(sqlite_api, values, are_classes):
    rows = [{"x": place % 7, "y": value} for place, value in enumerate(values)]
    body = {"model": "judged", "rows": rows, "target": "y", "params": None}
    response = sqlite_api.post("/v1/naive-bayes/jobs?wait=60", json=body).json()
    assert response.get("code", response["status"]) == (
        "succeeded" if are_classes else "target_not_classes"
    )


def test_deeply_nested_rows_are_refused(sqlite_api):
    body = f'{{"model": "deep", "rows": [{"[" * 900}{"]" * 900}]}}'
    headers = {"Content-Type": "application/json"}
    problem(sqlite_api.post("/v1/kmeans/jobs", content=body, headers=headers), 413)


def test_json_with_curls_default_content_type_names_the_header(sqlite_api):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    for path in ("/v1/knn/jobs", f"/v1/models/{train_fruit(sqlite_api)['model']}/predict"):
        response = sqlite_api.post(path, content='{"rows": [[1, 2, "red"]]}', headers=headers)
        assert "Content-Type" in problem(response, 415)["detail"]


@pytest.mark.parametrize("body", ["{", '{"rows": [[NaN]]}', '{"model": "\\ud800"}', "[" * 9999])
def test_malformed_json(sqlite_api, body):
    headers = {"Content-Type": "application/json"}
    problem(sqlite_api.post("/v1/kmeans/jobs", content=body, headers=headers), 400, "invalid_json")


def test_a_job_is_accepted_followed_listed_and_deleted(api):
    response = api.post("/v1/knn/jobs", json={"model": "followed", "rows": ROWS, "target": "fruit"})
    assert response.status_code == 202
    job = api.ok("GET", response.headers["location"], params={"wait": 60})
    assert (job["status"], job["progress"], job["promoted"]) == ("succeeded", 1, True)
    assert api.ok("GET", "/v1/jobs?status=succeeded&limit=1")["items"][0]["id"] == job["id"]
    model = api.ok("GET", "/v1/models/followed")
    assert isinstance(model["params"]["k"], int)
    assert (model["dataset"], model["evaluation"]) == (job["dataset"], job["evaluation"])
    api.ok("DELETE", f"/v1/jobs/{job['id']}")
    problem(api.get(f"/v1/jobs/{job['id']}"), 404, "job_not_found")


def test_a_running_job_shows_progress_holds_its_dataset_and_can_be_cancelled(api):
    dataset = api.upload(noise_csv(5000, 20))["id"]
    job = api.job("knn", wait=0, dataset=dataset, **SLOW)
    path = f"/v1/jobs/{job['id']}"
    eventually(lambda: api.ok("GET", path)["progress"] > 0)
    problem(api.delete(f"/v1/datasets/{dataset}"), 409, "dataset_in_use")
    problem(api.delete(path), 409, "job_unfinished")
    assert api.ok("POST", f"{path}/cancel")["status"] == "cancelled"
    train_fruit(api)
    problem(api.get(f"/v1/models/{job['model']}@latest"), 404)


def test_a_job_fails_at_its_time_limit(api):
    job = api.job(
        "knn", dataset=api.upload(noise_csv(5000, 20))["id"], time_limit_seconds=0.5, **SLOW
    )
    assert (job["status"], job["error"]["code"]) == ("failed", "time_limit")


def test_an_idempotency_key_makes_retries_one_job(api):
    body = {"model": "retried", "rows": ROWS, "target": "fruit"}

    def send(body):
        return api.post("/v1/knn/jobs?wait=60", json=body, headers={"Idempotency-Key": "a"})

    with ThreadPoolExecutor(4) as pool:
        assert len({response.json()["id"] for response in pool.map(send, [body] * 4)}) == 1
    assert api.ok("GET", "/v1/models/retried/versions")["total"] == 1
    problem(send(body | {"seed": 1}), 409, "idempotency_key_reused")


def test_auto_registers_the_winner_with_a_leaderboard(sqlite_api):
    job = train_fruit(sqlite_api, "auto")
    board = [entry["algorithm"] for entry in job["leaderboard"]]
    assert sorted(board) == sorted(CLASSIFIERS)
    assert sqlite_api.ok("GET", f"/v1/models/{job['model']}")["algorithm"] == board[0]


def test_a_stored_version_is_evaluated_on_another_dataset(api):
    path = f"/v1/models/{train_fruit(api)['model']}/evaluations?wait=60"

    def evaluate(rows):
        return api.post(path, json={"dataset": api.ok("POST", "/v1/datasets", json=rows)["id"]})

    rows = [QUESTION | {"fruit": fruit} for fruit in ("lemon", "plum", None)]
    job = evaluate(rows).json()
    assert (job["kind"], job["evaluation"]["accuracy"]) == ("evaluation", 0.5)
    assert "rows_without_target" in [warning["code"] for warning in job["warnings"]]
    problem(evaluate([QUESTION]), 422)
    assert (
        evaluate([QUESTION | {"fruit": "fig"}]).json()["error"]["code"] == "labels_match_no_class"
    )


@pytest.mark.parametrize("split", [{"group_by": "shop"}, {"time_by": "day"}])
def test_a_split_leaves_out_its_group_but_learns_from_its_date(sqlite_api, split):
    rows = [
        row | {"shop": f"shop {i % 6}", "day": f"2024-01-{i % 28 + 1:02}"}
        for i, row in enumerate(ROWS * 5)
    ]
    job = train_fruit(sqlite_api, rows=rows, evaluation=split)
    assert split.items() <= job["evaluation"].items()
    features = sqlite_api.ok("GET", f"/v1/models/{job['model']}")["features"]
    assert {*split.values()} & {feature["name"] for feature in features} == {*split.values()} - {
        "shop"
    }


def test_dates_are_points_in_time(sqlite_api):
    rows = [{"day": f"2024-{month:02}-15", "half": 1 + month // 7} for month in range(1, 13)]
    model = sqlite_api.train("decision-tree", rows=rows, target="half")["model"]
    assert sqlite_api.labels(model, ["2024-02-01"], ["2024-11-01T09:00:00+02:00"]) == [1, 2]
    problem(sqlite_api.post(f"/v1/models/{model}/predict", json={"rows": [["1/2/24"]]}), 422)
    model = sqlite_api.train("naive-bayes", rows=rows, target="half")["model"]
    for day in ("9999-12-31T23:59:59.999999Z", "0001-01-01T00:00:00+02:00"):
        assert day[:10] in str(sqlite_api.predict(model, [day], explain=True))


@pytest.mark.slow
def test_a_full_queue_refuses_and_jobs_wait_for_a_worker(database_url):
    with Server("--trainers", 0, database_url=database_url, max_queued_jobs=1) as server:
        body = {"model": "waiting", "rows": ROWS, "target": "fruit"}
        job = server.api.job("knn", wait=0.2, **body)
        assert job["status"] == "queued"
        refusal = server.api.post("/v1/knn/jobs", json=body)
        problem(refusal, 429, "queue_full")
        assert refusal.headers["retry-after"]
        with Program("worker", database_url=database_url):
            assert server.api.ok("GET", f"/v1/jobs/{job['id']}?wait=60")["status"] == "succeeded"
