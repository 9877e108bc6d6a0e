"""Finds nearest centres, again and again, while skipping rows that cannot have changed.

Each row keeps one bound (after Hamerly): its lead, by which its centre was nearer than any other.
It is looked at again only once the centres have moved far enough to use that lead up.
"""

import numpy as np

from models.core.arrays import Codes, Floats, Floats32, Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel, kernel, reordering_kernel
from models.core.compute.threads import map_chunks
from models.core.data.sparse import Sparse
from models.kmeans.points import Centres, Points, nearest_two, row_squares
from models.kmeans.tiles import TILE_COLUMNS, TILE_ROWS, copy_tile

SINGLE_ROUNDING = 2.0**-23
_SINGLE_UNDERFLOW = 1e-17
SINGLE_CEILING = 1e37
LINE = 16
"""The float32 values in a cache line."""

_LANES = 256
"""Rows that meet the centres together, one to a vector lane."""
_STRIDE = _LANES + LINE
"""Keeps a row's columns from competing for the same lines of the cache."""
_FEWEST_LANES = 24


Moves = tuple[Indices, Codes]
"""Rows that changed cluster, in ascending order, and the cluster that each left (or -1)."""


@kernel
def aligned(padded: Floats32) -> Floats32:
    """All but `LINE` values, from the start of a cache line, so no vector load straddles two."""
    first = LINE - np.int64(padded.ctypes.data) // 4 % LINE
    return padded[first : first + len(padded) - LINE]


@inner_kernel
def _aligned_zeros(count: int) -> Floats32:
    return aligned(np.zeros(count + LINE, np.float32))


