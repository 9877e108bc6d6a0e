"""Every kind of heavy caller at once, on a service whose memory is capped.

The drill checks that small predictions never fail meanwhile, and a benchmark times them.
"""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import numpy as np
import orjson
import psutil

from tests.app.callers import half_an_upload, reply_to, send, send_rows
from tests.app.fruit import QUESTION, noise_csv, train_fruit
from tests.drill.workload import ENDLESS
from tests.harness.service import Server

MEMORY_CAP_BYTES = 1 << 30
"""How far the API process's memory may grow. Past that, its allocations fail."""

_STALLED_UPLOADS = 64
_WAITERS = 300
_WIDE_FEATURES = 19_999
_PAUSE_SECONDS = 0.5


def pss_bytes(server: Server) -> int:
    """What the service's processes hold together, with each shared page counted once."""
    total = 0
    for process in (server.process, *server.process.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def _body(rows, explain=False):
    return orjson.dumps({"rows": rows, "explain": explain}, option=orjson.OPT_SERIALIZE_NUMPY)


def _numbers(rows, columns):
    return np.random.default_rng(0).normal(size=(rows, columns)).round(3)


class Crowd(ExitStack):
    """Trains its models when it is made, and calls for as long as it is entered."""

    def __init__(self, server: Server) -> None:
        super().__init__()
        self.statuses = Counter()
        self._server, self._api = server, server.api
        self._stopped = threading.Event()
        self.small_model = train_fruit(self._api)["model"]
        self.small_body = _body([QUESTION])
        self._noise = self._api.upload(noise_csv(4000, 10))["id"]
        self.callers = self._train_for_callers()

    def __enter__(self):
        process = self._server.process
        cap = process.memory_info().data + MEMORY_CAP_BYTES
        process.rlimit(psutil.RLIMIT_DATA, (cap, psutil.RLIM_INFINITY))
        self.job = self._api.job("knn", wait=0, dataset=self._noise, **ENDLESS)["id"]
        for _ in range(_WAITERS):
            self.enter_context(send(self._server, "GET", f"/v1/jobs/{self.job}?wait=3600"))
        for _ in range(_STALLED_UPLOADS):
            self.enter_context(half_an_upload(self._server))
        self.callback(self._api.ok, "POST", f"/v1/jobs/{self.job}/cancel")
        pool = self.enter_context(ThreadPoolExecutor(len(self.callers)))
        self._running = [pool.submit(self._repeat, *each) for each in self.callers.items()]
        self.callback(self._stop)
        return self

    def has_every_caller_had_a_turn(self):
        for caller in self._running:
            if caller.done():
                caller.result()
        return {name for name, _ in list(self.statuses)} == set(self.callers)

    def _train_for_callers(self):
        def train(algorithm, **body):
            return self._api.train(algorithm, evaluation={"method": "none"}, **body)["model"]

        def predict(model, *rows_and_explain):
            return partial(send_rows, self._server, model, _body(*rows_and_explain))

        classify = partial(train, target="y", calibrate=False)
        two = {"features": ["x0", "x1"], "params": {"k": 800}}
        kmeans = self._api.train("kmeans", dataset=self._noise, **two)["model"]
        knn = classify("knn", dataset=self._noise, params={"k": 1000})
        classes = classify(
            "naive-bayes", rows=[{"x": n % 7, "y": f"c{n % 1000}"} for n in range(8000)]
        )
        shops = [{"shop": f"shop number {n % 2000}", "y": "ab"[n % 2]} for n in range(8000)]
        lists = classify("decision-tree", rows=shops, types={"shop": "category"})
        noise = self._api.upload(noise_csv(105_000, 2))["id"]
        self.large_tree = classify("decision-tree", dataset=noise, params={"pruning": "none"})
        wide = classify("naive-bayes", dataset=self._api.upload(noise_csv(8, _WIDE_FEATURES))["id"])
        structure = f"/v1/models/{self.large_tree}/structure"
        return {
            "800 clusters": predict(kmeans, _numbers(6000, 2), True),
            "1,000 neighbours": predict(knn, _numbers(6000, 10), True),
            "1,000 classes": predict(classes, _numbers(5000, 1)),
            "long category lists": predict(lists, [["shop number 1"]] * 3000, True),
            "a large structure": partial(send, self._server, "GET", structure),
            "wrong keys": predict(wide, [{f"z{n}": 0 for n in range(_WIDE_FEATURES)}]),
            "leaving": predict(knn, _numbers(100_000, 10)),
        }

    def _repeat(self, name, connect):
        while not self._stopped.wait(_PAUSE_SECONDS):
            with connect() as connection:
                if name == "leaving":
                    self._stopped.wait(2)
                    self.statuses[name, None] += 1
                    continue
                with reply_to(connection) as reply:
                    while reply.read(1 << 20):
                        pass
                self.statuses[name, reply.status] += 1

    def _stop(self):
        self._stopped.set()
        for caller in self._running:
            caller.result()
