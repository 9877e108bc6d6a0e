"""Requests per second: one server process on one core, and wrk on another."""

import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import httpx
import numpy as np

from benchmarks.generated import blobs, blobs_csv
from benchmarks.markdown import print_header, print_row, ratio_cells
from benchmarks.race import PEER_PYTHON, ROOT
from benchmarks.servers.load import Call, Throughput, put_load
from benchmarks.servers.workloads import WORKLOADS, training_table
from tests.harness.service import TELLWHY, Program, Server, eventually, free_port

MLSERVER_PYTHON = os.environ.get("MLSERVER_PYTHON", ROOT / ".venv-mlserver/bin/python")
_SETTLE_SECONDS = 4
SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]

_SECONDS = 2
_ROUNDS = 2
_KEY = "benchmark"
_JSON = {"Content-Type": "application/json"}
_KEYED = _JSON | {"Authorization": f"Bearer {_KEY}"}
_PEER_NAMES = {
    "onnx": "FastAPI + ONNX Runtime",
    "sklearn": "FastAPI + scikit-learn",
    "lightgbm": "FastAPI + LightGBM",
}


class Duel(NamedTuple):
    name: str
    workload: str
    rows: int
    peer: str
    target: float
    is_binary: bool = False


DUELS = [
    Duel("One row, tree", "tree", 1, "onnx", 3),
    Duel("One row, boosted trees", "boosted", 1, "onnx", 3),
    Duel("One row, boosted trees", "boosted", 1, "lightgbm", 3),
    Duel("One row, kNN", "knn", 1, "onnx", 3),
    Duel("One row, tree", "tree", 1, "MLServer", 6),
    Duel("One row, kNN", "knn", 1, "MLServer", 6),
    Duel("One row, naive Bayes", "bayes", 1, "sklearn", 5),
    Duel("One row, k-means", "kmeans", 1, "sklearn", 5),
    Duel("One row with categories and missing values", "mixed", 1, "sklearn", 5),
    Duel("1,000 named rows", "tree", 1000, "onnx", 2.5),
    Duel("1,000 rows as a binary tensor", "tree", 1000, "MLServer", 8, is_binary=True),
]


class _Peer(Program):
    def __init__(self, python: object, module: str, port: int, *arguments: object) -> None:
        pinned = ["taskset", "-c", SERVER_CORE, python, "-m", f"benchmarks.servers.{module}"]
        super().__init__(*arguments, command=pinned)
        self.url = f"http://127.0.0.1:{port}"

    def is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(self.url, verify=False).status_code == 404
        return False


def _named(frame: Any) -> bytes:
    return json.dumps({"rows": json.loads(frame.to_json(orient="records"))}).encode()


def _tensor(frame: Any, **more: Any) -> dict[str, Any]:
    return {"inputs": [{"name": "x", "shape": frame.shape, "datatype": "FP64", **more}]}


def _our_call(server: Server, duel: Duel, frame: Any) -> Call:
    if not duel.is_binary:
        return Call(f"{server.url}/v1/models/{duel.workload}/predict", _named(frame), _KEYED)
    data = frame.to_numpy().tobytes()
    asked = _tensor(frame, parameters={"binary_data_size": len(data)})
    head = json.dumps(asked | {"parameters": {"binary_data_output": True}}).encode()
    headers = _KEYED | {"Inference-Header-Content-Length": str(len(head))}
    return Call(f"{server.url}/v2/models/{duel.workload}/infer", head + data, headers)


@contextmanager
def _peer_call(duel: Duel, frame: Any) -> Iterator[tuple[Call, Program]]:
    port = free_port()
    if duel.peer in _PEER_NAMES:
        with _Peer(PEER_PYTHON, "fastapi_peer", port, duel.peer, duel.workload, port) as peer:
            yield Call(f"{peer.url}/predict", _named(frame), _JSON), peer
        return
    body = json.dumps(_tensor(frame, data=frame.to_numpy().ravel().tolist())).encode()
    with (
        tempfile.TemporaryDirectory() as folder,
        _Peer(
            MLSERVER_PYTHON, "mlserver_peer", port, duel.workload, port, folder, free_port()
        ) as peer,
    ):
        model = f"{peer.url}/v2/models/{duel.workload}"
        eventually(lambda: httpx.get(f"{model}/ready", verify=False).is_success)
        yield Call(f"{model}/infer", body, _JSON), peer


