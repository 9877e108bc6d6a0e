"""The docs page, a model's pages and its pictures, in a real browser."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from app.api.openapi.examples import MODEL, TREE_MODEL
from tests.app.fruit import QUESTION, ROWS, problem, train_fruit
from tests.conftest import new_database
from tests.harness.service import ROOT, Server

expect.set_options(timeout=60_000)

SCRIPT = "<script>alert(1)</script> $x$"


def offline_page(browser, server, **options):
    page = browser.new_context(**options).new_page()
    page.route(lambda url: urlsplit(url).port != server.port, lambda route: route.abort())
    return page


def execute(page, operation):
    if "is-open" not in operation.get_attribute("class"):
        operation.locator(".opblock-summary-control").click()
    with page.expect_response(re.compile("/v[12]|/health|/metrics"), timeout=60_000) as answer:
        operation.locator("button.execute").click()
    assert answer.value.ok, (answer.value.url, answer.value.text())
    return answer.value


def authorize(page, key):
    page.get_by_role("button", name="Authorize", exact=True).first.click()
    page.locator(".modal-ux input").fill(key)
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux .close-modal").click()


def operation_named(page, name):
    return page.locator(f".opblock[id$='-{name}']")


def operations_from_the_top(page):
    """With one section unfolded at a time: at each click, the page redraws all that it shows."""
    page.locator(".opblock-tag").evaluate_all("tags => tags.forEach(tag => tag.click())")
    expect(page.locator(".opblock")).to_have_count(0)
    for section in page.locator(".opblock-tag-section").all():
        section.locator(".expand-operation").click()
        section.locator(".opblock").first.wait_for()
        yield from section.locator(".opblock").all()
        section.locator(".expand-operation").click()


def test_every_example_succeeds_in_order_after_the_quick_start(browser, sqlite_url, tmp_path):
    with Server(database_url=sqlite_url) as server:
        server.api.upload(ROOT / "examples/fruit.csv")
        server.api.train("decision-tree", model="fruit", dataset="latest", target="fruit")
        page = offline_page(browser, server)
        page.goto(f"{server.url}/docs")
        count = sum(map(len, server.api.ok("GET", "/openapi.json")["paths"].values()))
        expect(page.locator(".opblock")).to_have_count(count)
        for operation in operations_from_the_top(page):
            count -= 1
            name = operation.get_attribute("id").rpartition("-")[2]
            if name == "import_model":
                operation.locator(".opblock-summary-control").click()
                operation.locator("input[type=file]").set_input_files(tmp_path / "model.npz")
            response = execute(page, operation)
            if name == "download_model":
                with page.expect_download() as download:
                    operation.get_by_role("link", name="Download file").click()
                download.value.save_as(tmp_path / "model.npz")
            if name == "create_key":
                admin_key = response.json()["admin_key"]
            if response.request.method == "POST" and "wait=" in response.url:
                assert server.api.finished(response.json())["status"] == "succeeded"
        assert count == 0
        with server.client(admin_key) as api:
            assert api.ok("GET", "/v1/models/fruit/versions")["total"] == 1
            assert api.labels("fruit", QUESTION) == ["lemon"]


@pytest.fixture(scope="module")
def locked(request):
    """A service with the admin key `key`, and a model."""
    with Server(database_url=new_database(request, "sqlite"), api_key="key") as server:
        rows = [{SCRIPT: row["grams"], "fruit": row["fruit"]} for row in ROWS]
        train_fruit(server.api, model=TREE_MODEL, rows=rows)
        train_fruit(server.api, model=MODEL)
        yield server


def answer_prompts(page, passwords):
    """Types each password in turn at the browser's prompt, and then cancels."""
    browser = page.context.new_cdp_session(page)

    def answer(prompt):
        typed = {"response": "CancelAuth"}
        if passwords:
            typed = {"response": "ProvideCredentials", "username": "", "password": passwords.pop(0)}
        reply = {"requestId": prompt["requestId"], "authChallengeResponse": typed}
        browser.send("Fetch.continueWithAuth", reply)

    def go_on(paused):
        browser.send("Fetch.continueRequest", {"requestId": paused["requestId"]})

    browser.on("Fetch.authRequired", answer)
    browser.on("Fetch.requestPaused", go_on)
    browser.send("Fetch.enable", {"handleAuthRequests": True})


