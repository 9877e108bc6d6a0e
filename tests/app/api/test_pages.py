"""The docs page, a model's pages and its pictures, in a real browser."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.app.fruit import ROWS, problem, train_fruit
from tests.harness.service import Server

expect.set_options(timeout=60_000)


def offline_page(browser, server, **options):
    page = browser.new_context(**options).new_page()
    page.route(lambda url: urlsplit(url).port != server.port, lambda route: route.abort())
    return page


def execute(page, operation):
    if "is-open" not in operation.get_attribute("class"):
        operation.locator(".opblock-summary-control").click()
    with page.expect_response(re.compile("/v[12]|/health|/metrics"), timeout=60_000) as answer:
        operation.get_by_role("button", name="Execute").click()
    assert answer.value.ok, (answer.value.url, answer.value.text())
    return answer.value


def authorize(page, key):
    page.get_by_role("button", name="Authorize", exact=True).first.click()
    page.locator(".modal-ux input").fill(key)
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux .close-modal").click()


def test_every_example_on_the_docs_page_succeeds_in_order(browser, sqlite_url, tmp_path):
    with Server(database_url=sqlite_url) as server:
        page = offline_page(browser, server)
        page.goto(f"{server.url}/docs")
        count = sum(map(len, server.api.ok("GET", "/openapi.json")["paths"].values()))
        expect(page.locator(".opblock")).to_have_count(count)
        for operation in page.locator(".opblock").all():
            name = operation.get_attribute("id").rpartition("-")[2]
            if name == "import_model":
                (tmp_path / "m.npz").write_bytes(server.api.get("/v1/models/fruit/file").content)
                operation.locator(".opblock-summary-control").click()
                operation.locator("input[type=file]").set_input_files(tmp_path / "m.npz")
            response = execute(page, operation)
            if name.startswith(("train", "evaluate", "score")):
                assert response.json()["status"] == "succeeded"
            if name == "create_key":
                authorize(page, response.json()["admin_key"])
            operation.locator(".opblock-summary-control").click()


def test_a_models_pages_work_with_keys_on(browser, sqlite_url):
    with Server(database_url=sqlite_url, api_key="key") as server:
        rows = [
            {"<script>alert(1)</script> $x$": row["grams"], "fruit": row["fruit"]} for row in ROWS
        ]
        train_fruit(server.api, model="fruit", rows=rows)
        page = offline_page(browser, server, http_credentials={"username": "", "password": "key"})
        page.goto(f"{server.url}/v1/models/fruit/report")
        expect(page.locator("body")).to_contain_text("<script>alert(1)</script> $x$")
        page.goto(f"{server.url}/v1/models/fruit/docs")
        assert execute(page, page.locator(".opblock")).json()["version"] == 1


@pytest.mark.parametrize(("format", "start"), [("svg", b"<"), ("png", b"\x89PNG")])
def test_pictures(sqlite_api, format, start):
    job, groups = train_fruit(sqlite_api), train_fruit(sqlite_api, "kmeans")["model"]
    paths = [f"/v1/datasets/{job['dataset']}/scatter", f"/v1/models/{groups}/pictures/clusters"]
    paths += [f"/v1/models/{job['model']}/pictures/{p}" for p in ("tree", "confusion", "roc")]
    for path in paths:
        assert sqlite_api.get(path, params={"format": format}).content.startswith(start), path
    assert sqlite_api.get(f"/v1/models/{groups}/pictures/tree").json()["code"] == "no_such_picture"
    problem(sqlite_api.get(paths[0], params={"x": "gram"}), 422, "unknown_column")
