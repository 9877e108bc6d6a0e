"""Tokenises texts and counts their tokens, on arrays of code points rather than strings."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import kernel
from models.core.data.characters import (
    LETTER,
    MARK,
    SEPARATOR,
    SPACE,
    UNSPACED,
    CodePoints,
    characters,
    code_points,
    composed,
)
from models.core.data.sparse import Sparse

_PREFIX = np.dtype(">u8")
_ROW_SHIFT = 32
# A secret hash key, so that no text can be crafted to collide. No result depends on it.
_MULTIPLIER = np.uint64(secrets.randbits(64) | 1)


class Tokens(NamedTuple):
    points: CodePoints
    spans: Indices
    """(tokens, 2): where each begins and ends in `points`."""

    @staticmethod
    def of_words(words: Sequence[str]) -> "Tokens":
        points, bounds = code_points(words)
        return Tokens(points, np.column_stack((bounds[:-1], bounds[1:])))

    @staticmethod
    def of_joined(points: CodePoints) -> "Tokens":
        ends = np.flatnonzero(points == SPACE)
        return Tokens(points, np.column_stack((np.append(0, ends + 1)[:-1], ends)))

    def take(self, tokens: Indices) -> "Tokens":
        return Tokens(self.points, self.spans.take(tokens, axis=0))

    def joined(self) -> CodePoints:
        """The tokens end to end, with a space after each."""
        lengths = self.spans[:, 1] - self.spans[:, 0] + 1
        ends = np.cumsum(lengths)
        sources = np.repeat(self.spans[:, 1] + 1 - ends, lengths) + np.arange(lengths.sum())
        listed: CodePoints = self.points.take(sources, mode="clip")
        listed[ends - 1] = SPACE
        return listed


def sorted_words(joined: CodePoints) -> tuple[list[str], Indices]:
    """Sorts the output of `Tokens.joined`. Returns the words, and the old position of each."""
    encoded = np.frombuffer(composed(joined).encode() + bytes(_PREFIX.itemsize), np.uint8)
    tokens = Tokens.of_joined(encoded.astype(np.uint32))

    def words(chosen: Indices) -> list[str]:
        listed = tokens.take(chosen).joined()[:-1].astype(np.uint8)
        return str(listed.data, "utf-8").split(" ") if len(chosen) else []

    # UTF-8 sorts as its text does, and a space before any character of a word. So the eight
    # bytes at which each word begins leave Python's sort only the words that begin alike.
    prefixes = sliding_window_view(encoded, _PREFIX.itemsize).view(_PREFIX)[tokens.spans[:, 0], 0]
    order = np.argsort(prefixes)
    alike = np.diff(prefixes[order]) == 0
    places = np.flatnonzero(np.append(alike, False) | np.append(False, alike))
    tied = order[places]
    order[places] = tied[sorted(range(len(tied)), key=words(tied).__getitem__)]
    return words(order), order


@kernel
def _split(
    points: CodePoints, bounds: Indices, kinds: NDArray[np.uint8], spans: Indices, starts: Indices
) -> int:
    count = 0
    for text in range(len(bounds) - 1):
        starts[text] = count
        at, end, previous = bounds[text], bounds[text + 1], -1
        while at < end:
            first, kind = at, kinds[points[np.uint64(at)]]
            at += 1
            if kind in (SEPARATOR, MARK):
                previous = -1
                continue
            while at < end:
                following = kinds[points[np.uint64(at)]]
                if following != MARK and (following != LETTER or kind != LETTER):
                    break
                at += 1
            spans[count, 0], spans[count, 1] = first, at
            count += 1
            if kind == UNSPACED and previous >= 0:
                spans[count, 0], spans[count, 1] = previous, at
                count += 1
            previous = first if kind == UNSPACED else -1
    starts[len(bounds) - 1] = count
    return count


def tokenize(texts: Sequence[str | None]) -> tuple[Tokens, Indices]:
    """The tokens of all the texts, and the offsets that bound each text's tokens, (texts + 1,).

    A token is a run of letters and digits, or one symbol. In scripts that are written without
    spaces it is each character and each pair of neighbours. Marks stay with their character.
    """
    points, bounds = code_points(texts)
    spans, starts = np.empty((2 * len(points), 2), np.int64), np.empty(len(bounds), np.int64)
    count = _split(points, bounds, characters().kinds, spans, starts)
    return Tokens(points, spans[:count]), starts


@kernel
def _probe(
    points: CodePoints,
    spans: Indices,
    known_points: CodePoints,
    known_spans: Indices,
    slots: Codes,
    multiplier: np.uint64,
    adding: bool,
    found: Codes,
) -> None:
    """Linear probing: `found` gets each token's known position, or -1. `adding` inserts it."""
    last_slot = len(slots) - 1
    for token in range(len(spans)):
        first, length = spans[token, 0], spans[token, 1] - spans[token, 0]
        digest = multiplier
        for at in range(first, first + length):
            digest = (digest ^ (digest >> np.uint64(29)) ^ points[np.uint64(at)]) * multiplier
        slot = int(np.int64((digest ^ (digest >> np.uint64(29))) * multiplier >> np.uint64(32)))
        while True:
            slot &= last_slot
            known = slots[slot]
            if known < 0:
                if adding:
                    known = slots[slot] = token
                break
            other = known_spans[known, 0]
            if known_spans[known, 1] - other == length:
                same = 0
                while same < length and points[first + same] == known_points[other + same]:
                    same += 1
                if same == length:
                    break
            slot += 1
        found[token] = known


