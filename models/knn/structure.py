"""A model's structure (its rows and how it weighs each feature) and its feature importances."""

from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Floats
from models.core.data.encoding import Rows
from models.core.data.moments import moments
from models.knn.space.feature_space import FeatureSpace


class KnnFeature(TypedDict):
    """`weight` multiplies the feature's term; a difference of `unit` in a number counts as 1."""

    name: str
    weight: float
    unit: NotRequired[float]
    missing_counts_as: NotRequired[float | str | None]


class KnnStructure(TypedDict):
    """How many rows the model holds, and how it measures the distance to them."""

    rows: int
    features: list[KnnFeature]


def structure(space: FeatureSpace, row_count: int) -> KnnStructure:
    encoding, scales, weights = space.encoding, space.scales, space.weights
    blocks = weights.number_weights, weights.category_weights, weights.text_weights
    features = {
        feature: KnnFeature(name=feature.name, weight=float(weight))
        for feature, weight in zip(
            encoding.features, encoding.in_feature_order(*blocks), strict=True
        )
    }
    fills = scales.unscaled_means()
    for column, feature in enumerate(encoding.number_features):
        features[feature]["missing_counts_as"] = encoding.shown_number(column, fills[column])
        if not scales.logarithmic:
            features[feature]["unit"] = float(scales.spreads[column])
    return KnnStructure(rows=row_count, features=list(features.values()))


def importance(space: FeatureSpace, points: Rows) -> Floats:
    """Each feature's share of the typical distance between two training rows."""
    metric, encoding = space.metric, space.encoding
    diffs = np.minimum(moments(points.numbers).deviation[0] * metric.factors, 1e100) * 2**0.5
    equal = [np.square(np.bincount(codes + 1) / points.size).sum() for codes in points.categories.T]
    terms = encoding.in_feature_order(
        diffs if space.metric_name == "manhattan" else diffs**2,
        metric.category_weights * (1 - np.array(equal)),
        space.weights.text_weights * (np.diff(encoding.word_starts) > 0),
    )
    return terms / (terms.sum() or 1)
