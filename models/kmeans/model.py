"""The fitted k-means model: assigns rows to their nearest centre, and describes the clusters."""

from collections.abc import Sequence
from functools import cache, cached_property, partial

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Codes, Floats, Indices
from models.core.assessment import Assessment, Centre, ClusterProfile
from models.core.compute.kernel import kernel
from models.core.compute.threads import map_chunks
from models.core.contract import Clusterer, Json, Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.data.scaling import ColumnScaling
from models.core.data.sparse import Sparse
from models.core.disclosure import Disclosure
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.core.views import ClusterMap
from models.kmeans.distinctions import distinctions
from models.kmeans.explanation import DistinctRows, KMeansExplainer
from models.kmeans.points import Centres, Points, nearest_two, own_sq_distances, row_sq_distances
from models.kmeans.sampling import sample_rows
from models.kmeans.silhouette import SILHOUETTE_ROWS, distance_strips, silhouette
from models.kmeans.solver.hamerly import nearest_centres
from models.kmeans.solver.products import ProductSearch, suits_products
from models.kmeans.space import MAX_SCALED, MIN_SPREAD, KMeansSpace, scale_numbers, sparse_blocks
from models.kmeans.tails import Tails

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
    terms: Floats,
    block_starts: Indices,
    dense_centres: Floats,
    sparse_centres: Floats,
    norm_terms: Floats,
    labels: Codes,
    distances: Floats,
) -> None:
    """All of `predict` in one call, on bare arrays: Numba dispatches tuples more slowly."""
    dense, sq_dists = np.empty(numbers.shape), np.empty(len(norm_terms))
    scale_numbers(numbers, terms, dense)
    sparse = sparse_blocks(categories, Sparse(word_starts, word_columns, word_values), block_starts)
    centres = Centres(dense_centres, sparse_centres, norm_terms)
    for row in range(len(numbers)):
        row_sq_distances(dense, sparse, row, centres, sq_dists)
        labels[row], least, _ = nearest_two(sq_dists)
        distances[row, 0] = np.sqrt(least)


