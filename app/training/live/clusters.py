"""The live version's cluster for each training row, so that a new version can keep its numbers."""

from collections.abc import Sequence

import numpy as np

from app.errors import NotFound
from app.registry.refs import LIVE
from app.training.work import Work
from models.core.arrays import Codes
from models.core.contract import Clusterer
from models.core.data.labels import MISSING
from models.core.data.table import Categorical, Feature, Table


def live_clusters(work: Work, table: Table) -> Codes | None:
    """None unless the live version has clusters, and some of the table's features."""
    try:
        model = work.load_version(LIVE)[1].model
    except NotFound:
        return None
    features = list(model.encoding.inputs)
    if not isinstance(model, Clusterer) or not set(features) & set(table.features):
        return None
    return model.predict(model.encoding.encode(_with_features(table, features))[0]).labels


def _with_features(table: Table, features: list[Feature]) -> Table:
    """A feature that the table lacks, or has with another type, is missing in every row."""
    size = len(table)
    numbers = dict(zip(_of_type(table.features, "number", "date"), table.numbers.T, strict=True))
    categories = dict(zip(_of_type(table.features, "category"), table.categories, strict=True))
    texts = dict(zip(_of_type(table.features, "text"), table.texts, strict=True))
    columns = [
        numbers.get(each, np.full(size, np.nan)) for each in _of_type(features, "number", "date")
    ]
    no_category = Categorical(np.full(size, MISSING, np.int32), [])
    return Table(
        features,
        np.array(columns).reshape(-1, size).T.copy(),
        [categories.get(each, no_category) for each in _of_type(features, "category")],
        [texts.get(each, [None] * size) for each in _of_type(features, "text")],
    )


def _of_type(features: Sequence[Feature], *types: str) -> list[Feature]:
    return [feature for feature in features if feature.type in types]
