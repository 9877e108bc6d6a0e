"""Candidates from float32 products, for rows that spread in many dimensions.

A product over the leading principal axes gives a lower bound on each distance. Only the rows that
it cannot rule out are measured along every axis.
"""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Floats32, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel, reordering_kernel
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Rows
from models.knn.coordinates import Axes, places_of
from models.knn.distance import Ruler
from models.knn.lanes import LANES, QUERIES_ABREAST, QUERY_MULTIPLE, lowest_bit, products_within
from models.knn.principal_axes import best_basis
from models.knn.shortlists import LIMIT, Shortlists, begin, finish, offer

_CACHED_CELLS = 1 << 16
_CHUNK_TILES = 128
_SAMPLE_ROWS = 1024


class _Points(NamedTuple):
    tiles: Floats32
    """(tiles, terms, LANES): each row's squared length, then its projection."""
    places: Floats32
    """Empty where the tiles hold every coordinate."""
    rows: Codes


class _Queries(NamedTuple):
    """`terms` and `limits` are filled up to a multiple of `QUERY_MULTIPLE`."""

    terms: Floats32
    limits: Floats32
    places: Floats32
    slacks: Floats


class Products:
    def __init__(self, ruler: Ruler, axes: Axes, places: Floats32, rows: Codes) -> None:
        self._ruler, self._axes = ruler, axes
        self._basis = best_basis(places[:: 1 + len(rows) // _SAMPLE_ROWS, : len(axes.numbers)])
        width = len(axes.numbers) if self._basis is None else self._basis.shape[1]
        # Sums of n float32 products are off by at most n roundings of the lengths' product. That
        # holds for each of the basis' axes, and once more for the product of the projections.
        self._margin = 4 * axes.precision.rounding * (1 if self._basis is None else 1 + width**0.5)
        tiles = np.empty((-(-len(rows) // LANES), 1 + width, LANES), np.float32)

        def fill(start: int, end: int) -> None:
            terms = self._terms(places[start * LANES : end * LANES], LANES)
            tiles[start:end] = terms.reshape(-1, LANES, 1 + width).transpose(0, 2, 1)

        map_chunks(fill, len(tiles), _CHUNK_TILES)
        self._points = _Points(
            tiles, places[:0].copy() if width == len(axes.caps) else places, rows
        )

    def _terms(self, places: Floats32, multiple: int) -> Floats32:
        """Squared lengths less the margin for rounding, then projections; filled up with zeros."""
        numbers = places[:, : len(self._axes.numbers)]
        projected = numbers if self._basis is None else numbers @ self._basis
        lengths = np.vecdot(projected, projected) - self._margin * np.vecdot(numbers, numbers)
        terms = np.zeros(
            (len(places) + -len(places) % multiple, 1 + projected.shape[1]), np.float32
        )
        terms[: len(places), 0], terms[: len(places), 1:] = lengths, projected
        return terms

    def propose(self, queries: Rows, lists: Shortlists) -> None:
        everyone = np.arange(queries.size, dtype=np.int32)
        places, slacks = places_of(self._ruler, self._axes, queries, everyone)
        terms = self._terms(places, QUERY_MULTIPLE)
        terms[:, 1:] *= -2
        asked = _Queries(terms, np.full(len(terms), -np.inf, np.float32), places, slacks)
        survivors, spare = np.empty(QUERY_MULTIPLE, np.int64), np.empty_like(self._axes.caps)
        _sift(self._axes, self._points, asked, survivors, spare, lists)


@reordering_kernel
def _squared_distance(first: Floats32, second: Floats32, caps: Floats32) -> float:
    total = np.float32(0)
    for axis in range(len(caps)):
        gap = min(abs(first[axis] - second[axis]), caps[axis])
        total += gap * gap
    return float(np.float64(total))


@inlined_kernel
def _measure(
    place: Floats32, points: _Points, point: int, caps: Floats32, spare: Floats32
) -> float:
    if len(points.places):
        return _squared_distance(place, points.places[point], caps)
    for axis in range(len(spare)):
        spare[axis] = points.tiles[point // LANES, 1 + axis, point % LANES]
    return _squared_distance(place, spare, caps)


@borrowing_kernel
def _sift(
    axes: Axes,
    points: _Points,
    queries: _Queries,
    survivors: Indices,
    spare: Floats32,
    lists: Shortlists,
) -> None:
    """A few tiles at a time, which stay in the cache until every query has met them."""
    tiles, width = points.tiles, points.tiles.shape[1]
    for query, slack in enumerate(queries.slacks):
        begin(lists, query, slack)
        queries.limits[query] = np.inf
    step = 1 + _CACHED_CELLS // (width * LANES)
    for start in range(0, len(tiles), step):
        for first in range(0, len(queries.slacks), QUERIES_ABREAST):
            terms, limits = queries.terms[first:], queries.limits[first:]
            for tile in range(start, min(start + step, len(tiles))):
                if not products_within(tiles[tile], terms, width, limits, survivors):
                    continue
                for query in range(first, first + QUERIES_ABREAST):
                    lanes = survivors[query - first]
                    while lanes:
                        point, lanes = tile * LANES + lowest_bit(lanes), lanes & (lanes - 1)
                        if point >= len(points.rows):
                            break
                        rough = _measure(queries.places[query], points, point, axes.caps, spare)
                        if rough <= lists.bounds[query, LIMIT]:
                            offer(lists, query, points.rows[point], rough, axes.precision)
                            queries.limits[query] = lists.bounds[query, LIMIT]
    for query in range(len(queries.slacks)):
        finish(lists, query)
