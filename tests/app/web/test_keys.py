"""The web app on a service that has keys and a path prefix, in a real browser."""

import pytest

from app.api.openapi.examples import CSV
from tests.app.fruit import ROWS, train_fruit
from tests.app.web.driving import choose_file, downloaded, enter_key, expect, press, settled
from tests.harness.service import Server


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('db')}/locked.db"
    with Server(database_url=url, api_key="the-admin-key", root_path="/ml") as server:
        train_fruit(server.api, "knn", model="fruit")
        train_fruit(server.api, model="fruit")
        yield server


def new_key(server, scope):
    return server.api.ok("POST", "/v1/keys", json={"scope": scope})


def test_the_page_loads_without_a_key_and_under_a_strict_policy(locked):
    anonymous = locked.client()
    policy = anonymous.get("/ml").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    script = anonymous.get("/ml/web/lib/api.js")
    assert script.is_success and "javascript" in script.headers["content-type"]
    assert anonymous.get("/ml/web/lib/none.js").status_code == 404


def test_it_asks_once_and_forgets_when_told(page, locked):
    page.goto(f"{locked.url}/ml#/models/fruit")
    expect(page.get_by_label("Key", exact=True)).to_be_focused()
    page.keyboard.type("钥匙\n")
    expect(page.get_by_role("alert")).to_contain_text("unknown or has been revoked")
    enter_key(page, "Bearer the-admin-key ")
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("fruit")
    page.reload()
    page.get_by_role("link", name="Use it").click()
    expect(page.get_by_role("region", name="curl")).to_contain_text("$TELLWHY_API_KEY")
    assert "the-admin-key" not in page.content()
    press(page, "Admin key")
    press(page, "Forget the key")
    expect(page.get_by_role("heading", name="Enter your key")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


@pytest.mark.parametrize(("remember", "heading"), [(False, "Enter your key"), (True, "Models")])
def test_another_tab_has_the_key_only_if_that_was_asked(page, locked, remember, heading):
    page.goto(f"{locked.url}/ml/")
    page.get_by_label("Remember it").set_checked(remember)
    enter_key(page, "the-admin-key")
    expect(page.locator("h1")).to_have_text("Models")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("h1")).to_have_text(heading)


def test_a_predict_key_is_offered_only_what_it_may_do_until_it_is_changed(page, locked):
    refused = []
    page.on("response", lambda reply: reply.status == 403 and refused.append(reply.url))
    page.goto(f"{locked.url}/ml/")
    enter_key(page, new_key(locked, "predict")["key"])
    expect(page.locator("h1")).to_have_text("Models")
    expect(page.get_by_role("link", name="New model")).to_have_count(0)
    page.get_by_role("link", name="fruit").click()
    expect(page.locator(".tabs a")).to_have_text(["Try it", "Score a file", "Versions", "Use it"])
    press(page, "Predict")
    expect(page.get_by_text("A train key sees the rows themselves.")).to_be_visible()
    page.get_by_role("link", name="Score a file").click()
    choose_file(page, "new.csv", CSV)
    lines = downloaded(page, "Download the answers").splitlines()[1:]
    assert [line.split(",")[0] for line in lines] == locked.api.labels("fruit", *ROWS)
    page.get_by_role("link", name="Versions").click()
    expect(page.locator(".comparison")).to_contain_text("Accuracy")
    expect(page.get_by_role("button", name="Promote")).to_have_count(0)
    assert not refused

    press(page, "Predict key")
    expect(page.locator(".abilities .badge")).to_have_text(["Yes", "No", "No"])
    enter_key(page, new_key(locked, "train")["key"])
    expect(page.get_by_role("button", name="Promote")).to_be_visible()
    expect(page.get_by_role("button", name="Train key")).to_be_visible()


def test_a_revoked_key_brings_the_question_back(page, locked):
    key = new_key(locked, "train")
    page.goto(f"{locked.url}/ml/#/models/fruit/try")
    enter_key(page, key["key"])
    expect(page.locator("h1")).to_have_text("fruit")
    settled(page)
    locked.api.ok("DELETE", f"/v1/keys/{key['id']}")
    press(page, "Predict")
    expect(page.get_by_role("alert")).to_contain_text("no longer works")
    enter_key(page, "the-admin-key")
    expect(page.get_by_role("button", name="Predict", exact=True)).to_be_visible()
