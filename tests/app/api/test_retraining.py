"""Retraining, datasets that are built on others, and evaluating on outcomes."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.app.api.test_monitoring import customers, rows_of, send_outcomes, trained
from tests.app.fruit import problem, train_fruit


def retrain(api, name, **body):
    job = api.ok("POST", f"/v1/models/{name}/retrainings?wait=120", json=body)
    assert job["status"] == "succeeded", job
    return job, api.ok("GET", f"/v1/models/{name}@{job['version']}")


def evaluated(api, ref):
    return api.ok("POST", f"/v1/models/{ref}/evaluations?wait=120", json={"outcomes": True})


def serve(api, name, frame, first_id=0):
    ids = [*range(first_id, first_id + len(frame))]
    api.predict(name, *rows_of(frame.drop(columns="left")), ids=ids)
    send_outcomes(api, name, zip(ids, frame.left.tolist(), strict=True))


def codes(job):
    return [warning["code"] for warning in job["warnings"]]


def test_the_recipe_is_repeated_on_a_new_export_with_the_live_features(sqlite_api):
    asked = {"grid": {"max_depth": [2, 3]}, "costs": {"True": 3}, "evaluation": {"folds": 3}}
    name = trained(sqlite_api, exclude=["plan"], seed=7, **asked)
    export = customers(500, 1).drop(columns="plan").assign(region="north").iloc[:, ::-1]
    dataset = sqlite_api.upload(export.to_json(orient="records"))["id"]
    job, card = retrain(sqlite_api, name, dataset=dataset, promote=True)
    assert (job["promoted"], card["row_count"], card["dataset"]) == (True, 500, dataset)
    assert [feature["name"] for feature in card["features"]] == ["spend", "calls"]
    assert (len(card["leaderboard"]), card["costs"]["True"], card["recipe"]["seed"]) == (2, 3, 7)
    assert card["recipe"]["evaluation"]["folds"] == 3


def test_two_spellings_of_a_class_cannot_have_different_costs(sqlite_api):
    asked = {"rows": rows_of(customers(100, 1)), "target": "left", "costs": {"True": 3, "true": 9}}
    error = sqlite_api.job("decision-tree", **asked)["error"]
    assert "'True' and 'true' are the same class" in str(error["message"])


def test_clusters_are_retrained_but_have_no_outcomes(sqlite_api):
    name = train_fruit(sqlite_api, "kmeans")["model"]
    assert retrain(sqlite_api, name, promote=True)[0]["promoted"]
    path = f"/v1/models/{name}/retrainings"
    problem(sqlite_api.post(path, json={"outcomes": True}), 422, "missing_target")
    problem(sqlite_api.post(path, json={"promote": "if_better"}), 422, "invalid_evaluation")


def test_added_rows_may_have_any_dialect_and_outlive_the_dataset_beneath(api):
    lines = [
        f"{n};{n},5;{n % 27 + 1}.03.2024;{'AB'[n % 2]}x;{['ja', 'nee'][n % 2]}" for n in range(40)
    ]
    base = api.upload("\n".join(["id;price;day;kind;sold", *lines]))["id"]
    name = api.train("naive-bayes", dataset=base, target="sold")["model"]
    more = api.upload("Sold,kind,day,price,note\nJA,Cx,12/31/2024,1234.125,a\nnee,ax,,1e-7,b\n")
    row = {"id": "K9", "price": None, "day": "2025-01-02", "kind": "Bx", "sold": "ja"}
    job, card = retrain(api, name, append=more["id"], rows=[row], promote=True)
    assert (job["promoted"], card["row_count"], card["classes"]) == (True, 43, ["ja", "nee"])
    assert api.ok("GET", f"/v1/datasets/{base}")["row_count"] == 40
    joined = retrain(api, name, rows=[[41, 2.5, "2025-02-03", "Ax", "nee"]])[0]["dataset"]
    for dataset in (base, more["id"], job["dataset"]):
        api.ok("DELETE", f"/v1/datasets/{dataset}")
    found = api.ok("GET", f"/v1/datasets/{joined}/rows", params={"offset": 39})["rows"]
    assert [list(each.values()) for each in found] == [
        [39, 39.5, "2024-03-13", "Bx", "nee"],
        [None, 1234.125, "2024-12-31", "Cx", "ja"],
        [None, 1e-7, None, "Ax", "nee"],
        ["K9", None, "2025-01-02", "Bx", "ja"],
        [41, 2.5, "2025-02-03", "Ax", "nee"],
    ]
    _, price, _, kind, _ = api.ok("GET", f"/v1/datasets/{joined}")["columns"]
    assert (price["missing"], price["profile"]["max"]) == (1, 1234.125)
    assert kind["profile"]["distinct"] == 3
    scoring = api.ok("POST", f"/v1/models/{name}/scorings?wait=60", json={"dataset": joined})
    scored = pd.read_csv(
        io.BytesIO(api.get(f"/v1/datasets/{scoring['scored_dataset']}/file").content)
    )
    assert (len(scored), scored.price[40], scored.prediction.isna().any()) == (44, 1234.125, False)
    gone = problem(api.post(f"/v1/models/{name}/retrainings", json={}), 409, "training_data_gone")
    assert "`dataset`" in gone["detail"]


def test_rows_that_do_not_fit_are_refused_and_nothing_is_stored(sqlite_api):
    path, row = f"/v1/models/{trained(sqlite_api)}/retrainings", rows_of(customers(1, 1))[0]
    before = sqlite_api.ok("GET", "/v1/datasets")["total"]
    problem(sqlite_api.post(path, json={"rows": [{"spend": 1}]}), 422, "missing_column")
    problem(sqlite_api.post(path, json={"rows": [row | {"spend": "a lot"}]}), 422, "invalid_cell")
    problem(sqlite_api.post(path, json={"rows": [row], "outcomes": True}), 422, "no_outcomes")
    problem(sqlite_api.post(path, json={"append": "nothing"}), 422, "dataset_not_found")
    assert sqlite_api.ok("GET", "/v1/datasets")["total"] == before


def test_a_file_of_the_outcomes_that_a_version_learnt_from_is_warned_of(sqlite_api):
    name, events = trained(sqlite_api), customers(300, 1)
    serve(sqlite_api, name, events)
    retrain(sqlite_api, name, outcomes=True, promote=True)
    asked = {"dataset": sqlite_api.upload(events.to_json(orient="records"))["id"]}
    old, new = (
        sqlite_api.ok("POST", f"/v1/models/{name}@{version}/evaluations?wait=120", json=asked)
        for version in (1, 2)
    )
    assert ("duplicate_rows" in codes(old), "duplicate_rows" in codes(new)) == (False, True)


def test_outcomes_are_learnt_once_never_tested_on_and_forgotten_when_deleted(api):
    name = trained(api)
    serve(api, name, customers(300, 1))
    datasets = api.ok("GET", "/v1/datasets")["total"]
    assert retrain(api, name, outcomes=True, promote=True)[1]["row_count"] == 2300
    assert evaluated(api, name)["error"]["code"] == "no_outcomes"
    job, _ = retrain(api, name, outcomes=False, promote="if_better")
    assert "learnt from 300 of the 300" in job["warnings"][-1]["message"]
    serve(api, name, customers(300, 1))
    serve(api, name, customers(100, 2), first_id=300)
    old, new = evaluated(api, f"{name}@1"), evaluated(api, name)
    assert (old["evaluation"]["rows"], new["evaluation"]["rows"]) == (400, 100)
    assert "learnt_rows_left_out" in codes(new)
    listed = api.ok("GET", f"/v1/models/{name}/evaluations")["items"]
    assert listed == [new, old]
    assert api.ok("GET", f"/v1/models/{name}@1/evaluations")["items"] == [old]
    api.ok("DELETE", f"/v1/models/{name}/predictions", params={"id": [0, 1]})
    assert retrain(api, name)[1]["row_count"] == 2398
    assert api.ok("GET", "/v1/datasets")["total"] == datasets


def test_if_better_compares_on_outcomes_that_neither_version_learnt(sqlite_api):
    name, changed = trained(sqlite_api), customers(2000, 1)
    changed = changed.assign(spend=changed.spend + 100.001)
    serve(sqlite_api, name, changed)
    job, card = retrain(sqlite_api, name, outcomes=True, promote="if_better")
    assert job["promoted"]
    assert card["outcomes"]["rows"] + job["evaluation"]["rows"] == 2000
    assert job["evaluation"]["rows"] == pytest.approx(500, abs=60)
    body = {"model": name, "target": "left", "promote": "if_better", "dataset": card["dataset"]}
    worse = sqlite_api.train("decision-tree", evaluation={"outcomes": True}, **body)
    assert "no better than version 2" in worse["warnings"][-1]["message"]


def test_comparing_on_outcomes_keeps_the_split_that_the_live_version_chose(sqlite_api):
    days = pd.date_range("2020-01-01", periods=500).strftime("%Y-%m-%d")
    levels = np.random.default_rng(0).normal(0.2, 1, 500).cumsum()
    rows = rows_of(pd.DataFrame({"day": days, "level": levels}))
    first = sqlite_api.train("knn", rows=rows[:400], target="level")
    assert first["evaluation"]["time_by"] == "day"
    name = first["model"]
    sqlite_api.predict(name, *rows[400:], ids=[*range(100)])
    send_outcomes(sqlite_api, name, enumerate(levels[400:].tolist()))
    _, card = retrain(sqlite_api, name, outcomes=True, promote="if_better")
    assert card["recipe"]["evaluation"]["time_by"] == "day"


def test_a_regression_learns_from_its_outcomes(sqlite_api):
    name, new = trained(sqlite_api, "spend"), customers(50, 1)
    sqlite_api.predict(name, *rows_of(new), ids=[*range(50)])
    send_outcomes(sqlite_api, name, enumerate(np.round(new.spend).tolist()))
    _, card = retrain(sqlite_api, name, outcomes=True)
    assert (card["task"], card["row_count"]) == ("regression", 2050)
    sqlite_api.ok("PUT", f"/v1/models/{name}/aliases/live", json={"version": 2})
    sqlite_api.ok("DELETE", f"/v1/models/{name}/predictions", params={"id": [*range(50)]})
    job, card = retrain(sqlite_api, name)
    assert (card["row_count"], "no_outcomes" in codes(job)) == (2000, True)


def test_a_search_over_algorithms_is_repeated(sqlite_api):
    name = train_fruit(sqlite_api, "auto")["model"]
    _, card = retrain(sqlite_api, name)
    assert card["recipe"]["algorithm"] == "auto"
    assert len({entry["algorithm"] for entry in card["leaderboard"]}) > 2


def test_a_split_by_group_survives_outcomes_that_have_no_group(sqlite_api):
    visits = customers(600, 0).assign(customer=[f"c{n % 100}" for n in range(600)])
    dataset = sqlite_api.upload(visits.to_csv(index=False))["id"]
    body = {"dataset": dataset, "target": "left", "evaluation": {"group_by": "customer"}}
    name = sqlite_api.train("naive-bayes", **body)["model"]
    serve(sqlite_api, name, customers(100, 1))
    assert retrain(sqlite_api, name, outcomes=True)[0]["evaluation"]["rows"] == 700


def test_a_forecast_is_compared_on_its_latest_outcomes(sqlite_api):
    api, days = sqlite_api, pd.date_range("2024-01-01", periods=400).strftime("%Y-%m-%d")
    sales = np.random.default_rng(0).normal(size=400).cumsum().round(2)
    history = [{"day": day, "sales": sold} for day, sold in zip(days, sales.tolist(), strict=True)]
    split = {"time_by": "day"}
    name = api.train("knn", rows=history[:200], target="sales", evaluation=split)["model"]
    api.predict(name, *history[200:], ids=[*days[200:]])
    outcomes = [{"id": row["day"], "actual": row["sales"]} for row in history[200:]]
    api.ok("POST", f"/v1/models/{name}/outcomes", json={"outcomes": outcomes})
    body = {"outcomes": True, "promote": "if_better"}
    job = api.ok("POST", f"/v1/models/{name}/retrainings?wait=60", json=body)
    assert sorted(job["evaluation"]["sample"]["actual"]) == sorted(sales[350:])
    assert api.ok("GET", f"/v1/models/{name}@2")["row_count"] == 350


def test_a_job_that_is_tested_on_the_rows_that_it_appends_says_so(sqlite_api):
    def upload(seed):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 3)), columns=[*"aby"])
        return sqlite_api.upload(frame.to_csv(index=False))["id"]

    name, added = sqlite_api.train("knn", dataset=upload(0), target="y")["model"], upload(1)
    body = {"append": added, "evaluation": {"dataset": added}}
    job = sqlite_api.ok("POST", f"/v1/models/{name}/retrainings?wait=60", json=body)
    assert "duplicate_rows" in [warning["code"] for warning in job["warnings"]]
