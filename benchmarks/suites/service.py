"""How soon the service starts and finishes jobs, and what it holds while idle."""

import statistics
import tempfile
import time
from contextlib import suppress
from functools import partial
from typing import Any

import httpx

from benchmarks.markdown import print_against_limit, print_limits_header
from benchmarks.tables import DATA
from benchmarks.watching import seconds_of
from models import ALGORITHMS
from tests.harness.service import Server, eventually

_ADULT_SECONDS = {"knn": 20, "decision-tree": 5, "naive-bayes": 5}


def _first_prediction(server: Server) -> None:
    def answers() -> Any:
        with suppress(httpx.TransportError):
            return server.api.predict("knn", [5, 3, 1, 0.2])

    server.launch()
    eventually(answers)


def main(only: str) -> None:
    print_limits_header()
    with tempfile.TemporaryDirectory() as folder:
        is_cold = only in "first start"
        cache: Any = {"cache_dir": f"{folder}/cache"} if is_cold else {}
        started = time.perf_counter()
        with Server(database_url=f"sqlite:///{folder}/db", **cache) as server:
            if is_cold:
                print_against_limit(
                    "First start, compiling every kernel", time.perf_counter() - started, 60
                )
            api = server.api
            iris = api.upload(DATA / "iris/iris.data")["id"]
            for name in ALGORITHMS:
                target: Any = {"target": "column_5"}
                if name == "kmeans":
                    target = {"features": [f"column_{n}" for n in range(1, 5)]}
                job = partial(api.train, name, model=name, dataset=iris, **target)
                job()
                median = statistics.median(seconds_of(job) for _ in range(7))
                print_against_limit(
                    f"Default {name} job, 150 rows, as a later version", median, 0.5
                )
            adult = api.upload(DATA / "adult/adult.data")["id"]
            for name, limit in _ADULT_SECONDS.items():
                job = partial(api.train, name, dataset=adult, target="column_15")
                print_against_limit(
                    f"Default {name} job on Adult, with evaluation", seconds_of(job), limit
                )
            server.stop()
            print_against_limit(
                "Restart to first prediction", seconds_of(partial(_first_prediction, server)), 3
            )
            eventually(server.is_ready)
            print_against_limit(
                "Idle API process", server.process.memory_info().rss / 1e6, 250, "MB"
            )
