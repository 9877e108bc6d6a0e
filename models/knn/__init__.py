"""Exact k-nearest neighbours over numbers, categories and text.

`space/` defines the distance, `index/` proposes candidates, `search` ranks them exactly, and
`voting` or `averaging` turns them into a prediction. `tuning` chooses the `auto` parameters.
"""

from collections.abc import Iterator

import numpy as np

from models.core.contract import Algorithm, FitContext, Training
from models.core.data.table import Table
from models.core.fitted_state import FittedState
from models.core.samples import sample_table, sample_training
from models.knn.explanation import KnnExplanation, KnnValueExplanation
from models.knn.model import KnnClassifier, KnnRegressor
from models.knn.params import KnnParams
from models.knn.storage import LazyRowArrays
from models.knn.structure import KnnStructure
from models.knn.tuning import tune


def _learn(training: Training, params: KnnParams, context: FitContext) -> FittedState:
    params, space, curves = tune(training, params, context)
    arrays = space.arrays() | {"class_weights": training.class_weights(params)}
    return FittedState(params.model_dump(), LazyRowArrays(training, arrays), curves=curves)


def _examples() -> Iterator[tuple[Training, KnnParams]]:
    """Small fits that compile each index: k-d tree, brute force, dot products, then Hamming."""
    yield sample_training(), KnnParams()
    yield sample_training(task="regression"), KnnParams()
    given = KnnParams(k=3, weights="uniform", scale="none", feature_weights="none")
    yield sample_training(numbers=0, categories=0), given
    table, target = sample_table(30, numbers=64, categories=0, texts=0)
    for numbers in table.numbers, np.where(table.numbers > 2, 1.0, 0.0):
        yield Training.of(Table(table.features, numbers), target), given


ALGORITHM = Algorithm(
    name="knn",
    title="k-nearest neighbours",
    params=KnnParams,
    learn=_learn,
    models=[KnnClassifier, KnnRegressor],
    explanation=KnnExplanation | KnnValueExplanation,
    structure=KnnStructure,
    examples=_examples,
)
