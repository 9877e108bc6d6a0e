"""The OpenAPI specs, as public tools read them."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from app.api.openapi.examples import MODEL
from models import ALGORITHMS
from tests.algorithms import CLASSIFIERS
from tests.app.fruit import QUESTION, train_fruit
from tests.harness.service import Server

TOOLS = Path(sys.executable).parent


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_models_spec_has_its_features_and_an_example_that_works(sqlite_api, algorithm):
    spec = sqlite_api.ok(
        "GET", f"/v1/models/{train_fruit(sqlite_api, algorithm)['model']}/openapi.json"
    )
    row = spec["components"]["schemas"]["Row"]
    assert row["required"] == list(QUESTION)
    assert row["properties"]["colour"]["examples"] == ["green", "purple", "red", "yellow"]
    ((path, operations),) = spec["paths"].items()
    example = operations["post"]["requestBody"]["content"]["application/json"]["example"]
    assert sqlite_api.ok("POST", path, json=example)["warnings"] == []


def test_the_auto_route_keeps_its_released_operation_id_under_a_true_summary(sqlite_api):
    operation = sqlite_api.ok("GET", "/openapi.json")["paths"]["/v1/auto/jobs"]["post"]
    assert operation["operationId"] == "train_the_best_classifier"
    assert operation["summary"] == "Train the best model"


def test_a_generated_client_predicts(sqlite_server, tmp_path, monkeypatch):
    spec = f"{sqlite_server.url}/v1/models/{train_fruit(sqlite_server.api)['model']}/openapi.json"
    command = ["openapi-python-client", "generate", "--url", spec, "--fail-on-warning"]
    monkeypatch.setenv("PATH", f"{TOOLS}{os.pathsep}{os.environ['PATH']}")
    subprocess.run([*command, "--meta", "none", "--output-path", tmp_path / "made"], check=True)
    monkeypatch.syspath_prepend(tmp_path)
    types = importlib.import_module("made.models")
    reply = importlib.import_module("made.api.predictions.predict").sync(
        client=importlib.import_module("made").Client(sqlite_server.url),
        body=types.PredictRequest(rows=[types.Row(**QUESTION)], explain=True),
    )
    assert reply.predictions[0].label.value == "lemon"
    assert reply.predictions[0].probabilities.lemon > 0.5


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_reply_outside_its_schema(database_url, tmp_path):
    with Server(database_url=database_url, api_key="key") as server:
        for algorithm in CLASSIFIERS:
            train_fruit(server.api, algorithm, model=MODEL)
        checks = "not_a_server_error,status_code_conformance,content_type_conformance"
        options = {
            "--header": "Authorization: Bearer key",
            "--checks": f"{checks},response_schema_conformance",
            "--phases": "examples,fuzzing",
            "--seed": "1",
            "--max-examples": "15",
            "--suppress-health-check": "all",
            "--request-timeout": "120",
        }
        command = [TOOLS / "schemathesis", "run", f"{server.url}/openapi.json"]
        arguments = [part for option in options.items() for part in option]
        run = subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout[-6000:]