def _labels(call: Call) -> Any:
    response = httpx.post(call.url, content=call.body, headers=call.headers, verify=False)
    if head := int(response.raise_for_status().headers.get("inference-header-content-length", 0)):
        rows = json.loads(response.content[:head])["outputs"][0]["shape"][0]
        return np.frombuffer(response.content, "<i8", rows, head)
    reply = response.json()
    if "outputs" in reply:
        return np.array(reply["outputs"][0]["data"])
    return np.array([next(iter(prediction.values())) for prediction in reply["predictions"]])


def _print_duel(server: Server, duel: Duel) -> None:
    table = training_table(duel.workload)[0]
    frame = table.sample(duel.rows, replace=True, random_state=0)
    ours, connections = _our_call(server, duel, frame), 32 if duel.rows == 1 else 4
    with _peer_call(duel, frame) as (theirs, peer):
        agreed = np.mean(_labels(ours) == _labels(theirs))
        rounds = [
            [put_load(call, connections, _SECONDS, LOAD_CORE) for call in (ours, theirs)]
            for _ in range(_ROUNDS)
        ]
        memory = [program.process.memory_info().rss >> 20 for program in (server, peer)]
    best, their_best = (max(laps) for laps in zip(*rounds, strict=True))
    print_row(
        duel.name,
        _PEER_NAMES.get(duel.peer, duel.peer),
        f"{best.requests_per_second:,.0f} / {their_best.requests_per_second:,.0f}",
        *ratio_cells(best.requests_per_second / their_best.requests_per_second, duel.target),
        f"{best.p99_milliseconds:.1f} / {their_best.p99_milliseconds:.1f}",
        f"{memory[0]} / {memory[1]}",
        # Cluster numbers are arbitrary.
        "–" if duel.workload == "kmeans" else f"{agreed:.0%} equal",
    )


def _under_pressure(server: Server) -> tuple[Throughput, Throughput]:
    """Small requests on an idle service, then while a job trains and large kNN batches run."""
    api, none = server.api, {"method": "none"}
    dataset = api.upload(blobs_csv(200_000, 30))["id"]
    params = WORKLOADS["knn"].params
    api.train("knn", model="large", dataset=dataset, target="y", params=params, evaluation=none)
    batch = json.dumps({"rows": blobs(5000, 30, seed=1)[0].tolist()})
    small = _our_call(server, DUELS[0], training_table("tree")[0][:1])
    idle, stop = put_load(small, 4, _SECONDS, LOAD_CORE), threading.Event()

    def send_batches() -> None:
        while not stop.is_set():
            api.ok("POST", "/v1/models/large/predict", content=batch, headers=_JSON)

    api.ok("POST", "/v1/models/large/predict", content=batch, headers=_JSON)
    grid = {"max_depth": list(range(10, 60))}
    job = api.job("decision-tree", wait=1, dataset=dataset, target="y", grid=grid)
    senders = [threading.Thread(target=send_batches) for _ in range(2)]
    for sender in senders:
        sender.start()
    try:
        return idle, put_load(small, 4, 3 * _SECONDS, LOAD_CORE)
    finally:
        stop.set()
        assert api.ok("POST", f"/v1/jobs/{job['id']}/cancel")["status"] == "cancelled"
        for sender in senders:
            sender.join()


def main(only: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings: Any = {"database_url": f"sqlite:///{folder}/db", "api_key": _KEY}
        with Server(**settings) as server:
            for name, (algorithm, params, _) in WORKLOADS.items():
                frame, labels = training_table(name)
                rows = json.loads(_named(frame.assign(y=labels)))["rows"]
                asked = {"features": list(frame)} | ({} if name == "kmeans" else {"target": "y"})
                server.api.train(algorithm, model=name, rows=rows, params=params, **asked)
            if only in "under pressure":
                idle, pressed = _under_pressure(server)
                print(
                    f"\np99 of small requests: {idle.p99_milliseconds:.1f} ms idle, "
                    f"{pressed.p99_milliseconds:.1f} ms under pressure (target: under 25 ms)"
                )
        rates = "Requests/s, ours / peer"
        print_header("Work", "Peer", rates, "Ratio", "Target", "p99, ms", "MB", "Answers")
        pinned = ["taskset", "-c", SERVER_CORE, *TELLWHY]
        with Server("--trainers", 0, command=pinned, **settings) as server:
            time.sleep(_SETTLE_SECONDS)  # Its reader process starts up on the same core.
            for duel in DUELS:
                if only in f"{duel.name} {duel.peer}":
                    _print_duel(server, duel)
