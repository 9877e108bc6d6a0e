"""From a file to a model, in a real browser."""

import re
import secrets

import pytest

from app.api.openapi.examples import CSV
from tests.app.fruit import noise_csv, train_fruit
from tests.app.web.driving import choose_file, expect, press, tab_to
from tests.harness.service import Server

SHOPS = "门店;区号;销量;备注;等级\n" + "".join(
    f"{'甲乙'[i % 2]};{i % 3 + 10};{i * 7 % 50},5;n{i % 4};{'高低'[i % 2]}\n" for i in range(60)
)


def choose(page, target, algorithm):
    """Fills in the form, and returns the model's new name."""
    page.get_by_label("Column to predict").select_option(label=target)
    page.get_by_label("Algorithm").select_option(algorithm)
    name = f"m{secrets.token_hex(5)}"
    page.get_by_label("Name of the model").fill(name)
    return name


def trained(page, api, ref):
    press(page, "Train the model")
    expect(page).to_have_url(re.compile(f"#/models/{ref}$"))
    return api.ok("GET", f"/v1/models/{ref}")


def test_a_first_visit_leads_to_an_answer_by_keyboard_alone(page, sqlite_url):
    def activate(role, name):
        tab_to(page, page.get_by_role(role, name=name, exact=True))
        page.keyboard.press("Enter")

    with Server(database_url=sqlite_url) as server:
        page.goto(server.url)
        expect(page.get_by_text("There are no models here yet")).to_be_visible()
        activate("link", "Try a sample")
        expect(page.get_by_role("heading", name="customers.csv")).to_be_focused()
        tab_to(page, page.get_by_label("Learn from region"))
        page.keyboard.press("Space")
        activate("button", "Train the model")
        expect(page.frame_locator("iframe").locator("body")).to_contain_text("left")
        activate("link", "Try it")
        tab_to(page, page.get_by_label("support_calls"))
        expect(page.get_by_label("region")).to_have_count(0)
        page.keyboard.type("9\n")
        expect(page.locator(".answer")).to_have_text("yes")
        assert server.api.ok("GET", "/v1/models/customers")["recipe"]["algorithm"] == "auto"


def test_a_dropped_file_is_described_and_its_columns_can_be_corrected(page, visit, sqlite_api):
    visit("new")
    make = """text => {
        const dropped = new DataTransfer();
        dropped.items.add(new File([text], "店.csv"));
        return dropped;
    }"""
    dropped = page.evaluate_handle(make, SHOPS)
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    summary = page.get_by_text("60 rows · 5 columns · split by semicolons")
    expect(summary).to_contain_text("decimal commas")
    page.get_by_text("See the first rows").click()
    expect(page.get_by_role("region", name="The first rows")).to_contain_text("14.5")
    page.get_by_label("Type of 区号").select_option("category")
    page.get_by_label("Learn from 备注").uncheck()
    card = trained(page, sqlite_api, f"{choose(page, '等级', 'decision-tree')}@1")
    types = {feature["name"]: feature["type"] for feature in card["features"]}
    assert types == {"门店": "category", "区号": "category", "销量": "number"}
    assert card["target"] == "等级"


def test_no_target_finds_clusters(page, visit, sqlite_api):
    visit("new")
    choose_file(page, "fruit.csv", CSV)
    name = choose(page, "Nothing: find groups of similar rows", "kmeans")
    assert trained(page, sqlite_api, f"{name}@1")["task"] == "clustering"


def test_a_files_warnings_show_and_it_can_be_read_differently(page, visit, sqlite_api):
    text = "at,y\n" + "".join(f"0{i}/0{10 - i}/2024,a\n" for i in range(1, 10))
    (warning,) = sqlite_api.upload(text)["warnings"]
    stored = sqlite_api.ok("GET", "/v1/datasets")["total"]
    visit("new")
    choose_file(page, "dates.csv", text)
    expect(page.locator(".notice.warn")).to_contain_text(warning["message"].replace("`", ""))
    page.get_by_text("Read it differently").click()
    page.get_by_label("Date order").select_option("month_first")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        press(page, "Read it again")
    expect(page.get_by_role("row", name="Learn from at")).to_contain_text("2024-01-09")
    expect(page.locator(".notice.warn")).to_have_count(0)
    assert sqlite_api.ok("GET", "/v1/datasets")["total"] == stored + 1


