"""Textbook examples, and faults that users of other systems reported, over HTTP."""

import zipfile

import numpy as np
import pytest

from tests.app.fruit import problem
from tests.shared_data import shared_file

PLAIN_KNN = {"weights": "uniform", "feature_weights": "none", "scale": "none"}
ID3 = {"splits": "multiway", "criterion": "information_gain", "pruning": "none"}


def rows_of(names, *rows):
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


def knn(api, k, rows, **body):
    return api.train("knn", rows=rows, target="y", params=PLAIN_KNN | {"k": k}, **body)["model"]


def nodes_of(api, job):
    return api.ok("GET", f"/v1/models/{job['model']}/structure")["nodes"]


def children(nodes, node):
    by_id = {each["id"]: each for each in nodes}
    return {branch["value"]: by_id[branch["node"]] for branch in node["branches"]}


def test_textbook_knn(api):
    model = knn(api, 3, rows_of("a b y", (1, 1.1, "A"), (1, 1, "A"), (0, 0, "B"), (0, 0.1, "B")))
    (answer,) = api.predict(model, [0, 0])["predictions"]
    assert answer == {"label": "B", "probabilities": pytest.approx({"A": 1 / 3, "B": 2 / 3})}


def test_textbook_id3(api):
    rows = rows_of("A B y", (1, 1, "y"), (1, 1, "y"), (1, 0, "n"), (0, 1, "n"), (0, 1, "n"))
    types = {"A": "category", "B": "category"}
    job = api.train("decision-tree", rows=rows, target="y", types=types, params=ID3)
    nodes = nodes_of(api, job)
    assert (nodes[0]["feature"], round(nodes[0]["impurity"], 3)) == ("A", 0.971)
    below = children(nodes, nodes[0])
    assert (below[0]["feature"], below[0]["label"], below[1]["feature"]) == (None, "n", "B")
    assert api.labels(job["model"], [1, 1]) == ["y"]


def test_entropy_sum_tie_goes_to_the_earlier_column(api):
    incomes = ["+10", "-10", "+10", "+10", "+10", "+10", "-10"]
    columns = zip("FFFFMMM", incomes, [1, 1, 2, 1, 1, 1, 2], [1, 1, 1, 0, 0, 0, 1], strict=True)
    job = api.train(
        "decision-tree",
        rows=rows_of("gender income family_number bought", *columns),
        target="bought",
        params={"criterion": "entropy_sum", "pruning": "none"},
    )
    assert nodes_of(api, job)[0]["feature"] == "income"


def test_xor(api):
    rows = rows_of("a b y", (0, 0, "n"), (0, 1, "y"), (1, 0, "y"), (1, 1, "n"))
    job = api.train("decision-tree", rows=rows, target="y", params={"pruning": "none"})
    assert api.labels(job["model"], *rows) == list("nyyn")


def test_kmeans_ends_at_a_fixed_point(api):
    points = np.random.default_rng(0).integers(0, 101, (100, 2))
    job = api.train("kmeans", rows=points.tolist(), params={"k": 3, "scale": "none"})
    centroids = api.ok("GET", f"/v1/models/{job['model']}/structure")["centroids"]
    centres = np.array([list(centroid.values()) for centroid in centroids])
    answers = api.predict(job["model"], *points.tolist())["predictions"]
    clusters = np.array([answer["cluster"] for answer in answers])
    distances = np.linalg.norm(points[:, None] - centres, axis=2)
    assert clusters.tolist() == distances.argmin(1).tolist()
    np.testing.assert_allclose([answer["distance"] for answer in answers], distances.min(1))
    np.testing.assert_allclose(centres, [points[clusters == c].mean(0) for c in range(3)])


def errors_of(job):
    return round(job["evaluation"]["error_rate"] * job["evaluation"]["rows"])


def test_dating(api):
    lines = shared_file("mlia/datingTestSet.txt").read_bytes().splitlines(keepends=True)
    job = api.train(
        "knn",
        dataset=api.upload(b"".join(lines[100:]))["id"],
        target="column_4",
        params=PLAIN_KNN | {"k": 3, "scale": "minmax"},
        evaluation={"dataset": api.upload(b"".join(lines[:100]))["id"]},
    )
    assert errors_of(job) == 5


def test_handwriting(sqlite_api):
    path = shared_file("mlia/digits.zip")
    train, test = (
        sqlite_api.upload(path, folder=f)["id"] for f in ("trainingDigits", "testDigits")
    )
    job = sqlite_api.train(
        "knn",
        dataset=train,
        target="label",
        params=PLAIN_KNN | {"k": 3},
        evaluation={"dataset": test},
    )
    assert (errors_of(job), job["evaluation"]["rows"]) == (10, 946)
    digit = {"file": ("digit.txt", zipfile.ZipFile(path).read("testDigits/7_3.txt"))}
    reply = sqlite_api.ok("POST", f"/v1/models/{job['model']}/predict", files=digit)
    assert [answer["label"] for answer in reply["predictions"]] == [7]


