"""Every other feature, through HTTP and the command line, on a small table and a large one."""

import gzip
import io
import subprocess
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from app.registry.database import Database
from app.registry.records import BlobRecord, ModelRecord, VersionRecord
from benchmarks.generated import blobs_frame
from benchmarks.markdown import print_header, print_row
from benchmarks.race import ROOT
from benchmarks.watching import seconds_of
from models import ALGORITHMS
from tests.harness.service import TELLWHY, Api, Server

Steps = Iterator[tuple[str, Callable[[], Any]]]

_SIZES = (1000, 100_000)
_MODEL_COUNT = 10_000


def _mixed_table(rows: int) -> pl.DataFrame:
    """Ten numbers, one with gaps; a category of 5 and one of 300; and the class."""
    random, frame = np.random.default_rng(rows), blobs_frame(rows, 10)
    return frame.with_columns(
        pl.when(pl.Series(random.random(rows) > 0.1)).then("x0"),
        region=pl.Series(random.choice(["north", "east", "south", "west", "abroad"], rows)),
        shop=pl.Series([f"shop{number}" for number in random.integers(300, size=rows)]),
    )


def _written(write: Callable[[io.BytesIO], Any]) -> bytes:
    write(file := io.BytesIO())
    return file.getvalue()


def _files(frame: pl.DataFrame) -> dict[str, bytes]:
    def write_zip(file: io.BytesIO) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            for number, (label, region, shop) in enumerate(frame["y", "region", "shop"].rows()):
                archive.writestr(f"{label}/{number}.txt", f"A note from {shop} in the {region}.")

    kinds = {True: "numeric", False: "string"}
    arff = "".join(f"@attribute {c.name} {kinds[c.dtype.is_numeric()]}\n" for c in frame)
    body = frame.write_csv(include_header=False, null_value="?")
    return {
        "CSV": _written(frame.write_csv),
        "gzipped CSV": gzip.compress(_written(frame.write_csv), 1),
        "UTF-16 CSV with decimal commas": frame.write_csv(separator=";", decimal_comma=True).encode(
            "utf-16"
        ),
        "JSON": _written(frame.write_json),
        "JSON Lines": _written(frame.write_ndjson),
        "xlsx": _written(partial(frame.to_pandas().to_excel, index=False)),
        "Parquet": _written(frame.write_parquet),
        "ARFF": f"@relation r\n{arff}@data\n{body}".encode(),
        "zip of texts": _written(write_zip),
    }


def _command(server: Server, *arguments: object) -> None:
    environment = server.environment | {"TELLWHY_URL": server.url}
    command = [*TELLWHY, *map(str, arguments)]
    subprocess.run(command, cwd=ROOT, env=environment, check=True, capture_output=True)


def _get(api: Api, path: str) -> None:
    api.get(path).raise_for_status()


def _predict(api: Api, model: str, content: bytes, accept: str) -> None:
    """The reply is not parsed, which would take the client longer than the service takes."""
    path = f"/v1/models/{model}/predict"
    api.post(path, content=content, headers={"Accept": accept}).raise_for_status()


def _steps(server: Server, rows: int, folder: Path) -> Steps:
    api, frame = server.api, _mixed_table(rows)
    files = _files(frame)
    for kind, content in files.items():
        yield f"Upload {kind}", partial(api.upload, content)
    dataset = api.upload(files["CSV"])["id"]
    for algorithm in (*ALGORITHMS, "auto"):
        asked: Any = {} if algorithm == "kmeans" else {"target": "y"}
        model = f"{algorithm}-{rows}"
        yield (
            f"Default job, {algorithm}",
            partial(api.train, algorithm, model=model, dataset=dataset, **asked),
        )
    some = frame.head(rows // 100).to_dicts()
    for algorithm in ALGORITHMS:
        model = f"{algorithm}-{rows}"
        yield f"Load and first prediction, {algorithm}", partial(api.predict, model, some[0])
        yield (
            f"Explain 1% of the rows, {algorithm}",
            partial(api.predict, model, *some, explain=True),
        )
        for job in ("evaluations", "scorings"):
            path = f"/v1/models/{model}/{job}?wait=600"
            yield (
                f"{job[:-1].title()} job, {algorithm}",
                partial(api.ok, "POST", path, json={"dataset": dataset}),
            )
        yield f"Report, {algorithm}", partial(_get, api, f"/v1/models/{model}/report")
    tree = f"decision-tree-{rows}"
    yield "Tree picture", partial(_get, api, f"/v1/models/{tree}/pictures/tree")
    yield "Tree structure", partial(_get, api, f"/v1/models/{tree}/structure")
    yield "Scatter plot", partial(_get, api, f"/v1/datasets/{dataset}/scatter")
    yield "Download as CSV", partial(_get, api, f"/v1/datasets/{dataset}/file")
    for reply, kind in (("JSON", "application/json"), ("CSV", "text/csv")):
        yield (
            f"Predict a CSV, answered as {reply}",
            partial(_predict, api, tree, files["CSV"], kind),
        )
    (file := folder / "table.csv").write_bytes(files["CSV"])
    yield "`tellwhy predict FILE`", partial(_command, server, "predict", tree, file)
    yield (
        "`tellwhy train FILE`, a tree",
        partial(_command, server, "train", file, "--target=y", "--algorithm=decision-tree"),
    )


def _add_empty_models(url: str) -> None:
    names = [f"listed-{number}" for number in range(_MODEL_COUNT)]
    version = {"version": 1, "algorithm": "knn", "task": "classification", "size_bytes": 0}
    with Database(url).transaction() as session:
        session.add_all(BlobRecord(id=name) for name in names)
        session.add_all(ModelRecord(name=name, last_version=1) for name in names)
        session.flush()
        session.add_all(VersionRecord(name=n, blob_id=n, card={}, **version) for n in names)


def main(only: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/db"
        with Server(database_url=url) as server:
            server.api.train("kmeans", rows=[[0], [1], [5]])
            small, large = (
                {name: seconds_of(work) for name, work in _steps(server, rows, Path(folder))}
                for rows in _SIZES
            )
            print_header("Seconds for", *(f"{rows:,} rows" for rows in _SIZES))
            for name, seconds in small.items():
                print_row(name, f"{seconds:.2f}", f"{large[name]:.2f}")
            _add_empty_models(url)
            print_header(f"With {_MODEL_COUNT:,} models", "Seconds")
            for name, work in {
                "The last page of 100": partial(_get, server.api, "/v1/models?offset=9900"),
                "All in one page": partial(_get, server.api, "/v1/models?limit=10000"),
                "`tellwhy models`": partial(_command, server, "models"),
                "`tellwhy --help`": partial(_command, server, "--help"),
            }.items():
                print_row(name, f"{seconds_of(work):.2f}")
