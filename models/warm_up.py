"""Compiles kernels, or loads them from the cache, before a user has to wait for them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from models import ALGORITHMS, algorithm_named
from models.core.calibration import ClassCalibration
from models.core.contract import Classifier, Clusterer
from models.core.data.date_parts import with_parts
from models.core.data.hashing import row_hashes
from models.core.model_file import ModelFile, load_model, save_model
from models.monitoring.counting import count_prediction

_BLANK_ROWS = 64


def warm_up(names: Iterable[str] = ALGORITHMS, samples: Path | None = None) -> None:
    """Every kernel. The small models that this fits are saved in `samples`."""
    _warm_up_dates()
    for algorithm in map(algorithm_named, names):
        for number, (training, params) in enumerate(algorithm.examples()):
            model = algorithm.fit(training, params)
            if isinstance(model, Classifier):
                model = model.with_calibration(ClassCalibration(costs=[1] * len(model.classes)))
            row_hashes(training.rows)
            count_prediction(model, training.rows)
            model.explain(training.rows)
            if isinstance(model, Clusterer):
                model.assess(training.rows, 0)
            if samples:
                with (samples / f"{algorithm.name}-{number}.npz").open("wb") as file:
                    save_model(ModelFile(algorithm, model, {}), file)


def warm_up_predicting(samples: Path) -> None:
    """Only the kernels that serving needs, which spares an API process the memory of the rest."""
    _warm_up_dates()
    for path in samples.glob("*.npz"):
        with path.open("rb") as file:
            model = load_model(file).model
        encoding = model.encoding
        rows = encoding.rows(
            np.zeros((_BLANK_ROWS, sum(f.is_numeric for f in encoding.inputs))),
            np.full((_BLANK_ROWS, len(encoding.category_features)), -1, np.int32),
            [["text"] * _BLANK_ROWS for _ in encoding.text_features],
        )
        count_prediction(model, rows)
        model.explain(rows.take(np.arange(1)))


def _warm_up_dates() -> None:
    with_parts(np.zeros((2, 2)), np.zeros((1, 2), np.int64))
