"""No caller may starve the others. `tests/drill/test_heavy_callers.py` runs them all at once."""

import json
import re
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from select import select

import numpy as np
import psutil
import pytest

from models import ALGORITHMS
from tests.app.callers import half_an_upload, metric_samples, reply_to, send, send_rows
from tests.app.fruit import QUESTION, ROWS, noise_csv, problem, train_fruit
from tests.drill.workload import ENDLESS
from tests.harness.service import Server, eventually, is_running

pytestmark = pytest.mark.slow
MEBIBYTE = 1 << 20
NO_EVALUATION = {"method": "none"}


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    limits = {"max_reply_bytes": 40 * MEBIBYTE, "max_bytes_in_flight": 30 * MEBIBYTE}
    database_url = f"sqlite:///{tmp_path_factory.mktemp('db')}/tellwhy.db"
    with Server(database_url=database_url, max_heavy_requests=1, **limits) as server:
        yield server


@pytest.fixture(scope="module")
def knn(tight):
    """Each of its explanations takes about 100 kB."""
    dataset = tight.api.upload(noise_csv(2000, 5))["id"]
    options = {"target": "y", "params": {"k": 600}, "evaluation": NO_EVALUATION}
    return tight.api.train("knn", dataset=dataset, **options)["model"]


def body(row_count, explain=True):
    rows = np.random.default_rng(0).normal(size=(row_count, 5)).round(2).tolist()
    return json.dumps({"rows": rows, "explain": explain}).encode()


def post(server, model, content):
    headers = {"Content-Type": "application/json"}
    return server.api.post(f"/v1/models/{model}/predict", content=content, headers=headers)


def total_of(api, metric, **labels):
    samples = (sample for sample in metric_samples(api) if sample.name == metric)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def requests_ended(api, **labels):
    return total_of(api, "tellwhy_requests_total", **labels)


def compute_children(server):
    """Those of the API and of the trainer, which are known by their lower priority."""
    found = []
    for child in server.process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [child] if child.nice() > server.process.nice() else []
    return found


@contextmanager
def frozen_children(server):
    children = compute_children(server)
    for child in children:
        child.suspend()
    try:
        yield children
    finally:
        for child in filter(is_running, children):
            child.resume()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_explanations_in_slices_are_those_of_single_rows(sqlite_api, algorithm):
    model = train_fruit(sqlite_api, algorithm)["model"]
    rows = [*ROWS[:3], QUESTION | {"colour": None}, QUESTION | {"colour": "blue"}]
    reply = sqlite_api.predict(model, *rows * 60, explain=True)
    alone = [sqlite_api.predict(model, row, explain=True)["predictions"][0] for row in rows]
    assert reply["predictions"] == alone * 60
    assert [warning["loc"][1] for warning in reply["warnings"]] == list(range(4, 300, 5))


def test_csv_and_tensors_in_slices_are_those_of_small_requests(tight, knn):
    api, rows = tight.api, json.loads(body(600))["rows"]

    def as_csv(rows):
        options = {"json": {"rows": rows}, "headers": {"Accept": "text/csv"}}
        return api.post(f"/v1/models/{knn}/predict", **options).text.splitlines()

    def as_tensors(rows, binary):
        tensor = {"name": "x", "shape": [len(rows), 5], "datatype": "FP64", "data": rows}
        asked = {"inputs": [tensor], "parameters": {"binary_data_output": binary}}
        return api.post(f"/v2/models/{knn}/infer", json=asked)

    lines = as_csv(rows)
    assert (len(lines), [lines[0], lines[-1]]) == (601, as_csv(rows[-1:]))
    answers = api.predict(knn, *rows)["predictions"]
    shares = [share for answer in answers for share in answer["probabilities"].values()]
    labels, probabilities = as_tensors(rows, binary=False).json()["outputs"]
    assert labels["data"] == [answer["label"] for answer in answers]
    assert (probabilities["shape"], probabilities["data"]) == ([600, 2], shares)
    assert as_tensors(rows, binary=True).content.endswith(np.array(shares).tobytes())


def test_a_reply_that_would_be_too_large_is_refused_with_the_rows_that_fit(tight, knn):
    detail = problem(post(tight, knn, body(10_000)), 413, "reply_too_large")["detail"]
    rows_that_fit = int(re.search(r"about (\d+) rows", detail)[1])
    assert 30 * MEBIBYTE < len(post(tight, knn, body(rows_that_fit)).content) < 40 * MEBIBYTE


def test_a_reply_counts_among_the_bytes_in_flight_until_it_is_taken(tight, knn):
    with send_rows(tight, knn, body(280)) as connection, reply_to(connection) as untaken:
        problem(post(tight, knn, body(100)), 429, "too_busy")
        problem(post(tight, knn, body(1) + b" " * 10 * MEBIBYTE), 429, "too_busy")
        job = tight.api.post("/v1/knn/jobs", json={"model": " " * 10 * MEBIBYTE})
        problem(job, 429, "too_busy")
        assert post(tight, knn, body(2)).is_success
        assert len(json.load(untaken)["predictions"]) == 280
    assert post(tight, knn, body(100)).is_success