def test_a_browser_asks_again_when_its_key_may_not_see_the_report(browser, locked):
    passwords = [locked.api.ok("POST", "/v1/keys", json={"scope": "predict"})["key"]]
    page, model = browser.new_context().new_page(), f"{locked.url}/v1/models/{TREE_MODEL}"
    answer_prompts(page, passwords)
    page.goto(f"{model}/docs")
    assert execute(page, page.locator(".opblock")).json()["version"] == 1

    page.goto(f"{model}/report")
    expect(page.locator("body")).to_contain_text("This needs a key with the scope train")
    passwords.append("Bearer key")
    page.reload()
    expect(page.locator("body")).to_contain_text(SCRIPT)

    page.goto(f"{model}@<b>/report")
    expect(page.locator("body")).to_contain_text("A name has up to 63 lower-case letters")
    page.get_by_role("link", name="API docs").click()
    expect(page.locator(".opblock").first).to_be_visible()


def test_the_key_survives_a_reload_until_one_logs_out(browser, locked):
    page = offline_page(browser, locked)
    page.goto(f"{locked.url}/docs")
    authorize(page, "Bearer key")
    page.reload()
    assert execute(page, operation_named(page, "list_models")).json()["total"] == 2
    page.get_by_role("button", name="Authorize", exact=True).first.click()
    page.get_by_role("button", name="Remove authorization").click()
    page.reload()
    expect(page.locator(".auth-wrapper .authorize.unlocked")).to_be_visible()


def test_files_are_chosen_first_and_replies_are_shown(browser, locked):
    page = offline_page(browser, locked)
    page.goto(f"{locked.url}/docs")
    authorize(page, "key")

    upload = operation_named(page, "upload_dataset")
    upload.locator(".opblock-summary-control").click()
    chooser, option = upload.locator("input[type=file]"), upload.locator("[data-param-name]").first
    assert chooser.bounding_box()["y"] < option.bounding_box()["y"]
    chooser.set_input_files({"name": "mine.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2\n"})
    assert execute(page, upload).json()["name"] == "mine.csv"

    predict = operation_named(page, "predict")
    predict.locator(".opblock-summary-control").click()
    predict.get_by_label("Request content type").select_option("multipart/form-data")
    predict.locator("[data-param-name=explain] select").select_option("true")
    predict.locator("[data-param-name=missing] button").first.click()
    predict.locator("[data-param-name=missing] input").fill("n/a")
    assert execute(page, predict).json()["predictions"][0]["explanation"]

    execute(page, picture := operation_named(page, "draw_picture"))
    expect(picture.locator("img.reply-picture")).not_to_have_js_property("naturalWidth", 0)
    execute(page, report := operation_named(page, "get_report"))
    expect(report.locator("iframe").content_frame.locator("h1")).to_contain_text(MODEL)
    execute(page, job := operation_named(page, "get_job"))
    link = job.get_by_role("link", name="Open the report")
    expect(link).to_have_attribute("href", f"/v1/models/{MODEL}@1/report")


@pytest.mark.parametrize(("format", "start"), [("svg", b"<"), ("png", b"\x89PNG")])
def test_pictures(sqlite_api, format, start):
    job, groups = train_fruit(sqlite_api), train_fruit(sqlite_api, "kmeans")["model"]
    paths = [f"/v1/datasets/{job['dataset']}/scatter", f"/v1/models/{groups}/pictures/clusters"]
    paths += [f"/v1/models/{job['model']}/pictures/{p}" for p in ("tree", "confusion", "roc")]
    for path in paths:
        assert sqlite_api.get(path, params={"format": format}).content.startswith(start), path
    assert sqlite_api.get(f"/v1/models/{groups}/pictures/tree").json()["code"] == "no_such_picture"
    problem(sqlite_api.get(paths[0], params={"x": "gram"}), 422, "unknown_column")
