"""A sample of the rows, with the centres, on two axes."""

import numpy as np
from numpy.random import Generator

from models.core.arrays import Floats
from models.core.data.sparse import row_of_each_value
from models.core.views import ClusterMap
from models.kmeans.lloyd import Clustering
from models.kmeans.points import Points
from models.kmeans.sampling import sample_rows
from models.kmeans.space import Space

_MAP_ROWS = 2000
_GUIDING_CENTRES = 32
_GUIDING_ROWS = 8


def map_clusters(
    space: Space, points: Points, clustering: Clustering, random: Generator
) -> ClusterMap:
    rows = sample_rows(points.size, _MAP_ROWS, random)
    shown, labels, centres = points.take(rows), clustering.labels[rows], clustering.centres
    names = [feature.name for feature in space.features]
    if len(names) <= 2 and all(feature.type == "number" for feature in space.features):
        # A lone feature is drawn against the cluster's number.
        places, centre_places = (
            np.column_stack((np.nan_to_num(space.unscaled(dense)), clusters))[:, :2].astype(float)
            for dense, clusters in ((shown.dense, labels), (centres.dense, np.arange(centres.size)))
        )
        return ClusterMap((names[0], [*names, "cluster"][1]), places, labels, centre_places)
    dense_axes, sparse_axes = np.split(_plane(shown, clustering), [shown.dense.shape[1]])
    places = shown.dense @ dense_axes
    np.add.at(
        places,
        row_of_each_value(shown.sparse),
        shown.sparse.values[:, None] * sparse_axes[shown.sparse.columns],
    )
    leading = space.by_feature(dense_axes**2, sparse_axes**2).argmax(0)
    first, second = (f"projection {axis + 1}, led by {names[leading[axis]]}" for axis in range(2))
    centre_places = centres.dense @ dense_axes + centres.sparse.T @ sparse_axes
    return ClusterMap((first, second), places, labels, centre_places)


def _plane(shown: Points, clustering: Clustering) -> Floats:
    """The two directions, as columns, along which the largest clusters lie farthest apart."""
    sizes = clustering.totals.sizes
    largest = np.argsort(-sizes, kind="stable")[:_GUIDING_CENTRES]
    rows = np.linspace(0, shown.size - 1, _GUIDING_ROWS).astype(np.int64)
    guides = clustering.centres.take(largest).joined(shown.as_centres(rows))
    # The rows weigh next to nothing: they only supply a direction that the centres lack.
    weights = np.concatenate((sizes[largest] / sizes.sum(), np.full(len(rows), 1e-6)))
    places = np.concatenate((guides.dense, guides.sparse.T), axis=1)
    places -= weights @ places / weights.sum()
    places *= np.sqrt(weights)[:, None]
    axes = places.T @ np.linalg.eigh(places @ places.T)[1][:, :-3:-1]
    axes /= np.maximum(np.abs(axes).max(0), np.finfo(float).tiny)
    return np.asarray(axes / np.maximum(np.linalg.norm(axes, axis=0), 1))
