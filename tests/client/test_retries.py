"""Retries, through a proxy of our own that spoils the replies it is told to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import pytest

from tellwhy import Busy, Client, Unreachable, connection
from tests.app.fruit import ROWS
from tests.harness.service import free_port

FRUIT = {"target": "fruit", "algorithm": "naive-bayes"}


class Spoiler(BaseHTTPRequestHandler):
    """Every request reaches the service. Its reply is then lost, cut short or replaced."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        address = self.server.service + self.path
        reply = httpx.request(self.command, address, content=body, headers=dict(self.headers))
        route = self.path.partition("?")[0].rpartition("/")[2]
        fault, *retry_after = (self.server.faults.get(route) or [[None]]).pop(0)
        if fault == "lost":
            return
        status, kind, content = reply.status_code, reply.headers.get("content-type"), reply.content
        if fault in (429, 503):
            status, kind = fault, "application/problem+json"
            content = json.dumps({"code": "too_busy", "detail": "Try again."}).encode()
        elif fault in (200, 502):
            status, kind, content = fault, "text/html", b"<h1>A proxy</h1>"
        self.send_response_only(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(content))
        for seconds in retry_after:
            self.send_header("Retry-After", seconds)
        self.end_headers()
        self.wfile.write(content[:10] if fault == "cut" else content)

    do_GET = do_POST = do_PUT = do_DELETE = relay  # noqa: N815


@pytest.fixture
def proxy(sqlite_server):
    with ThreadingHTTPServer(("127.0.0.1", 0), Spoiler) as proxy:
        proxy.service, proxy.faults = sqlite_server.url, {}
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture
def client(proxy, notices):
    with Client(f"http://127.0.0.1:{proxy.server_port}", on_warning=notices.append) as client:
        yield client


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The client's clock, which starts in 1970 and moves only when it sleeps."""
    pauses = []
    clock = {"sleep": pauses.append, "monotonic": lambda: sum(pauses), "time": lambda: sum(pauses)}
    monkeypatch.setattr(connection, "time", SimpleNamespace(**clock))
    return pauses


def test_it_waits_as_long_as_it_is_told(client, proxy, pauses):
    proxy.faults["datasets"] = [(429, 3), (503, "Thu, 01 Jan 1970 00:00:10 GMT"), (502,)]
    assert client.upload(ROWS).row_count == len(ROWS)
    assert pauses == [3, 7, 0.4]


def test_it_gives_up_when_the_time_is_over(client, proxy, pauses):
    proxy.faults["models"] = [(429, 25)] * 5
    with pytest.raises(Busy) as busy:
        client.models()
    assert busy.value.code == "too_busy" and pauses == [25, 25]


def test_a_job_whose_reply_is_lost_runs_once(client, proxy, name):
    proxy.faults["jobs"] = [("lost",), (503, 1)]
    assert client.train(ROWS, model=name, **FRUIT).version == 1
    assert not proxy.faults["jobs"]
    assert [job["model"] for job in client.jobs()].count(name) == 1


@pytest.mark.parametrize("fault", [("lost",), (503, 1)])
def test_a_rollback_that_may_have_happened_is_not_repeated(client, proxy, name, fault):
    for _ in range(3):
        client.train(ROWS, model=name, promote=True, **FRUIT)
    proxy.faults["rollback"] = [fault]
    with pytest.raises((Busy, Unreachable)):
        client.rollback(name)
    assert client.model(name).version == 2


def test_a_download_that_is_cut_starts_again_or_leaves_the_file_alone(client, proxy, tmp_path):
    dataset, path = client.upload(ROWS), tmp_path / "fruit.jsonl"
    proxy.faults["file"] = [("cut",)]
    client.download_dataset(dataset, path)
    assert [*map(json.loads, path.read_text().splitlines())] == ROWS
    proxy.faults["file"] = [("cut",)] * 50
    with pytest.raises(Unreachable):
        client.download_dataset(dataset, path)
    assert [*map(json.loads, path.read_text().splitlines())] == ROWS


def test_a_wrong_address_fails_at_once(client, proxy, pauses):
    proxy.faults["models"] = [(200,)]
    with pytest.raises(Unreachable, match="not as Tellwhy does"):
        client.models()
    for url in f"http://127.0.0.1:{free_port()}", "127.0.0.1":
        with Client(url) as absent, pytest.raises(Unreachable, match="tellwhy serve"):
            absent.models()
    assert not pauses