def test_contact_lenses(api):
    dataset = api.upload(shared_file("mlia/lenses.txt"))["id"]
    job = api.train("decision-tree", dataset=dataset, target="column_5", params=ID3)
    nodes = nodes_of(api, job)
    assert nodes[0]["feature"] == "column_4"
    assert children(nodes, nodes[0])["normal"]["feature"] == "column_3"
    assert sum(node["feature"] is None for node in nodes) == 9
    rows = api.ok("GET", f"/v1/datasets/{dataset}/rows")["rows"]
    assert api.labels(job["model"], *rows) == [row["column_5"] for row in rows]


def test_watermelon(api):
    dataset = api.upload(shared_file("watermelon/watermelon2_0_Ch.txt"))["id"]
    job = api.train("decision-tree", dataset=dataset, target="好瓜", params=ID3)
    assert "编号" in job["warnings"][0]["message"]
    nodes = nodes_of(api, job)
    after = sum(node["rows"] * node["impurity"] for node in children(nodes, nodes[0]).values()) / 17
    assert (nodes[0]["feature"], round(nodes[0]["impurity"], 3)) == ("纹理", 0.998)
    assert round(nodes[0]["impurity"] - after, 3) == 0.381


@pytest.mark.parametrize("kind", ["number", "category"])
def test_a_value_means_the_same_by_every_route(api, kind):
    model = knn(api, 1, rows_of("x y", (1, "low"), (2, "low"), (7, "high")), types={"x": kind})
    assert api.labels(model, [7], [7.0], ["7"]) == ["high"] * 3
    reply = api.ok("POST", f"/v1/models/{model}/predict", files={"file": ("a.csv", "x\n7\n7.0\n")})
    assert [answer["label"] for answer in reply["predictions"]] == ["high"] * 2


@pytest.mark.parametrize("value", ['"seven"', "NaN", "1e999", "true", '"NaN"', '"1e999"', "[1]"])
def test_non_numbers_are_refused(sqlite_api, value):
    model = knn(sqlite_api, 1, rows_of("x y", (1, "low"), (7, "high")))
    response = sqlite_api.post(
        f"/v1/models/{model}/predict",
        content=f'{{"rows": [{{"x": 1}}, {{"x": {value}}}]}}',
        headers={"Content-Type": "application/json"},
    )
    assert problem(response, 422, "invalid_value")["errors"][0]["loc"] == ["rows", 1, "x"]


def test_a_gap_does_not_retype_a_column(api):
    job = api.train("naive-bayes", dataset=api.upload("x,y\n1,a\n,a\n3,b\n")["id"], target="y")
    assert api.ok("GET", f"/v1/models/{job['model']}")["features"] == [
        {"name": "x", "type": "number"}
    ]
    assert api.labels(job["model"], {"x": None}) == ["a"]


def test_columns_are_matched_by_name_and_keep_their_order(api):
    model = knn(api, 1, rows_of("z a y", (0, 9, "L"), (9, 0, "R")))
    assert api.labels(model, {"a": 9, "z": 0}) == ["L"]
    knn(api, 1, rows_of("a z y", (9, 0, "L"), (0, 9, "R")), model=model, promote=True)
    reply = api.predict(model, [0, 9])
    assert (reply["version"], reply["predictions"][0]["label"]) == (2, "L")


def test_one_bad_row_is_named_with_the_near_miss(sqlite_api):
    model = knn(sqlite_api, 1, rows_of("width y", (0, "a"), (9, "b")))
    rows = [{"width": 1}, {"widht": 2}, {"width": 3}]
    refusal = problem(sqlite_api.post(f"/v1/models/{model}/predict", json={"rows": rows}), 422)
    assert refusal["errors"][0]["loc"] == ["rows", 1, "widht"]
    assert "Did you mean 'width'?" in refusal["detail"]


def test_a_file_is_typed_by_the_model(api):
    dataset = api.upload("country,zip,y\nNA,01234,a\nDE,10115,b\nFR,75001,c\n")["id"]
    first = api.ok("GET", f"/v1/datasets/{dataset}/rows?limit=1")["rows"]
    assert first == [{"country": "NA", "zip": "01234", "y": "a"}]
    job = api.train("decision-tree", dataset=dataset, target="y", features=["zip"], params=ID3)
    reply = api.ok(
        "POST",
        f"/v1/models/{job['model']}/predict",
        content="zip\n10115\n",
        headers={"Content-Type": "text/csv"},
    )
    assert (reply["predictions"][0]["label"], reply["warnings"]) == ("b", [])


