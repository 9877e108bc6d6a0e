import json
import subprocess
import sys

import pytest

from app.api.openapi.examples import ROWS
from tests.harness.service import ROOT, TELLWHY, Server, free_port


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('db')}/cli.db"
    with Server(database_url=url, api_key="key") as server:
        yield server


@pytest.fixture
def run(server, monkeypatch):
    monkeypatch.setenv("TELLWHY_URL", server.url)
    monkeypatch.setenv("TELLWHY_API_KEY", "key")

    def run(*arguments, code=0):
        command = [*TELLWHY, *map(str, arguments)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    return run


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "My Fruit.json"
    path.write_text(
        json.dumps(ROWS).replace("colour", "it's $(colour)").replace("plum", "pl\\u001bum")
    )
    return path


def test_train_prints_scores_and_a_command_that_works(run, table):
    printed = run("train", table, "--target", "fruit")
    assert "my-fruit@1" in printed and "Accuracy" in printed and "\x1b" not in printed
    curl = printed[printed.index("curl ") :]
    assert json.loads(subprocess.check_output(curl, shell=True))["model"] == "my-fruit"
    assert run("predict", "my-fruit", table).splitlines()[1].split()[:2] == ["0", "apple"]
    assert len(run("predict", "my-fruit", table, "--csv").splitlines()) == 13
    row = "grams=110", "width_cm=5.6", "it's $(colour)="
    reply = json.loads(run("predict", "my-fruit", *row, "--json", "--explain"))
    assert reply["predictions"][0]["label"] == "lemon"


def test_versions_are_promoted_listed_and_rolled_back(run, table):
    for k in (2, 3):
        job = run(
            "train", table, "--algorithm=kmeans", "--model=groups", f"--param=k={k}", "--json"
        )
    assert json.loads(job)["id"] in run("jobs")
    run("promote", "groups", 2)
    assert "live=2" in run("models")
    assert "k=3" in run("models", "groups")
    assert json.loads(run("rollback", "groups", "--json"))["version"] == 1


def test_keys(run):
    made = json.loads(run("keys", "create", "--name", "shop", "--json"))
    assert "shop" in run("keys", "list")
    run("keys", "revoke", made["id"])
    assert "shop" not in run("keys", "list")


def test_exit_codes(run, table, server):
    before = server.api.ok("GET", "/v1/datasets")["total"]
    assert "Did you mean 'fruit'?" in run("train", table, "--target", "friut", code=1)
    assert server.api.ok("GET", "/v1/datasets")["total"] == before
    failing = "--algorithm=kmeans", "--feature=fruit", "--param=k=5"
    assert "distinct" in run("train", table, *failing, code=1)
    assert "--target" in run("train", table, code=2)
    assert "tellwhy serve" in run("models", "--url", f"http://127.0.0.1:{free_port()}", code=3)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tellwhy", "--help"]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "httpx", "sqlalchemy"}
