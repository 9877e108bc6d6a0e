"""Candidates by counting the bits that differ, where every column holds 0 or 1."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Floats32
from models.core.compute.kernel import borrowing_kernel
from models.core.data.encoding import Rows
from models.knn.distance import COSINE, Ruler
from models.knn.lanes import LANES, count_bits, lanes_within, lowest_bit
from models.knn.shortlists import EXACT, LIMIT, Proposer, Shortlists, begin, finish, offer

Words = NDArray[np.uint32]

_TILE_ROWS = 256


class Bits:
    def __init__(self, words: Words, rows: Codes, fallback: Callable[[], Proposer]) -> None:
        """`fallback` is built if ever a query holds anything but 0 and 1."""
        tiled = np.zeros((len(rows) + -len(rows) % _TILE_ROWS, words.shape[1]), np.uint32)
        tiled[: len(rows)] = words[rows]
        self._tiles = tiled.reshape(-1, _TILE_ROWS, words.shape[1]).transpose(0, 2, 1).copy()
        self._rows, self._fallback = rows, cache(fallback)

    @staticmethod
    def of(
        ruler: Ruler, points: Rows, rows: Codes, fallback: Callable[[], Proposer]
    ) -> "Bits | None":
        """None unless the distance between rows is the number of columns in which they differ."""
        numbers_alone = not ruler.text_weight and not ruler.mismatches.any()
        if ruler.metric == COSINE or not numbers_alone or np.any(ruler.factors != 1):
            return None
        words = _packed(points.numbers)
        return None if words is None else Bits(words, rows, fallback)

    def propose(self, queries: Rows, lists: Shortlists) -> None:
        words = _packed(queries.numbers)
        if words is None:
            self._fallback().propose(queries, lists)
        else:
            counts, distances = np.empty(_TILE_ROWS, np.int32), np.empty(_TILE_ROWS, np.float32)
            _compare(words, self._tiles, self._rows, counts, distances, lists)


def _packed(numbers: Floats) -> Words | None:
    words = np.empty((len(numbers), -(-numbers.shape[1] // 32)), np.uint32)
    return words if _pack(numbers, words) else None


@borrowing_kernel
def _pack(numbers: Floats, words: Words) -> bool:
    for row in range(len(numbers)):
        for word in range(words.shape[1]):
            values, bits, others = numbers[row, 32 * word : 32 * word + 32], 0, 0
            for bit in range(len(values)):
                bits |= (values[bit] == 1) << bit
                others += (values[bit] != 1) & (values[bit] != 0)
            if others:
                return False
            words[row, word] = bits
    return True


@borrowing_kernel
def _compare(
    queries: Words, tiles: Words, rows: Codes, counts: Codes, distances: Floats32, lists: Shortlists
) -> None:
    """`tiles` is (tiles, words, rows in a tile), so that one instruction compares many rows."""
    for query in range(len(queries)):
        begin(lists, query, 0.0)
        for tile in range(len(tiles)):
            for lane in range(len(counts)):
                counts[lane] = 0
            for word in range(queries.shape[1]):
                bits, others = queries[query, word], tiles[tile, word]
                for lane in range(len(counts)):
                    counts[lane] += count_bits(np.uint32(bits ^ others[lane]))
            for lane in range(len(counts)):
                distances[lane] = counts[lane]
            for block in range(_TILE_ROWS // LANES):
                near = lanes_within(distances, block, np.float32(lists.bounds[query, LIMIT]))
                while near:
                    lane = block * LANES + lowest_bit(near)
                    near &= near - 1
                    point = tile * _TILE_ROWS + lane
                    if point < len(rows) and counts[lane] <= lists.bounds[query, LIMIT]:
                        offer(lists, query, rows[point], float(counts[lane]), EXACT)
        finish(lists, query)
