"""Plain boosting beside LightGBM and XGBoost with the same parameters; then memory."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.markdown import print_against_limit, print_limits_header
from benchmarks.race import OURS, Contender, Race
from benchmarks.tables import (
    Split,
    continuous,
    our_table,
    our_training,
    read_by_pandas,
    table_index,
)

_ROUNDS, _LEAVES, _LEARNING_RATE = 100, 31, 0.1
_ROWS_EXPLAINED = 2000


class Fitted(NamedTuple):
    predict: Callable[[], Any]
    """The test rows' values, or their (rows, classes) probabilities."""
    contributions: Callable[[], Any]
    model: Any


Fitter = Callable[[Split], Callable[[], Fitted]]


def _tables() -> list[Split]:
    return [*map(read_by_pandas, table_index())]


def _class_count(split: Split) -> int:
    return 0 if split.train_labels.dtype.kind == "f" else int(split.train_labels.max()) + 1


def _ours(split: Split) -> Callable[[], Fitted]:
    from models.boosted_trees import ALGORITHM

    training = our_training(split.train, split.train_labels)
    rows = training.encoding.encode(our_table(split.test))[0]
    few = rows.between(0, min(rows.size, _ROWS_EXPLAINED))
    params = ALGORITHM.params(rounds=_ROUNDS, leaves=_LEAVES, learning_rate=_LEARNING_RATE, bags=1)

    def fit() -> Fitted:
        model: Any = ALGORITHM.fit(training, params)
        return Fitted(
            lambda: model.predict(rows).scores[:, slice(None) if training.classes else 0],
            lambda: model.ensemble.contributions(few, np.ones((few.size, 1)))[1],
            model,
        )

    return fit


def _lightgbm(split: Split) -> Callable[[], Fitted]:
    import lightgbm

    kind = lightgbm.LGBMClassifier if _class_count(split) else lightgbm.LGBMRegressor
    model = kind(
        n_estimators=_ROUNDS,
        num_leaves=_LEAVES,
        learning_rate=_LEARNING_RATE,
        reg_lambda=1,
        verbose=-1,
    )
    return lambda: Fitted(
        partial(model.predict_proba if _class_count(split) else model.predict, split.test),
        partial(model.predict, split.test[:_ROWS_EXPLAINED], pred_contrib=True),
        model.fit(split.train, split.train_labels),
    )


def _xgboost(split: Split) -> Callable[[], Fitted]:
    import xgboost

    model = (xgboost.XGBClassifier if _class_count(split) else xgboost.XGBRegressor)(
        n_estimators=_ROUNDS,
        max_leaves=_LEAVES,
        learning_rate=_LEARNING_RATE,
        max_depth=0,
        grow_policy="lossguide",
        min_child_weight=1 if _class_count(split) else 20,
        enable_categorical=True,
    )
    few = xgboost.DMatrix(split.test[:_ROWS_EXPLAINED], enable_categorical=True)
    return lambda: Fitted(
        partial(model.predict_proba if _class_count(split) else model.predict, split.test),
        lambda: model.get_booster().predict(few, pred_contribs=True),
        model.fit(split.train, split.train_labels),
    )


def _loss(split: Split, answers: Any) -> float:
    """Log loss or RMSE."""
    if _class_count(split):
        return float(-np.log(answers[np.arange(len(answers)), split.test_labels]).mean())
    return float(np.sqrt(np.mean((answers - split.test_labels) ** 2)))


def _fitting(fitter: Fitter, splits: list[Split]) -> Callable[[], Any]:
    """Its answer is each table's seconds and test loss."""
    fits = [*map(fitter, splits)]

    def fit_each() -> Callable[[], Any]:
        marks, models = [time.perf_counter()], []
        for fit in fits:
            models.append(fit())
            marks.append(time.perf_counter())
        losses = (_loss(s, model.predict()) for s, model in zip(splits, models, strict=True))
        return lambda: [np.diff(marks), [*losses]]

    return fit_each


def _predicting(fitter: Fitter, split: Split) -> Callable[[], Any]:
    return fitter(split)().predict


def _explaining(fitter: Fitter, split: Split) -> Callable[[], Any]:
    return fitter(split)().contributions


def _onnx_runtime(split: Split) -> Callable[[], Any]:
    """LightGBM's trees, on float32 cells."""
    import os

    import onnxruntime
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    inputs = [("x", FloatTensorType([None, split.test.shape[1]]))]
    graph = convert_lightgbm(_lightgbm(split)().model, initial_types=inputs, zipmap=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = len(os.sched_getaffinity(0)), 3
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    cells = split.test.astype(np.float32)
    return lambda: session.run(None, {"x": cells})[1]


def _each(work: Callable[[Fitter, Any], Callable[[], Any]]) -> dict[str, Contender]:
    fitters = {OURS: _ours, "LightGBM": _lightgbm, "XGBoost": _xgboost}
    return {name: partial(work, fitter) for name, fitter in fitters.items()}


def _by_table(ours: Any, theirs: Any) -> str:
    slowness, loss = np.exp(np.log(ours / theirs).mean(1))
    speed = f"geometric means: {1 / slowness:.1f}× as fast, " if ours.shape[1] > 1 else ""
    return f"{speed}{loss:.3f} of its loss"


def _same_labels(ours: Any, theirs: Any) -> str:
    return f"{np.mean(ours.argmax(1) == theirs.argmax(1)):.1%} equal"


def _correlation(ours: Any, theirs: Any) -> str:
    return f"correlation {np.corrcoef(ours.ravel(), theirs[:, :-1].ravel())[0, 1]:.3f}"


RACES = [
    Race("Boosting fit: 22 tables", 3, _tables, _each(_fitting), _by_table),
    Race(
        "Boosting fit: 1,000,000 × 30", 2, lambda: [continuous(10**6)], _each(_fitting), _by_table
    ),
    Race(
        "Boosting predict: 100,000 × 30",
        2,
        partial(continuous, 30_000),
        _each(_predicting) | {"ONNX Runtime": _onnx_runtime},
        _same_labels,
    ),
    Race(
        "Boosting contributions: 2,000 × 30",
        2,
        partial(continuous, 30_000),
        _each(_explaining),
        _correlation,
    ),
]


def main(only: str) -> None:
    from models.evaluation.experiment import Experiment
    from models.evaluation.spec import Candidate, Plan

    split = continuous(10**6, 0)
    training = our_training(split.train, split.train_labels)
    plan = Plan(candidates=[Candidate(algorithm="boosted-trees")], calibrate=True)
    start = time.perf_counter()
    tracemalloc.start()
    Experiment(plan, training).run()
    seconds = time.perf_counter() - start
    peak = 1 + tracemalloc.get_traced_memory()[1] / split.train.nbytes
    tracemalloc.stop()
    print_limits_header()
    name = f"Peak of arrays over the table, in a default job on 1,000,000 × 30 ({seconds:.0f} s)"
    print_against_limit(name, peak, 3, "times")
