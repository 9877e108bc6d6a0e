"""Small predictions among heavy callers, and the memory that those leave behind."""

import os
import tempfile
import time

from benchmarks.markdown import print_against_limit, print_limits_header
from benchmarks.servers.load import Call, put_load
from tests.drill.crowd import Crowd, pss_bytes
from tests.harness.service import Server, eventually

_CONNECTIONS = 4
_LOAD_SECONDS = 15
_IDLE_SECONDS = 60


def small_p99_milliseconds(server: Server, crowd: Crowd) -> float:
    url = f"{server.url}/v1/models/{crowd.small_model}/predict"
    call = Call(url, crowd.small_body, {"Content-Type": "application/json"})
    server.api.ok("POST", call.url, content=call.body, headers=call.headers)
    with crowd:
        eventually(lambda: crowd.statuses)
        core = max(os.sched_getaffinity(0))
        return put_load(call, _CONNECTIONS, _LOAD_SECONDS, core).p99_milliseconds


def main(only: str) -> None:
    print_limits_header()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(database_url=f"sqlite:///{folder}/db") as server,
    ):
        p99 = small_p99_milliseconds(server, Crowd(server))
        print_against_limit("p99 of one-row predictions, among heavy callers", p99, 25, "ms")
        time.sleep(_IDLE_SECONDS)
        print_against_limit(
            "All processes, a minute later (PSS)", pss_bytes(server) / 1e6, 400, "MB"
        )