@reordering_kernel
def centred_singles(dense: Floats, origin: Floats) -> tuple[Floats32, Floats]:
    """Centres as float32 about `origin`, padded to 2 by 4; and what that rounding may cost each."""
    count, width = dense.shape
    shape = (count + count % 2, (width + 3) // 4 * 4)
    singles = _aligned_zeros(shape[0] * shape[1]).reshape(shape)
    errors = np.empty(count)
    for centre in range(count):
        square = 0.0
        for column in range(width):
            value = dense[centre, column] - origin[column]
            singles[centre, column] = value
            square += value * value
        errors[centre] = 4 * SINGLE_ROUNDING * np.sqrt(square) + _SINGLE_UNDERFLOW
    if count % 2:
        singles[count, 0] = np.inf
    return singles, errors


@reordering_kernel
def _rank_lanes(block: Floats32, lanes: int, centres: Floats32, ranks: Floats32) -> None:
    """`block` is (columns, _STRIDE), flat. `ranks` gets rows: nearest, its distance, the next."""
    least, second, sums, next_sums = _STRIDE, 2 * _STRIDE, 3 * _STRIDE, 4 * _STRIDE
    for lane in range(lanes):
        ranks[lane] = ranks[sums + lane] = ranks[next_sums + lane] = 0
        ranks[least + lane] = ranks[second + lane] = SINGLE_CEILING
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
    """Column by column, so that the rows' cache misses overlap. Spare `starts` name any row."""
    width = dense.shape[1]
    tiled = width - width % TILE_COLUMNS
    for lane in range(len(rows)):
        starts[lane] = rows[lane] * width
    for column in range(0, tiled, TILE_COLUMNS):
        for lane in range(0, len(rows), TILE_ROWS):
            tile = block[column * _STRIDE + lane :]
            copy_tile(dense[0, column:], starts[lane:], origin[column:], tile, _STRIDE)
    for column in range(tiled, width):
        part, offset = block[column * _STRIDE :], origin[column]
        for lane in range(len(rows)):
            part[lane] = dense[np.uint64(rows[lane]), column] - offset


@inner_kernel
def _propose(
    dense: Floats, rows: Indices, centres: Floats, origin: Floats, nearest: Codes, leads: Floats
) -> None:
    """Nearest centres by float32. A lead allows for rounding, so a positive one is a proof."""
    singles, errors = centred_singles(centres, origin)
    block, ranks = _aligned_zeros(singles.shape[1] * _STRIDE), _aligned_zeros(5 * _STRIDE)
    starts = np.zeros(_LANES, np.int64)
    shrink = 1 - (dense.shape[1] + 10) * SINGLE_ROUNDING
    for start in range(0, len(rows), _LANES):
        batch = rows[start : start + _LANES]
        _gather(dense, batch, origin, starts, block)
        _rank_lanes(block, (len(batch) + 63) // 64 * 64, singles, ranks)
        batch_nearest, batch_leads = nearest[start:], leads[start:]
        for lane in range(len(batch)):
            centre = np.uint32(ranks[lane])
            least, second = ranks[_STRIDE + lane], ranks[2 * _STRIDE + lane]
            batch_nearest[lane] = centre
            batch_leads[lane] = second * shrink - least - errors[centre]


@kernel
def _reassign(
    dense: Floats,
    sparse: Sparse,
    start: int,
    end: int,
    centres: Centres,
    origin: Floats,
    travel: Floats,
    labels: Codes,
    due: Floats,
) -> Moves:
    """A row is `due` when its cluster's `travel` reaches that mark."""
    # Unsigned positions spare the hot loops Numba's test for negative ones.
    rows = np.empty(end - start, np.int64)
    count = 0
    for row in range(np.uint64(start), np.uint64(end)):
        rows[np.uint64(count)] = row
        count += due[row] <= travel[np.uint32(max(labels[row], 0))]
    nearest, leads = np.empty(count, np.int32), np.zeros(count)
    if count >= _FEWEST_LANES and not len(centres.sparse):
        _propose(dense, rows[:count], centres.dense, origin, nearest, leads)
    squares = np.empty(len(travel))
    sparse_rounding = 1e-5 if len(centres.sparse) else 0.0
    for position in range(count):
        if not leads[position] > 0:
            row_squares(dense, sparse, rows[position], centres, squares)
            nearest[position], least, second = nearest_two(squares)
            leads[position] = np.sqrt(second) * (1 - 1e-9) - np.sqrt(least) - sparse_rounding
    moved = 0
    for position in range(count):
        place, centre = np.uint64(rows[position]), nearest[position]
        due[place] = leads[position] + travel[np.uint32(centre)] * (1 - 1e-12)
        if labels[place] != centre:
            rows[moved], nearest[moved], labels[place] = place, labels[place], centre
            moved += 1
    return rows[:moved].copy(), nearest[:moved].copy()


@kernel
def _add_travel(drift: Floats, travel: Floats) -> None:
    """A lead shrinks at most by its own centre's drift, plus the largest of the others'."""
    fastest, most, next_most = 0, 0.0, 0.0
    for centre in range(len(drift)):
        fastest = centre if drift[centre] > most else fastest
        most, next_most = max(most, drift[centre]), max(next_most, min(most, drift[centre]))
    for centre in range(len(drift)):
        travel[centre] += drift[centre] + (next_most if centre == fastest else most)


def middle(centres: Centres) -> Floats:
    """An origin near most rows, about which float32 keeps the most digits."""
    return np.asarray(np.sort(centres.dense, axis=0)[centres.size // 2])


class Bounds:
    def __init__(self, points: Points, centres: Centres) -> None:
        self._points = points
        self._origin = middle(centres)
        self._chunk_rows = points.chunk_rows(centres.size // 8 + 1)  # Most rows are skipped.
        self._travel = np.zeros(centres.size)
        self.due = np.zeros(points.size)
        """After the first `assign`, this is each row's lead."""
        self.labels = np.full(points.size, -1, np.int32)

    def assign(self, centres: Centres, drift: Floats) -> list[Moves]:
        """Updates `labels`, given how far each centre has moved since the last call."""
        _add_travel(drift, self._travel)
        points, state = self._points, (self._origin, self._travel, self.labels, self.due)
        return map_chunks(
            lambda start, end: _reassign(points.dense, points.sparse, start, end, centres, *state),
            points.size,
            self._chunk_rows,
        )


def nearest_centres(points: Points, centres: Centres) -> tuple[Codes, Floats]:
    """Each row's cluster, and very nearly how much farther the next centre is."""
    bounds = Bounds(points, centres)
    bounds.assign(centres, np.zeros(centres.size))
    return bounds.labels, bounds.due