class KMeansModel(Clusterer):
    def __init__(self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState) -> None:
        super().__init__(encoding, classes, fitted)
        width, real = len(encoding.number_features), np.float64
        scaling = ColumnScaling(
            offsets=fitted.array("offsets", real, (width,)),
            spreads=fitted.array("spreads", real, (width,), MIN_SPREAD),
            means=fitted.array("means", real, (width,), allow_nan=True),
        )
        word_weights = fitted.array("word_weights", real, (encoding.word_starts[-1],), 1e-3, 1e3)
        self.space = space = KMeansSpace(
            encoding, _stored_tails(fitted, width), scaling, word_weights
        )
        self._sizes = fitted.array("sizes", np.int64, (None,), 1)
        k = len(self._sizes)
        if k != fitted.params.get("k") or not k:
            raise damaged_model("its number of clusters is not k")
        self.centres = Centres.of(
            fitted.array("dense_centres", real, (k, width), -2 * MAX_SCALED, 2 * MAX_SCALED),
            fitted.array("sparse_centres", real, (space.block_starts[-1], k), -2, 2),
            len(space.block_starts) - 1,
        )
        self._inertia = float(fitted.array("inertia", real, (1,), 0)[0])
        self._iterations = int(fitted.array("iterations", np.int64, (1,), 1)[0])
        self._inertia_saved = fitted.array(
            "inertia_saved", real, (len(encoding.features),), 0, 1e300
        )
        self._map = _stored_map(fitted, k)
        self._distinct_rows = _stored_distinct_rows(fitted, self._map, width)
        sizes = self._sizes.astype(real)
        totals = np.einsum("wc,c->w", self.centres.sparse, sizes)
        self._centre = cache(partial(space.shown_centre, self.centres, sizes, totals))

    @property
    def microseconds_per_row(self) -> float:
        encoding = self.encoding
        terms = len(encoding.features) + 50 * len(encoding.text_features)
        return 0.1 + (self.centres.size + 2) * (terms + 8) / 2000

    def estimate(self, rows: Rows) -> Predictions:
        count, space, centres = rows.size, self.space, self.centres
        if count > _FEW_ROWS:
            return self._predict_many(rows)
        found = Predictions(np.empty(count, np.int32), np.empty((count, 1)))
        words = space.weighted_words(rows)
        _predict_few(
            rows.numbers, rows.categories, *words, space.terms, space.block_starts, *centres, *found
        )
        return found

    def _predict_many(self, rows: Rows) -> Predictions:
        found = Predictions(np.empty(rows.size, np.int32), np.empty((rows.size, 1)))

        def assign(start: int, end: int) -> None:
            points = self.space.points(rows.between(start, end))
            labels = found.labels[start:end] = self._nearest(points)
            found.scores[start:end, 0] = np.sqrt(own_sq_distances(points, self.centres, labels))

        # A chunk's scaled copy stays in the cache.
        map_chunks(assign, rows.size, max(_CHUNK_CELLS // len(self.encoding.features), 512))
        return found

    def _nearest(self, points: Points) -> Codes:
        if suits_products(self.centres):
            return self._products.nearest(points)
        return nearest_centres(points, self.centres)[0]

    @cached_property
    def _products(self) -> ProductSearch:
        return ProductSearch(self.centres)

    def explanations(self, rows: Rows, answers: Predictions, disclosure: Disclosure) -> list[Json]:
        return list(map(dict, self._explainer.explain(rows, disclosure)))

    def structure(self) -> Json:
        structure = KMeansStructure(
            centroids=[dict(self._centre(cluster)) for cluster in range(self.centres.size)],
            sizes=self._sizes.tolist(),
            inertia=self._inertia,
            iterations=self._iterations,
        )
        return dict(structure)

    def importance(self) -> Floats:
        return self._inertia_saved / float(self._inertia_saved.sum() or 1)

    def how_it_decides(self) -> str:
        return (
            "Each cluster has a centre, which is the average of its rows. A new row joins the "
            "cluster whose centre it is most like."
        )

    def cluster_map(self) -> ClusterMap:
        return self._map

    def assess(self, rows: Rows, seed: int) -> Json:
        labels, distances = self.predict(rows)
        sizes = np.bincount(labels, minlength=self.centres.size)
        # One outlier would swamp the mean distances and values of its whole cluster.
        usual = self.space.tails.usual_rows(rows)
        usual_labels = labels if usual is rows else self.predict(usual).labels
        sampled = sample_rows(usual.size, SILHOUETTE_ROWS, np.random.default_rng(seed))
        strips = distance_strips(self.space.points(usual.take(sampled)))
        usual_sizes = np.bincount(usual_labels, minlength=len(sizes))
        traits = distinctions(self.encoding, usual, usual_labels, usual_sizes)
        profiles = [
            ClusterProfile(
                cluster=cluster,
                rows=int(sizes[cluster]),
                share=int(sizes[cluster]) / max(rows.size, 1),
                centre=dict(self._centre(cluster)),
                distinctive=distinctive,
            )
            for cluster, distinctive in enumerate(traits)
        ]
        inertia, score = (
            float(np.square(distances).sum()),
            silhouette(strips, usual_labels[sampled]),
        )
        return dict(Assessment(inertia=inertia, silhouette=score, clusters=profiles))

    @cached_property
    def _explainer(self) -> KMeansExplainer:
        return KMeansExplainer(self.space, self.centres, self._centre, self._distinct_rows)


def _stored_tails(fitted: FittedState, width: int) -> Tails:
    if "log_units" not in fitted.arrays:  # A model file of format 1.
        return Tails.untouched(width)
    units = fitted.array("log_units", np.float64, (width,), 0)
    return Tails(units, fitted.array("fences", np.float64, (2, width)))


def _stored_distinct_rows(fitted: FittedState, drawn: ClusterMap, width: int) -> DistinctRows:
    k = len(drawn.centres)
    if "distinct_rows" in fitted.arrays:
        return DistinctRows(
            fitted.array("distinct_rows", np.int64, (k,), 1).tolist(),
            fitted.array("distinct_rows_with_number", np.int64, (width,), 0).tolist(),
        )
    # A model file of format 1 has only the sample of rows in its picture to go by.
    places = np.unique(np.column_stack((drawn.clusters, drawn.points)), axis=0)
    by_cluster = np.bincount(places[:, 0].astype(np.int64), minlength=k)
    return DistinctRows(by_cluster.tolist(), [len(places)] * width)


def _stored_map(fitted: FittedState, k: int) -> ClusterMap:
    clusters = fitted.array("map_clusters", np.int32, (None,), 0, k - 1)
    points = fitted.array("map_points", np.float64, (len(clusters), 2))
    centres = fitted.array("map_centres", np.float64, (k, 2))
    match fitted.facts.get("map_axes"):
        case [str(first), str(second)]:
            return ClusterMap((first, second), points, clusters, centres)
    raise damaged_model("the axes of its cluster map have no names")
