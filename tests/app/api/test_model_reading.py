"""A model reads its input as its training data was read, by every way in."""

from pathlib import Path

import numpy as np
import orjson
import pytest

from tests.app.api.dialects import DIALECTS, FEATURES, JsonLines, random_rows

INPUTS = Path(__file__).parent / "inputs"
PLAIN = JsonLines()


@pytest.fixture
def api(sqlite_api):
    return sqlite_api


def nearest(api, file, options=None, **body):
    dataset = api.upload(file, **options or {})["id"]
    return api.train("knn", dataset=dataset, target="y", params={"k": 1}, **body)


def from_file(api, model, file, **options):
    content = file.read_bytes() if isinstance(file, Path) else file
    return api.ok("POST", f"/v1/models/{model}/predict", content=content, params=options)


def file_labels(api, model, file, **options):
    return [answer["label"] for answer in from_file(api, model, file, **options)["predictions"]]


def run(api, kind, model, dataset):
    job = api.ok("POST", f"/v1/models/{model}/{kind}?wait=300", json={"dataset": dataset["id"]})
    assert job["status"] == "succeeded", job
    return job


def scored_rows(api, model, dataset):
    scored = run(api, "scorings", model, dataset)["scored_dataset"]
    return api.ok("GET", f"/v1/datasets/{scored}/rows")["rows"]


def written(dialect, rows):
    return [{name: dialect.cell(name, row[name]) for name in FEATURES} for row in rows]


def chances(reply):
    return [answer["probabilities"]["high"] for answer in reply["predictions"]]


def tensor_chances(api, model, rows):
    inputs = [
        {"name": name, "shape": [len(rows)], "datatype": "BYTES", "data": [r[name] for r in rows]}
        for name in FEATURES
    ]
    outputs = api.ok("POST", f"/v2/models/{model}/infer", json={"inputs": inputs})["outputs"]
    return next(output["data"][::2] for output in outputs if "prob" in output["name"])


@pytest.mark.parametrize(("seed", "name"), list(enumerate(DIALECTS)))
def test_any_two_dialects_give_the_same_answers_by_every_route(api, seed, name):
    own, training, rows = DIALECTS[name], random_rows(seed, 80), random_rows(seed + 100, 12)
    job = {"target": "y", "features": FEATURES, "types": {"member": "category"}}
    job["params"] = {"k": 40, "weights": "distance", "feature_weights": "none"}
    job["evaluation"] = {"folds": 2}
    plain = orjson.loads(orjson.dumps(training))
    reference = api.train("knn", rows=plain, **job)["model"]
    expected = chances(api.predict(reference, *written(PLAIN, rows)))
    assert len(set(expected)) == len(rows)
    accuracy = np.mean(
        [(p > 0.5) == (r["y"] == "high") for p, r in zip(expected, rows, strict=True)]
    )

    dataset = api.upload(own.write(training), **own.options or {})
    model = api.train("knn", dataset=dataset["id"], **job)["model"]
    same = pytest.approx(expected)
    for dialect in (PLAIN, own):
        assert chances(api.predict(model, *written(dialect, rows))) == same
        assert tensor_chances(api, model, written(dialect, rows)) == same
    for dialect in DIALECTS.values():
        # The model's own marker of a missing value need not be named again.
        options = {} if dialect is own else dialect.options or {}
        assert chances(from_file(api, model, dialect.write(rows), **options)) == same
    for dialect in (own, [*DIALECTS.values()][seed - 1]):
        options = {} if dialect is own else dialect.options or {}
        dataset = api.upload(dialect.write(rows), **options)
        assert [row["probability_high"] for row in scored_rows(api, model, dataset)] == same
        found = run(api, "evaluations", model, dataset)["evaluation"]["accuracy"]
        assert found == pytest.approx(accuracy)
    # Alone, this row proves neither its decimal mark nor its date order.
    lone = own.write([rows[0] | {"rate": None}])
    (answer,) = chances(api.predict(reference, written(PLAIN, rows)[0] | {"rate": None}))
    assert chances(from_file(api, model, lone)) == pytest.approx([answer])


