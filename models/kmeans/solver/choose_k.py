"""Chooses the number of clusters by silhouette."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from models.core.assessment import CLEAR_SILHOUETTE
from models.core.views import Curve
from models.kmeans.sampling import PointSample, distinct_rows, sample_rows
from models.kmeans.silhouette import SILHOUETTE_ROWS, distance_strips, silhouette
from models.kmeans.solver.breathing import BreathingSearch

_MAX_SMALL_K = 10
_LARGE_KS = (12, 15, 20, 26, 34, 45, 60, 80, 100, 128)
_SAMPLE_ROWS = 5000
_ROWS_PER_CLUSTER = 5
_NO_STRUCTURE_SILHOUETTE = 0.1
_WELL_SEPARATED_SILHOUETTE = 0.6
_MIN_SHARE_OF_PEAK = 0.75
_LARGE_K_PENALTY = 0.03


def choose_k(search: BreathingSearch, limit: int, progress: Callable[[float], None]) -> Curve:
    """Tries every k up to ten, then ever larger ones, and bisects around the best."""
    points = PointSample.draw(search.points, _SAMPLE_ROWS, _LARGE_KS[-1], search.random).points
    search = replace(search, points=points)
    limit = min(limit, max(min(_MAX_SMALL_K, points.size - 1), points.size // _ROWS_PER_CLUSTER, 2))
    limit = len(distinct_rows(points, min(limit, _LARGE_KS[-1])))
    scored = sample_rows(points.size, SILHOUETTE_ROWS, search.random)
    strips = [strip.astype(np.float32) for strip in distance_strips(points.take(scored))]
    scores: dict[int, float] = {}
    inertias: dict[int, float] = {}

    def attempt(k: int) -> None:
        clustering = search.breathe(search.seeds(k), depth=1)
        scores[k] = silhouette(strips, clustering.labels[scored]) or 0.0
        inertias[k] = clustering.inertia
        progress(min(len(scores) / (_MAX_SMALL_K + len(_LARGE_KS)), 1))

    for k in range(min(2, limit), min(_MAX_SMALL_K, limit) + 1):
        attempt(k)
    for k in _LARGE_KS:
        if max(scores) == limit or not _worth_a_larger_k(scores):
            break
        attempt(min(k, limit))
    while untried := _midpoints(_best(scores, inertias), sorted(scores)):
        for k in untried:
            attempt(k)
    tried, chosen = sorted(scores), _best(scores, inertias)
    curve = [scores[k] for k in tried]
    return Curve(parameter="k", metric="silhouette", values=[*tried], scores=curve, chosen=chosen)


def _worth_a_larger_k(scores: dict[int, float]) -> bool:
    last = max(scores)
    no_structure = last >= 2 * _MAX_SMALL_K and scores[last] < _NO_STRUCTURE_SILHOUETTE
    past_the_peak = max(scores[last], CLEAR_SILHOUETTE) < _MIN_SHARE_OF_PEAK * max(scores.values())
    return not (no_structure or past_the_peak)


def _best(scores: dict[int, float], inertias: dict[int, float]) -> int:
    tried = sorted(scores)
    # On unstructured or repeated rows the silhouette rises with k, so a large k must be a peak.
    peak = max(scores[tried[-1]] + _LARGE_K_PENALTY, CLEAR_SILHOUETTE)
    eligible = [k for k in tried if k <= _MAX_SMALL_K or scores[k] >= peak]
    best = max(eligible, key=lambda k: scores[k] - _LARGE_K_PENALTY * (k > _MAX_SMALL_K))
    # It also favours merging close neighbours. Splitting an unstructured cluster lowers the inertia
    # by a factor of k squared at most, so a steeper fall means that real clusters were separated.
    finer = [k for k in eligible if k > best and scores[k] >= _WELL_SEPARATED_SILHOUETTE]
    return min([best, *finer], key=lambda k: inertias[k] * k**2)


def _midpoints(best: int, tried: list[int]) -> set[int]:
    """The values halfway to the tried ones on either side."""
    place = tried.index(best)
    return {(best + k) // 2 for k in tried[max(place - 1, 0) : place + 2]} - set(tried)
