"""Candidates from float32 dot products, for rows that spread in many dimensions.

|q - p|² = |q|² + |p|² - 2 q·p, taken over the leading principal axes (PCA), is a lower bound on
each distance. Only the rows that it cannot rule out are measured along every axis.
"""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Floats32, Indices
from models.core.compute.kernel import borrowing_kernel, reordering_kernel
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Rows
from models.knn.index import simd
from models.knn.index.candidates import LIMIT, CandidateLists, finish, push, reset
from models.knn.index.coordinates import IndexAxes, coordinates_of
from models.knn.index.simd import QUERY_BATCH, QUERY_PADDING, SIMD_WIDTH

_CHUNK_TILES = 128
_SAMPLE_ROWS = 1024
_TRIAL_QUERIES = 48
_AXIS_COUNTS = (14, 30, 46, 62, 94)

_MEASURING_COST = 12
"""The cost of measuring one axis of a row that its bound did not rule out, in multiply-adds."""


class _TiledPoints(NamedTuple):
    tiles: Floats32
    """(tiles, terms, SIMD_WIDTH): each row's squared length, then its projection."""
    coords: Floats32
    rows: Codes


class _QueryTerms(NamedTuple):
    """`terms` and `limits` are padded to a multiple of `QUERY_PADDING` rows."""

    terms: Floats32
    limits: Floats32
    coords: Floats32
    atols: Floats


class DotProductIndex:
    def __init__(self, axes: IndexAxes, coords: Floats32, rows: Codes) -> None:
        self._axes = axes
        self._basis = _best_basis(coords[:: 1 + len(rows) // _SAMPLE_ROWS, : len(axes.numbers)])
        width = len(axes.numbers) if self._basis is None else self._basis.shape[1]
        # Sums of n float32 products are off by at most n roundings of the lengths' product. That
        # holds for each of the basis' axes, and once more for the product of the projections.
        self._margin = 4 * axes.tolerance.rtol * (1 if self._basis is None else 1 + width**0.5)
        tiles = np.empty((-(-len(rows) // SIMD_WIDTH), 1 + width, SIMD_WIDTH), np.float32)

        def fill(start: int, end: int) -> None:
            chunk = coords[start * SIMD_WIDTH : end * SIMD_WIDTH]
            lengths, projected = self._terms(chunk, SIMD_WIDTH)
            tiles[start:end, 0] = lengths.reshape(-1, SIMD_WIDTH)
            tiles[start:end, 1:] = projected.reshape(-1, SIMD_WIDTH, width).transpose(0, 2, 1)

        map_chunks(fill, len(tiles), _CHUNK_TILES)
        self._points = _TiledPoints(tiles, coords, rows)

    def _terms(self, coords: Floats32, multiple: int) -> tuple[Floats32, Floats32]:
        """Each row's squared norm less a rounding margin, and its projection. Zero-padded."""
        numbers = coords[:, : len(self._axes.numbers)]
        if padding := -len(coords) % multiple:
            numbers = np.vstack((numbers, np.zeros((padding, numbers.shape[1]), np.float32)))
        squares = np.vecdot(numbers, numbers)
        if self._basis is None:
            return squares - self._margin * squares, numbers
        projected = numbers @ self._basis
        return np.vecdot(projected, projected) - self._margin * squares, projected

    def propose(self, queries: Rows, lists: CandidateLists) -> None:
        chosen = np.arange(queries.size, dtype=np.int32)
        coords, atols = coordinates_of(self._axes, queries, chosen)
        lengths, projected = self._terms(coords, QUERY_PADDING)
        terms = np.column_stack((lengths, -2 * projected))
        prepared = _QueryTerms(terms, np.full(len(terms), -np.inf, np.float32), coords, atols)
        _filter(self._axes, self._points, prepared, np.empty(QUERY_PADDING, np.int64), lists)


@reordering_kernel
def _squared_distance(first: Floats32, second: Floats32, caps: Floats32) -> float:
    total = np.float32(0)
    for axis in range(len(caps)):
        diff = min(abs(first[axis] - second[axis]), caps[axis])
        total += diff * diff
    return float(np.float64(total))


@borrowing_kernel
def _filter(
    axes: IndexAxes,
    points: _TiledPoints,
    queries: _QueryTerms,
    masks: Indices,
    lists: CandidateLists,
) -> None:
    """Filters by the lower bound, then measures. A tile stays in the cache for every query."""
    tiles, width = points.tiles, points.tiles.shape[1]
    for query, atol in enumerate(queries.atols):
        reset(lists, query, atol)
        queries.limits[query] = np.inf
    for tile in range(len(tiles)):
        for first in range(0, len(queries.atols), QUERY_BATCH):
            terms, limits = queries.terms[first:], queries.limits[first:]
            if not simd.products_within(tiles[tile], terms, width, limits, masks):
                continue
            for query in range(first, first + QUERY_BATCH):
                mask = masks[query - first]
                while mask:
                    point, mask = tile * SIMD_WIDTH + simd.lowest_bit(mask), mask & (mask - 1)
                    if point >= len(points.rows):
                        break
                    approx = _squared_distance(
                        queries.coords[query], points.coords[point], axes.caps
                    )
                    if approx <= lists.bounds[query, LIMIT]:
                        push(lists, query, points.rows[point], approx, axes.tolerance)
                        queries.limits[query] = lists.bounds[query, LIMIT]
    for query in range(len(queries.atols)):
        finish(lists, query)


def _best_basis(sample: Floats32) -> Floats32 | None:
    """The leading principal axes (columns, axes) that make a trial search cheapest, or None."""
    width = sample.shape[1]
    sizes = [size for size in _AXIS_COUNTS if 2 * size <= min(sample.shape)]
    if not sizes:
        return None
    centred = sample - sample.mean(0)
    centred /= max(np.abs(centred).max(), np.finfo(np.float32).tiny)
    # Any orthonormal basis gives true bounds, so a short power iteration is enough.
    sketch = centred.T @ (centred @ centred[: sizes[-1] + 10].T)
    span = np.linalg.qr(sketch.astype(np.float64)).Q
    reduced = centred @ span.astype(np.float32)
    rotation = np.linalg.eigh((reduced.T @ reduced).astype(np.float64)).eigenvectors
    basis = (span @ rotation[:, ::-1]).astype(np.float32)
    projected = centred @ basis
    nearest = _trial_distances(centred).min(1, keepdims=True)
    costs = {width: float(width)}
    for size in sizes:
        survivors = np.mean(_trial_distances(projected[:, :size]) < nearest)
        costs[size] = size + float(survivors) * width * _MEASURING_COST
    best = min(costs, key=costs.__getitem__)
    return None if best == width else np.ascontiguousarray(basis[:, :best])


def _trial_distances(sample: Floats32) -> Floats32:
    lengths = np.vecdot(sample, sample)
    queries = sample[:_TRIAL_QUERIES]
    squares: Floats32 = lengths[: len(queries), None] + lengths - 2 * queries @ sample.T
    np.fill_diagonal(squares, np.inf)
    return squares
