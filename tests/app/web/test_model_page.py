"""A model's tabs, and the list of models, in a real browser."""

import ast
import json
import secrets
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from app.api.openapi.examples import CSV
from models import ALGORITHMS, algorithm_named
from tests.app.fruit import QUESTION, ROWS, train_fruit
from tests.app.web.driving import choose_file, downloaded, expect, press, settled
from tests.harness.service import ROOT

MARKUP = "<img src=x onerror=alert(1)> it's $(a) \\"
LONG = "a_long_column_name_" * 5
TABS = ["report", "try", "score", "versions", "monitoring", "calls"]
USES = [(name, task) for name in ALGORITHMS for task in algorithm_named(name).tasks]


@pytest.fixture(scope="module")
def awkward(sqlite_api):
    """A model with a long name, markup in its columns and values, and 26 Chinese classes."""
    rows = [
        {
            MARKUP: f"<b>{i % 2}</b>",
            LONG: i % 26,
            "__proto__": i % 3,
            "类别": f"<i>很长的类别名称{i % 26}",
        }
        for i in range(260)
    ]
    name = secrets.token_hex(31)
    for algorithm in "decision-tree", "knn":
        sqlite_api.train(algorithm, model=name, rows=rows, target="类别")
    sqlite_api.predict(name, *rows)
    return name


def ask(page, row):
    for name, value in row.items():
        control = page.get_by_label(name)
        if isinstance(value, str):
            control.select_option(label=value)
        else:
            control.fill(str(value))
    press(page, "Predict")


@pytest.mark.parametrize(("algorithm", "task"), USES)
def test_the_form_gives_the_apis_answer_and_draws_its_reasons(
    page, visit, sqlite_api, algorithm, task
):
    row, body = QUESTION, {}
    if task == "regression":
        row, body = {"width_cm": 5.6, "fruit": "lemon"}, {"target": "grams", "task": task}
    name = train_fruit(sqlite_api, algorithm, features=list(row), **body)["model"]
    (answer,) = sqlite_api.predict(name, row, explain=True)["predictions"]
    visit(f"models/{name}/try")
    ask(page, row)
    shown = page.locator(".answer").inner_text()
    if task == "regression":
        assert float(shown) == pytest.approx(answer["value"], rel=1e-3)
    else:
        assert shown == (answer.get("label") or f"Cluster {answer['cluster']}")
    why, reasons = page.locator(".card", has_text="Why"), answer["explanation"]
    if "path" in reasons:
        expect(why.locator(".path li")).to_have_count(len(reasons["path"]) + 1)
    elif "neighbours" in reasons:
        expect(why.locator("tbody tr")).to_have_count(min(len(reasons["neighbours"]), 10))
    else:
        for part in reasons["features"]:
            size = next(part[k] for k in ("contribution", "evidence", "advantage") if k in part)
            figure = why.locator(".bars li", has_text=part["feature"]).locator(".figure")
            drawn = float(figure.inner_text().replace("−", "-"))
            assert drawn == pytest.approx(size, rel=0.01, abs=0.06)
    expect(why).not_to_contain_text("undefined")
    expect(why).not_to_contain_text("NaN")


@pytest.mark.parametrize("algorithm", ["boosted-trees", "naive-bayes"])
def test_the_words_of_a_text_are_drawn(page, visit, sqlite_api, algorithm):
    texts = {"billing": "my invoice, number {}, is wrong", "post": "my parcel, number {}, is late"}
    rows = [{"message": texts[team].format(i), "team": team} for team in texts for i in range(20)]
    name = sqlite_api.train(algorithm, rows=rows, target="team")["model"]
    (answer,) = sqlite_api.predict(name, {"message": "my parcel"}, explain=True)["predictions"]
    (text,) = answer["explanation"]["features"]
    visit(f"models/{name}/try")
    page.locator("textarea").fill("my parcel")
    press(page, "Predict")
    why, word = page.locator(".card", has_text="Why"), text["words"][0]
    drawn = why.locator(".bars li", has_text="“parcel”").locator(".figure").inner_text()
    assert float(drawn) == pytest.approx(word.get("weight") or word["evidence"], rel=0.02)
    # Words stand in for their text only where they add up to it.
    whole = why.get_by_text("message", exact=True)
    expect(whole).to_have_count(int("contribution" in text))
    expect(why).not_to_contain_text("NaN")


def test_a_bad_value_is_explained_in_plain_words_and_an_empty_one_is_missing(
    page, visit, sqlite_api
):
    visit(f"models/{train_fruit(sqlite_api, features=['grams'])['model']}/try")
    page.get_by_label("grams").fill("heavy")
    press(page, "Predict")
    expect(page.get_by_role("alert")).to_have_text(
        "'grams' is 'heavy': enter a finite number, or leave it empty."
    )
    page.get_by_label("grams").clear()
    press(page, "Predict")
    expect(page.get_by_text("its branches are blended")).to_be_visible()
    visit("models/no-such-model")
    expect(page.get_by_role("alert")).to_have_text("There is no model 'no-such-model'.")


