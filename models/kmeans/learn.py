"""Fits k-means: scales the rows, chooses k and the starting centres, and runs Lloyd's algorithm."""

from dataclasses import replace
from itertools import compress

import numpy as np

from models.core.arrays import Floats, Indices, Mask
from models.core.contract import FitContext, Training
from models.core.disclosure import MIN_SUMMARISED_ROWS
from models.core.fitted_state import FittedState
from models.core.messages import listed
from models.core.problems import Notice, invalid_parameter
from models.core.views import Curve
from models.kmeans.cluster_map import map_clusters
from models.kmeans.numbering import matching_order
from models.kmeans.params import GivenCentre, KMeansParams, centres_table
from models.kmeans.points import Centres, Points, own_sq_distances
from models.kmeans.sampling import distinct_counts, distinct_rows
from models.kmeans.solver.breathing import BreathingSearch
from models.kmeans.solver.choose_k import choose_k
from models.kmeans.solver.hamerly import nearest_centres
from models.kmeans.solver.lloyd import KMeansSolution, lloyd
from models.kmeans.space import KMeansSpace
from models.kmeans.tails import Tails

_MAX_CENTRE_CELLS = 50_000_000
_SEARCH_SHARE = 0.5


def learn(training: Training, params: KMeansParams, context: FitContext) -> FittedState:
    space, points = _space_for(training, params)
    is_outlier = space.tails.outliers(training.rows.numbers)
    assert is_outlier is not None
    random = np.random.default_rng(context.seed)
    curves: list[Curve] = []
    warnings: list[Notice] = []
    if isinstance(params.init, list):
        _check_k(points, len(params.init))
        start, warnings = _given_centres(space, params.init)
    else:
        search, k = BreathingSearch(points, params.init, params.max_iterations, random), params.k
        if k == "auto":
            # With a generator of its own, so that the chosen k, if given, makes the same model.
            curve = choose_k(
                replace(search, random=np.random.default_rng(context.seed)),
                _max_centres(points),
                lambda share: context.progress(share * _SEARCH_SHARE),
            )
            k, curves = int(curve["chosen"]), [curve]
        _check_k(points, k)
        start = search.improve(search.seeds(k))
        if training.live_clusters is not None:
            labels = nearest_centres(points, start)[0]
            start = start.take(matching_order(labels, training.live_clusters[~is_outlier], k))
    clustering = lloyd(
        points,
        start,
        params.max_iterations,
        progress=lambda share: context.progress(_SEARCH_SHARE + share * (1 - _SEARCH_SHARE)),
    )
    if not clustering.converged:
        message = (
            f"Some rows were still changing cluster after {params.max_iterations} iterations; "
            "raise max_iterations to let them settle."
        )
        warnings.append(Notice(code="not_converged", message=message))
    sizes, inertia = clustering.sums.sizes, clustering.inertia
    if is_outlier.any():
        outliers = space.points(training.rows.take(np.flatnonzero(is_outlier)))
        labels = nearest_centres(outliers, clustering.centres)[0]
        sizes = sizes + np.bincount(labels, minlength=start.size)
        inertia += own_sq_distances(outliers, clustering.centres, labels).sum()
        warnings.append(_outlier_warning(training, space.tails, is_outlier))
    picture = map_clusters(space, points, clustering, random)
    return FittedState(
        dict(params) | {"k": start.size},
        {
            **space.arrays,
            "dense_centres": clustering.centres.dense,
            "sparse_centres": clustering.centres.sparse,
            "sizes": sizes,
            "distinct_rows": distinct_counts(
                points, clustering.labels, start.size, MIN_SUMMARISED_ROWS
            ),
            "distinct_rows_with_number": _distinct_rows_with_number(training, points, is_outlier),
            "inertia": np.array([inertia]),
            "iterations": np.array([clustering.iterations]),
            "inertia_saved": _inertia_saved(space, clustering),
            "map_points": picture.points,
            "map_clusters": picture.clusters,
            "map_centres": picture.centres,
        },
        {"map_axes": list(picture.axes)},
        curves,
        warnings,
    )


