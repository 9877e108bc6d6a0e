"""The assignment step with Hamerly's bounds, which skip rows that cannot have changed cluster.

His two bounds are kept as one *margin*: a row's distance to its second nearest centre, less that
to its nearest. A row is checked again only when the centres have drifted by that much.
"""

from functools import partial

import numpy as np

from models.core.arrays import Codes, Floats, Floats32, Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel, kernel, reordering_kernel
from models.core.compute.threads import map_chunks
from models.core.data.sparse import Sparse
from models.kmeans.points import Centres, Points, nearest_two, row_sq_distances
from models.kmeans.solver.transpose import TILE_COLUMNS, TILE_ROWS, copy_tile

EPSILON32 = 2.0**-23
_UNDERFLOW32 = 1e-17
CEILING32 = 1e37
LINE = 16
"""The float32 values in a cache line."""

_LANES = 256
"""Rows in a batch, one to a SIMD lane."""
_STRIDE = _LANES + LINE
"""Padded, so that a row's columns do not map to the same cache set."""
_MIN_BATCH_ROWS = 24


Moves = tuple[Indices, Codes]
"""Rows that changed cluster, in ascending order, and the cluster that each left (or -1)."""


@kernel
def aligned(padded: Floats32) -> Floats32:
    """A view that starts on a cache line, and is `LINE` values shorter than `padded`."""
    first = LINE - np.int64(padded.ctypes.data) // 4 % LINE
    return padded[first : first + len(padded) - LINE]


@inner_kernel
def _aligned_zeros(count: int) -> Floats32:
    return aligned(np.zeros(count + LINE, np.float32))


