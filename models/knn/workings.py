"""What a model shows of itself: the space that it measures in, and each feature's share of it."""

from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Floats
from models.core.data.encoding import Rows
from models.core.data.moments import moments
from models.knn.space import Space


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


def structure(space: Space, row_count: int) -> KnnStructure:
    encoding, scales, weights = space.encoding, space.scales, space.weights
    blocks = weights.number_weights, weights.category_weights, weights.text_weights
    features = {
        feature: KnnFeature(name=feature.name, weight=float(weight))
        for feature, weight in zip(
            encoding.features, encoding.in_feature_order(*blocks), strict=True
        )
    }
    fills = scales.fills_in_own_units()
    for column, feature in enumerate(encoding.number_features):
        features[feature]["missing_counts_as"] = encoding.shown_number(column, fills[column])
        if not scales.logarithmic:
            features[feature]["unit"] = float(scales.spreads[column])
    return KnnStructure(rows=row_count, features=list(features.values()))


def importance(space: Space, points: Rows) -> Floats:
    """Each feature's share of the typical distance between two training rows."""
    ruler, encoding = space.ruler, space.encoding
    gaps = np.minimum(moments(points.numbers).deviation[0] * ruler.factors, 1e100) * 2**0.5
    alike = [np.square(np.bincount(codes + 1) / points.size).sum() for codes in points.categories.T]
    terms = encoding.in_feature_order(
        gaps if space.metric == "manhattan" else gaps**2,
        ruler.mismatches * (1 - np.array(alike)),
        space.weights.text_weights * (np.diff(encoding.word_starts) > 0),
    )
    return terms / (terms.sum() or 1)
