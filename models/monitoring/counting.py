"""Adds rows and their answers to the bins of a profile. It runs in every prediction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import kernel, reordering_kernel
from models.core.contract import Model, Predictions
from models.core.data.encoding import Encoding, Rows, Unseen
from models.core.problems import damaged_model
from models.monitoring.profile import (
    FIRST_BIN,
    FIRST_LEVEL,
    MAX_EDGES,
    MISSING,
    OTHER,
    SUM,
    UNSEEN,
    Series,
    TrainingProfile,
)

_ANSWERS = -1
_BLOCK_ROWS = 256
_FARTHEST = 1e6
"""Scaled values are clipped to this, so that one huge value does not swamp a sum."""
_BINNING = np.dtype(
    [
        *((name, "i8") for name in ("series", "column")),
        *((name, "f8") for name in ("origin", "scale", "low", "high")),
        ("edges", "f8", MAX_EDGES),
    ]
)


class Outliers(NamedTuple):
    """The rows in which a feature lies far outside its training range."""

    feature: str
    rows: Indices
    values: list[float]


class FarDates(Outliers):
    """The outliers of a date feature. The values are seconds since 1970."""


class FarCounts(Outliers):
    """The outliers of a count of time, such as a week's number."""


class RowCounter:
    """A profile's bins, packed into arrays for the kernels."""

    def __init__(self, profile: TrainingProfile, encoding: Encoding) -> None:
        self.profile = profile
        places = [*enumerate(profile.series)]
        sizes = {"category": len(encoding.levels), "text": len(encoding.vocabularies)}
        if any(
            s.column is not None and s.column >= sizes.get(s.kind, len(encoding.number_features))
            for s in profile.series
        ) or any(s.column is None and s.kind == "text" for s in profile.series):
            raise damaged_model("its profile names a feature that it does not have")
        numbers = [(i, s) for i, s in places if s.kind in ("number", "presence")]
        self._numbers = _binnings(numbers)
        self._texts = _binnings([(i, s) for i, s in places if s.kind == "text"])
        self._ranged = [s for _, s in numbers if s.usual_range and s.column is not None]
        self._ranged_columns = np.array([s.column for s in self._ranged], np.int64)
        self._lows, self._highs = np.array([s.usual_range for s in self._ranged]).reshape(-1, 2).T
        self._dates = {feature.name for feature in encoding.inputs if feature.type == "date"}
        self._word_starts = np.array(encoding.word_starts)
        categories = [(i, s) for i, s in places if s.kind == "category"]
        self._category_series = {s.name: i for i, s in categories if s.column is not None}
        spans, slots = [], [np.empty(0, np.int32)]
        start = 0
        for place, series in categories:
            # From code -1 up to the first code past those with a bin, which stands for the rest.
            known = encoding.level_counts[series.column] if series.column is not None else 1 << 20
            if max(series.codes, default=-1) >= known:
                raise damaged_model("its profile names a category that it does not have")
            slots.append(np.full(max(series.codes, default=-1) + 3, OTHER, np.int32))
            slots[-1][[0, *(code + 1 for code in series.codes)]] = [
                MISSING,
                *range(FIRST_LEVEL, FIRST_LEVEL + len(series.codes)),
            ]
            column = _ANSWERS if series.column is None else series.column
            spans.append((place, column, start, start + len(slots[-1]) - 1))
            start += len(slots[-1])
        self._categories = np.array(spans, np.int64).reshape(-1, 4)
        self._slots = np.concatenate(slots)

    def add(
        self,
        counts: Floats,
        rows: Rows,
        answers: Predictions,
        unseen: Sequence[Unseen] = (),
        word_totals: Indices | None = None,
    ) -> list[Outliers]:
        """`word_totals` (texts, rows) are the words of each text, known or not."""
        outlier_count = _count(
            self._numbers,
            self._categories,
            self._slots,
            rows.numbers,
            rows.categories,
            *answers,
            counts,
        )
        if word_totals is not None:
            _count_texts(self._texts, self._word_starts, *rows.words, word_totals, counts)
        for found in unseen:
            if (series := self._category_series.get(found.feature)) is not None:
                counts[series, [MISSING, UNSEEN]] += -len(found.rows), len(found.rows)
        return self._outliers(rows.numbers) if outlier_count else []

    def _outliers(self, numbers: Floats) -> list[Outliers]:
        values = numbers.take(self._ranged_columns, 1)
        is_far = (values < self._lows) | (values > self._highs)
        outliers = []
        for place in is_far.any(0).nonzero()[0].tolist():
            series, (rows,) = self._ranged[place], is_far[:, place].nonzero()
            time_kind = FarDates if series.name in self._dates else FarCounts
            kind = time_kind if series.kind == "presence" else Outliers
            outliers.append(kind(series.name, rows, values[:, place][rows].tolist()))
        return outliers


