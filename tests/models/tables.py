"""Tables written as plain columns."""

import numpy as np

from models.core.contract import Training
from models.core.data.table import Categorical, Feature, Table


def table_of(columns, types=None):
    """From {name: cells}, or a matrix. A column with a string is a category unless `types` says."""
    if isinstance(columns, np.ndarray):
        features = [Feature(f"x{i}", "number") for i in range(columns.shape[1])]
        return Table(features, np.ascontiguousarray(columns, np.float64))
    features = [
        Feature(
            name,
            (types or {}).get(name)
            or ("category" if any(isinstance(cell, str) for cell in cells) else "number"),
        )
        for name, cells in columns.items()
    ]
    row_count = len(next(iter(columns.values())))
    numeric = [columns[feature.name] for feature in features if feature.is_numeric]
    return Table(
        features,
        np.array(numeric, np.float64).reshape(len(numeric), row_count).T.copy(),
        [Categorical.of(columns[name]) for name, kind in features if kind == "category"],
        [list(columns[name]) for name, kind in features if kind == "text"],
    )


def training_of(columns, labels=None, types=None):
    labels = labels.tolist() if isinstance(labels, np.ndarray) else labels
    return Training.of(table_of(columns, types), None if labels is None else Categorical.of(labels))


def rows_for(model, columns):
    """Columns, in the order of the model's features, as rows for that model."""
    return model.encoding.encode(table_of(columns, dict(model.encoding.features)))[0]


def labels_for(model, columns):
    return [model.classes[code] for code in model.predict(rows_for(model, columns)).labels]
