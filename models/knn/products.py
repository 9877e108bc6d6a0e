"""Candidates from float32 matrix products, for rows that spread in many dimensions.

A product over the leading principal axes gives a lower bound on each distance. Only the rows that
it cannot rule out are measured along every axis.
"""

import numpy as np

from models.core.arrays import Codes, Floats, Singles
from models.core.encoding import Rows
from models.core.kernel import borrowing_kernel, reordering_kernel
from models.core.threads import over_chunks
from models.knn.coordinates import Axes, places_of
from models.knn.distance import Ruler
from models.knn.lanes import LANES, lanes_within, lowest_bit
from models.knn.shortlists import LIMIT, Precision, Shortlists, begin, finish, offer

_TILE_CELLS = 1 << 17
_CHUNK_ROWS = 4096
_SAMPLE_ROWS = 1024
_TRIAL_QUERIES = 48
_PREFIXES = (14, 30, 46, 62, 94)

_MEASURING_COST = 12
"""Of one axis of one surviving row, in multiply-adds of a matrix product."""


class Products:
    def __init__(self, ruler: Ruler, axes: Axes, places: Singles, rows: Codes) -> None:
        self._ruler, self._axes, self._rows = ruler, axes, rows
        self._basis = _best_basis(places[:: 1 + len(rows) // _SAMPLE_ROWS, : len(axes.numbers)])
        width = len(axes.numbers) if self._basis is None else self._basis.shape[1]
        # Sums of n float32 products are off by at most n roundings of the lengths' product. That
        # holds for each of the basis' axes, and once more for the product of the projections.
        self._margin = 4 * axes.precision.rounding * (1 if self._basis is None else 1 + width**0.5)
        self._terms = np.zeros((len(rows) + -len(rows) % LANES, width + 2), np.float32)

        def fill(start: int, end: int) -> None:
            self._terms[start:end, :-2], self._terms[start:end, -2] = self._project(
                places[start:end]
            )

        over_chunks(fill, len(rows), _CHUNK_ROWS)
        self._terms[:, -1] = 1
        # Where the terms begin with every coordinate, one copy serves.
        self._places = self._terms if width == len(axes.caps) else places

    def _project(self, places: Singles) -> tuple[Singles, Singles]:
        """The projections, and their squared lengths less the margin for rounding."""
        numbers = places[:, : len(self._axes.numbers)]
        projected = numbers if self._basis is None else numbers @ self._basis
        lengths = np.vecdot(projected, projected) - self._margin * np.vecdot(numbers, numbers)
        return projected, lengths

    def propose(self, queries: Rows, lists: Shortlists) -> None:
        everyone = np.arange(queries.size, dtype=np.int32)
        places, slacks = places_of(self._ruler, self._axes, queries, everyone)
        projected, lengths = self._project(places)
        terms = np.column_stack((-2 * projected, np.ones_like(lengths), lengths))
        step = max(_TILE_CELLS // max(queries.size, 1) // LANES, 8) * LANES
        caps, precision = self._axes.caps, self._axes.precision
        for start in range(0, len(self._rows), step):
            bounds = terms @ self._terms[start : start + step].T
            _sift(bounds, start, places, slacks, self._places, self._rows, caps, precision, lists)


def _best_basis(sample: Singles) -> Singles | None:
    """The leading principal axes that make a trial search cheapest, if any do."""
    width = sample.shape[1]
    prefixes = [size for size in _PREFIXES if 2 * size <= min(sample.shape)]
    if not prefixes:
        return None
    centred = sample - sample.mean(0)
    centred /= max(np.abs(centred).max(), np.finfo(np.float32).tiny)
    # Any orthonormal basis gives true bounds, so a short power iteration is enough.
    sketch = centred.T @ (centred @ centred[: prefixes[-1] + 10].T)
    span = np.linalg.qr(sketch.astype(np.float64)).Q
    reduced = centred @ span.astype(np.float32)
    basis = (span @ np.linalg.eigh((reduced.T @ reduced).astype(np.float64))[1][:, ::-1]).astype(
        np.float32
    )
    projected = centred @ basis
    nearest = _trial_distances(centred).min(1, keepdims=True)
    costs = {width: float(width)}
    for size in prefixes:
        survivors = np.mean(_trial_distances(projected[:, :size]) < nearest)
        costs[size] = size + float(survivors) * width * _MEASURING_COST
    best = min(costs, key=costs.__getitem__)
    return None if best == width else np.ascontiguousarray(basis[:, :best])


def _trial_distances(sample: Singles) -> Singles:
    lengths = np.vecdot(sample, sample)
    queries = sample[:_TRIAL_QUERIES]
    squares: Singles = lengths[: len(queries), None] + lengths - 2 * queries @ sample.T
    np.fill_diagonal(squares, np.inf)
    return squares


@reordering_kernel
def _squared_distance(first: Singles, second: Singles, caps: Singles) -> float:
    total = np.float32(0)
    for axis in range(len(caps)):
        gap = min(abs(first[axis] - second[axis]), caps[axis])
        total += gap * gap
    return float(np.float64(total))


@borrowing_kernel
def _sift(
    bounds: Singles,
    start: int,
    queries: Singles,
    slacks: Floats,
    places: Singles,
    rows: Codes,
    caps: Singles,
    precision: Precision,
    lists: Shortlists,
) -> None:
    """`bounds` is (queries, a multiple of LANES), for the rows from `start` on."""
    for query in range(len(queries)):
        if start == 0:
            begin(lists, query, slacks[query])
        for block in range(bounds.shape[1] // LANES):
            survivors = lanes_within(bounds[query], block, np.float32(lists.bounds[query, LIMIT]))
            while survivors:
                point = start + block * LANES + lowest_bit(survivors)
                survivors &= survivors - 1
                if point < len(rows):
                    rough = _squared_distance(queries[query], places[point], caps)
                    if rough <= lists.bounds[query, LIMIT]:
                        offer(lists, query, rows[point], rough, precision)
        if start + bounds.shape[1] >= len(rows):
            finish(lists, query)
