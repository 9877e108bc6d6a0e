import random
import re
import sys
import unicodedata
from collections import Counter

import numpy as np
import pytest

from models.core.data import vocabulary as text
from models.core.data.vocabulary import Vocabulary


def bags(vocabulary, counts):
    return [
        {vocabulary.words[counts.columns[i]]: counts.values[i] for i in range(start, end)}
        for start, end in zip(counts.starts, counts.starts[1:], strict=False)
    ]


def words_of(cell):
    return bags(*Vocabulary.learn([cell]))[0]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Win £500, win NOW_or never!", "win win £ 500 now_or never"),
        ("很好吃，快", "很 好 吃 快 很好 好吃"),
        ("iPhone很好5元", "iphone 很 好 很好 5 元"),
        ("パンが", "パ ン が パン ンが"),
        ("ไม่ดี", "ไ ม่ ดี ไม่ ม่ดี"),
        ("ດີຫຼາຍ", "ດີ ຫຼ າ ຍ ດີຫຼ ຫຼາ າຍ"),
        ("ល្អ", "ល្ អ ល្អ"),
        ("မာန", "မာ န မာန"),
        ("맛있다 또", "맛 있 다 또 맛있 있다"),
        ("𠮷野", "𠮷 野 𠮷野"),
        ("हिन्दी अच्छी है।", "हिन्दी अच्छी है"),
        ("good👍👍 ❤️", "good 👍 👍 ❤"),
        ("co\u00adoperate a\u200bb", "cooperate a b"),
        ("a\0b \ud800c \u0301d", "a b c d"),
        ("... !", ""),
        (None, ""),
    ],
)
def test_words_of_each_script(cell, expected):
    assert words_of(cell) == Counter(expected.split())


@pytest.mark.parametrize("cell", ["Crème brûlée", "Straße", "οδός", "ışık iyi", "がパ", "한국어"])
def test_case_and_unicode_form_do_not_matter(cell):
    for form in ("NFC", "NFD", "NFKC", "NFKD"):
        for cased in (cell.upper(), cell.lower(), cell.title()):
            assert words_of(unicodedata.normalize(form, cased)) == words_of(cell)


def test_wide_narrow_and_dotted_letters_match_the_plain_ones():
    assert words_of("ＡＢ１ ﾊﾟﾝ ﬁn İyi") == words_of("ab1 パン fin iyi")


@pytest.mark.parametrize("seed", range(3))
def test_counts_match_a_regular_expression_in_any_order_and_chunking(seed, monkeypatch):
    draw = random.Random(seed)
    cells = ["".join(draw.choices("abAé1  ,", k=draw.randrange(40))) for _ in range(300)]
    monkeypatch.setattr(text, "_CHUNK_CHARACTERS", 10 ** (seed + 2))
    vocabulary, counts = Vocabulary.learn(cells)
    assert bags(vocabulary, counts) == [Counter(re.findall(r"\w+", c.lower())) for c in cells]
    assert all(list(bag) == sorted(bag) for bag in bags(vocabulary, counts))
    assert Vocabulary.learn(cells[::-1])[0].words == vocabulary.words
    np.testing.assert_equal(vocabulary.count(cells), counts)


def test_words_are_composed_and_sorted_however_alike_they_begin():
    draw = random.Random(0)
    stems = ["", "interna", "internat", "international", "привет"]
    words = [draw.choice(stems) + "".join(draw.choices("aezéя", k=n % 4 + 1)) for n in range(900)]
    vocabulary, counts = Vocabulary.learn(words)
    assert vocabulary.words == sorted(set(words))
    assert [vocabulary.words[column] for column in counts.columns] == words


def test_a_vocabulary_rebuilt_from_its_words_counts_alike():
    assigned = [c for c in map(chr, range(sys.maxunicode)) if unicodedata.category(c)[0] != "C"]
    draw = random.Random(0)
    marks = ["", "", "\u0301", "\u0307", "\u0323"]
    cells = [draw.choice("iIk") + c + "".join(draw.choices(marks, k=2)) for c in assigned]
    vocabulary, counts = Vocabulary.learn(cells)
    assert len(set(vocabulary.words)) == len(vocabulary)
    np.testing.assert_equal(Vocabulary(vocabulary.words).count(cells), counts)


def test_unknown_and_dropped_words_are_not_counted():
    vocabulary = Vocabulary.learn(["a b c"])[0].keep(np.array([True, False, True]))
    counts = vocabulary.count(["x c b a c y", "x", None, "a"])
    assert bags(vocabulary, counts) == [{"a": 1, "c": 2}, {}, {}, {"a": 1}]


def test_no_texts_and_no_words():
    vocabulary, counts = Vocabulary.learn([])
    assert (len(vocabulary), counts.starts.tolist()) == (0, [0])
    assert vocabulary.count(["word"]).starts.tolist() == [0, 0]


def test_odd_words_from_a_model_file_keep_their_columns():
    vocabulary = Vocabulary(["", "two words", "a", "a", "b"])
    assert vocabulary.count(["b a two"]).columns.tolist() == [2, 4]
