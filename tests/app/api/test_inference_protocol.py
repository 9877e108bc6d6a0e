import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.app.fruit import QUESTION, ROWS, noise_csv, train_fruit


@pytest.fixture(scope="module")
def client(sqlite_server):
    with triton.InferenceServerClient(sqlite_server.url.removeprefix("http://")) as client:
        yield client


@pytest.fixture(scope="module")
def numeric(sqlite_api):
    return sqlite_api.train("knn", dataset=sqlite_api.upload(noise_csv(99, 4))["id"], target="y")[
        "model"
    ]


def tensor(name, array, **options):
    result = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    result.set_data_from_numpy(array, **options)
    return result


def test_health_and_metadata(client, numeric):
    assert client.is_server_live() and client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.is_model_ready(numeric, "1") and not client.is_model_ready("none")
    metadata = client.get_model_metadata(numeric)
    assert (metadata["versions"], metadata["inputs"][0]["name"]) == (["1"], "x0")
    assert metadata["outputs"][1] == {"name": "predict_proba", "datatype": "FP64", "shape": [-1, 2]}


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize(
    ("dtype", "binary"), [("f4", True), ("f8", False), ("i4", True), ("i8", False)]
)
def test_a_matrix_gets_the_answers_of_v1(client, sqlite_api, numeric, dtype, binary, compression):
    matrix = np.random.default_rng(0).normal(size=(400, 4)).astype(dtype)
    inputs = [tensor("anything", matrix, binary_data=binary)]
    result = client.infer(
        numeric, inputs, request_id="7", request_compression_algorithm=compression
    )
    expected = sqlite_api.predict(numeric, *matrix.tolist())["predictions"]
    assert result.get_response()["id"] == "7"
    assert result.as_numpy("predict").tolist() == [[p["label"].encode()] for p in expected]
    assert result.as_numpy("predict_proba").tolist() == [
        [*p["probabilities"].values()] for p in expected
    ]


@pytest.mark.parametrize("algorithm", ["naive-bayes", "kmeans"])
def test_one_tensor_for_each_feature(client, sqlite_api, algorithm):
    model = train_fruit(sqlite_api, algorithm)["model"]
    rows = [*ROWS, QUESTION | {"width_cm": None}]
    inputs = [
        tensor(name, np.array([row[name] for row in rows], object if name == "colour" else float))
        for name in reversed(QUESTION)
    ]
    wanted = [triton.InferRequestedOutput("predict", binary_data=False)]
    result = client.infer(model, inputs, model_version="1", outputs=wanted)
    expected = [
        p.get("label", p.get("cluster")) for p in sqlite_api.predict(model, *rows)["predictions"]
    ]
    assert result.as_numpy("predict").ravel().tolist() == expected
    assert len(result.get_response()["outputs"]) == 1


def test_the_client_shows_our_message(client, numeric):
    with pytest.raises(InferenceServerException, match="the model needs 4"):
        client.infer(numeric, [tensor("x", np.zeros((2, 3)))])
    with pytest.raises(InferenceServerException, match=r"rows\[0\], field 'x0'"):
        client.infer(numeric, [tensor("x", np.full((1, 4), np.inf))])


@pytest.mark.parametrize(
    "change",
    [
        {"data": [1, 2, 3]},
        {"data": [[1, 2, 3, 4], [1]]},
        {"data": [1, 2, 3, True]},
        {"shape": [0, 4], "data": []},
        {"datatype": "FP99"},
        {"parameters": {"binary_data_size": 32}},
    ],
)
def test_a_bad_tensor_is_a_400_in_the_protocols_shape(sqlite_api, numeric, change):
    good = {"name": "x", "shape": [1, 4], "datatype": "FP64", "data": [[1, None, 3.5, 4]]}
    path = f"/v2/models/{numeric}/infer"
    assert sqlite_api.post(path, json={"model_name": numeric, "inputs": [good]}).status_code == 200
    response = sqlite_api.post(path, json={"inputs": [good | change]})
    assert (response.status_code, response.headers["content-type"]) == (400, "application/json")
    assert list(response.json()) == ["error"]
