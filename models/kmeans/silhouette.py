"""The mean silhouette (Rousseeuw): how much nearer rows are to their own cluster than the next."""

from collections.abc import Iterable, Iterator

import numpy as np

from models.core.arrays import Codes, Floats, Floats32, Indices
from models.core.compute.kernel import borrowing_kernel
from models.kmeans.points import Points, all_sq_distances
from models.kmeans.sampling import PointSample

SILHOUETTE_ROWS = 2000
"""Time and memory grow with the square of the rows, so callers pass no more than this."""

_STRIP_ROWS = 32


def distance_strips(points: Points) -> Iterator[Floats]:
    """The lower triangle of the distance matrix, in vertical strips of `_STRIP_ROWS` columns.

    Distances are rescaled to fit in float32, which leaves a silhouette as it is.
    """
    points = PointSample.of(points, np.arange(points.size)).points
    unit = np.abs(points.dense - points.dense[:1]).max(initial=points.block_count) or 1
    for start in range(0, points.size, _STRIP_ROWS):
        sparse = points.sparse._replace(starts=points.sparse.starts[start:])
        later = points._replace(dense=points.dense[start:], sparse=sparse)
        sq_dists = all_sq_distances(
            later, later.as_centres(np.arange(min(_STRIP_ROWS, later.size)))
        )
        yield np.sqrt(sq_dists, out=sq_dists) / unit


def silhouette(strips: Iterable[Floats | Floats32], labels: Codes) -> float | None:
    """From the `distance_strips` of the labelled rows. None if they are all in one cluster."""
    _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    sums = np.zeros((len(sizes), len(labels)))
    for strip in strips:
        _add_strip(strip, clusters, sums)
    return _mean_silhouette(sums, clusters, sizes)


@borrowing_kernel
def _add_strip(strip: Floats | Floats32, clusters: Indices, sums: Floats) -> None:
    """`sums` is (clusters, rows): each row's distances to the cluster's rows, added up."""
    first, width = len(clusters) - len(strip), strip.shape[1]
    for later in range(len(strip)):
        to_cluster = sums[clusters[first + later], first:]
        for column in range(width):
            to_cluster[column] += strip[later, column]
    beyond = strip[width:]
    for column in range(width):
        to_cluster = sums[clusters[first + column], first + width :]
        for later in range(len(beyond)):
            to_cluster[later] += beyond[later, column]


@borrowing_kernel
def _mean_silhouette(sums: Floats, clusters: Indices, sizes: Indices) -> float:
    """A row that is alone in its cluster counts as 0."""
    total = 0.0
    for row, own in enumerate(clusters):
        inside, outside = sums[own, row] / (sizes[own] - 1), np.inf
        for cluster in range(len(sizes)):
            if cluster != own:
                outside = min(outside, sums[cluster, row] / sizes[cluster])
        if sizes[own] > 1 and max(inside, outside) > 0:
            total += (outside - inside) / max(inside, outside)
    return total / len(clusters)
