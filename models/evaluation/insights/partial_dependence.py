"""Partial dependence: how a model's mean answer moves when one feature changes."""

from collections.abc import Sequence
from itertools import islice
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from models.core.contract import Model, Training
from models.core.data.labels import label_text
from models.core.data.table import Feature, FeatureType
from models.core.splits import thinned

_MAX_FEATURES = 6
_MAX_POINTS = 12
_MAX_CLASSES = 4
_MIN_ROWS, _MAX_ROWS = 16, 100
_MIN_ROWS_OF_A_CATEGORY = 5
_MICROSECONDS_TO_SPEND = 20_000
_LEAST_IMPORTANCE = 0.01


class Dependence(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    feature: str
    type: FeatureType
    values: list[float] | list[str]
    """Numbers, dates in seconds, or the commonest categories."""
    answers: dict[str, list[float]]
    """At each value, the mean probability of each class; or under "", the mean prediction."""

    @model_validator(mode="after")
    def _has_an_answer_for_each_value(self) -> Self:
        if {*map(len, self.answers.values())} != {len(self.values)}:
            raise ValueError("its answers and values differ in number")
        return self


def partial_dependence(
    model: Model, training: Training, importance: Sequence[float]
) -> list[Dependence]:
    """For the most important features. A model that predicts too slowly gets fewer, or none."""
    encoding = training.encoding
    shares = np.array(importance)[encoding.input_of_feature]
    ranked = [
        encoding.features[place]
        for place in np.argsort(-shares, kind="stable")
        if shares[place] >= _LEAST_IMPORTANCE and encoding.features[place].type != "text"
    ]
    affordable = int(_MICROSECONDS_TO_SPEND / (model.microseconds_per_row * _MAX_POINTS))
    count = min(_MAX_FEATURES, 4 * affordable // _MIN_ROWS) if len(training.truth) else 0
    row_count = int(np.clip(affordable // _MAX_FEATURES, _MIN_ROWS, _MAX_ROWS))
    found = (_dependence(model, training, feature, row_count) for feature in ranked)
    return [*islice(filter(None, found), count)]


def _dependence(
    model: Model, training: Training, feature: Feature, row_count: int
) -> Dependence | None:
    encoding, everyone = training.encoding, np.arange(training.rows.size)
    sample, seen = thinned(everyone, row_count), thinned(everyone, 10_000)
    if feature.is_numeric:
        column = encoding.number_features.index(feature)
        cells = training.rows.numbers[seen, column]
        known = cells[~np.isnan(cells)]
        steps = np.linspace(0.02, 0.98, _MAX_POINTS)
        grid = np.unique(np.quantile(known, steps, method="nearest")) if len(known) else known
        values = grid.tolist()
    else:
        column = encoding.category_features.index(feature)
        sizes = np.bincount(training.rows.categories[seen, column] + 1)[1:]
        grid = np.argsort(-sizes, kind="stable")[:_MAX_POINTS]
        grid = grid[sizes[grid] >= _MIN_ROWS_OF_A_CATEGORY]
        values = [label_text(encoding.levels[column][code]) for code in grid]
    if len(grid) < 2:
        return None
    rows = training.rows.take(np.tile(sample, len(grid)))
    (rows.numbers if feature.is_numeric else rows.categories)[:, column] = grid.repeat(len(sample))
    means = model.predict(rows).scores.reshape(len(grid), len(sample), -1).mean(1)
    answers = {name: means[:, place].tolist() for name, place in _shown_scores(training).items()}
    return Dependence(feature=feature.name, type=feature.type, values=values, answers=answers)


def _shown_scores(training: Training) -> dict[str, int]:
    """Which columns of the scores to draw: the value, the rarer of two classes, or the largest."""
    if not training.classes:
        return {"": 0}
    by_size = np.argsort(-np.bincount(training.labels), kind="stable").tolist()
    codes = by_size[1:] if len(by_size) == 2 else by_size[:_MAX_CLASSES]
    return {label_text(training.classes[code]): code for code in codes}
