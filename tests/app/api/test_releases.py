import io
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from models import ALGORITHMS
from models.core.model_file import load_model, save_model
from tests.app.fruit import QUESTION, ROWS, problem, train_fruit
from tests.harness.service import Server


def versions(api, count):
    model = train_fruit(api)["model"]
    for _ in range(count - 1):
        train_fruit(api, model=model)
    return model


def served(api, ref):
    return api.predict(ref, QUESTION)["version"]


def test_only_the_first_version_goes_live_by_itself(api):
    model = versions(api, 1)
    assert served(api, f"{model}@latest") == 1
    job = train_fruit(api, model=model)
    assert (job["version"], job["promoted"], job["warnings"][-1]["code"]) == (
        2,
        False,
        "not_promoted",
    )
    assert [served(api, model + at) for at in ("", "@live", "@1", "@2", "@latest")] == [
        1,
        1,
        1,
        2,
        2,
    ]
    assert train_fruit(api, model=model, promote=True)["promoted"]
    assert served(api, model) == 3
    listed = {item["name"]: item for item in api.ok("GET", "/v1/models?limit=10000")["items"]}
    assert (listed[model]["version"], listed[model]["aliases"]) == (3, {"live": 3})


def test_rollback_undoes_one_move_after_another(api):
    model = versions(api, 3)
    alias = f"/v1/models/{model}/aliases/live"
    for version in (3, 2, 2):
        api.ok("PUT", alias, json={"version": version})
    for version in (3, 1):
        assert api.ok("POST", f"{alias}/rollback")["version"] == served(api, model) == version
    problem(api.post(f"{alias}/rollback"), 409, "nothing_to_roll_back")
    assert [move["version"] for move in api.ok("GET", f"{alias}/history")["items"]] == [
        1,
        3,
        2,
        3,
        1,
    ]
    for reserved in ("latest", "12"):
        problem(api.put(f"/v1/models/{model}/aliases/{reserved}", json={"version": 1}), 422)


@pytest.mark.parametrize(
    "change",
    [
        {"features": ["grams", "colour"]},
        {"types": {"grams": "category"}},
        {"rows": [row | {"fruit": len(row["fruit"])} for row in ROWS]},
        {"rows": [row | {"fruit": row["fruit"][0]} for row in ROWS]},
        {"algorithm": "kmeans"},
    ],
)
def test_a_move_that_would_break_callers_needs_force(sqlite_api, change):
    model = versions(sqlite_api, 1)
    assert not train_fruit(sqlite_api, model=model, promote=True, **change)["promoted"]
    alias = f"/v1/models/{model}/aliases/live"
    problem(sqlite_api.put(alias, json={"version": 2}), 409, "incompatible_version")
    sqlite_api.ok("PUT", alias, json={"version": 2, "force": True})
    assert sqlite_api.ok("GET", f"/v1/models/{model}")["version"] == 2


def test_if_better_compares_on_the_test_dataset(api):
    model = train_fruit(api, params={"max_depth": 1})["model"]
    heavier = [row | {"grams": row["grams"] + 1} for row in ROWS]
    test = {"dataset": api.ok("POST", "/v1/datasets", json=heavier)["id"]}
    jobs = [
        train_fruit(api, model=model, promote="if_better", evaluation=test, params=params)
        for params in ({"max_depth": 1}, {"pruning": "none"}, {"max_depth": 1})
    ]
    assert [job["promoted"] for job in jobs] == [False, True, False]
    assert served(api, model) == 3


def test_deleting_never_frees_a_number(api):
    model = versions(api, 2)
    problem(api.delete(f"/v1/models/{model}/versions/1"), 409, "version_in_use")
    assert served(api, f"{model}@2") == 2
    api.ok("DELETE", f"/v1/models/{model}/versions/2")
    problem(api.post(f"/v1/models/{model}@2/predict", json={"rows": [QUESTION]}), 404)
    api.ok("DELETE", f"/v1/models/{model}")
    problem(api.post(f"/v1/models/{model}/predict", json={"rows": [QUESTION]}), 404)
    assert train_fruit(api, model=model)["version"] == served(api, model) == 3


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_model_moves_between_services(sqlite_api, postgres_server, algorithm):
    model, other = train_fruit(sqlite_api, algorithm)["model"], postgres_server.api
    file = sqlite_api.get(f"/v1/models/{model}/file").content
    assert other.ok("POST", f"/v1/models/{model}/versions", content=file)["aliases"] == ["live"]
    assert other.predict(model, *ROWS, explain=True) == sqlite_api.predict(
        model, *ROWS, explain=True
    )


def test_a_bad_model_file_is_refused(sqlite_api):
    file = sqlite_api.get(f"/v1/models/{versions(sqlite_api, 1)}/file").content
    arrays = dict(np.load(io.BytesIO(file)))
    edited, packed, pickled, untrue, ragged = (io.BytesIO() for _ in range(5))
    np.savez(edited, **arrays | {"extra": np.zeros(1)})
    np.savez_compressed(packed, **arrays, padding=np.zeros(1 << 22))
    np.savez(pickled, **arrays, objects=np.array([{}]))
    saved = load_model(io.BytesIO(file))
    save_model(saved._replace(about=saved.about | {"evaluation": "good"}), untrue)
    saved.about["evaluation"]["confusion_matrix"]["counts"][0].pop()
    save_model(saved, ragged)
    middle = len(file) // 2
    flipped = file[:middle] + bytes(byte ^ 1 for byte in file[middle:][:300]) + file[middle + 300 :]
    for bad in (
        b"",
        b"a,b",
        file[:-40],
        flipped,
        *(f.getvalue() for f in (edited, packed, pickled, untrue, ragged)),
    ):
        problem(
            sqlite_api.post("/v1/models/imported/versions", content=bad), 422, "invalid_model_file"
        )
    problem(sqlite_api.get("/v1/models/imported"), 404)


def metric(api, name):
    return sum(map(float, re.findall(rf"^{name}\S* (\S+)$", api.get("/metrics").text, re.M)))


def test_two_processes_never_serve_a_stale_alias_and_load_a_model_once(database_url):
    with Server("--workers", 2, database_url=database_url) as server:
        model = versions(server.api, 2)

        def ask(_):
            # A new connection each time, so that both processes get their share.
            url = f"{server.url}/v1/models/{model}/predict"
            return httpx.post(url, json={"rows": [QUESTION]}, verify=False, timeout=60).json()[
                "version"
            ]

        with ThreadPoolExecutor(20) as pool:
            assert set(pool.map(ask, range(20))) == {1}
            assert 1 <= metric(server.api, "tellwhy_model_loads_total") <= 2
            for version in (2, 1, 2, 1, 2):
                during = [pool.submit(ask, None) for _ in range(10)]
                server.api.ok("PUT", f"/v1/models/{model}/aliases/live", json={"version": version})
                assert set(pool.map(ask, range(20))) == {version}
                assert {future.result() for future in during} <= {1, 2}
        assert metric(server.api, "tellwhy_predicted_rows_total") == 170


def test_the_cache_is_bounded_in_bytes(sqlite_url):
    with Server(database_url=sqlite_url, model_cache_bytes=100_000) as server:
        models = [versions(server.api, 1) for _ in range(5)]
        assert [served(server.api, model) for model in models * 2] == [1] * 10
        assert 0 < metric(server.api, "tellwhy_model_cache_bytes") <= 100_000
        assert metric(server.api, "tellwhy_model_cache_evictions_total") > 0
