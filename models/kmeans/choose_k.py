"""Chooses the number of clusters by silhouette."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from models.core.views import Curve
from models.kmeans.sampling import Sample, distinct_rows, sample_rows
from models.kmeans.search import Search
from models.kmeans.silhouette import SILHOUETTE_ROWS, distance_strips, silhouette

CLEAR_SILHOUETTE = 0.25
"""Below this, Kaufman and Rousseeuw read a clustering as having no substantial structure."""

_FEW = 10
_LADDER = (12, 15, 20, 26, 34, 45, 60, 80, 100, 128)
_SAMPLE_ROWS = 5000
_ROWS_PER_CLUSTER = 5
_HOPELESS_SILHOUETTE = 0.1
_WELL_APART_SILHOUETTE = 0.6
_PAST_THE_PEAK = 0.75
_MANY_MUST_WIN_BY = 0.03


def choose_k(search: Search, limit: int, progress: Callable[[float], None]) -> Curve:
    """Tries every k up to ten, then ever larger ones, and closes in on the best."""
    points = Sample.draw(search.points, _SAMPLE_ROWS, _LADDER[-1], search.random).points
    search = replace(search, points=points)
    limit = min(limit, max(min(_FEW, points.size - 1), points.size // _ROWS_PER_CLUSTER, 2))
    limit = len(distinct_rows(points, min(limit, _LADDER[-1])))
    scored = sample_rows(points.size, SILHOUETTE_ROWS, search.random)
    strips = [strip.astype(np.float32) for strip in distance_strips(points.take(scored))]
    scores: dict[int, float] = {}
    inertias: dict[int, float] = {}

    def attempt(k: int) -> None:
        clustering = search.breathe(search.seeds(k), depth=1)
        scores[k] = silhouette(strips, clustering.labels[scored]) or 0.0
        inertias[k] = clustering.inertia
        progress(min(len(scores) / (_FEW + len(_LADDER)), 1))

    for k in range(min(2, limit), min(_FEW, limit) + 1):
        attempt(k)
    for k in _LADDER:
        if max(scores) == limit or not _worth_climbing(scores):
            break
        attempt(min(k, limit))
    while untried := _beside(_best(scores, inertias), sorted(scores)):
        for k in untried:
            attempt(k)
    tried, chosen = sorted(scores), _best(scores, inertias)
    return Curve(
        parameter="k",
        metric="silhouette",
        values=list(tried),
        scores=[scores[k] for k in tried],
        chosen=chosen,
    )


def _worth_climbing(scores: dict[int, float]) -> bool:
    last = max(scores)
    hopeless = last >= 2 * _FEW and scores[last] < _HOPELESS_SILHOUETTE
    past_the_peak = max(scores[last], CLEAR_SILHOUETTE) < _PAST_THE_PEAK * max(scores.values())
    return not (hopeless or past_the_peak)


def _best(scores: dict[int, float], inertias: dict[int, float]) -> int:
    tried = sorted(scores)
    # The silhouette of formless or repeated rows climbs with k, so many must be a clear peak.
    peak = max(scores[tried[-1]] + _MANY_MUST_WIN_BY, CLEAR_SILHOUETTE)
    eligible = [k for k in tried if k <= _FEW or scores[k] >= peak]
    best = max(eligible, key=lambda k: scores[k] - _MANY_MUST_WIN_BY * (k > _FEW))
    # It also favours merging close neighbours. Cutting up a formless cluster lowers the inertia
    # by k squared at most, so a steeper fall means that real ones were parted.
    finer = [k for k in eligible if k > best and scores[k] >= _WELL_APART_SILHOUETTE]
    return min([best, *finer], key=lambda k: inertias[k] * k**2)


def _beside(best: int, tried: list[int]) -> set[int]:
    """The values halfway to the tried ones on either side."""
    place = tried.index(best)
    return {(best + k) // 2 for k in tried[max(place - 1, 0) : place + 2]} - set(tried)
