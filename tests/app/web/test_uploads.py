"""What becomes of an upload when its page is left, in a real browser."""

import pytest

from app.api.openapi.examples import CSV
from tests.app.fruit import train_fruit
from tests.app.web.driving import choose_file, expect, press, settled
from tests.harness.service import Server, eventually


@pytest.fixture
def stalled(sqlite_url, sqlite_api):
    """A service with the model `fruit` and no trainer, so that its jobs stay queued."""
    file = sqlite_api.get(f"/v1/models/{train_fruit(sqlite_api)['model']}/file").content
    with Server("--trainers=0", database_url=sqlite_url) as server:
        server.api.ok("POST", "/v1/models/fruit/versions", content=file)
        yield server


def dataset_names(api):
    return [each["name"] for each in api.ok("GET", "/v1/datasets")["items"]]


def go_to_the_list(page):
    page.get_by_role("link", name="Models", exact=True).click()
    expect(page.locator("h1")).to_have_text("Models")
    settled(page)


def start_training(page, server, name):
    page.goto(f"{server.url}/#/new")
    choose_file(page, f"{name}.csv", CSV)
    page.get_by_label("Column to predict").select_option(label="fruit")
    page.get_by_label("Algorithm").select_option("decision-tree")
    press(page, "Train the model")
    expect(page.get_by_text("Waiting for its turn")).to_be_visible()


def test_a_file_that_was_never_trained_on_goes_with_its_page(page, visit, sqlite_api):
    train_fruit(sqlite_api)
    for leave in go_to_the_list, lambda page: page.close():
        visit("new")
        choose_file(page, "unwanted.csv", CSV)
        expect(page.get_by_role("heading", name="unwanted.csv")).to_be_visible()
        assert "unwanted.csv" in dataset_names(sqlite_api)
        leave(page)
        eventually(lambda: "unwanted.csv" not in dataset_names(sqlite_api))


def test_a_scoring_that_nobody_waits_for_is_cancelled_and_its_file_deleted(page, stalled):
    def score(name):
        choose_file(page, name, CSV)
        expect(page.get_by_role("progressbar", name=f"Scoring {name}")).to_be_visible()

    def statuses():
        jobs = stalled.api.ok("GET", "/v1/jobs")["items"]
        return [job["status"] for job in jobs if job["kind"] == "scoring"]

    page.goto(f"{stalled.url}/#/models/fruit/score")
    score("replaced.csv")
    score("left.csv")
    eventually(lambda: dataset_names(stalled.api) == ["left.csv"])
    go_to_the_list(page)
    eventually(lambda: not dataset_names(stalled.api))

    page.goto(f"{stalled.url}/#/models/fruit/score")
    score("closed.csv")
    page.goto("about:blank")
    eventually(lambda: statuses() == ["cancelled"] * 3)
    page.goto(stalled.url)
    eventually(lambda: not dataset_names(stalled.api))


def test_a_training_goes_on_and_its_file_stays_only_if_it_makes_a_model(page, stalled, sqlite_url):
    for name in "kept", "dropped":
        start_training(page, stalled, name)
        page.goto("about:blank")
    page.goto(stalled.url)
    expect(page.get_by_role("progressbar")).to_have_count(2)
    assert dataset_names(stalled.api) == ["dropped.csv", "kept.csv"]
    page.locator(".job", has_text="dropped").get_by_role("button", name="Cancel").click()
    eventually(lambda: dataset_names(stalled.api) == ["kept.csv"])

    with Server(database_url=sqlite_url):
        expect(page.get_by_text("Version 1 of kept")).to_be_visible()
    page.wait_for_function("() => localStorage.length === 0")
    assert dataset_names(stalled.api) == ["kept.csv"]
