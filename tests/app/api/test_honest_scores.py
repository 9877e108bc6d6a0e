"""Jobs at their defaults, on tables that would mislead a shuffled score or a naive reading."""

import numpy as np
import pandas as pd
import pytest

from tests.algorithms import CLASSIFIERS
from tests.app.fruit import problem
from tests.shared_data import shared_file


def train(api, frame, algorithm="auto", **body):
    dataset = api.upload(frame.to_csv(index=False))
    return api.train(algorithm, dataset=dataset["id"], **{"target": "y"} | body)


def card(api, job):
    return api.ok("GET", f"/v1/models/{job['model']}")


def features(api, job):
    return {feature["name"]: feature["type"] for feature in card(api, job)["features"]}


def warnings(job):
    return {warning["code"]: warning["message"] for warning in job["warnings"]}


def repeated_customers(id_column):
    """Each customer has six rows, and a label that is random."""
    random = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            id_column: [f"C{number:04}" for number in range(300)],
            "age": random.integers(18, 80, 300),
            "income": random.normal(50_000, 15_000, 300).round(),
            "y": random.choice(["no", "yes"], 300, p=[0.65, 0.35]),
        }
    )
    return pd.concat([people] * 6).assign(usage=random.gamma(2, 10, 1800).round(2))


def wandering(rows=400):
    """Random walks, beside a label that changes now and then, whatever they do."""
    random = np.random.default_rng(1)
    walks = random.normal(size=(2, rows)).cumsum(1).round(2)
    days = pd.date_range("2023-01-01", periods=rows)
    labels = np.array(["u", "v"])[np.arange(rows) // 20 % 2]
    return pd.DataFrame({"day": days, "a": walks[0], "b": walks[1], "y": labels})


@pytest.mark.parametrize("column", ["customer_id", "ref"])
def test_repeated_customers_are_held_out_together(sqlite_api, column):
    job = train(sqlite_api, repeated_customers(column))
    scores = job["evaluation"]
    assert scores["group_by"] == column
    assert scores["accuracy"] < scores["baseline"]["accuracy"] + 0.03
    assert {"split_chosen", "no_better_than_baseline"} <= warnings(job).keys()
    assert column not in features(sqlite_api, job)
    assert sqlite_api.labels(job["model"], {column: "C1", "age": 30, "income": 1, "usage": 2})


def test_a_group_that_is_no_feature_still_splits_and_both_scores_are_told(sqlite_api):
    job = train(sqlite_api, repeated_customers("patient"), "knn", exclude=["patient"])
    scores = job["evaluation"]
    assert scores["group_by"] == "patient"
    assert scores["shuffled"] < 0.6 * scores["log_loss"]
    assert f"{scores['shuffled']:.3g}" in warnings(job)["split_chosen"]
    assert "rows at random would give" in sqlite_api.get(f"/v1/models/{job['model']}/report").text


@pytest.mark.parametrize("numbered", [False, True])
def test_rows_in_time_are_tested_on_the_latest(sqlite_api, numbered):
    frame = wandering().assign(day=range(400)) if numbered else wandering()
    scores = train(sqlite_api, frame, "knn")["evaluation"]
    assert scores["time_by"] == "day"
    assert scores["shuffled"] < scores["log_loss"]


def test_a_named_method_is_not_overruled(sqlite_api):
    scores = train(sqlite_api, wandering(), "knn", evaluation={"folds": 5})["evaluation"]
    assert scores["time_by"] is None
    assert "shuffled" not in scores


@pytest.mark.parametrize("column", ["merchant_id", "postcode", "kind"])
def test_a_useful_category_and_an_idle_date_keep_the_shuffled_score(sqlite_api, column):
    random = np.random.default_rng(2)
    places, amounts = random.integers(60, size=2000), random.normal(size=2000)
    odds = random.normal(0, 2, 60)[places] + amounts + random.logistic(size=2000)
    frame = pd.DataFrame({column: [f"P{place}" for place in places], "amount": amounts})
    frame = frame.assign(at=pd.date_range("2024-01-01", periods=2000, freq="5h"), y=odds > 0)
    job = train(sqlite_api, frame, "decision-tree")
    assert (job["evaluation"]["group_by"], job["evaluation"]["time_by"]) == (None, None)
    assert features(sqlite_api, job) == {column: "category", "amount": "number", "at": "date"}


def test_ids_are_left_out_and_repeated_codes_are_categories(sqlite_api):
    random = np.random.default_rng(3)
    distinct = random.choice(10**6, 200, replace=False)
    frame = pd.DataFrame(
        {
            "customerID": distinct,
            "ref": np.sort(random.choice(400, 200, replace=False)),
            "card": [f"{number:07}" for number in distinct],
            "salary": np.sort(distinct) + 20_000,
            "dose": np.arange(200) * 2,
            "zip": random.choice([10115, 20095, 80331], 200),
            "store_id": random.integers(1, 9, 200),
            "paid": random.integers(1, 9, 200),
            "lines_of_code": random.integers(1, 90, 200),
            "y": random.choice(["a", "b"], 200),
        }
    )
    job = train(sqlite_api, frame, "naive-bayes")
    numbers = dict.fromkeys(["salary", "dose", "paid", "lines_of_code"], "number")
    assert features(sqlite_api, job) == numbers | {"zip": "category", "store_id": "category"}
    row = dict.fromkeys(numbers, 5) | {"zip": 10115, "store_id": 3}
    assert sqlite_api.predict(job["model"], row)["warnings"] == []


def test_exclude_names_only_real_columns_and_no_feature(sqlite_api):
    body = {"model": "m", "target": "y", "rows": [{"x": 1, "y": "a"}, {"x": 2, "y": "b"}]}
    problem(sqlite_api.post("/v1/knn/jobs", json=body | {"exclude": ["z"]}), 422, "unknown_column")
    both = body | {"exclude": ["x"], "features": ["x"]}
    problem(sqlite_api.post("/v1/knn/jobs", json=both), 422, "invalid_request")


def rare_positives():
    random = np.random.default_rng(4)
    cells = random.normal(size=(8000, 3))
    is_fraud = 1.5 * cells[:, 0] + random.logistic(size=8000) > 6
    return pd.DataFrame(cells.round(3), columns=["a", "b", "c"]).assign(
        y=np.where(is_fraud, "fraud", "fine")
    )


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
def test_a_rare_class_has_true_probabilities_and_is_still_predicted(sqlite_api, algorithm):
    frame = rare_positives()
    job = train(sqlite_api, frame, algorithm)
    rows = np.random.default_rng(5).normal(size=(8000, 3)).tolist()
    answers = sqlite_api.predict(job["model"], *rows)["predictions"]
    chances = np.array([answer["probabilities"]["fraud"] for answer in answers])
    assert chances.mean() == pytest.approx((frame.y == "fraud").mean(), rel=0.2)
    assert 0 < chances.min() <= chances.max() < 1
    assert "fraud" in {answer["label"] for answer in answers}
    assert "no_better_than_baseline" not in warnings(job)
    assert job["evaluation"]["average_precision"] > 3 * (frame.y == "fraud").mean()


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [("decision-tree", {"max_depth": 2}), ("boosted-trees", {"rounds": 20}), ("knn", {"k": 50})],
)
def test_setting_a_parameter_loses_neither_calibration_nor_a_rare_class(
    sqlite_api, algorithm, params
):
    job = train(sqlite_api, rare_positives(), algorithm, params=params)
    rows = np.random.default_rng(5).normal(size=(4000, 3)).tolist()
    answers = sqlite_api.predict(job["model"], *rows)["predictions"]
    assert min(answer["probabilities"]["fraud"] for answer in answers) > 0
    assert "fraud" in {answer["label"] for answer in answers}
    assert "rare_class_lifted" in warnings(job)