def _space_for(training: Training, params: KMeansParams) -> tuple[KMeansSpace, Points]:
    encoding, rows, scale = training.encoding, training.rows, params.scale
    tails = Tails.untouched(rows.numbers.shape[1])
    if scale in ("robust", "log"):
        tails = Tails.learn(rows.numbers, encoding.number_features, always_log=scale == "log")
    # A given centre may be meant for the outliers, and so may a k that the others cannot fill.
    if not isinstance(params.init, list):
        space, points = KMeansSpace.learn(encoding, rows, scale, tails)
        k = 2 if params.k == "auto" else params.k
        if points.size == rows.size or len(distinct_rows(points, k)) == k:
            return space, points
    return KMeansSpace.learn(encoding, rows, scale, tails.without_fences())


def _outlier_warning(training: Training, tails: Tails, is_outlier: Mask) -> Notice:
    numbers, (lows, highs) = training.rows.numbers[is_outlier], tails.fences
    is_cause = ((numbers < lows) | (numbers > highs)).any(0)
    names = [feature.name for feature in compress(training.encoding.number_features, is_cause)]
    counted = "1 row lies" if len(numbers) == 1 else f"{len(numbers):,} rows lie"
    message = (
        f"{counted} far from all others in {listed(names)}. Such a row joins its nearest cluster "
        "but does not move the centre; set scale to standard to let it, or to give it its own."
    )
    return Notice(code="outliers", message=message)


def _distinct_rows_with_number(training: Training, points: Points, is_outlier: Mask) -> Indices:
    """For each number, how many different rows have it, counted up to what may be summarised."""
    numbers, fitted = training.rows.numbers, np.flatnonzero(~is_outlier)

    def count(column: int, among: int) -> int:
        present = np.flatnonzero(~np.isnan(numbers[fitted[:among], column]))
        return len(distinct_rows(points, MIN_SUMMARISED_ROWS, present))

    # The first rows nearly always settle it.
    counts = [count(column, 10 * MIN_SUMMARISED_ROWS) for column in range(numbers.shape[1])]
    return np.array(
        [n if n == MIN_SUMMARISED_ROWS else count(c, len(fitted)) for c, n in enumerate(counts)],
        np.int64,
    )


def _max_centres(points: Points) -> int:
    return max(_MAX_CENTRE_CELLS // int(points.dense.shape[1] + points.block_starts[-1]), 2)


def _check_k(points: Points, k: int) -> None:
    if k > (most := _max_centres(points)):
        raise invalid_parameter(
            "k",
            f"k is {k} but there is room for {most} centres over this many categories and words; "
            "lower k, or leave out the feature with the most distinct values.",
        )
    if k > (distinct := len(distinct_rows(points, k))):
        counted = "is 1 distinct point" if distinct == 1 else f"are {distinct} distinct points"
        raise invalid_parameter("k", f"k is {k} but there {counted}; use {distinct} or fewer.")


def _given_centres(space: KMeansSpace, given: list[GivenCentre]) -> tuple[Centres, list[Notice]]:
    rows, unseen = space.encoding.encode(centres_table(given, space.encoding.features))
    warnings = [
        Notice(
            code="unseen_category",
            message=f"No training row has {values[0]!r} for {feature!r}, so it counts as missing.",
            loc=["params", "init", int(positions[0]), feature],
        )
        for feature, positions, values in unseen
    ]
    return space.points(rows).as_centres(np.arange(rows.size)), warnings


def _inertia_saved(space: KMeansSpace, clustering: KMeansSolution) -> Floats:
    """By how much the clusters lower each feature's inertia, against a single cluster."""
    dense, sparse, sizes = clustering.sums
    means = dense / sizes[:, None] - dense.sum(0) / sizes.sum()
    starts = space.block_starts[:-1]
    # Squared norms of each block's sum: by cluster, and over all rows.
    by_cluster = np.add.reduceat(sparse**2, starts)
    overall = np.add.reduceat(sparse.sum(1) ** 2, starts)
    blocks = np.where(
        np.arange(len(starts)) < space.first_text,
        (by_cluster / sizes).sum(1) - overall / sizes.sum(),
        2 * (np.sqrt(by_cluster).sum(1) - np.sqrt(overall)),
    )
    blocks = np.where(blocks > 1e-9 * sizes.sum(), blocks, 0)
    return space.encoding.in_feature_order(sizes @ means**2, blocks)
