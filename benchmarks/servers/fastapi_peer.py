"""A careful hand-written FastAPI service: `python -m … ENGINE WORKLOAD PORT`.

It validates named rows, answers on the event loop and replies through orjson. It has no keys,
metrics or versions to pay for.
"""

import sys
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
import orjson
import pandas as pd
import uvicorn
from fastapi import FastAPI, Response
from pydantic import create_model

from benchmarks.servers.workloads import WORKLOADS, fitted_pipeline, training_table

Predict = Callable[[list[Any]], tuple[Any, Any]]


def onnx_runtime(name: str, columns: list[str]) -> Predict:
    import onnxruntime
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType
    from skl2onnx import to_onnx

    if name == "boosted":
        inputs = [("X", FloatTensorType([None, len(columns)]))]
        graph = convert_lightgbm(fitted_pipeline(name), initial_types=inputs, zipmap=False)
    else:
        sample = np.zeros((1, len(columns)), np.float32)
        graph = to_onnx(fitted_pipeline(name), sample, options={"zipmap": False})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return lambda rows: tuple(session.run(None, {"X": np.array(rows, np.float32)}))


def scikit_learn(name: str, columns: list[str]) -> Predict:
    pipeline = fitted_pipeline(name)

    def predict(rows: list[Any]) -> tuple[Any, Any]:
        cells = pd.DataFrame(rows, columns=columns) if WORKLOADS[name].is_mixed else np.array(rows)
        if name == "kmeans":
            distances = pipeline.transform(cells)
            return distances.argmin(1), distances
        probabilities = pipeline.predict_proba(cells)
        return probabilities.argmax(1), probabilities

    return predict


def lightgbm(name: str, columns: list[str]) -> Predict:
    """Its booster alone, which is quicker than the estimator around it."""
    booster = fitted_pipeline(name).booster_

    def predict(rows: list[Any]) -> tuple[Any, Any]:
        second = booster.predict(np.array(rows), num_threads=1)
        return (second > 0.5).astype(int), np.column_stack((1 - second, second))

    return predict


def main(engine: str, name: str, port: str) -> None:
    frame = training_table(name)[0]
    columns, numeric = list(frame), set(frame.select_dtypes("number"))
    engines = {"onnx": onnx_runtime, "sklearn": scikit_learn, "lightgbm": lightgbm}
    predict = engines[engine](name, columns)
    fields: Any = {column: (float if column in numeric else str) | None for column in columns}
    row: Any = create_model("Row", **fields)
    request: Any = create_model("Request", rows=list[row])
    in_order, app = attrgetter(*columns), FastAPI()

    @app.post("/predict")
    async def answer(body: request) -> Response:
        labels, scores = predict([in_order(each) for each in body.rows])  # type: ignore[attr-defined]
        predictions = [
            {"label": label, "probabilities": {"0": shares[0], "1": shares[1]}}
            for label, shares in zip(labels.tolist(), scores.tolist(), strict=True)
        ]
        return Response(orjson.dumps({"predictions": predictions}), media_type="application/json")

    uvicorn.run(app, port=int(port), access_log=False, log_level="warning")


if __name__ == "__main__":
    main(*sys.argv[1:])
