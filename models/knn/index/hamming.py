"""Candidates by Hamming distance (XOR and popcount), where every column holds 0 or 1."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Floats32
from models.core.compute.kernel import borrowing_kernel
from models.core.data.encoding import Rows
from models.knn.index import candidates
from models.knn.index.candidates import EXACT, LIMIT, CandidateLists, NeighbourIndex
from models.knn.index.simd import SIMD_WIDTH, count_bits, lowest_bit, mask_within

Bits = NDArray[np.uint32]

_TILE_ROWS = 256


class HammingIndex:
    def __init__(self, bitsets: Bits, rows: Codes, fallback: Callable[[], NeighbourIndex]) -> None:
        """`fallback` is built if ever a query holds anything but 0 and 1."""
        tiled = np.zeros((len(rows) + -len(rows) % _TILE_ROWS, bitsets.shape[1]), np.uint32)
        tiled[: len(rows)] = bitsets[rows]
        self._tiles = tiled.reshape(-1, _TILE_ROWS, bitsets.shape[1]).transpose(0, 2, 1).copy()
        self._rows, self._fallback = rows, cache(fallback)

    def propose(self, queries: Rows, lists: CandidateLists) -> None:
        bitsets = as_bitsets(queries.numbers)
        if bitsets is None:
            self._fallback().propose(queries, lists)
        else:
            counts, floats = np.empty(_TILE_ROWS, np.int32), np.empty(_TILE_ROWS, np.float32)
            _compare(bitsets, self._tiles, self._rows, counts, floats, lists)


def as_bitsets(numbers: Floats) -> Bits | None:
    """(rows, columns) of 0 and 1 as (rows, 32-bit words); None if any other value occurs."""
    bitsets = np.empty((len(numbers), -(-numbers.shape[1] // 32)), np.uint32)
    return bitsets if _pack(numbers, bitsets) else None


@borrowing_kernel
def _pack(numbers: Floats, bitsets: Bits) -> bool:
    for row in range(len(numbers)):
        for word in range(bitsets.shape[1]):
            values, bits, others = numbers[row, 32 * word : 32 * word + 32], 0, 0
            for bit in range(len(values)):
                bits |= (values[bit] == 1) << bit
                others += (values[bit] != 1) & (values[bit] != 0)
            if others:
                return False
            bitsets[row, word] = bits
    return True


@borrowing_kernel
def _compare(
    queries: Bits, tiles: Bits, rows: Codes, counts: Codes, floats: Floats32, lists: CandidateLists
) -> None:
    """`tiles` is (tiles, words, rows in a tile), so that one instruction compares many rows."""
    for query in range(len(queries)):
        candidates.reset(lists, query, 0.0)
        for tile in range(len(tiles)):
            for lane in range(len(counts)):
                counts[lane] = 0
            for word in range(queries.shape[1]):
                bits, others = queries[query, word], tiles[tile, word]
                for lane in range(len(counts)):
                    counts[lane] += count_bits(np.uint32(bits ^ others[lane]))
            for lane in range(len(counts)):
                floats[lane] = counts[lane]
            for block in range(_TILE_ROWS // SIMD_WIDTH):
                mask = mask_within(floats, block, np.float32(lists.bounds[query, LIMIT]))
                while mask:
                    lane = block * SIMD_WIDTH + lowest_bit(mask)
                    mask &= mask - 1
                    point = tile * _TILE_ROWS + lane
                    if point < len(rows) and counts[lane] <= lists.bounds[query, LIMIT]:
                        candidates.push(lists, query, rows[point], float(counts[lane]), EXACT)
        candidates.finish(lists, query)
