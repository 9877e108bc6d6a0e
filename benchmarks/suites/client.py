"""What the Python client adds to the service's own time, and how long it takes to import."""

import subprocess
import sys
import tempfile
from functools import partial
from io import BytesIO
from typing import Any

from benchmarks.generated import blobs_frame
from benchmarks.markdown import print_against_limit, print_limits_header
from benchmarks.race import ROOT
from benchmarks.watching import seconds_of
from tellwhy import Client
from tests.harness.service import Api, Server

_ROWS, _COLUMNS, _CLASSES = 1_000_000, 20, 5
_TURNS = 2
# The quickest to train, so that the client's share is at its largest.
_ALGORITHM = "naive-bayes"


def _seconds_in_a_new_process(code: str) -> float:
    timed = f"import time; start = time.perf_counter(); {code}; print(time.perf_counter() - start)"
    run = partial(subprocess.check_output, [sys.executable, "-c", timed], cwd=ROOT)
    return min(float(run()) for _ in range(5))


def _parquet(frame: Any) -> bytes:
    frame.write_parquet(file := BytesIO(), compression="lz4", statistics=False)
    return file.getvalue()


def _bare_requests(api: Api, labelled: bytes, features: bytes) -> None:
    """The service's own time: the files are ready, and the answers are not parsed."""

    def upload(content: bytes) -> Any:
        return api.ok("POST", "/v1/datasets", content=BytesIO(content))["id"]

    model = api.train(_ALGORITHM, dataset=upload(labelled), target="y")["model"]
    job = api.ok(
        "POST", f"/v1/models/{model}/scorings?wait=600", json={"dataset": upload(features)}
    )
    query: Any = {"format": "parquet", "last_columns": 1 + _CLASSES}
    api.get(f"/v1/datasets/{job['scored_dataset']}/file", params=query).raise_for_status()


def _through_the_client(client: Client, frame: Any) -> None:
    model = client.train(frame, model="blobs", target="y", algorithm=_ALGORITHM)
    assert len(client.predict(model, frame)) == len(frame)


def main(only: str) -> None:
    print_limits_header()
    for code in "from tellwhy import Client", "from tellwhy import Client; Client()":
        if only in code:
            print_against_limit(f"`{code}`", _seconds_in_a_new_process(code), 0.2)
    if only not in "frame":
        return
    polars = blobs_frame(_ROWS, _COLUMNS)
    frames = {"pandas": polars.to_pandas(), "Polars": polars}
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(database_url=f"sqlite:///{folder}/db") as server,
        Client(server.url, progress=False, on_warning=lambda notice: None) as client,
    ):
        _through_the_client(client, polars[:60_000])
        bare = partial(_bare_requests, server.api, _parquet(polars), _parquet(polars.drop("y")))
        work = {name: partial(_through_the_client, client, frames[name]) for name in frames}
        turns = [[*map(seconds_of, [bare, *work.values()])] for _ in range(_TURNS)]
    own, *ours = map(min, zip(*turns, strict=True))
    for library, seconds in zip(work, ours, strict=True):
        name = f"A {library} frame trained and scored, {seconds:.1f} s against {own:.1f} s"
        print_against_limit(name, seconds / own, 1.3, "times")