def test_letter_case_and_outer_spaces(sqlite_api):
    model = knn(sqlite_api, 1, rows_of("island y", ("Biscoe", 1), ("Biscoe", 1), ("Dream", 2)))
    assert sqlite_api.predict(model, ["dream "]) == sqlite_api.predict(model, ["Dream"])
    assert sqlite_api.labels(model, ["dream "]) == [2]


@pytest.mark.parametrize("algorithm", ["decision-tree", "naive-bayes"])
def test_an_unseen_category_counts_as_missing(sqlite_api, algorithm):
    rows = rows_of("colour y", *[("red", "yes")] * 3, ("blue", "no"))
    params = {"pruning": "none"} if algorithm == "decision-tree" else {}
    job = sqlite_api.train(algorithm, rows=rows, target="y", params=params)
    reply = sqlite_api.predict(job["model"], ["red"], ["green"])
    assert reply["predictions"][1]["probabilities"]["yes"] == pytest.approx(0.75)
    (warning,) = reply["warnings"]
    assert warning["loc"] == ["rows", 1, "colour"]
    assert "green" in warning["message"]


@pytest.mark.parametrize(("near", "far"), ["ab", "ba"])
def test_a_tied_vote_goes_to_the_nearest_row(sqlite_api, near, far):
    assert sqlite_api.labels(knn(sqlite_api, 2, rows_of("x y", (0, near), (3, far))), [1]) == [near]


@pytest.mark.parametrize("step", [1, -1])
def test_rows_at_a_tied_distance_share_the_votes(sqlite_api, step):
    model = knn(sqlite_api, 3, rows_of("x y", *[(0, "no")] * 3, *[(0, "yes")] * 7)[::step])
    (answer,) = sqlite_api.predict(model, [0])["predictions"]
    assert answer["probabilities"]["yes"] == pytest.approx(0.7)


def test_zero_variance(sqlite_api):
    rows = rows_of("x y", (1, "A"), (1, "A"), (2, "B"), (2, "B"))
    job = sqlite_api.train("naive-bayes", rows=rows, target="y", params={"numeric": "gaussian"})
    (answer,) = sqlite_api.predict(job["model"], [2])["predictions"]
    assert answer["label"] == "B"
    assert sum(answer["probabilities"].values()) == pytest.approx(1)


def test_a_failed_job_leaves_nothing(api):
    rows = [[0], [0], [0], [5], [5]]
    failed = api.job("kmeans", rows=rows, params={"k": 3})
    assert (failed["status"], failed["version"]) == ("failed", None)
    assert "2 distinct" in failed["error"]["message"]
    problem(api.get(f"/v1/models/{failed['model']}"), 404, "model_not_found")
    api.train("kmeans", model=failed["model"], rows=rows, params={"k": 2})
    assert api.predict(failed["model"], [0])["version"] == 1


def test_a_rare_class_is_kept_and_warned_of(sqlite_api):
    rows = rows_of("x y", *((i / 2, label) for i, label in enumerate("a" * 10 + "b" * 10 + "c")))
    job = sqlite_api.train("knn", rows=rows, target="y", evaluation={"folds": 5})
    assert any("rare" in w["code"] and "c" in w["message"] for w in job["warnings"])
    assert sqlite_api.ok("GET", f"/v1/models/{job['model']}")["classes"] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "labels", [[1, 2], ["1", "2"], [False, True], [0.5, 1.5], [2**60, 2**60 + 1]]
)
def test_a_label_keeps_its_json_type(sqlite_api, labels):
    model = knn(sqlite_api, 1, rows_of("x y", *zip([0, 9], labels, strict=True)))
    (answer,) = sqlite_api.predict(model, [9])["predictions"]
    assert repr(answer["label"]) == repr(labels[1])
    assert list(answer["probabilities"]) == [str(label).lower() for label in labels]


def test_a_neighbour_names_its_row_in_the_dataset_and_its_id(api):
    lines = [f"C{row:04},{row * 0.37:.2f},{'ab'[row % 2] * (row >= 100)}" for row in range(600)]
    dataset = api.upload("\n".join(["customer_id,x,y", *lines]))["id"]
    model = api.train("knn", dataset=dataset, target="y")["model"]
    (answer,) = api.predict(model, {"x": 185}, explain=True)["predictions"]
    nearest = answer["explanation"]["neighbours"][0]
    assert (nearest["row"], nearest["dataset_row"], nearest["id"]) == (400, 500, "C0500")


def test_naive_bayes_relies_most_on_a_passengers_sex(sqlite_api):
    dataset = sqlite_api.upload(shared_file("titanic/train.csv"))["id"]
    model = sqlite_api.train("naive-bayes", dataset=dataset, target="Survived")["model"]
    importance = sqlite_api.ok("GET", f"/v1/models/{model}")["importance"]
    assert max(importance, key=importance.get) == "Sex"
