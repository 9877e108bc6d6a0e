"""The cluster picture: a sample of the rows, and the centres, projected on two axes."""

import numpy as np
from numpy.random import Generator

from models.core.arrays import Floats, Indices
from models.core.data.sparse import row_of_each_value
from models.core.views import ClusterMap
from models.kmeans.points import Centres, Points
from models.kmeans.sampling import sample_rows
from models.kmeans.solver.lloyd import KMeansSolution
from models.kmeans.space import KMeansSpace

_MAP_ROWS = 2000
_PCA_CENTRES = 32
_PCA_ROWS = 8


def map_clusters(
    space: KMeansSpace, points: Points, clustering: KMeansSolution, random: Generator
) -> ClusterMap:
    rows = sample_rows(points.size, _MAP_ROWS, random)
    shown, labels, centres = points.take(rows), clustering.labels[rows], clustering.centres
    features = space.encoding.stacked_features
    names = [feature.name for feature in features]
    if len(names) <= 2 and all(feature.type == "number" for feature in features):
        # A lone feature is drawn against the cluster's number.
        coords, centre_coords = (
            np.column_stack((np.nan_to_num(space.unscaled(dense)), clusters))[:, :2].astype(float)
            for dense, clusters in ((shown.dense, labels), (centres.dense, np.arange(centres.size)))
        )
        return ClusterMap((names[0], [*names, "cluster"][1]), coords, labels, centre_coords)
    # A text's centre is stretched to unit length, which would put it far beyond its rows.
    sizes = clustering.sums.sizes
    means = centres._replace(sparse=clustering.sums.sparse / sizes)
    axes = _principal_axes(shown, means, sizes)
    dense_axes, sparse_axes = np.split(axes, [shown.dense.shape[1]])
    coords = shown.dense @ dense_axes
    np.add.at(
        coords,
        row_of_each_value(shown.sparse),
        shown.sparse.values[:, None] * sparse_axes[shown.sparse.columns],
    )
    block_loadings = np.add.reduceat(sparse_axes**2, space.block_starts[:-1])
    leading = np.concatenate((dense_axes**2, block_loadings)).argmax(0)
    first, second = (f"projection {axis + 1}, led by {names[leading[axis]]}" for axis in range(2))
    centre_coords = means.dense @ dense_axes + means.sparse.T @ sparse_axes
    return ClusterMap((first, second), coords, labels, centre_coords)


def _principal_axes(shown: Points, centres: Centres, sizes: Indices) -> Floats:
    """The first two principal axes, (columns, 2), of the centres weighted by cluster size."""
    largest = np.argsort(-sizes, kind="stable")[:_PCA_CENTRES]
    rows = np.linspace(0, shown.size - 1, _PCA_ROWS).astype(np.int64)
    inputs = centres.take(largest).joined(shown.as_centres(rows))
    # The rows weigh next to nothing: they only supply a direction that the centres lack.
    weights = np.concatenate((sizes[largest] / sizes.sum(), np.full(len(rows), 1e-6)))
    coords = np.concatenate((inputs.dense, inputs.sparse.T), axis=1)
    coords -= weights @ coords / weights.sum()
    coords *= np.sqrt(weights)[:, None]
    axes = coords.T @ np.linalg.eigh(coords @ coords.T)[1][:, :-3:-1]
    axes /= np.maximum(np.abs(axes).max(0), np.finfo(float).tiny)
    return np.asarray(axes / np.maximum(np.linalg.norm(axes, axis=0), 1))
