"""Chooses the number of clusters by silhouette."""

from collections.abc import Callable
from dataclasses import replace

from models.core.views import Curve
from models.kmeans.points import Centres
from models.kmeans.sampling import Sample, distinct_rows, sample_rows
from models.kmeans.search import Search
from models.kmeans.silhouette import SILHOUETTE_ROWS, Silhouette

CLEAR_SILHOUETTE = 0.25
"""Below this, Kaufman and Rousseeuw read a clustering as having no substantial structure."""

_FEW = 10
_LADDER = (12, 15, 20, 26, 34, 45, 60, 80, 100, 128)
_SAMPLE_ROWS = 5000
_ROWS_PER_CLUSTER = 5
_HOPELESS_SILHOUETTE = 0.1
_PAST_THE_PEAK = 0.75
_MANY_MUST_WIN_BY = 0.03


def choose_k(
    search: Search, limit: int, progress: Callable[[float], None]
) -> tuple[Centres, Curve]:
    """Tries every k up to ten, then ever larger ones, and closes in on the best."""
    sample = Sample.draw(search.points, _SAMPLE_ROWS, _LADDER[-1], search.random)
    points = sample.points
    search = replace(search, points=points)
    limit = min(limit, max(min(_FEW, points.size - 1), points.size // _ROWS_PER_CLUSTER, 2))
    limit = len(distinct_rows(points, min(limit, _LADDER[-1])))
    scored = sample_rows(points.size, SILHOUETTE_ROWS, search.random)
    silhouette = Silhouette(points.take(scored))
    scores: dict[int, float] = {}
    found: dict[int, Centres] = {}

    def attempt(k: int) -> None:
        clustering = search.breathe(search.seeds(k), depth=1)
        scores[k] = silhouette.score(clustering.labels[scored]) or 0.0
        found[k] = clustering.centres
        progress(min(len(scores) / (_FEW + len(_LADDER)), 1))

    for k in range(min(2, limit), min(_FEW, limit) + 1):
        attempt(k)
    for k in _LADDER:
        if max(scores) == limit or not _worth_climbing(scores):
            break
        attempt(min(k, limit))
    while untried := _beside(_best(scores), sorted(scores)):
        for k in untried:
            attempt(k)
    tried, chosen = sorted(scores), _best(scores)
    return sample.widened(found[chosen]), Curve(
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


def _best(scores: dict[int, float]) -> int:
    """The silhouette of formless rows creeps up with k, so many clusters must win clearly."""
    few = max((k for k in sorted(scores) if k <= _FEW), key=scores.__getitem__)
    best = max(sorted(scores), key=scores.__getitem__)
    return best if scores[best] >= max(scores[few] + _MANY_MUST_WIN_BY, CLEAR_SILHOUETTE) else few


def _beside(best: int, tried: list[int]) -> set[int]:
    """The values halfway to the tried ones on either side."""
    place = tried.index(best)
    return {(best + k) // 2 for k in tried[max(place - 1, 0) : place + 2]} - set(tried)
