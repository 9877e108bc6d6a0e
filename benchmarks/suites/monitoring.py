"""How good drift alarms are, and what monitoring costs. One core serves, and wrk has another."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import sqlalchemy as sa

from app.registry.database import Database
from benchmarks import drift_simulation
from benchmarks.markdown import marked, print_limits_header, print_row
from benchmarks.servers.load import RANDOM, Call, put_load
from benchmarks.servers.workloads import WORKLOADS, training_table
from benchmarks.suites.serving import LOAD_CORE, SERVER_CORE
from benchmarks.watching import seconds_of
from models.monitoring.profile import SLOTS
from tests.harness.postgres import Postgres
from tests.harness.service import TELLWHY, Server

_JSON = {"Content-Type": "application/json"}
_UNCOUNTED = [sys.executable, "-m", "benchmarks.servers.uncounted"]
_SETTLE_SECONDS = 4
_COST_ROUNDS, _KEEPING_SECONDS = 4, 5
_PACES = {1: (32, 4), 100: (4, 55)}
"""By rows in a request: the connections, and a pause in ms, for about 6,000 rows a second."""
_SENT_ROWS, _COPIES = 10_000, 100
_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"


def _print_result(name: str, measured: str, is_met: bool, target: str) -> None:
    print_row(name, marked(measured, is_met=is_met), target)


def _rows() -> tuple[list[Any], list[int]]:
    frame, labels = training_table("tree")
    return json.loads(frame.to_json(orient="records")), labels.tolist()


@contextmanager
def _database(kind: str) -> Iterator[str]:
    """The address of a new database that holds the model `tree`, of 30 numbers."""
    with ExitStack() as stack:
        if kind == "Postgres":
            url = stack.enter_context(Postgres()).new_database()
        else:
            url = f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/db"
        rows = [row | {"y": label} for row, label in zip(*_rows(), strict=True)]
        algorithm, params, _ = WORKLOADS["tree"]
        with Server(database_url=url) as server:
            server.api.train(algorithm, model="tree", rows=rows, target="y", params=params)
        yield url


def _pinned(url: str, command: Any = TELLWHY) -> Server:
    command = ["taskset", "-c", SERVER_CORE, *command]
    return Server("--trainers", 0, command=command, database_url=url)


def _call(server: Server, **body: Any) -> Call:
    return Call(f"{server.url}/v1/models/tree/predict", json.dumps(body).encode(), _JSON)


def _sql(url: str, statement: str) -> Any:
    database = Database(url)
    with database.transaction() as session:
        result: Any = session.execute(sa.text(statement))
        found = result.scalar() if result.returns_rows else None
    database.engine.dispose()
    return found


def counting_cost() -> None:
    with _database("SQLite") as url, _pinned(url) as counted, _pinned(url, _UNCOUNTED) as plain:
        calls = [_call(server, rows=_rows()[0][:1]) for server in (counted, plain)]
        time.sleep(2 * _SETTLE_SECONDS)  # Their reader processes start up on the same core.
        rounds = [[put_load(call, 32, 2, LOAD_CORE) for call in calls] for _ in range(_COST_ROUNDS)]
    ours, without = (max(laps).requests_per_second for laps in zip(*rounds, strict=True))
    measured = f"{1 - ours / without:.1%}: {ours:,.0f} requests a second, from {without:,.0f}"
    _print_result("Counting's cost, one row", measured, ours >= 0.9 * without, "10%")


def keeping(kind: str) -> None:
    """Only rows that are in the database half a second after the load ends are counted."""
    stored_bytes = "SELECT max(length(counts)) FROM traffic"
    with _database(kind) as url, _pinned(url) as server:
        rows, count = _rows()[0], partial(_sql, url, "SELECT count(*) FROM predictions")
        server.api.predict("tree", *rows)
        time.sleep(_SETTLE_SECONDS)
        first_bytes = _sql(url, stored_bytes)
        for size, (connections, pause) in _PACES.items():
            call = _call(server, rows=rows[:size], ids=[RANDOM] * size)
            before, cpu_before = count(), sum(server.process.cpu_times()[:2])
            offered = put_load(call, connections, _KEEPING_SECONDS, LOAD_CORE, pause)
            time.sleep(0.5)
            rate = (count() - before) / _KEEPING_SECONDS
            busy = (sum(server.process.cpu_times()[:2]) - cpu_before) / _KEEPING_SECONDS
            measured = (
                f"{rate:,.0f} a second of {offered.requests_per_second * size:,.0f} sent, on "
                f"{busy:.0%} of the core"
            )
            _print_result(
                f"Rows kept, {size} to a request, {kind}", measured, rate >= 5000, "5,000"
            )
            server.api.ok("GET", "/v1/models/tree/monitoring")  # It waits for any that are left.
        last_bytes, most = _sql(url, stored_bytes), (len(rows[0]) + 2) * SLOTS * 8
        measured = f"{first_bytes:,} bytes after {len(rows)} rows, {last_bytes:,} after {count():,}"
        _print_result(
            f"An hour's counts, {kind}", measured, last_bytes <= most, f"{most:,} at most"
        )


def million_rows(kind: str) -> None:
    """Some rows and outcomes are sent, and SQL copies them, and the counts, over the last week."""
    rows, labels = _rows()
    places = {f"{n * 7919 % _SENT_ROWS:05}": n % len(rows) for n in range(_SENT_ROWS)}
    outcomes = [{"id": key, "actual": labels[place]} for key, place in places.items()]
    with _database(kind) as url, _pinned(url) as server:
        api, path = server.api, "/v1/models/tree"
        api.predict("tree", *(rows[place] for place in places.values()), ids=[*places])
        api.ok("POST", f"{path}/outcomes", json={"outcomes": outcomes})
        api.ok("GET", f"{path}/monitoring")
        _sql(
            url,
            f"""INSERT INTO predictions (name, id, version, created_at, label, scores, "row",
                actual, outcome_at, draw) {_NUMBERS.format(_COPIES - 1)}
            SELECT name, i || '-' || id, version, created_at - i * 5000, label, scores, "row",
                actual, outcome_at, (draw + i) * 40503 * i % 4294967296 FROM n, predictions""",
        )
        _sql(
            url,
            f"""INSERT INTO traffic (name, version, hour, counts) {_NUMBERS.format(166)}
            SELECT name, version, hour - i, counts FROM n, traffic""",
        )
        os.sync()
        ask = partial(api.ok, "GET", f"{path}/monitoring")
        first, *later = (seconds_of(ask) for _ in range(4))
        measured = f"{min(later):.2f} s, and {first:.2f} s the first time"
        name = f"`monitoring`, a million outcomes, {kind}"
        _print_result(name, measured, max(first, *later) <= 1, "1 s")
        assert abs(ask()["score"]["outcomes"] / (_SENT_ROWS * _COPIES) - 1) < 0.03
        seconds = seconds_of(partial(ask, params={"since": int(time.time()) - 3600}))
        _print_result(f"{name}, of the last hour", f"{seconds:.2f} s", seconds <= 1, "1 s")


def main(only: str) -> None:
    if only in "alarms":
        drift_simulation.print_alarms()
    if only in "evidently":
        drift_simulation.print_beside_evidently()
    timings = {"timings: counting": counting_cost}
    for kind in ("SQLite", "Postgres"):
        timings[f"timings: ids {kind}"] = partial(keeping, kind)
        timings[f"timings: million {kind}"] = partial(million_rows, kind)
    if chosen := [timing for name, timing in timings.items() if only in name]:
        print_limits_header()
    for timing in chosen:
        timing()