def test_a_textbook_model_says_that_it_is_not_calibrated(sqlite_api):
    silent, asked = (
        train(sqlite_api, rare_positives(), "naive-bayes", params={"alpha": 1.0}, calibrate=given)
        for given in (None, False)
    )
    assert "not_calibrated" in warnings(card(sqlite_api, silent))
    assert "not_calibrated" not in warnings(asked)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_version_that_is_evaluated_on_rows_it_learnt_from_says_so(sqlite_api, task):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 3)), columns=["a", "b", "y"])
    if task == "classification":
        frame["y"] = frame["y"] > 0
    job = train(sqlite_api, frame[:200], "knn")

    def evaluated(rows):
        body = {"dataset": sqlite_api.upload(rows.to_csv(index=False))["id"]}
        return sqlite_api.ok("POST", f"/v1/models/{job['model']}/evaluations?wait=60", json=body)

    assert "50% of the tested rows" in warnings(evaluated(frame))["duplicate_rows"]
    assert "duplicate_rows" not in warnings(evaluated(frame[200:]))


def test_learnt_rows_are_found_in_every_part_unless_they_had_no_target(sqlite_api):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=["a", "b", "y"])
    name = train(sqlite_api, frame[:100], "knn")["model"]
    for added in frame[100:200].assign(y=None), frame[200:300]:
        body = {"append": sqlite_api.upload(added.to_csv(index=False))["id"], "promote": True}
        sqlite_api.ok("POST", f"/v1/models/{name}/retrainings?wait=60", json=body)
    body = {"dataset": sqlite_api.upload(frame.to_csv(index=False))["id"]}
    job = sqlite_api.ok("POST", f"/v1/models/{name}/evaluations?wait=60", json=body)
    assert "50% of the tested rows" in warnings(job)["duplicate_rows"]


def test_costs_decide_the_label_and_leave_the_probabilities(sqlite_api):
    rows = [[a, 0, 0] for a in np.linspace(-1, 5, 200).tolist()]
    jobs = [train(sqlite_api, rare_positives(), "naive-bayes", costs=c) for c in ({}, {"fraud": 9})]
    plain, costly = (sqlite_api.predict(job["model"], *rows)["predictions"] for job in jobs)
    assert [a["probabilities"] for a in plain] == [a["probabilities"] for a in costly]
    flagged = [answer["label"] == "fraud" for answer in costly]
    assert flagged == [answer["probabilities"]["fraud"] > 0.1 for answer in costly]
    assert 0 < sum(flagged) < len(rows)
    about = card(sqlite_api, jobs[1])
    assert about["costs"] == {"fine": 1, "fraud": 9}
    assert (about["metric"], about["score"]) == ("log_loss", about["evaluation"]["log_loss"])
    assert about["recipe"]["costs"] == {"fraud": 9}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_reported_score_is_the_stored_models(sqlite_api, seed):
    frame = pd.read_csv(shared_file("tables/taxi_cancellation.csv.gz"))
    frame = frame.drop(columns=["row#", "user_id"]).sample(frac=1, random_state=seed)
    job = train(sqlite_api, frame[:6000], target="Car_Cancellation", seed=seed)
    test = {"dataset": sqlite_api.upload(frame[6000:].to_csv(index=False))["id"]}
    path = f"/v1/models/{job['model']}/evaluations?wait=60"
    true = sqlite_api.ok("POST", path, json=test)["evaluation"]
    # The two have standard errors of about 0.013 and 0.016.
    assert job["evaluation"]["roc_auc"] == pytest.approx(true["roc_auc"], abs=0.05)
