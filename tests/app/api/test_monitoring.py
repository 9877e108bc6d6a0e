"""Drift, kept predictions and outcomes, through a running service."""

import gzip
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from tests.app.fruit import problem
from tests.harness.service import Server, eventually


def customers(count, seed):
    random = np.random.default_rng(seed)
    spend, calls = random.normal(60, 15, count).round(2), random.poisson(2, count)
    plan = random.choice(["basic", "plus"], count)
    leaves = (60 - spend) / 8 + calls - 3 + random.logistic(size=count) > 0
    return pd.DataFrame({"spend": spend, "calls": calls, "plan": plan, "left": leaves})


def trained(api, target="left", **body):
    dataset = api.upload(customers(2000, 0).to_csv(index=False))["id"]
    return api.train("decision-tree", dataset=dataset, target=target, **body)["model"]


def rows_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def monitoring(api, ref, **query):
    return api.ok("GET", f"/v1/models/{ref}/monitoring", params=query)


def send_outcomes(api, name, outcomes):
    body = {"outcomes": [{"id": key, "actual": actual} for key, actual in outcomes]}
    return api.ok("POST", f"/v1/models/{name}/outcomes", json=body)


def test_every_route_is_counted_and_unchanged_traffic_is_steady(api):
    name, new = trained(api), customers(400, 1).drop(columns="left")
    assert monitoring(api, name)["status"] == "too_few_rows"
    api.predict(name, *rows_of(new[:100]), explain=True)
    api.ok("POST", f"/v1/models/{name}/predict", content=new[100:200].to_csv(index=False))
    tensor = {
        "name": "x",
        "shape": [100, 3],
        "datatype": "BYTES",
        "data": new[200:300].values.tolist(),
    }
    api.ok("POST", f"/v2/models/{name}/infer", json={"inputs": [tensor]})
    dataset = {"dataset": api.upload(new[300:].to_csv(index=False))["id"]}
    assert api.ok("POST", f"/v1/models/{name}/scorings?wait=60", json=dataset)["warnings"] == []
    found = monitoring(api, name)
    assert (found["rows"], found["status"], found["performance"]) == (400, "steady", None)
    assert found["features"][0]["current"]["mean"] == pytest.approx(new.spend.mean())
    assert sum(period["rows"] for period in found["timeline"]) == 400
    assert api.ok("GET", f"/v1/models/{name}/predictions")["total"] == 0
    earlier = (datetime.now(UTC) - timedelta(hours=2)).isoformat()
    assert monitoring(api, name, until=earlier)["rows"] == 0


def test_a_broken_feed_is_named_in_a_scoring_job_a_reply_and_the_metrics(sqlite_api):
    api, name = sqlite_api, trained(sqlite_api)
    broken = customers(1000, 2).assign(spend=lambda frame: frame.spend * 30, calls=None)
    dataset = {"dataset": api.upload(broken.to_csv(index=False))["id"]}
    warnings = api.ok("POST", f"/v1/models/{name}/scorings?wait=60", json=dataset)["warnings"]
    spend, calls, answers = (w["message"] for w in warnings if w["code"] == "drift")
    assert f"the mean is {broken.spend.mean():,.0f}" in spend
    assert "100.0% are missing" in calls
    assert answers.startswith("Of the answers")
    found = monitoring(api, name)
    assert (found["status"], found["predictions"]["drifted"]) == ("drifted", True)
    drifted = [(feature["name"], feature["drifted"]) for feature in found["features"]]
    assert drifted == [("spend", True), ("calls", True), ("plan", False)]
    (warning,) = api.predict(name, [130, 1, "plus"], [1800, 1, "plus"])["warnings"]
    assert (warning["code"], warning["loc"]) == ("out_of_range", ["rows", 1, "spend"])
    assert [*filter(str.isdigit, warning["message"])] == [*"118000"]
    eventually(
        lambda: f'tellwhy_drifted{{model="{name}",version="1"}} 1' in api.get("/metrics").text
    )


