"""What a client needs to list many models in a few calls."""

import secrets

from models import ALGORITHMS
from tests.app.fruit import ROWS, problem, train_fruit


def test_models_are_found_by_part_of_their_name_and_come_with_the_live_version(api):
    part = secrets.token_hex(4)
    for algorithm in "decision-tree", "knn":
        train_fruit(api, algorithm, model=f"a-{part}-b")
    (found,) = api.ok("GET", "/v1/models", params={"search": part.upper()})["items"]
    assert (found["version"], found["algorithm"]) == (2, "knn")
    assert found["live"] == api.ok("GET", f"/v1/models/{found['name']}/versions")["items"][0]
    assert not api.ok("GET", "/v1/models", params={"search": f"{part}_b"})["total"]
    problem(api.get("/v1/models", params={"search": "\0"}), 422)
    api.ok("DELETE", f"/v1/models/{found['name']}/aliases/live")
    assert api.ok("GET", "/v1/models", params={"search": part})["items"][0]["live"] is None


def test_monitoring_is_summarised_for_the_live_versions_that_had_traffic(api):
    busy, idle = train_fruit(api)["model"], train_fruit(api)["model"]
    train_fruit(api, model=idle)
    for ref in busy, f"{idle}@2":
        api.predict(ref, *ROWS * 5)
    (found,) = api.ok("GET", "/v1/monitoring", params={"model": [busy, idle, "none"]})["items"]
    assert found.items() <= api.ok("GET", f"/v1/models/{busy}/monitoring").items()
    assert found["rows"] == 60
    problem(api.get("/v1/monitoring", params={"model": [busy] * 101}), 422)


def test_the_service_names_its_algorithms_and_the_callers_scope(sqlite_api):
    algorithms = sqlite_api.ok("GET", "/v1/algorithms")["items"]
    assert [each["name"] for each in algorithms] == list(ALGORITHMS)
    assert sqlite_api.ok("GET", "/v1/access") == {"scope": "admin"}