def count_prediction(model: Model, rows: Rows) -> None:
    """Reaches the kernels, so that they are compiled before a user waits for them."""
    counter = RowCounter(TrainingProfile(), model.encoding)
    no_texts = np.zeros((0, rows.size), np.int64)
    counter.add(counter.profile.empty_counts(), rows, model.predict(rows), (), no_texts)


def _binnings(places: Sequence[tuple[int, Series]]) -> NDArray[Any]:
    records = [
        (
            place,
            _ANSWERS if series.column is None else series.column,
            series.origin,
            series.scale,
            *(series.usual_range or (-np.inf, np.inf)),
            series.edges + [np.inf] * (MAX_EDGES - len(series.edges)),
        )
        for place, series in places
    ]
    return np.array(records, _BINNING)


@reordering_kernel
def _add_values(binning: Any, values: Floats, counts: Floats) -> int:
    """Returns the number of outliers. Each loop runs along the values, so that it vectorises."""
    series, low, high = binning["series"], binning["low"], binning["high"]
    factor, origin = 1 / binning["scale"], binning["origin"]
    left, outliers, total = 0, 0, 0.0
    for place in range(len(values)):
        value = values[place]
        left += value == value
        outliers += (value < low) | (value > high)
        scaled = max(-_FARTHEST, min((value - origin) * factor, _FARTHEST))
        total += scaled if value == value else 0.0
    counts[series, MISSING] += len(values) - left
    counts[series, SUM] += total
    for slot in range(MAX_EDGES):
        edge, above = binning["edges"][slot], 0
        for place in range(len(values) if left else 0):
            above += values[place] > edge
        counts[series, FIRST_BIN + slot] += left - above
        left = above
    counts[series, FIRST_BIN + MAX_EDGES] += left
    return outliers


@kernel
def _count(
    binnings: NDArray[Any],
    spans: Indices,
    slots: Codes,
    numbers: Floats,
    categories: Codes,
    labels: Codes,
    scores: Floats,
    counts: Floats,
) -> int:
    """Counts the numbers, categories and answers, and returns the number of outliers.

    `spans` has a row for each category: its series, column, and first and last place in `slots`.
    """
    outliers, block = 0, np.empty(min(len(labels), _BLOCK_ROWS))
    for start in range(0, len(labels), _BLOCK_ROWS):
        values = block[: len(labels) - start]
        for binning in binnings:
            is_answers = binning["column"] == _ANSWERS
            source, column = (scores, 0) if is_answers else (numbers, binning["column"])
            for place in range(len(values)):
                values[place] = source[np.uint64(start + place), np.uint64(column)]
            outliers += _add_values(binning, values, counts)
    for row in range(len(labels)):
        for span in range(len(spans)):
            column = spans[span, 1]
            code = labels[row] if column == _ANSWERS else categories[row, np.uint64(column)]
            counts[spans[span, 0], slots[min(spans[span, 2] + code + 1, spans[span, 3])]] += 1
    counts[-1, 0] += len(labels)
    return outliers


@kernel
def _count_texts(
    binnings: NDArray[Any],
    word_starts: Indices,
    starts: Indices,
    words: Codes,
    occurrences: Floats,
    totals: Indices,
    counts: Floats,
) -> None:
    """Counts each text by its share of unknown words. An empty text counts as missing."""
    shares = np.empty(len(starts) - 1)
    for binning in binnings:
        text = binning["column"]
        for row in range(len(starts) - 1):
            known = 0.0
            for entry in range(starts[row], starts[row + 1]):
                if word_starts[text] <= words[entry] < word_starts[text + 1]:
                    known += occurrences[entry]
            total = totals[text, row]
            shares[row] = 1 - known / total if total else np.nan
        _add_values(binning, shares, counts)
