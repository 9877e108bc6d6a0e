"""Fits k-means: scales the rows, chooses k and the starting centres, and runs Lloyd's algorithm."""

from dataclasses import replace

import numpy as np

from models.core.arrays import Floats
from models.core.contract import FitContext, Training
from models.core.disclosure import MIN_SUMMARISED_ROWS
from models.core.fitted_state import FittedState
from models.core.problems import Notice, invalid_parameter
from models.core.views import Curve
from models.kmeans.cluster_map import map_clusters
from models.kmeans.params import GivenCentre, KMeansParams, centres_table
from models.kmeans.points import Centres, Points
from models.kmeans.sampling import distinct_counts, distinct_rows
from models.kmeans.solver.breathing import BreathingSearch
from models.kmeans.solver.choose_k import CLEAR_SILHOUETTE, choose_k
from models.kmeans.solver.lloyd import KMeansSolution, lloyd
from models.kmeans.space import KMeansSpace

_MAX_CENTRE_CELLS = 50_000_000
_SEARCH_SHARE = 0.5


def learn(training: Training, params: KMeansParams, context: FitContext) -> FittedState:
    space, points = KMeansSpace.learn(training.encoding, training.rows, params.scale)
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
            k, curves, warnings = int(curve["chosen"]), [curve], _weak_cluster_warnings(curve)
        _check_k(points, k)
        start = search.improve(search.seeds(k))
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
    picture = map_clusters(space, points, clustering, random)
    return FittedState(
        dict(params) | {"k": start.size},
        {
            **space.arrays,
            "dense_centres": clustering.centres.dense,
            "sparse_centres": clustering.centres.sparse,
            "sizes": clustering.sums.sizes,
            "distinct_rows": distinct_counts(
                points, clustering.labels, start.size, MIN_SUMMARISED_ROWS
            ),
            "inertia": np.array([clustering.inertia]),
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


def _weak_cluster_warnings(curve: Curve) -> list[Notice]:
    if max(curve["scores"]) >= CLEAR_SILHOUETTE:
        return []
    message = (
        f"No k gave clearly separate clusters (the best silhouette is {max(curve['scores']):.2f}), "
        f"so k = {curve['chosen']} is a weak choice; set k to the number of groups that you need."
    )
    return [Notice(code="weak_clusters", message=message)]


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