def test_a_forecast_far_past_the_training_dates_is_warned_of(sqlite_api):
    api, days = sqlite_api, pd.date_range("2023-01-01", "2024-12-31")
    dataset = api.upload(pd.DataFrame({"day": days, "sold": range(731)}).to_csv(index=False))["id"]
    asked = {"dataset": dataset, "target": "sold", "task": "regression"}
    name = api.train("decision-tree", evaluation={"time_by": "day"}, **asked)["model"]
    assert api.predict(name, ["2025-01-07"])["warnings"] == []
    dataset = {"dataset": api.upload("day\n2025-01-07\n2026-01-07\n")["id"]}
    for reply, row in [
        (api.predict(name, ["2026-01-07"]), 0),
        (api.predict(name, ["2025-01-07"], ["2026-01-07"]), 1),
        (api.ok("POST", f"/v1/models/{name}/scorings?wait=60", json=dataset), 1),
    ]:
        (warning,) = reply["warnings"]
        assert (warning["code"], warning["loc"]) == ("out_of_range", ["rows", row, "day"])
        assert "'2026-01-07T00:00:00Z' lies far outside the training dates" in warning["message"]
        assert "retrain" in warning["message"]


@pytest.mark.parametrize(
    ("weeks", "asked_weeks", "far"),
    [(range(1, 105), [120, 140], [1]), (range(202301, 202353), [202401], [])],
    ids=["counted", "with the year"],
)
def test_a_week_number_far_past_training_is_warned_of(sqlite_api, weeks, asked_weeks, far):
    rows = [{"week": week, "sold": n / 2} for n, week in enumerate(weeks) for _ in range(2)]
    asked = {"rows": rows, "target": "sold", "task": "regression", "features": ["week"]}
    name = sqlite_api.train("decision-tree", evaluation={"time_by": "week"}, **asked)["model"]
    warnings = sqlite_api.predict(name, *([week] for week in asked_weeks))["warnings"]
    assert [(each["code"], each["loc"]) for each in warnings] == [
        ("out_of_range", ["rows", row, "week"]) for row in far
    ]


def test_performance_is_an_evaluation_of_the_answers_that_were_given(api):
    name, new = trained(api), customers(600, 3)
    ids = [f"order/{number}'; --" for number in range(600)]
    api.predict(name, *rows_of(new), ids=ids)
    wrong = send_outcomes(api, name, zip(ids, (~new.left).tolist(), strict=True))
    assert (wrong["recorded"], wrong["unknown"]) == (600, [])
    assert monitoring(api, name)["score"]["verdict"] == "worse"
    corrected = pd.DataFrame({"id": [*ids, "007"], "actual": [*new.left, True]})[::-1]
    reply = api.ok("POST", f"/v1/models/{name}/outcomes", content=corrected.to_csv(index=False))
    assert (reply["recorded"], reply["unknown"]) == (600, ["007"])
    found = monitoring(api, name)
    assert (found["score"]["verdict"], found["score"]["outcomes"]) == ("as_expected", 600)
    dataset = {"dataset": api.upload(new.to_csv(index=False))["id"]}
    expected = api.ok("POST", f"/v1/models/{name}/evaluations?wait=60", json=dataset)["evaluation"]
    for field in ("log_loss", "accuracy", "roc_auc"):
        assert found["performance"][field] == pytest.approx(expected[field])
    assert found["timeline"][-1]["score"] == pytest.approx(expected["log_loss"], rel=0.5)


def test_a_regression_takes_numbers_as_outcomes(sqlite_api):
    name, new = trained(sqlite_api, "spend"), customers(200, 4)
    sqlite_api.predict(name, *rows_of(new), ids=[*range(200)])
    body = {"outcomes": [{"id": 0, "actual": "high"}]}
    problem(sqlite_api.post(f"/v1/models/{name}/outcomes", json=body), 422, "invalid_value")
    send_outcomes(sqlite_api, name, enumerate(new.spend[:10].tolist()))
    assert monitoring(sqlite_api, name)["score"]["verdict"] == "too_few_outcomes"
    send_outcomes(sqlite_api, name, enumerate(new.spend.tolist()))
    assert 0.8 < monitoring(sqlite_api, name)["performance"]["interval_coverage"] <= 1


