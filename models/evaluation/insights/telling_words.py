"""The words of a text that move a model's answer most, whatever its algorithm.

The training rows propose common words that go with each answer. Each is then added to some texts,
and kept only if the model's answer moves that way: its partial dependence on the word.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from models.core.arrays import Floats, Indices, Mask
from models.core.contract import Model, Training
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import label_text
from models.core.data.sparse import Sparse, row_of_each_value, take_rows
from models.core.splits import thinned

_MAX_CLASSES = 6
_PROPOSED_WORDS, _KEPT_WORDS = 24, 10
_MIN_ROWS_OF_A_WORD = 2
_COUNTED_ROWS = 10_000
_MIN_TEXTS, _MAX_TEXTS = 4, 24
_MICROSECONDS_TO_SPEND = 50_000
_LEAST_IMPORTANCE = 0.01
_LEAST_STRENGTH = 0.02
_ROUNDING_ERROR = 1e-9


class TellingWord(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    feature: str
    word: str
    strength: float = Field(ge=0, le=1)
    """How far it moves the answer, as a share of what the first word of its list does."""


def telling_words(
    model: Model, training: Training, importance: Sequence[float]
) -> dict[str, list[TellingWord]]:
    """For each of the largest classes, or for a "higher" and a "lower" number; strongest first."""
    encoding = training.encoding
    shares = dict(zip(encoding.inputs, importance, strict=True))
    matters = [shares[feature] >= _LEAST_IMPORTANCE for feature in encoding.text_features]
    if not len(training.truth) or not any(matters):
        return {}
    is_eligible = np.repeat(matters, np.diff(encoding.word_starts))
    counted = thinned(np.arange(training.rows.size), _COUNTED_ROWS)
    words, truth = take_rows(training.rows.words, counted), training.truth[counted]

    directions = _directions(training)
    affordable = _MICROSECONDS_TO_SPEND / (model.microseconds_per_row * _PROPOSED_WORDS)
    count = int(np.clip(affordable / len(directions), _MIN_TEXTS, _MAX_TEXTS))
    by_answer = counted[np.argsort(truth, kind="stable")]
    texts = _halved(training.rows.take(thinned(by_answer, count)))
    before, found = model.predict(texts).scores.mean(0), {}
    for name, (score, sign) in directions.items():
        wanted = (truth == score).astype(float) if training.classes else sign * truth
        if len(proposed := _associated_words(words, wanted, is_eligible)):
            after = model.predict(_with_each_word(texts, proposed)).scores[:, score]
            rises = sign * (after.reshape(-1, texts.size).mean(1) - before[score])
            moves = rises > _ROUNDING_ERROR * abs(before[score])
            found[name] = _strongest(encoding, proposed[moves], rises[moves])
    return {name: kept for name, kept in found.items() if kept}


def _directions(training: Training) -> dict[str, tuple[int, int]]:
    """The ways in which an answer can move: a column of the scores, and 1 for up or -1 for down."""
    if not training.classes:
        return {"higher": (0, 1), "lower": (0, -1)}
    largest = np.argsort(-np.bincount(training.labels), kind="stable")[:_MAX_CLASSES].tolist()
    return {label_text(training.classes[code]): (code, 1) for code in sorted(largest)}


def _associated_words(words: Sparse, wanted: Floats, is_eligible: Mask) -> Indices:
    """Those whose presence correlates best with `wanted`, which has a value for each row."""
    holders = np.bincount(words.columns, minlength=len(is_eligible))
    centred = (wanted - wanted.mean())[row_of_each_value(words)]
    excess = np.bincount(words.columns, centred, len(is_eligible))
    is_candidate = is_eligible & (holders >= _MIN_ROWS_OF_A_WORD) & (holders < len(wanted))
    columns = np.flatnonzero(is_candidate & (excess > 0))
    correlations = excess[columns] / np.sqrt(holders[columns] * (len(wanted) - holders[columns]))
    return columns[np.argsort(-correlations, kind="stable")[:_PROPOSED_WORDS]]


def _halved(rows: Rows) -> Rows:
    """With every second word. A model may be too sure of a whole training text to be moved."""
    starts, columns, counts = rows.words
    return rows._replace(words=Sparse((starts + 1) // 2, columns[::2].copy(), counts[::2].copy()))


def _with_each_word(texts: Rows, added: Indices) -> Rows:
    """All the texts with the first word added, then all with the second, and so on."""
    rows = texts.take(np.tile(np.arange(texts.size), len(added)))
    owners = np.concatenate((row_of_each_value(rows.words), np.arange(rows.size)))
    columns = np.concatenate((rows.words.columns, added.repeat(texts.size)))
    width = columns.max() + 1
    cells, places = np.unique(owners * width + columns, return_inverse=True)
    counts = np.bincount(places, np.concatenate((rows.words.values, np.ones(rows.size))))
    starts = np.searchsorted(cells, np.arange(rows.size + 1) * width)
    return rows._replace(
        words=Sparse(starts, (cells % width).astype(np.int32), counts.astype(float))
    )


def _strongest(encoding: Encoding, columns: Indices, rises: Floats) -> list[TellingWord]:
    found = []
    for place in np.argsort(-rises, kind="stable")[:_KEPT_WORDS]:
        feature, word = encoding.word(int(columns[place]))
        strength = float(rises[place] / rises.max())
        found.append(TellingWord(feature=feature.name, word=word, strength=strength))
    return [each for each in found if each.strength >= _LEAST_STRENGTH]
