"""From a CSV file to a stored dataset, and on to a first prediction, over HTTP on all cores."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.generated import blobs, blobs_csv, messages_csv, mixed_csv, pixels_csv
from benchmarks.markdown import print_header, print_row, ratio_cells
from benchmarks.race import PEER_PYTHON, ROOT, Lap
from benchmarks.watching import watched
from tests.harness.service import Api, Server

_COLUMNS = 20
_ROWS = 1_000_000
_SETTLE_SECONDS = 4
"""Before either side's turn, since memory that was freed a moment ago is quicker to get."""
_TRIES = 3
_SLOW_SECONDS = 20
_UPLOADS: list[tuple[str, Callable[[], bytes]]] = [
    ("20 numbers", partial(blobs_csv, _ROWS // 10, _COLUMNS)),
    ("20 numbers", partial(blobs_csv, 1_060_000, _COLUMNS)),
    ("mixed columns", partial(mixed_csv, 1_300_000)),
    ("784 pixels", partial(pixels_csv, 110_000)),
    ("messages", partial(messages_csv, 1_330_000)),
]
_FIRST_ROWS = blobs(_ROWS, _COLUMNS)[0][:5].tolist()
_SCRIPTS_PARAMS = {
    "knn": {"k": 5, "scale": "none", "weights": "uniform", "feature_weights": "none"},
    "decision-tree": {"criterion": "gini", "splits": "binary", "pruning": "none"},
    "naive-bayes": {"numeric": "gaussian", "alpha": 1.0},
    "kmeans": {"k": 5, "scale": "none", "init": _FIRST_ROWS},
}


def _script(task: str, path: Path) -> Lap:
    time.sleep(_SETTLE_SECONDS)
    command = [PEER_PYTHON, "-m", "benchmarks.scripts", task, str(path)]
    return Lap(*json.loads(subprocess.check_output(command, cwd=ROOT)))


def _upload(api: Api, path: Path) -> Any:
    with path.open("rb") as file:
        return api.ok("POST", "/v1/datasets", content=iter(partial(file.read, 1 << 20), b""))


def _first_prediction(api: Api, path: Path, algorithm: str) -> Any:
    job = api.train(
        algorithm,
        dataset=_upload(api, path)["id"],
        features=[f"x{column}" for column in range(_COLUMNS)],
        params=_SCRIPTS_PARAMS[algorithm],
        evaluation={"method": "none"},
        **({} if algorithm == "kmeans" else {"target": "y"}),
    )
    (answer,) = api.predict(job["model"], _FIRST_ROWS[0])["predictions"]
    return next(iter(answer.values()))


def _print_laps(name: str, ours: Lap, theirs: Lap, target: float) -> None:
    print_row(
        name,
        f"{ours.seconds:.2f} / {theirs.seconds:.2f}",
        *ratio_cells(theirs.seconds / ours.seconds, target),
        f"{ours.peak_megabytes:.0f} / {theirs.peak_megabytes:.0f}",
        "equal" if ours.answer == theirs.answer else "differ",
    )


def main(only: str) -> None:
    memory = "MB added / script's peak"
    print_header("Work", "Seconds, ours / script", "Ratio", "Target", memory, "Answers")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(database_url=f"sqlite:///{folder}/db") as server,
    ):
        api, path = server.api, Path(folder, "table.csv")

        def race(name: str, work: Callable[[], Any], task: str) -> tuple[Lap, Lap]:
            """The best of each side's turns; a slow pair has only one."""
            laps: list[tuple[Lap, Lap]] = []
            while len(laps) < _TRIES and not any(lap.seconds > _SLOW_SECONDS for _, lap in laps):
                time.sleep(_SETTLE_SECONDS)
                laps.append((watched(server.process, work), _script(task, path)))
            ours, theirs = map(min, zip(*laps, strict=True))
            _print_laps(name, ours, theirs, 1)
            return ours, theirs

        for kind, make in _UPLOADS:
            if only in f"Upload {kind}":
                name = f"Upload {kind}, {path.write_bytes(make()) / 1e6:.0f} MB"
                race(name, lambda: _upload(api, path)["row_count"], "convert")
        path.write_bytes(blobs_csv(_ROWS, _COLUMNS))
        pairs = [
            race(name, partial(_first_prediction, api, path, algorithm), algorithm)
            for algorithm in _SCRIPTS_PARAMS
            if only in (name := f"File to first prediction, {algorithm}")
        ]
        if len(pairs) == len(_SCRIPTS_PARAMS):
            total, their_total = (_together(laps) for laps in zip(*pairs, strict=True))
            _print_laps("The four together", total, their_total, 2)


def _together(laps: tuple[Lap, ...]) -> Lap:
    seconds, megabytes, answers = zip(*laps, strict=True)
    return Lap(sum(seconds), max(megabytes), answers)