def test_outcomes_may_be_gzipped(sqlite_api):
    name = trained(sqlite_api)
    sqlite_api.predict(name, [50, 1, "plus"], ids=["a"])
    body = gzip.compress(b'{"outcomes": [{"id": "a", "actual": true}]}')
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    reply = sqlite_api.ok("POST", f"/v1/models/{name}/outcomes", content=body, headers=headers)
    assert reply["recorded"] == 1


def test_a_huge_outcome_is_refused_in_a_file_as_in_json(sqlite_api):
    name = trained(sqlite_api, "spend")
    path = f"/v1/models/{name}/outcomes"
    sqlite_api.predict(name, *rows_of(customers(2, 6)), ids=["a", "b"])
    body = {"outcomes": [{"id": "b", "actual": 1e300}]}
    problem(sqlite_api.post(path, json=body), 422, "invalid_value")
    refusal = sqlite_api.post(path, content="id,actual\na,50\nb,1e300\n")
    assert "'b'" in problem(refusal, 422, "invalid_value")["detail"]


def test_kept_rows_are_read_deleted_and_go_with_their_model(api):
    name, path = (model := trained(api)), f"/v1/models/{model}/predictions"
    row = {"spend": 20.5, "calls": None, "plan": "新"}
    (answer, _) = api.predict(name, row, row, ids=["a", 7])["predictions"]
    send_outcomes(api, name, [("a", True)])
    api.predict(name, row | {"spend": 99}, row | {"spend": 99}, ids=["a", "7"])
    seven, first = api.ok("GET", path)["items"]
    assert (first["row"], first["prediction"], first["actual"]) == (row, answer, "True")
    assert (seven["id"], seven["row"]["spend"], seven["actual"]) == ("7", 99, None)
    assert api.ok("DELETE", path, params={"id": ["a", "b"]}) == {"deleted": 1}
    assert api.ok("GET", path)["total"] == 1
    api.ok("DELETE", f"/v1/models/{name}")
    trained(api, model=name)
    assert api.ok("GET", path)["total"] == monitoring(api, name)["rows"] == 0


@pytest.mark.parametrize(
    "ids", [["a"], ["a", "a"], ["a", None], ["a", "\0"], ["a", "x" * 201], "ab"]
)
def test_bad_ids_are_refused(sqlite_api, ids):
    body = {"rows": [[1, 1, "plus"]] * 2, "ids": ids}
    path = f"/v1/models/{trained(sqlite_api)}/predict"
    assert problem(sqlite_api.post(path, json=body), 422, "invalid_request")["errors"]


@pytest.mark.slow
def test_replicas_share_their_records_and_a_clean_stop_drops_nothing(database_url):
    with Server(database_url=database_url) as one, Server(database_url=database_url) as other:
        name, rows = trained(one.api), rows_of(customers(60, 5))
        one.api.predict(name, *rows[:20], ids=[*range(20)])
        assert send_outcomes(other.api, name, [(0, True)])["recorded"] == 1
        eventually(lambda: monitoring(other.api, name)["rows"] == 20, 5)
        one.api.predict(name, *rows[20:], ids=[*range(20, 60)])
        one.stop()
        assert monitoring(other.api, name)["rows"] == 60
        assert other.api.ok("GET", f"/v1/models/{name}/predictions")["total"] == 60


