"""Unicode normalisation, case folding and character classes, for the tokeniser."""

import sys
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Indices
from models.core.compute.kernel import kernel

CodePoints = NDArray[np.uint32]

SEPARATOR, LETTER, UNSPACED, SYMBOL, MARK = range(5)
"""Character classes. `UNSPACED` is a letter of a script with no spaces between its words."""
SPACE = ord(" ")

_KIND_OF_CATEGORY = {
    **dict.fromkeys(["Lu", "Ll", "Lt", "Lm", "Lo", "Nd", "Nl", "No", "Pc"], LETTER),
    **dict.fromkeys(["Sc", "So"], SYMBOL),
    **dict.fromkeys(["Mn", "Mc", "Me"], MARK),
}
_UNSPACED_LETTERS = [
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1100, 0x115F),  # The consonants that begin Korean syllables
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x1AAF),  # Tai scripts
    (0x3005, 0xA4CF),  # Kana, Bopomofo, Han, Yi
    (0xF900, 0xFAFF),  # More Han
]
_KOREAN_SYLLABLE_ENDINGS = slice(0x1160, 0x1200)
_HAN_PLANES = slice(0x20000, 0x40000)

# Soft hyphens, joiners, direction marks and variation selectors change only how a word looks.
_INVISIBLE = [0xAD, *range(0x200C, 0x2010), 0x2060, *range(0xFE00, 0xFE10), 0xFEFF]
# Turkish pairs I with ı and İ with i, so the four can only match as one letter.
_I, _DOTLESS_I, _DOT_ABOVE = map(ord, "iı\u0307")
_DROPPED = -1
_WORDS_COMPOSED_TOGETHER = 64


class Characters(NamedTuple):
    """Lookup tables, indexed by code point."""

    kinds: NDArray[np.uint8]
    folds: Codes
    """(code points, 2): the lower case, which may be two letters (ß is ss); 0 for no change."""


@cache
def characters() -> Characters:
    listed = "".join(map(chr, range(_HAN_PLANES.start)))
    kinds = np.zeros(sys.maxunicode + 1, np.uint8)
    kinds[: len(listed)] = [
        *map(_KIND_OF_CATEGORY.get, map(unicodedata.category, listed), repeat(SEPARATOR))
    ]
    for first, last in _UNSPACED_LETTERS:
        block = kinds[first : last + 1]
        block[block == LETTER] = UNSPACED
    kinds[_KOREAN_SYLLABLE_ENDINGS] = MARK
    kinds[_HAN_PLANES] = UNSPACED

    folds = np.zeros((len(kinds), 2), np.int32)
    for character in listed:
        lower = character.casefold()
        if lower != character and unicodedata.is_normalized("NFKD", character):
            folds[ord(character), : len(lower)] = [*map(ord, lower)]
    folds[_INVISIBLE, 0], folds[_DOTLESS_I, 0] = _DROPPED, _I
    return Characters(kinds, folds)


@kernel
def _fold(points: CodePoints, bounds: Indices, folds: Codes, folded: CodePoints) -> int:
    """Case-folds `points` into `folded`, updates `bounds` to match, and returns the new length."""
    start, size = 0, 0
    for text in range(1, len(bounds)):
        previous = 0
        for at in range(start, bounds[text]):
            point = points[np.uint64(at)]
            first, second = folds[point, 0], folds[point, 1]
            if first != _DROPPED and (point != _DOT_ABOVE or previous != _I):
                previous = first if first else point
                folded[np.uint64(size)], folded[np.uint64(size + 1)] = previous, second
                size += 1 + (second != 0)
        start, bounds[text] = bounds[text], size
    return size


def code_points(texts: Sequence[str | None]) -> tuple[CodePoints, Indices]:
    """The texts' code points end to end, and the offsets that bound each text, (texts + 1,).

    They are case-folded and in NFKD, which is many times quicker to compute than NFKC.
    """
    decomposed = [unicodedata.normalize("NFKD", text or "") for text in texts]
    points = np.array(["".join(decomposed)]).view(np.uint32)
    bounds = np.fromiter(accumulate(map(len, decomposed), initial=0), np.int64, len(texts) + 1)
    folded = np.empty(2 * len(points), np.uint32)
    return folded[: _fold(points, bounds, characters().folds, folded)], bounds


def composed(joined: CodePoints) -> str:
    """Decodes words that each end in a space to a string in NFC, the form that people type."""
    text = str(joined.data, "utf-32")
    # A few at a time, since a piece that needs no change is ten times quicker.
    cuts = np.flatnonzero(joined == SPACE)[::_WORDS_COMPOSED_TOGETHER].tolist()
    pieces = (text[start:end] for start, end in pairwise([0, *cuts, len(text)]))
    return "".join(unicodedata.normalize("NFC", piece) for piece in pieces)