def test_a_percentage_is_one_value_in_a_workbook_and_in_text(api):
    model = nearest(api, INPUTS / "percent-train.xlsx")["model"]
    assert file_labels(api, model, INPUTS / "percent-predict.csv") == ["low", "high"]
    model = nearest(api, "rate,y\n" + "10%,low\n20%,low\n80%,high\n90%,high\n" * 3)["model"]
    labels = [
        row["y"]
        for row in api.ok(
            "GET", f"/v1/datasets/{api.upload(INPUTS / 'percent-train.xlsx')['id']}/rows"
        )["rows"]
    ]
    assert file_labels(api, model, INPUTS / "percent-train.xlsx") == labels
    assert api.labels(model, [0.1], [0.9], ["90%"]) == ["low", "high", "high"]


def test_percentage_points_hold_for_the_model_and_its_next_version(api):
    table = "rate,y\n" + "10%,low\n20%,low\n80%,high\n90%,high\n" * 3
    model = nearest(api, table, {"percent": "points"})["model"]
    assert nearest(api, table, model=model, promote=True)["promoted"]
    assert api.labels(model, [10], [90]) == ["low", "high"]
    assert file_labels(api, model, INPUTS / "percent-predict.csv") == ["low", "high"]


def test_a_missing_marker_is_missing_by_every_route(api):
    dataset = api.upload(INPUTS / "missing-train.csv", missing="-200")["id"]
    model = api.train("decision-tree", dataset=dataset, target="y")["model"]
    assert api.labels(model, [None], [-200], ["-200.0"], [-5]) == [*["broken"] * 3, "cold"]
    assert file_labels(api, model, "t\n-200\n-5\n") == ["broken", "cold"]
    assert scored_rows(api, model, api.upload("t\n-200\n-5\n"))[0]["prediction"] == "broken"
    tensor = {"name": "t", "shape": [1, 1], "datatype": "FP32", "data": [-200.0]}
    reply = api.ok("POST", f"/v2/models/{model}/infer", json={"inputs": [tensor]})
    assert reply["outputs"][0]["data"] == ["broken"]

    dataset = api.upload(INPUTS / "missing-train.csv")["id"]
    api.train("decision-tree", dataset=dataset, target="y", model=model, promote=True)
    assert api.labels(model, [None], [-200]) == ["broken", "broken"]
    assert api.ok("GET", f"/v1/models/{model}")["reading"]["missing"] == ["-200"]


def test_dates_that_fit_either_order_are_read_as_in_training(api):
    model = nearest(api, INPUTS / "dayfirst-train.csv")["model"]
    dataset = api.upload(INPUTS / "dayfirst-score.csv")
    rows = scored_rows(api, model, dataset)
    assert [(r["day"], r["prediction"]) for r in rows] == [
        ("2024-11-03", "h2"),
        ("2024-03-11", "h1"),
    ]
    job = run(api, "evaluations", model, dataset)
    assert job["evaluation"]["accuracy"] == 1
    assert "ambiguous_dates" not in [warning["code"] for warning in job["warnings"]]
    file = INPUTS / "dayfirst-score.csv"
    assert file_labels(api, model, file) == ["h2", "h1"]
    assert file_labels(api, model, file, date_order="month_first") == ["h1", "h2"]
    assert file_labels(api, model, "day\n03/11/2024\n11/25/2024\n") == ["h1", "h2"]


def test_a_model_that_saw_no_date_order_does_not_guess_one(api):
    model = nearest(api, "day,y\n" + "2024-03-11,h1\n2024-11-03,h2\n" * 5)["model"]
    path = f"/v1/models/{model}/predict"
    assert api.post(path, content="day\n03/11/2024\n").json()["code"] == "ambiguous_dates"
    assert api.post(path, json={"rows": [["03/11/2024"]]}).json()["code"] == "invalid_value"
    job = run(api, "scorings", model, api.upload(INPUTS / "dayfirst-score.csv"))
    assert [warning["code"] for warning in job["warnings"]] == ["ambiguous_dates"]