def test_errors_appear_in_place_and_the_choices_stay(page, visit, sqlite_api):
    visit("new")
    choose_file(page, "empty.csv", "")
    expect(page.get_by_role("alert")).to_have_text(
        sqlite_api.post("/v1/datasets", files={"file": b""}).json()["detail"].replace("`", "")
    )
    choose_file(page, "same.csv", "x,y\n" + "".join(f"{i % 5},a\n" for i in range(20)))
    name = choose(page, "y", "knn")
    press(page, "Train the model")
    expect(page.get_by_role("alert")).to_contain_text("'y'")
    expect(page.get_by_label("Name of the model")).to_have_value(name)


def test_a_job_shows_its_progress_and_can_be_cancelled_from_either_page(page, visit, sqlite_api):
    def status():
        return sqlite_api.ok("GET", "/v1/jobs/latest")["status"]

    visit("new")
    choose_file(page, "noise.csv", noise_csv(30_000, 40))
    name = choose(page, "y", "auto")
    press(page, "Train the model")
    expect(page.get_by_role("progressbar", name=f"Training {name}")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The job was cancelled.")
    assert status() == "cancelled"

    press(page, "Train the model")
    expect(page.get_by_role("progressbar")).to_be_visible()
    visit("")
    page.locator(".job", has_text=name).get_by_role("button", name="Cancel").click()
    expect(page.get_by_text(f"The training of {name} was cancelled.")).to_be_visible()
    assert status() == "cancelled"


@pytest.mark.parametrize(("common", "rare"), [("no", "yes"), ("0", "1"), ("false", "true")])
def test_a_cost_is_set_for_a_class_of_the_chosen_target(page, visit, sqlite_api, common, rare):
    lines = (f"{i % 7},{'ab'[i % 2]},{common if i % 5 else rare}\n" for i in range(60))
    visit("new")
    choose_file(page, "payments.csv", "amount,shop,fraud\n" + "".join(lines))
    opener = page.get_by_text("Some mistakes cost more")
    choose(page, "shop", "naive-bayes")
    opener.click()
    page.get_by_label("Cost of missing “a”").fill("5")
    choose(page, "amount", "naive-bayes")
    expect(opener).to_be_hidden()
    name = choose(page, "fraud", "naive-bayes")
    opener.click()
    page.get_by_label(f"Cost of missing “{rare}”").fill("0")
    press(page, "Train the model")
    expect(page.get_by_role("alert")).to_contain_text(f"The cost of missing “{rare}” should be")
    page.get_by_label(f"Cost of missing “{rare}”").fill("20.5")
    assert trained(page, sqlite_api, f"{name}@1")["costs"] == {common: 1, rare: 20.5}
    expect(page.locator("main header")).to_contain_text(f"Missing “{rare}” costs 20.5")


@pytest.mark.parametrize(("earlier", "later"), [({"plum": 3}, None), ({}, {})])
def test_a_new_version_drops_a_cleared_cost_but_keeps_costs_turned_off(
    page, visit, sqlite_api, earlier, later
):
    name = train_fruit(sqlite_api, costs=earlier)["model"]
    visit(f"new?from={name}")
    choose_file(page, "more.csv", CSV)
    page.get_by_label("Algorithm").select_option("naive-bayes")
    for label in earlier:
        page.get_by_label(f"Cost of missing “{label}”").clear()
    assert trained(page, sqlite_api, f"{name}@2")["recipe"].get("costs") == later


def test_a_new_version_keeps_the_earlier_choices(page, visit, sqlite_api):
    name = train_fruit(sqlite_api, exclude=["colour"], costs={"plum": 3})["model"]
    visit(f"models/{name}/try")
    page.get_by_role("link", name="New version").click()
    choose_file(page, "more.csv", CSV)
    page.get_by_label("Algorithm").select_option("naive-bayes")
    card = trained(page, sqlite_api, f"{name}@2")
    assert [feature["name"] for feature in card["features"]] == ["grams", "width_cm"]
    assert (card["target"], card["costs"]["plum"]) == ("fruit", 3)
    expect(page.get_by_text("Not live")).to_be_visible()


def test_a_name_that_is_taken_needs_a_second_thought(page, visit, sqlite_api):
    name = train_fruit(sqlite_api)["model"]
    visit("new")
    choose_file(page, f"{name}.csv", CSV)
    page.get_by_label("Column to predict").select_option(label="fruit")
    press(page, "Train the model")
    expect(page.get_by_role("dialog")).to_contain_text(f"There is already a model named {name}")
    page.keyboard.press("Escape")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    assert sqlite_api.ok("GET", "/v1/jobs/latest")["version"] == 1
