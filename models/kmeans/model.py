"""Fitted centres: they place new rows, and tell what was learnt."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Codes, Floats, Indices
from models.core.assessment import Assessment, Centre, ClusterProfile
from models.core.compute.kernel import kernel
from models.core.compute.threads import map_chunks
from models.core.contract import Clusterer, Json, Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.data.sparse import Sparse
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.core.views import ClusterMap
from models.kmeans.bounds import nearest_centres
from models.kmeans.explanation import Explainer
from models.kmeans.points import Centres, nearest_two, own_squares, row_squares
from models.kmeans.profile import distinctions
from models.kmeans.sampling import sample_rows
from models.kmeans.silhouette import SILHOUETTE_ROWS, distance_strips, silhouette
from models.kmeans.space import FARTHEST, Space, scale_numbers, sparse_blocks

_FEW_ROWS = 64
_CHUNK_CELLS = 1 << 17


class KMeansStructure(TypedDict):
    centroids: list[Centre]
    sizes: list[int]
    """The training rows in each cluster."""
    inertia: float
    iterations: int
    """Those of the last run of Lloyd's iteration, which starts from the best centres found."""


@kernel
def _predict_few(
    numbers: Floats,
    categories: Codes,
    word_starts: Indices,
    word_columns: Codes,
    word_values: Floats,
    scaling: Floats,
    block_starts: Indices,
    dense_centres: Floats,
    sparse_centres: Floats,
    apart: Floats,
    labels: Codes,
    distances: Floats,
) -> None:
    """All of `predict` in one call. It takes bare arrays, which Numba dispatches far sooner."""
    dense, squares = np.empty(numbers.shape), np.empty(len(apart))
    scale_numbers(numbers, scaling, dense)
    sparse = sparse_blocks(categories, Sparse(word_starts, word_columns, word_values), block_starts)
    centres = Centres(dense_centres, sparse_centres, apart)
    for row in range(len(numbers)):
        row_squares(dense, sparse, row, centres, squares)
        labels[row], least, _ = nearest_two(squares)
        distances[row, 0] = np.sqrt(least)


class KMeansModel(Clusterer):
    def __init__(self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState) -> None:
        super().__init__(encoding, classes, fitted)
        width, real = len(encoding.number_features), np.float64
        self._space = space = Space(
            encoding,
            fitted.array("offsets", real, (width,)),
            fitted.array("spreads", real, (width,), np.finfo(real).tiny),
            fitted.array("means", real, (width,), allow_nan=True),
            fitted.array("word_weights", real, (encoding.word_starts[-1],), 1e-3, 1e3),
        )
        self._sizes = fitted.array("sizes", np.int64, (None,), 1)
        k = len(self._sizes)
        if k != fitted.params.get("k") or not k:
            raise damaged_model("its number of clusters is not k")
        self._centres = Centres.of(
            fitted.array("dense_centres", real, (k, width), -2 * FARTHEST, 2 * FARTHEST),
            fitted.array("sparse_centres", real, (space.block_starts[-1], k), -2, 2),
            len(space.block_starts) - 1,
        )
        self._inertia = float(fitted.array("inertia", real, (1,), 0)[0])
        self._iterations = int(fitted.array("iterations", np.int64, (1,), 1)[0])
        self._inertia_saved = fitted.array(
            "inertia_saved", real, (len(encoding.features),), 0, 1e300
        )
        self._map = _stored_map(fitted, k)
        self._shown: dict[int, Centre] = {}

    @property
    def microseconds_per_row(self) -> float:
        encoding = self.encoding
        terms = len(encoding.features) + 50 * len(encoding.text_features)
        return 0.1 + (self._centres.size + 2) * (terms + 8) / 2000

    def predict(self, rows: Rows) -> Predictions:
        count, space, centres = rows.size, self._space, self._centres
        if count > _FEW_ROWS:
            return self._predict_many(rows)
        found = Predictions(np.empty(count, np.int32), np.empty((count, 1)))
        words = space.weighted_words(rows)
        _predict_few(
            rows.numbers,
            rows.categories,
            *words,
            space.scaling,
            space.block_starts,
            *centres,
            *found,
        )
        return found

    def _predict_many(self, rows: Rows) -> Predictions:
        found = Predictions(np.empty(rows.size, np.int32), np.empty((rows.size, 1)))

        def place(start: int, end: int) -> None:
            points = self._space.points(rows.between(start, end))
            labels = found.labels[start:end] = nearest_centres(points, self._centres)[0]
            found.scores[start:end, 0] = np.sqrt(own_squares(points, self._centres, labels))

        # A chunk's scaled copy stays in the cache.
        map_chunks(place, rows.size, max(_CHUNK_CELLS // len(self.encoding.features), 512))
        return found

    def explain(self, rows: Rows, *, show_training_rows: bool) -> tuple[Predictions, list[Json]]:
        # The centre of a cluster of one row is that row.
        hidden = set() if show_training_rows else set(np.flatnonzero(self._sizes == 1).tolist())
        return self.predict(rows), list(map(dict, self._explainer.explain(rows, hidden)))

    def structure(self) -> Json:
        return dict(
            KMeansStructure(
                centroids=[dict(self._centre(cluster)) for cluster in range(self._centres.size)],
                sizes=self._sizes.tolist(),
                inertia=self._inertia,
                iterations=self._iterations,
            )
        )

    def importance(self) -> Floats:
        return self._inertia_saved / float(self._inertia_saved.sum() or 1)

    def cluster_map(self) -> ClusterMap:
        return self._map

    def assess(self, rows: Rows, seed: int) -> Json:
        labels, distances = self.predict(rows)
        sizes = np.bincount(labels, minlength=self._centres.size)
        sampled = sample_rows(rows.size, SILHOUETTE_ROWS, np.random.default_rng(seed))
        strips = distance_strips(self._space.points(rows.take(sampled)))
        profiles = [
            ClusterProfile(
                cluster=cluster,
                rows=int(sizes[cluster]),
                share=int(sizes[cluster]) / max(rows.size, 1),
                centre=dict(self._centre(cluster)),
                distinctive=distinctive,
            )
            for cluster, distinctive in enumerate(distinctions(self.encoding, rows, labels, sizes))
        ]
        return dict(
            Assessment(
                inertia=float(np.square(distances).sum()),
                silhouette=silhouette(strips, labels[sampled]),
                clusters=profiles,
            )
        )

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._space, self._centres, self._centre)

    def _centre(self, cluster: int) -> Centre:
        if cluster not in self._shown:
            self._shown[cluster] = self._space.shown_centre(self._centres, cluster)
        return self._shown[cluster]


def _stored_map(fitted: FittedState, k: int) -> ClusterMap:
    clusters = fitted.array("map_clusters", np.int32, (None,), 0, k - 1)
    points = fitted.array("map_points", np.float64, (len(clusters), 2))
    centres = fitted.array("map_centres", np.float64, (k, 2))
    match fitted.facts.get("map_axes"):
        case [str(first), str(second)]:
            return ClusterMap((first, second), points, clusters, centres)
    raise damaged_model("the axes of its cluster map have no names")