def test_a_file_is_scored_and_nothing_of_it_stays(page, visit, sqlite_api):
    name = train_fruit(sqlite_api)["model"]
    stored = sqlite_api.ok("GET", "/v1/datasets")["total"]
    visit(f"models/{name}/score")
    choose_file(page, "other.csv", "a,b\n1,2\n")
    expect(page.get_by_role("alert")).to_contain_text("no column 'grams'")
    choose_file(page, "new.csv", CSV)
    header, *lines = downloaded(page, "Download the answers").splitlines()
    assert header.startswith("grams,width_cm,colour,fruit,prediction")
    assert [line.split(",")[4] for line in lines] == sqlite_api.labels(name, *ROWS)
    assert sqlite_api.ok("GET", "/v1/datasets")["total"] == stored


def test_a_model_of_texts_scores_a_file_of_lines_and_offers_no_sql(page, visit, sqlite_api):
    texts = {"billing": "my invoice, number {}, is wrong", "post": "my parcel, number {}, is late"}
    rows = [{"message": texts[team].format(i), "team": team} for team in texts for i in range(20)]
    name = sqlite_api.train("knn", rows=rows, target="team")["model"]
    visit(f"models/{name}/score")
    choose_file(page, "inbox.txt", "Hello, my invoice is wrong\nWell, my parcel is late\n")
    expect(page.get_by_role("alert")).to_contain_text("format=lines")
    page.get_by_text("Read it differently").click()
    page.get_by_role("combobox", name="Format").select_option("lines")
    settled(page)
    press(page, "Read it again")
    expect(page.get_by_role("status")).to_contain_text("2 rows")
    _, first, second = downloaded(page, "Download the answers").splitlines()
    assert first.startswith('"Hello, my invoice is wrong",billing')
    assert second.startswith('"Well, my parcel is late",post')
    visit(f"models/{name}/try")
    page.locator("textarea").fill("parcel")
    press(page, "Predict")
    expect(page.get_by_role("region", name="Neighbours")).to_contain_text("late my number parcel")
    visit(f"models/{name}/calls")
    expect(page.get_by_text("cannot be written as SQL")).to_be_visible()


def test_versions_are_compared_promoted_and_rolled_back(page, visit, sqlite_api):
    def move(verb):
        press(page, verb)
        page.get_by_role("dialog").get_by_role("button", name=verb).click()

    def expect_live(version):
        expect(page.get_by_text(f"Version {version} is now live.")).to_be_visible()
        expect(page.locator("main header")).to_contain_text(f"Version {version}")
        assert sqlite_api.predict(name, QUESTION)["version"] == version

    name = train_fruit(sqlite_api)["model"]
    train_fruit(sqlite_api, "knn", model=name, exclude=["colour"])
    visit(f"models/{name}/versions")
    expect(page.locator(".comparison")).to_contain_text("Only here: colour")
    move("Promote")
    expect(page.get_by_role("alert")).to_contain_text("no longer has the feature 'colour'")
    expect(page.get_by_role("alert")).not_to_contain_text("force")
    assert sqlite_api.predict(name, QUESTION)["version"] == 1
    press(page, "Promote it anyway")
    expect_live(2)
    move("Roll back")
    expect_live(1)


def test_drift_and_the_live_score_show_on_the_tab_and_in_the_list(page, visit, sqlite_api):
    name = train_fruit(sqlite_api, rows=ROWS * 20)["model"]
    visit(f"models/{name}/monitoring")
    expect(page.get_by_text("No traffic in this period")).to_be_visible()
    rows = [row | {"grams": row["grams"] + 500} for row in ROWS * 10]
    sqlite_api.predict(name, *rows, ids=list(range(len(rows))))
    page.get_by_label("Period").select_option(label="Last 24 hours")
    expect(page.get_by_role("row", name="grams")).to_contain_text("Drifted")
    expect(page.locator("rect.drifted")).to_have_count(1)
    visit(f"?search={name}")
    expect(page.get_by_role("row", name=name)).to_contain_text("Drifted")

    outcomes = [{"id": i, "actual": "plum"} for i in range(len(rows))]
    sqlite_api.ok("POST", f"/v1/models/{name}/outcomes", json={"outcomes": outcomes})
    page.reload()
    expect(page.get_by_role("row", name=name)).to_contain_text("Score is worse")
    visit(f"models/{name}/monitoring")
    expect(page.locator(".tile", has_text="Live score")).to_contain_text("120 outcomes")
    expect(page.get_by_role("img", name="live score").locator("circle")).to_have_count(1)
    train_fruit(sqlite_api, model=name)
    press(page, "Retrain")
    expect(page.locator(".comparison thead th")).to_have_text(["", "Version 3", "Version 1"])
    expect(page.get_by_text("tested on different rows")).to_be_visible()
    assert sqlite_api.ok("GET", f"/v1/models/{name}@3")["row_count"] > len(ROWS) * 20


