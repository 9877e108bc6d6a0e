"""Steady uploads, jobs, predictions and outcomes, and a record of what the service promised."""

import secrets
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from app.registry.jobs import UNFINISHED
from tests.app.fruit import QUESTION, ROWS
from tests.drill.workload import SEARCH, SMALL_FILE

HUNG_UP = "hung up"
_KEPT_UPLOADS = 3


class Load:
    """Any reply but success or one of `tolerated` (statuses, or HUNG_UP) fails the drill."""

    def __init__(self, cluster, workload, tolerated=(), with_large_jobs=False):
        self.jobs = []
        self.large_jobs = []
        self.uploads = []
        self.answered_ids = []
        self.acknowledged_ids = []
        """Those whose outcome was recorded."""
        self.replies = Counter()
        self._api = cluster.api
        self._workload = workload
        self.tolerated = tolerated
        self._stopped = threading.Event()
        self._pauses = {self._predict: 0.03, self._upload: 0.5, self._train: 0.7}
        self._pauses |= {self._predict_with_id: 0.1, self._send_outcome: 0.4}
        if with_large_jobs:
            self._pauses[self._search_or_score] = 2

    def __enter__(self):
        self._pool = ThreadPoolExecutor(len(self._pauses))
        self._users = [self._pool.submit(self._repeat, *each) for each in self._pauses.items()]
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._pool.shutdown()
        for user in self._users:
            user.result()

    def _repeat(self, action, pause_seconds):
        while True:
            try:
                action()
                reply = "ok"
            except httpx.TransportError:
                reply = HUNG_UP
            except httpx.HTTPStatusError as error:
                reply = error.response.status_code
                assert reply in self.tolerated, (error.request, error.response.text)
            assert reply in ("ok", *self.tolerated), action
            self.replies[action.__name__.lstrip("_"), reply] += 1
            if self._stopped.wait(pause_seconds):
                return

    def _post(self, path, **options):
        return self._api.post(path, **options).raise_for_status().json()

    def _predict(self):
        reply = self._post(f"/v1/models/{self._workload.model}/predict", json={"rows": [QUESTION]})
        assert reply["predictions"] == self._workload.answer

    def _predict_with_id(self):
        key = secrets.token_hex(8)
        body = {"rows": [QUESTION], "ids": [key]}
        self._post(f"/v1/models/{self._workload.watched}/predict", json=body)
        self.answered_ids.append(key)

    def _send_outcome(self):
        if self.answered_ids:
            key = self.answered_ids[-1]
            body = {"outcomes": [{"id": key, "actual": "lemon"}]}
            if self._post(f"/v1/models/{self._workload.watched}/outcomes", json=body)["recorded"]:
                self.acknowledged_ids.append(key)

    def _upload(self):
        self.uploads.append(self._post("/v1/datasets", content=SMALL_FILE)["id"])
        if len(self.uploads) > _KEPT_UPLOADS:
            self._api.delete(f"/v1/datasets/{self.uploads.pop(0)}").raise_for_status()

    def _train(self):
        body = {"model": "steady", "rows": ROWS, "target": "fruit"}
        self.jobs.append(self._post("/v1/naive-bayes/jobs", json=body))

    def _search_or_score(self):
        """One at a time, by turns."""
        if self.large_jobs:
            last = self._api.get(f"/v1/jobs/{self.large_jobs[-1]['id']}").raise_for_status().json()
            if last["status"] in UNFINISHED:
                return
        if len(self.large_jobs) % 2:
            path = f"/v1/models/{self._workload.model}/scorings"
            job = self._post(path, json={"dataset": self._workload.large})
        else:
            body = {"model": f"m{secrets.token_hex(5)}", "dataset": self._workload.noise, **SEARCH}
            job = self._post("/v1/decision-tree/jobs", json=body)
        self.large_jobs.append(job)