class TokenIndex:
    """A hash table of tokens."""

    def __init__(self, known: Tokens) -> None:
        self._known = known
        self._slots = np.full(2 << len(known.spans).bit_length(), -1, np.int32)
        self._firsts = np.empty(len(known.spans), np.int32)
        _probe(*known, *known, self._slots, _MULTIPLIER, True, self._firsts)

    def find(self, tokens: Tokens) -> Codes:
        """Each token's position among the known ones, or -1."""
        found = np.empty(len(tokens.spans), np.int32)
        _probe(*tokens, *self._known, self._slots, _MULTIPLIER, False, found)
        return found

    def distinct(self) -> tuple[Tokens, Codes]:
        """Each known spelling once, and each known token's position among those."""
        firsts = np.flatnonzero(self._firsts == np.arange(len(self._firsts), dtype=np.int32))
        positions = np.empty(len(self._firsts), np.int32)
        positions[firsts] = np.arange(len(firsts))
        return self._known.take(firsts), positions.take(self._firsts)


@kernel
def _sort_keys(columns: Codes, starts: Indices, keys: Indices) -> None:
    for row in range(len(starts) - 1):
        for token in range(starts[row], starts[row + 1]):
            keys[token] = (row << _ROW_SHIFT) + columns[token] + 1


@kernel
def _count_runs(
    keys: Indices, starts: Indices, new_starts: Indices, columns: Codes, counts: Floats
) -> int:
    size = 0
    for row in range(len(starts) - 1):
        new_starts[row] = size
        previous = -1
        for token in range(starts[row], starts[row + 1]):
            column = keys[token] - (row << _ROW_SHIFT) - 1
            if column != previous:
                columns[size], counts[size], previous = column, 1, column
                size += 1
            elif column >= 0:
                counts[size - 1] += 1
    new_starts[len(starts) - 1] = size
    return size


def count_tokens(columns: Codes, starts: Indices) -> Sparse:
    """Counts as (texts, words), from each token's word (-1 is skipped) and `tokenize`'s offsets."""
    size = len(columns)
    keys, new_starts = np.empty(size, np.int64), np.empty(len(starts), np.int64)
    _sort_keys(columns, starts, keys)
    keys.sort()
    distinct, counts = np.empty(size, np.int32), np.empty(size)
    size = _count_runs(keys, starts, new_starts, distinct, counts)
    return Sparse(new_starts, distinct[:size], counts[:size])