def test_accuracy_is_shown_only_beside_that_of_guessing(page, visit, sqlite_api):
    rows = [{"x": n % 7, "fraud": n % 20 == 0} for n in range(200)]
    name = sqlite_api.train("naive-bayes", rows=rows, target="fraud")["model"]
    visit(f"models/{name}/versions")
    expect(page.locator("main header")).to_contain_text("where guessing gets 95%")
    expect(page.locator(".versions")).to_contain_text("Log loss, lower is better")
    visit(f"?search={name}")
    expect(page.get_by_role("row", name=name)).to_contain_text("Log loss")


def test_the_copied_calls_run(page, visit, awkward):
    def copied(label):
        block = page.locator(".code", has=page.get_by_role("region", name=label))
        block.get_by_role("button").click()
        expect(block.get_by_role("button")).to_have_text("Copied")
        return page.evaluate("navigator.clipboard.readText()")

    visit(f"models/{awkward}/calls")
    by_curl = subprocess.check_output(["sh", "-c", copied("curl")], stderr=subprocess.DEVNULL)
    by_python = subprocess.check_output([sys.executable, "-c", copied("Python")], cwd=ROOT)
    (answer,) = ast.literal_eval(by_python.decode())
    assert json.loads(by_curl)["predictions"][0]["label"] == answer["prediction"]


def test_the_sql_gives_the_models_answers(page, visit, sqlite_api):
    name = train_fruit(sqlite_api)["model"]
    visit(f"models/{name}/calls")
    page.get_by_role("combobox", name="Database").select_option("sqlite")
    page.get_by_label("Table").fill("new fruit")
    press(page, "Write the query")
    query = page.get_by_role("region", name="SQL").text_content()
    assert downloaded(page, "Download the query") == query
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute('CREATE TABLE "new fruit" (grams, width_cm, colour)')
        database.execute('INSERT INTO "new fruit" VALUES (:grams, :width_cm, :colour)', QUESTION)
        assert [database.execute(query).fetchone()[3]] == sqlite_api.labels(name, QUESTION)


@pytest.mark.parametrize("width", [390, 1280])
def test_every_page_fits_and_users_text_stays_text(page, visit, awkward, width):
    def check():
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
        assert not page.locator("main :is(img, b, i), [role=alert]").count(), page.url

    page.set_viewport_size({"width": width, "height": 800})
    for fragment in f"?search={awkward}", *(f"models/{awkward}/{tab}" for tab in TABS):
        visit(fragment)
        check()
    for version in 1, 2:
        visit(f"models/{awkward}@{version}/try")
        ask(page, {MARKUP: "<b>1</b>", LONG: 7})
        expect(page.locator(".answer")).to_have_text("<i>很长的类别名称7")
        check()
    visit("new")
    choose_file(page, f"{LONG}<b>.csv", f"{MARKUP},{LONG}\n<b>1</b>,{LONG}\n<i>,{LONG}\n")
    page.get_by_text("See the first rows").click()
    expect(page.get_by_role("region", name="The first rows")).to_contain_text("<b>1</b>")
    check()


def test_the_report_shows_whole_and_styled_in_a_frame_that_runs_no_script(page, visit, awkward):
    visit(f"models/{awkward}")
    frame, body = page.locator("iframe"), page.frame_locator("iframe").locator("body")
    expect(body).to_contain_text(MARKUP)
    expect(body).not_to_have_css("max-width", "none")
    assert "allow-scripts" not in frame.get_attribute("sandbox")
    expect(frame).to_have_js_property(
        "clientHeight", body.evaluate("b => b.parentNode.offsetHeight")
    )
    assert "<svg" in downloaded(page, "Download the report")


def test_the_list_is_paged_and_searched_and_describes_the_live_version(page, visit, sqlite_api):
    prefix, job = secrets.token_hex(4), train_fruit(sqlite_api)
    file = sqlite_api.get(f"/v1/models/{job['model']}/file").content
    for number in range(27):
        sqlite_api.ok("POST", f"/v1/models/{prefix}-{number:02}/versions", content=file)
    train_fruit(sqlite_api, "knn", model=f"{prefix}-26")
    visit("")
    page.get_by_label("Find a model").fill(prefix.upper())
    expect(page.get_by_text("1–25 of 27 models")).to_be_visible()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    last = page.get_by_role("row", name=f"{prefix}-26")
    for text in "Decision tree", "Version 1", "Version 2 is the newest", "No traffic":
        expect(last).to_contain_text(text)
    page.get_by_label("Find a model").fill(f"{prefix}_%")
    expect(page.get_by_text("No model matches")).to_be_visible()
