"""On Postgres: what a second worker gains, and what memory scoring a larger file takes."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from benchmarks.generated import blobs_csv
from benchmarks.markdown import print_header, print_row, ratio_cells
from benchmarks.watching import watched
from tests.harness.postgres import Postgres
from tests.harness.service import TELLWHY, Api, Program, Server

_COLUMNS = 20
_SEARCH_ROWS = 100_000
_GRID = {"max_depth": [6, 8, 10, 12, 16], "min_rows_leaf": [1, 2, 5, 10, 20], "criterion": ["gini"]}
_FOLDS = 5
_TARGET = 1.7
_BLOCK_ROWS = 250_000
_BLOCK_COUNTS = (1, 4, 8)


def _timed_search(server: Server, database_url: str, worker_count: int) -> tuple[float, Any]:
    dataset = server.api.upload(blobs_csv(_SEARCH_ROWS, _COLUMNS))["id"]
    train = partial(server.api.train, "decision-tree", dataset=dataset, target="y")
    with ExitStack() as workers:
        for core in sorted(os.sched_getaffinity(0))[:worker_count]:
            pinned = ("taskset", "--cpu-list", core, *TELLWHY)
            worker = Program("worker", "--trainers", 1, command=pinned, database_url=database_url)
            workers.enter_context(worker)
        # Spread over the workers, so that each has loaded its kernels when the timing starts.
        train(grid={"max_depth": [1, 2]}, evaluation={"folds": 4})
        started = time.perf_counter()
        job = train(grid=_GRID, evaluation={"folds": _FOLDS})
        return time.perf_counter() - started, (job["leaderboard"], job["evaluation"])


def _search(server: Server, database_url: str) -> None:
    (one, answer), (two, spread) = (_timed_search(server, database_url, n) for n in (1, 2))
    print_header("Search", "One one-core worker", "Two", "Ratio", "Target", "Answers")
    print_row(
        f"{len(answer[0])} trees × {_FOLDS} folds, {_SEARCH_ROWS:,} rows",
        f"{one:.1f} s",
        f"{two:.1f} s",
        *ratio_cells(one / two, _TARGET),
        "equal" if answer == spread else "differ",
    )


def _download(api: Api, dataset: str) -> int:
    with api.stream("GET", f"/v1/datasets/{dataset}/file") as response:
        return sum(map(len, response.raise_for_status().iter_raw()))


def _scoring(server: Server, database_url: str) -> None:
    api = server.api
    header, _, block = blobs_csv(_BLOCK_ROWS, _COLUMNS).partition(b"\n")
    print_header("File", "Scoring", "Worker's peak", "Download", "API's peak")
    with Program("worker", "--trainers", 1, database_url=database_url) as worker:
        sample = api.upload(blobs_csv(1000, _COLUMNS))["id"]
        model = api.train("naive-bayes", dataset=sample, target="y")["model"]
        for count in _BLOCK_COUNTS:
            dataset = api.ok("POST", "/v1/datasets", content=[header, b"\n", *[block] * count])
            path = f"/v1/models/{model}/scorings?wait=600"
            job, scoring = _measured(
                worker, partial(api.ok, "POST", path, json={"dataset": dataset["id"]})
            )
            _, download = _measured(server, partial(_download, api, job["scored_dataset"]))
            size = f"{count * len(block) / 1e6:.0f} MB, {dataset['row_count']:,} rows"
            print_row(size, *scoring, *download)


def _measured(program: Program, work: Callable[[], Any]) -> tuple[Any, list[str]]:
    """The answer, and cells for the time and for the peak memory of all the program's processes."""
    family = [program.process, *program.process.children(recursive=True)]
    before = sum(process.memory_info().rss for process in family) / 2**20
    lap = watched(program.process, work)
    return lap.answer, [f"{lap.seconds:.1f} s", f"{before + lap.peak_megabytes:.0f} MB"]


def main(only: str) -> None:
    with Postgres() as postgres:
        for name, measure in (("search", _search), ("scoring", _scoring)):
            if only in name:
                url = postgres.new_database()
                with Server("--trainers", 0, database_url=url) as server:
                    measure(server, url)
