"""The silhouette: how much nearer rows are to their own cluster than to the next."""

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.kernel import kernel
from models.core.threads import over_chunks
from models.kmeans.points import Points, all_squares
from models.kmeans.sampling import Sample

SILHOUETTE_ROWS = 2000
"""Time and memory grow with the square of the rows, so callers pass no more than this."""

_CHUNK_ROWS = 64


@kernel
def _mean_silhouette(distances: Floats, labels: Codes, cluster_count: int) -> float:
    """A row that is alone in its cluster counts as 0."""
    count = len(labels)
    sums, sizes = np.zeros((cluster_count, count)), np.zeros(cluster_count)
    for other in range(count):
        cluster = labels[other]
        sizes[cluster] += 1
        for row in range(count):
            sums[cluster, row] += distances[other, row]
    total = 0.0
    for row in range(count):
        own = labels[row]
        inside, outside = sums[own, row] / (sizes[own] - 1), np.inf
        for cluster in range(cluster_count):
            if cluster != own and sizes[cluster]:
                outside = min(outside, sums[cluster, row] / sizes[cluster])
        if sizes[own] > 1 and 0 < max(inside, outside) < np.inf:
            total += (outside - inside) / max(inside, outside)
    return total / count


class Silhouette:
    """Measures the distances between the rows once, then scores any labels for them."""

    def __init__(self, points: Points) -> None:
        points = Sample.of(points, np.arange(points.size)).points
        self._distances = np.empty((points.size, points.size))

        def measure(start: int, end: int) -> None:
            later = points.take(np.arange(start, points.size))
            found = np.sqrt(all_squares(later, points.as_centres(np.arange(start, end))))
            self._distances[start:, start:end] = found
            self._distances[start:end, start:] = found.T

        over_chunks(measure, points.size, _CHUNK_ROWS)

    def score(self, labels: Codes) -> float | None:
        """None if the rows are all in one cluster."""
        if not len(labels) or labels.min() == labels.max():
            return None
        return _mean_silhouette(self._distances, labels, int(labels.max()) + 1)
