"""The spec's examples work in order, and replies tell a newcomer where to go next."""

import pytest

from tests.app.fruit import ROWS, problem, train_fruit
from tests.harness.service import Server

JAVA = "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2"


def operations_from_the_top(spec):
    return [
        (method, path, operation)
        for tag in spec["tags"]
        for path, methods in spec["paths"].items()
        for method, operation in methods.items()
        if tag["name"] in operation["tags"]
    ]


def example_of(part):
    examples = [each["value"] for each in part.get("examples", {}).values()]
    return part.get("example", examples[0] if examples else None)


def example_body(spec, operation, downloaded):
    if "requestBody" not in operation:
        return {}
    media_type, body = next(iter(operation["requestBody"]["content"].items()))
    if media_type == "multipart/form-data":
        file = body.get("x-example-file", {"name": "model.npz", "content": downloaded})
        return {"files": {"file": (file["name"], file["content"])}}
    schema = spec["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]
    return {"json": example_of(body) or schema["examples"][0]}


@pytest.mark.slow
def test_every_example_succeeds_in_order_on_an_empty_service(sqlite_url):
    with Server(database_url=sqlite_url) as server:
        api, previous, replies = server.api, b"", {}
        spec = api.ok("GET", "/openapi.json")
        for method, path, operation in operations_from_the_top(spec):
            given = {"path": {}, "query": {}}
            for parameter in operation.get("parameters", []):
                if (value := example_of(parameter)) is not None:
                    given[parameter["in"]][parameter["name"]] = value
            body = example_body(spec, operation, previous)
            reply = api.request(method, path.format(**given["path"]), params=given["query"], **body)
            assert reply.is_success, (path, reply.text)
            if "wait" in given["query"]:
                assert api.finished(reply.json())["status"] == "succeeded"
            if operation["operationId"] == "create_key":
                api.headers["Authorization"] = f"Bearer {reply.json()['admin_key']}"
            previous, replies[operation["operationId"]] = reply.content, reply
        assert len(replies) == sum(map(len, spec["paths"].values()))
        assert replies["add_outcomes"].json()["recorded"] == 1
        assert replies["delete_kept_predictions"].json()["deleted"] == 1


def test_a_finished_job_links_to_pages_that_name_its_file(sqlite_api):
    lines = [",".join(map(str, row)) for row in [ROWS[0], *map(dict.values, ROWS)]]
    file = ("水果 2026.csv", "\n".join(lines))
    dataset = sqlite_api.ok("POST", "/v1/datasets", files={"file": file})["id"]
    job = sqlite_api.train("knn", dataset=dataset, target="fruit")
    sqlite_api.ok("DELETE", f"/v1/datasets/{dataset}")
    report = sqlite_api.get(job["report_url"]).text
    assert "水果 2026.csv" in report
    assert dataset not in report
    assert f"<title>{job['model']}@1</title>" in sqlite_api.get(job["docs_url"]).text


def test_a_jobs_error_names_its_dataset(sqlite_api):
    file = ("other.csv", "a,b\n" + "1,x\n2,y\n" * 10)
    dataset = sqlite_api.ok("POST", "/v1/datasets", files={"file": file})["id"]
    named = f"The job's dataset is 'other.csv' ({dataset})."
    model = train_fruit(sqlite_api)["model"]
    for path, body in {
        "/v1/knn/jobs": {"model": model, "target": "fruit"},
        f"/v1/models/{model}/scorings": {},
    }.items():
        refusal = problem(sqlite_api.post(path, json=body | {"dataset": dataset}), 422)
        assert refusal["detail"].endswith(named)
    failed = sqlite_api.job("knn", dataset=dataset, target="b", costs={"z": 2})
    assert failed["error"]["message"].endswith(named)
    assert failed["report_url"] is None


def test_a_bad_name_gets_the_rule_in_words(sqlite_api):
    body = {"model": "My Model", "rows": ROWS, "target": "fruit"}
    for reply in sqlite_api.post("/v1/knn/jobs", json=body), sqlite_api.get("/v1/models/My Model"):
        detail = problem(reply, 422)["detail"]
        assert "lower-case letters" in detail
        assert "[" not in detail


def test_only_a_browser_gets_an_error_as_a_page(sqlite_api):
    path = "/v1/jobs/<script>"
    page = sqlite_api.get(path, headers={"Accept": "text/html,*/*;q=0.8"})
    assert (page.status_code, page.headers["content-type"]) == (404, "text/html; charset=utf-8")
    assert "There is no job &#x27;&lt;script&gt;&#x27;" in page.text
    for accept in "*/*", JAVA:
        problem(sqlite_api.get(path, headers={"Accept": accept}), 404, "job_not_found")