@pytest.mark.slow
def test_kept_rows_need_a_train_key_and_expire(database_url):
    with Server(database_url=database_url, monitoring_days=4 / 86_400) as server:
        api, path = server.api, f"/v1/models/{trained(server.api)}"
        api.ok("POST", f"{path}/predict", json={"rows": [[1, 1, "plus"]], "ids": ["a"]})
        assert api.ok("GET", f"{path}/predictions")["total"] == 1
        eventually(lambda: api.ok("GET", f"{path}/predictions")["total"] == 0)
        made = api.ok("POST", "/v1/keys", json={"scope": "predict"})
        key = {"Authorization": f"Bearer {made['key']}"}
        for route in ("predictions", "monitoring"):
            problem(api.get(f"{path}/{route}", headers=key), 403, "insufficient_scope")


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize(
    ("target", "sent", "kept"), [("spend", "61.5", 61.5), ("left", "yes", "True")]
)
def test_outcomes_are_read_as_the_target_was(sqlite_api, target, sent, kept, as_file):
    api, frame = sqlite_api, customers(200, 0)
    dataset = api.upload(frame.to_csv(index=False), missing="-200")["id"]
    name = api.train("decision-tree", dataset=dataset, target=target)["model"]
    # An id is no feature, so a marker is an id like any other.
    outcomes = [("-200", sent), ("b", -200), ("b", "NA"), ("b", "")]
    rows = frame[:2].assign(key=["-200", "b"]).to_csv(index=False)
    api.ok("POST", f"/v1/models/{name}/predict?id_column=key", content=rows)
    if as_file:
        file = pd.DataFrame(outcomes, columns=["id", "actual"]).to_csv(index=False)
        reply = api.ok("POST", f"/v1/models/{name}/outcomes", content=file)
    else:
        reply = send_outcomes(api, name, outcomes)
    assert [warning["code"] for warning in reply["warnings"]] == ["rows_without_target"]
    items = api.ok("GET", f"/v1/models/{name}/predictions")["items"]
    assert {item["id"]: item["actual"] for item in items} == {"-200": kept, "b": None}


def test_a_percentage_in_an_outcome_means_what_it_did_in_training(sqlite_api):
    api, lines = sqlite_api, [f"{n % 7},{n % 7 * 10 + n / 100}%" for n in range(100)]
    dataset = api.upload("\n".join(["size,margin", *lines]), percent="points")["id"]
    name = api.train("decision-tree", dataset=dataset, target="margin")["model"]
    api.predict(name, [1], ids=["a"])
    api.ok("POST", f"/v1/models/{name}/outcomes", content="id,actual\na,12%")
    assert api.ok("GET", f"/v1/models/{name}/predictions")["items"][0]["actual"] == 12


def test_a_column_of_ids_is_neither_guessed_nor_taken_for_a_feature(sqlite_api):
    path = f"/v1/models/{trained(sqlite_api)}/predict?id_column=key"
    headless = sqlite_api.post(path, content="1,60.5,2,plus\n2,50.5,1,basic\n")
    assert "no header" in problem(headless, 422, "missing_column")["detail"]
    reply = sqlite_api.ok("POST", path, content="key,spend,calls,plan\na,60,2,plus\nb,,,\n")
    assert "blank_rows" in [warning["code"] for warning in reply["warnings"]]


def test_a_csv_reply_has_each_id_beside_its_answer(sqlite_api):
    """The rows are enough to be answered in several slices."""
    path, frame = f"/v1/models/{trained(sqlite_api)}/predict", customers(30_000, 1)
    ids = ["=1+1", "a,b", *(f"k{n}" for n in range(2, len(frame)))]
    sent = {"content": frame.assign(key=ids).to_csv(index=False), "headers": {"Accept": "text/csv"}}
    answers = sqlite_api.post(path, **sent).text.splitlines()
    cells = ["key", "'=1+1", '"a,b"', *ids[2:]]
    assert sqlite_api.post(f"{path}?id_column=key", **sent).text.splitlines() == [
        *map(",".join, zip(cells, answers, strict=True))
    ]


def test_an_id_column_named_as_an_answer_leaves_the_header_unambiguous(sqlite_api):
    path, frame = f"/v1/models/{trained(sqlite_api)}/predict", customers(3, 1)
    content = frame.assign(prediction=[*"abc"]).to_csv(index=False)
    sent = {"content": content, "headers": {"Accept": "text/csv"}}
    reply = sqlite_api.post(f"{path}?id_column=prediction", **sent)
    assert reply.text.startswith("prediction,prediction_2,")