def test_stalled_uploads_take_no_slot_of_a_prediction(tight, knn):
    with half_an_upload(tight):
        problem(tight.api.post("/v1/datasets", content="a,b\n1,2\n"), 429, "too_busy")
        assert post(tight, knn, body(1000, explain=False)).is_success
        with half_an_upload(tight, f"/v1/models/{knn}/predict"):
            problem(post(tight, knn, body(1000, explain=False)), 429, "too_busy")
            assert post(tight, knn, body(5, explain=False)).is_success
            assert post(tight, knn, iter([body(1)])).is_success
    eventually(lambda: post(tight, knn, body(1000, explain=False)).is_success)


def test_a_structure_is_a_heavy_request(tight, knn):
    path = f"/v1/models/{knn}/structure"
    tight.api.ok("GET", path)
    with ExitStack() as stack:
        with frozen_children(tight):
            pair = [stack.enter_context(send(tight, "GET", path)) for _ in range(2)]
            select(pair, [], [], 60)
        assert {reply_to(connection).status for connection in pair} == {200, 429}


def test_a_prediction_stops_when_its_client_leaves(tight):
    api = tight.api
    rows = [{"x": n * 0.7, "kind": "ab"[n % 2], "y": "abc"[n % 3]} for n in range(4000)]
    options = {"target": "y", "params": {"k": 2000}, "evaluation": NO_EVALUATION}
    model = api.train("knn", rows=rows, **options)["model"]

    def rows_answered():
        return total_of(api, "tellwhy_unseen_categories_total", model=model)

    with send_rows(tight, model, json.dumps({"rows": [[1, "unseen"]] * 100_000}).encode()):
        eventually(rows_answered)
    eventually(lambda: requests_ended(api, model=model, status="400"))
    assert rows_answered() < 100_000


def test_an_upload_is_not_kept_if_its_client_leaves_before_the_reply(tight):
    api, file = tight.api, b"a,b\n1,2\n"
    api.upload(file)
    total, left = api.ok("GET", "/v1/datasets")["total"], requests_ended(api, status="400")

    def is_on_disk():
        with suppress(FileNotFoundError):
            return len(file) in (
                Path(each.path).stat().st_size for each in tight.process.open_files()
            )

    with frozen_children(tight) as children:
        with send(tight, "POST", "/v1/datasets", file):
            eventually(is_on_disk)
        eventually(lambda: requests_ended(api, status="400") > left)
        assert sum(map(is_running, children)) == len(children) - 1
    assert api.ok("GET", "/v1/datasets")["total"] == total


def test_many_waiters_all_learn_that_a_job_has_ended(server):
    dataset = server.api.upload(noise_csv(4000, 10))["id"]
    path = f"/v1/jobs/{server.api.job('knn', wait=0, dataset=dataset, **ENDLESS)['id']}"
    with ExitStack() as stack:
        waiters = [stack.enter_context(send(server, "GET", f"{path}?wait=600")) for _ in range(300)]
        waiters.pop().close()
        assert server.api.ok("GET", f"{path}?wait=0.2")["status"] in ("queued", "running")
        server.api.ok("POST", f"{path}/cancel")
        assert {json.load(reply_to(waiter))["status"] for waiter in waiters} == {"cancelled"}


@pytest.mark.parametrize("misspelt", ["x{}_", "_x{}", "X{}"])
def test_a_very_wide_row_of_wrong_keys_gets_one_error_with_its_near_miss(
    sqlite_api, wide, misspelt
):
    row = {misspelt.format(n): 0 for n in reversed(range(3000))}
    response = sqlite_api.post(f"/v1/models/{wide}/predict", json={"rows": [row]})
    (error,) = problem(response, 422, "unknown_feature")["errors"]
    assert error["loc"] == ["rows", 0, misspelt.format(2999)]
    assert error["msg"].endswith("Did you mean 'x2999'?")


@pytest.fixture(scope="module")
def wide(sqlite_api):
    dataset = sqlite_api.upload(noise_csv(8, 3000))["id"]
    return sqlite_api.train("naive-bayes", dataset=dataset, target="y", evaluation=NO_EVALUATION)[
        "model"
    ]


@pytest.mark.slow
def test_idle_children_end_and_others_start_when_work_comes(sqlite_url):
    with Server(database_url=sqlite_url, child_idle_seconds=2) as server:
        train_fruit(server.api)
        assert compute_children(server)
        eventually(lambda: not compute_children(server))
        train_fruit(server.api)