@reordering_kernel
def centres_as_float32(dense: Floats, origin: Floats) -> tuple[Floats32, Floats]:
    """Centres less `origin` as float32, padded to multiples of (2, 4); and their error bounds."""
    count, width = dense.shape
    shape = (count + count % 2, (width + 3) // 4 * 4)
    centres32 = _aligned_zeros(shape[0] * shape[1]).reshape(shape)
    errors = np.empty(count)
    for centre in range(count):
        square = 0.0
        for column in range(width):
            value = dense[centre, column] - origin[column]
            centres32[centre, column] = value
            square += value * value
        errors[centre] = 4 * EPSILON32 * np.sqrt(square) + _UNDERFLOW32
    if count % 2:
        centres32[count, 0] = np.inf
    return centres32, errors


@reordering_kernel
def _nearest_two_batch(block: Floats32, lanes: int, centres: Floats32, ranks: Floats32) -> None:
    """Finds the two nearest centres of each row in `block`, a flat (columns, _STRIDE).

    `ranks`, a flat (5, _STRIDE), gets the nearest, its distance, and the second's; then scratch.
    """
    least, second, sums, next_sums = _STRIDE, 2 * _STRIDE, 3 * _STRIDE, 4 * _STRIDE
    for lane in range(lanes):
        ranks[lane] = ranks[sums + lane] = ranks[next_sums + lane] = 0
        ranks[least + lane] = ranks[second + lane] = CEILING32
    for pair in range(len(centres) // 2):
        one, other = centres[2 * pair], centres[2 * pair + 1]
        for quad in range(centres.shape[1] // 4):
            at = 4 * quad
            a0, a1, a2, a3 = one[at], one[at + 1], one[at + 2], one[at + 3]
            b0, b1, b2, b3 = other[at], other[at + 1], other[at + 2], other[at + 3]
            part = block[at * _STRIDE :]
            for lane in range(lanes):
                x0, x1 = part[lane], part[_STRIDE + lane]
                x2, x3 = part[2 * _STRIDE + lane], part[3 * _STRIDE + lane]
                ranks[sums + lane] += (
                    (x0 - a0) ** 2 + (x1 - a1) ** 2 + (x2 - a2) ** 2 + (x3 - a3) ** 2
                )
                ranks[next_sums + lane] += (
                    (x0 - b0) ** 2 + (x1 - b1) ** 2 + (x2 - b2) ** 2 + (x3 - b3) ** 2
                )
        for lane in range(lanes):
            a, b, best = ranks[sums + lane], ranks[next_sums + lane], ranks[least + lane]
            low, high = min(a, b), max(a, b)
            winner = np.float32(2 * pair) if a <= b else np.float32(2 * pair + 1)
            held = ranks[lane]
            ranks[lane] = winner if low < best else held
            ranks[second + lane] = min(min(ranks[second + lane], high), max(best, low))
            ranks[least + lane] = min(best, low)
            ranks[sums + lane] = ranks[next_sums + lane] = 0
    for lane in range(lanes):
        ranks[least + lane] = np.sqrt(ranks[least + lane])
        ranks[second + lane] = np.sqrt(ranks[second + lane])


@inlined_kernel
def _gather(dense: Floats, rows: Indices, origin: Floats, starts: Indices, block: Floats32) -> None:
    """Transposes `rows`, less `origin`, into `block`. All of `starts` must be valid offsets."""
    width = dense.shape[1]
    tiled = width - width % TILE_COLUMNS
    for lane in range(len(rows)):
        starts[lane] = rows[lane] * width
    # Column by column, so that the rows' cache misses overlap.
    for column in range(0, tiled, TILE_COLUMNS):
        for lane in range(0, len(rows), TILE_ROWS):
            tile = block[column * _STRIDE + lane :]
            copy_tile(dense[0, column:], starts[lane:], origin[column:], tile, _STRIDE)
    for column in range(tiled, width):
        part, offset = block[column * _STRIDE :], origin[column]
        for lane in range(len(rows)):
            part[lane] = dense[np.uint64(rows[lane]), column] - offset


@inner_kernel
def _assign_float32(
    dense: Floats, rows: Indices, centres: Floats, origin: Floats, nearest: Codes, margins: Floats
) -> None:
    """Fills `nearest` and `margins`. A margin allows for rounding, so a positive one is certain."""
    centres32, errors = centres_as_float32(centres, origin)
    block, ranks = _aligned_zeros(centres32.shape[1] * _STRIDE), _aligned_zeros(5 * _STRIDE)
    starts = np.zeros(_LANES, np.int64)
    shrink = 1 - (dense.shape[1] + 10) * EPSILON32
    for start in range(0, len(rows), _LANES):
        batch = rows[start : start + _LANES]
        _gather(dense, batch, origin, starts, block)
        _nearest_two_batch(block, (len(batch) + 63) // 64 * 64, centres32, ranks)
        batch_nearest, batch_margins = nearest[start:], margins[start:]
        for lane in range(len(batch)):
            centre = np.uint32(ranks[lane])
            least, second = ranks[_STRIDE + lane], ranks[2 * _STRIDE + lane]
            batch_nearest[lane] = centre
            batch_margins[lane] = second * shrink - least - errors[centre]


@kernel
def _reassign(
    dense: Floats,
    sparse: Sparse,
    centres: Centres,
    origin: Floats,
    total_drift: Floats,
    labels: Codes,
    recheck_at: Floats,
    start: int,
    end: int,
) -> Moves:
    """Reassigns the rows in `start:end` whose cluster's `total_drift` has reached `recheck_at`."""
    # Unsigned positions spare the hot loops Numba's test for negative ones.
    rows = np.empty(end - start, np.int64)
    count = 0
    for row in range(np.uint64(start), np.uint64(end)):
        rows[np.uint64(count)] = row
        count += recheck_at[row] <= total_drift[np.uint32(max(labels[row], 0))]
    nearest, margins = np.empty(count, np.int32), np.zeros(count)
    if count >= _MIN_BATCH_ROWS and not len(centres.sparse):
        _assign_float32(dense, rows[:count], centres.dense, origin, nearest, margins)
    sq_dists = np.empty(len(total_drift))
    sparse_rounding = 1e-5 if len(centres.sparse) else 0.0
    for position in range(count):
        if not margins[position] > 0:
            row_sq_distances(dense, sparse, rows[position], centres, sq_dists)
            nearest[position], least, second = nearest_two(sq_dists)
            margins[position] = np.sqrt(second) * (1 - 1e-9) - np.sqrt(least) - sparse_rounding
    moved = 0
    for position in range(count):
        place, centre = np.uint64(rows[position]), nearest[position]
        recheck_at[place] = margins[position] + total_drift[np.uint32(centre)] * (1 - 1e-12)
        if labels[place] != centre:
            rows[moved], nearest[moved], labels[place] = place, labels[place], centre
            moved += 1
    return rows[:moved].copy(), nearest[:moved].copy()


@kernel
def _add_drift(drift: Floats, total_drift: Floats) -> None:
    """A margin shrinks at most by its own centre's drift, plus the largest of the others'."""
    fastest, most, next_most = 0, 0.0, 0.0
    for centre in range(len(drift)):
        fastest = centre if drift[centre] > most else fastest
        most, next_most = max(most, drift[centre]), max(next_most, min(most, drift[centre]))
    for centre in range(len(drift)):
        total_drift[centre] += drift[centre] + (next_most if centre == fastest else most)


def median_origin(centres: Centres) -> Floats:
    """The median of the centres: an origin near most rows, so that float32 loses few digits."""
    return np.asarray(np.sort(centres.dense, axis=0)[centres.size // 2])


class HamerlyBounds:
    def __init__(self, points: Points, centres: Centres) -> None:
        self._points = points
        self._origin = median_origin(centres)
        self._chunk_rows = points.chunk_rows(centres.size // 8 + 1)  # Most rows are skipped.
        self._total_drift = np.zeros(centres.size)
        self.recheck_at = np.zeros(points.size)
        """After the first `assign`, this is each row's margin."""
        self.labels = np.full(points.size, -1, np.int32)

    def assign(self, centres: Centres, drift: Floats) -> list[Moves]:
        """Updates `labels`, given how far each centre has moved since the last call."""
        _add_drift(drift, self._total_drift)
        points, state = (
            self._points,
            (self._origin, self._total_drift, self.labels, self.recheck_at),
        )
        work = partial(_reassign, points.dense, points.sparse, centres, *state)
        return map_chunks(work, points.size, self._chunk_rows)


def nearest_centres(points: Points, centres: Centres) -> tuple[Codes, Floats]:
    """Each row's cluster, and its margin: a tight lower bound on how much farther the next is."""
    bounds = HamerlyBounds(points, centres)
    bounds.assign(centres, np.zeros(centres.size))
    return bounds.labels, bounds.recheck_at
