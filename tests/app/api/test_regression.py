"""Predicting a number, through every interface."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.algorithms import REGRESSORS
from tests.app.fruit import problem


def homes(count, seed):
    """Prices, whose noise grows with their size."""
    random = np.random.default_rng(seed)
    area, town = random.uniform(20, 200, count).round(1), random.choice(["Ely", "Rye"], count)
    price = area * np.where(town == "Ely", 2, 3) * random.lognormal(0, 0.1, count)
    return pd.DataFrame({"area": area, "town": town, "price": price.round(2)})


def upload(api, frame):
    return api.upload(frame.to_csv(index=False))["id"]


def codes(job):
    return [warning["code"] for warning in job["warnings"]]


@pytest.fixture(scope="module")
def prices(sqlite_api):
    return upload(sqlite_api, homes(1500, 0))


@pytest.fixture(scope="module")
def best(sqlite_api, prices):
    return sqlite_api.train("auto", dataset=prices, target="price")


@pytest.mark.parametrize("algorithm", REGRESSORS)
def test_intervals_hold_nine_in_ten_and_widen_with_the_noise(sqlite_api, prices, algorithm):
    job, new = sqlite_api.train(algorithm, dataset=prices, target="price"), homes(3000, 1)
    answers = sqlite_api.predict(job["model"], *new.to_dict("records"))["predictions"]
    value = np.array([answer["value"] for answer in answers])
    low, high = np.array([[*answer["interval"].values()] for answer in answers]).T
    assert np.all((low >= 0) & (low <= value) & (value <= high))
    assert 0.87 <= np.mean((low <= new.price) & (new.price <= high)) <= 0.94
    assert (high - low)[new.price > 400].mean() > 1.5 * (high - low)[new.price < 100].mean()
    rmse = np.sqrt(np.mean((value - new.price) ** 2))
    assert job["evaluation"]["rmse"] == pytest.approx(rmse, rel=0.12)
    assert job["evaluation"]["r2"] > 0.9
    explained = sqlite_api.predict(job["model"], [50, "Ely"], explain=True)["predictions"][0]
    assert explained["explanation"]
    report = sqlite_api.get(f"/v1/models/{job['model']}/report").text
    assert "Actual</text>" in report
    assert "partial dependence" in report


def test_auto_compares_the_regressors_by_rmse(sqlite_api, best):
    assert sorted(entry["algorithm"] for entry in best["leaderboard"]) == sorted(REGRESSORS)
    card = sqlite_api.ok("GET", f"/v1/models/{best['model']}")
    assert (card["task"], card["classes"], card["coverage"]) == ("regression", None, 0.9)
    assert (card["metric"], card["score"]) == ("rmse", best["evaluation"]["rmse"])
    assert not codes(best)


def test_every_interface_gives_the_same_answers(sqlite_api, best):
    name, new = best["model"], homes(20, 2).drop(columns="price")
    answers = sqlite_api.predict(name, *new.to_dict("records"))["predictions"]
    expected = [[answer["value"], *answer["interval"].values()] for answer in answers]
    file = new.to_csv(index=False)
    headers = {"Content-Type": "text/csv", "Accept": "text/csv"}
    as_csv = sqlite_api.post(f"/v1/models/{name}/predict", content=file, headers=headers)
    body = {"dataset": upload(sqlite_api, new)}
    scored = sqlite_api.ok("POST", f"/v1/models/{name}/scorings?wait=60", json=body)
    for reply in as_csv, sqlite_api.get(f"/v1/datasets/{scored['scored_dataset']}/file"):
        columns = pd.read_csv(io.StringIO(reply.text))[["prediction", "low", "high"]]
        np.testing.assert_allclose(columns, expected)
    tensor = {"name": "rows", "shape": [20, 2], "datatype": "BYTES", "data": new.values.tolist()}
    outputs = sqlite_api.ok("POST", f"/v2/models/{name}/infer", json={"inputs": [tensor]})[
        "outputs"
    ]
    found = np.hstack([np.reshape(output["data"], output["shape"]) for output in outputs])
    np.testing.assert_array_equal(found, expected)
    described = sqlite_api.ok("GET", f"/v2/models/{name}")["outputs"]
    assert [(o["name"], o["shape"][1]) for o in described] == [("predict", 1), ("interval", 2)]
    schemas = sqlite_api.ok("GET", f"/v1/models/{name}/openapi.json")["components"]["schemas"]
    assert schemas["Interval"]["required"] == ["low", "high"]
    model_file = sqlite_api.get(f"/v1/models/{name}/file").content
    sqlite_api.ok("POST", f"/v1/models/{name}-copy/versions", content=model_file)
    assert sqlite_api.predict(f"{name}-copy", *new.to_dict("records"))["predictions"] == answers


def test_a_grid_and_if_better_go_by_the_error(sqlite_api, prices):
    test = {"dataset": upload(sqlite_api, homes(400, 3))}
    body = {"dataset": prices, "target": "price", "evaluation": test, "promote": "if_better"}
    name = sqlite_api.train("knn", **body, params={"k": 1})["model"]
    better = sqlite_api.train("knn", **body, model=name, grid={"k": [1, 15, 600]})
    assert (better["leaderboard"][0]["params"], better["promoted"]) == ({"k": 15}, True)
    assert not sqlite_api.train("knn", **body, model=name, params={"k": 600, "weights": "uniform"})[
        "promoted"
    ]


def test_a_rating_stays_classes_and_the_job_names_task(sqlite_api):
    frame = homes(300, 4)
    ratings = upload(sqlite_api, frame.assign(price=pd.qcut(frame.price, 5, labels=False) + 1))
    guessed = sqlite_api.train("knn", dataset=ratings, target="price")
    assert "accuracy" in guessed["evaluation"]
    assert '"task": "regression"' in guessed["warnings"][0]["message"]
    asked = sqlite_api.train("knn", dataset=ratings, target="price", task="regression")
    assert asked["evaluation"]["r2"] > 0.8
    assert "task_guessed" not in codes(asked)


def test_a_target_is_read_as_any_number_column(sqlite_api):
    frame = homes(300, 5)
    amounts = [f"${price * 10:,.2f}" for price in frame.price]
    few, many = (
        upload(sqlite_api, frame.assign(price=["ask us"] * count + amounts[count:]))
        for count in (3, 45)
    )
    job = sqlite_api.train("knn", dataset=few, target="price")
    assert (job["evaluation"]["rows"], "rows_without_target" in codes(job)) == (297, True)
    assert job["evaluation"]["r2"] > 0.8
    refused = sqlite_api.post(
        "/v1/knn/jobs", json={"model": "m", "dataset": many, "target": "price"}
    )
    assert "option missing" in problem(refused, 422, "target_not_classes")["detail"]


def test_a_feature_that_gives_the_number_away_is_named(sqlite_api):
    frame = homes(500, 7).assign(tax=lambda homes: homes.price / 5)
    job = sqlite_api.train("decision-tree", dataset=upload(sqlite_api, frame), target="price")
    assert codes(job) == ["target_leak"]
    assert "'tax'" in job["warnings"][0]["message"]


def test_a_date_gives_its_hour_and_weekday(sqlite_api):
    at = pd.date_range("2024-01-01", periods=2000, freq="h")
    noise = np.random.default_rng(6).normal(size=2000)
    frame = pd.DataFrame({"at": at, "rides": 50 * (at.hour == 8) * (at.day_of_week < 5) + noise})
    job = sqlite_api.train("decision-tree", dataset=upload(sqlite_api, frame), target="rides")
    monday, sunday = ({"at": f"2025-06-0{day}T08:30"} for day in (2, 8))
    answers = sqlite_api.predict(job["model"], monday, sunday, explain=True)["predictions"]
    assert [answer["value"] for answer in answers] == pytest.approx([50, 0], abs=3)
    assert "weekday of `at`" in str(answers[0]["explanation"])
    assert sqlite_api.ok("GET", f"/v1/models/{job['model']}")["importance"] == {"at": 1}


@pytest.mark.parametrize(
    ("algorithm", "body", "code"),
    [
        ("naive-bayes", {}, "target_not_classes"),
        ("naive-bayes", {"task": "regression"}, "invalid_parameter"),
        ("knn", {"target": "town", "task": "regression"}, "invalid_target"),
        ("knn", {"metric": "accuracy"}, "invalid_parameter"),
        ("knn", {"costs": {"a": 2}}, "invalid_parameter"),
        ("knn", {"target": "town", "coverage": 0.5}, "invalid_parameter"),
        ("auto", {"params": {"class_weights": "balanced"}}, "invalid_parameter"),
    ],
)
def test_what_does_not_fit_the_task_is_refused_at_once(sqlite_api, prices, algorithm, body, code):
    body = {"model": "m", "dataset": prices, "target": "price"} | body
    problem(sqlite_api.post(f"/v1/{algorithm}/jobs", json=body), 422, code)


def test_a_number_that_stands_for_unknown_is_pointed_out(sqlite_api):
    frame = homes(200, 0)
    frame.loc[::10, "price"] = -999

    def warned(table, **options):
        dataset = sqlite_api.upload(table.to_csv(index=False), **options)["id"]
        job = sqlite_api.train("decision-tree", dataset=dataset, target="price")
        return "suspected_marker" in codes(job)

    assert warned(frame)
    assert not warned(frame, missing="-999")
    assert not warned(homes(200, 0).eval("price = price - 200"))