@pytest.mark.parametrize("table", [INPUTS / "bool-train.csv", "flag,y\n" + "1,yes\n0,no\n" * 6])
def test_every_spelling_of_true_and_false(api, table):
    model = nearest(api, table)["model"]
    reply = api.predict(model, [1], [0], [True], ["no"], ["Y"])
    assert [answer["label"] for answer in reply["predictions"]] == ["yes", "no"] * 2 + ["yes"]
    assert reply["warnings"] == []
    assert file_labels(api, model, "flag\n1\n0\nTRUE\nf\n") == ["yes", "no"] * 2
    dataset = api.upload("flag,y\n1,true\n0,false\n")
    assert run(api, "evaluations", model, dataset)["evaluation"]["accuracy"] == 1


def test_the_live_versions_types_hold(api):
    model = nearest(api, "code,y\n" + "A1,a\n17,b\n23,a\n" * 4)["model"]
    digits = "code,y\n" + "17,b\n23,a\n40,b\n" * 4
    assert nearest(api, digits, model=model, promote=True)["promoted"]
    assert api.ok("GET", f"/v1/models/{model}")["features"][0]["type"] == "category"
    assert api.labels(model, ["17"], [23]) == ["b", "a"]
    assert not nearest(api, digits, model=model, promote=True, types={"code": "number"})["promoted"]


def test_the_job_card_and_report_repeat_each_upload_warning_about_a_feature(api):
    cells = [*range(30), "unknown", "none given", "ask"]
    table = "size,other,y\n" + "".join(f"{c},{c},{'ab'[n % 2]}\n" for n, c in enumerate(cells * 2))
    about_size, about_other = api.upload(table)["warnings"]
    job = nearest(api, table, features=["size"])
    assert about_size in job["warnings"]
    assert about_other not in job["warnings"]
    assert about_size in api.ok("GET", f"/v1/models/{job['model']}")["warnings"]
    assert "most cells are numbers" in api.get(f"/v1/models/{job['model']}/report").text


def test_a_year_of_two_digits_falls_in_the_century_that_it_did_in_training(api):
    births = "".join(
        f"25/12/{year},{'old' if year < 60 else 'young'}\n" for year in range(30, 99, 3)
    )
    model = nearest(api, "born,y\n" + births)["model"]
    assert file_labels(api, model, "born\n25/12/33\n") == ["old"]
    assert api.labels(model, ["25/12/33"], ["1933-12-25"], ["25/12/90"]) == ["old", "old", "young"]


def coded(*codes):
    return "x,y\n" + "".join(f"{n}.5,{codes[n % len(codes)]}\n" for n in range(12))


@pytest.mark.parametrize("odd", ["A3", "007"])
def test_classes_that_were_strings_stay_so_when_only_digits_are_left(api, odd):
    model = nearest(api, coded(1, 2, odd))["model"]
    assert api.labels(model, [0.5], [2.5]) == ["1", odd]
    body = {"dataset": api.upload(coded(1, 2))["id"], "promote": True, "force": True}
    job = api.ok("POST", f"/v1/models/{model}/retrainings?wait=300", json=body)
    assert job["promoted"], job
    assert api.labels(model, [0.5], [1.5]) == ["1", "2"]
    nearest(api, coded(2, 1), model=model)
    assert api.labels(f"{model}@3", [0.5], [1.5]) == ["2", "1"]


def test_integer_classes_follow_words_and_json(api):
    model = nearest(api, coded("cat", "dog"))["model"]
    nearest(api, coded(1, 2), model=model)
    assert api.labels(f"{model}@2", [0.5]) == [1]
    model = nearest(api, coded(1, 2, "A3"))["model"]
    nearest(api, orjson.dumps([{"x": n + 0.5, "y": 1 + n % 2} for n in range(12)]), model=model)
    assert api.labels(f"{model}@2", [0.5]) == [1]
