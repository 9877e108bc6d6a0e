import subprocess

import pytest

from app.settings import Settings
from tests.app.callers import half_an_upload, metric_samples
from tests.app.fruit import QUESTION, problem, train_fruit
from tests.harness.service import ROOT, TELLWHY, Server, eventually, is_running


def test_metrics_count_by_model_and_version(api):
    model = train_fruit(api)["model"]
    api.predict(model, QUESTION, QUESTION | {"colour": "blue"})
    samples = metric_samples(api)
    ours = {
        s.name: s.value
        for s in samples
        if (s.labels.get("model"), s.labels.get("version")) == (model, "1")
    }
    assert ours["tellwhy_requests_total"] == ours["tellwhy_request_duration_seconds_count"] == 1
    assert (ours["tellwhy_predicted_rows_total"], ours["tellwhy_unseen_categories_total"]) == (2, 1)
    assert any(s.labels == {"status": "succeeded"} and s.value for s in samples)


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_deleted_versions_leave_the_metrics(sqlite_url, workers):
    with Server("--workers", workers, database_url=sqlite_url) as server:
        api = server.api

        def versions_shown():
            return {sample.labels.get("version") for sample in metric_samples(api)} - {"", None}

        for _ in range(2):
            version = train_fruit(api, model="fruit")["version"]
            api.predict(f"fruit@{version}", QUESTION | {"colour": "blue"})
        eventually(lambda: versions_shown() == {"1", "2"})
        api.ok("DELETE", "/v1/models/fruit/versions/2")
        assert versions_shown() == {"1"}
        api.ok("DELETE", "/v1/models/fruit")
        assert not versions_shown()


@pytest.mark.slow
def test_heavy_requests_are_bounded_and_shutdown_finishes_those_in_flight(sqlite_url):
    with Server(database_url=sqlite_url, max_heavy_requests=1) as server:
        model = train_fruit(server.api)["model"]
        with half_an_upload(server) as upload:
            refusal = server.api.post("/v1/datasets", content="a,b\n1,2\n")
            problem(refusal, 429, "too_busy")
            assert refusal.headers["retry-after"]
            assert server.api.labels(model, QUESTION) == ["lemon"]
            family = server.process.children(recursive=True)
            server.process.terminate()
            eventually(lambda: not server.is_ready())
            upload.sendall(b"1,2\n")
            assert b" 201 " in upload.recv(100)
        assert server.process.wait(60) == 0
        eventually(lambda: not any(map(is_running, family)))


@pytest.mark.parametrize(
    ("memory", "cache", "in_flight"),
    [(1 << 30, 256 << 20, 128 << 20), (64 << 30, 2 << 30, 512 << 20)],
)
def test_the_defaults_fit_the_memory_that_the_process_may_use(
    monkeypatch, memory, cache, in_flight
):
    monkeypatch.setattr("app.settings.memory_bytes", lambda: memory)
    assert (Settings().model_cache_bytes, Settings().max_bytes_in_flight) == (cache, in_flight)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TELLWHY_JOB_SECONDS", "soon"),
        ("TELLWHY_ROOT_PATH", "https://example.com/ml"),
        ("TELLWHY_DATABASE_URL", "mysql://user:hunter2@localhost/db"),
        ("TELLWHY_DATABASE_URL", "sqlite:////no/such/folder/tellwhy.db"),
    ],
)
def test_a_bad_setting_stops_the_start_and_is_named(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    run = subprocess.run([*TELLWHY, "serve"], cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert run.returncode == 1
    assert name in run.stderr
    assert "Traceback" not in run.stderr and "hunter2" not in run.stderr
