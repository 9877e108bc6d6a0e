"""Streaming statistics of a column, in memory that hardly grows with its length."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.datasets.description import Profile
from app.datasets.inference.cells import Cells, ParsedNumbers, StringCells, few_unparsed, trimmed
from models.core.arrays import Floats, Indices

_SAMPLE_VALUES = 10_000
_COUNTED_VALUES = 20_000
_WORD_SAMPLE = 200
_EXAMPLES = 5
_PERCENTAGES = np.array([5, 25, 50, 75, 95])
# Scripts without spaces count a word for every few letters.
_WORD = re.compile(r"[ぁ-ヿ一-鿿]{1,3}[0-9]*|[ก-๛]{1,6}|[^\sぁ-ヿ一-鿿ก-๛]+")


class NumberStats:
    """Counts, range and a sample of a column that is parsed as numbers, or as dates."""

    def __init__(self) -> None:
        self.count = 0
        self.unparsed = 0
        self.examples: list[tuple[int, str]] = []
        """The first unparsed cells, each with its line."""
        self.low, self.high = np.inf, -np.inf
        self.whole = True
        self._sample: Floats = np.empty(0)
        self._stride = 1

    def add(self, parsed: ParsedNumbers, cells: Cells, lines: Sequence[int]) -> int:
        """Returns how many of the cells hold a value."""
        self.unparsed += len(parsed.unparsed)
        if isinstance(cells, StringCells):
            for row in parsed.unparsed[: _EXAMPLES - len(self.examples)].tolist():
                self.examples.append((lines[row], cells.cell(row).strip()))
        values = parsed.values
        if np.isnan(low := values.min()):
            values = values[~np.isnan(values)]
            low = values.min(initial=np.inf)
        self.count += len(values)
        self.low = min(self.low, float(low))
        self.high = max(self.high, float(values.max(initial=-np.inf)))
        self.whole = self.whole and bool((values == np.rint(values)).all())
        self._sample = np.append(self._sample, values[stratified_rows(self._stride, len(values))])
        while len(self._sample) > _SAMPLE_VALUES:
            self._sample = self._sample[stratified_rows(2, len(self._sample))]
            self._stride *= 2
        return len(values)

    def is_parsed(self, rows: int) -> bool:
        return few_unparsed(self.unparsed, self.count, rows)

    def is_mostly_parsed(self) -> bool:
        return 0 < self.unparsed <= self.count

    def are_distinct_integers(self, rows: int) -> bool:
        """Whether every row has an integer of its own, as far as the range and the sample show."""
        has_room = self.whole and self.count == rows <= self.high - self.low + 1
        return has_room and len(np.unique(self._sample)) == len(self._sample)

    def is_evenly_spaced(self) -> bool:
        return bool(np.ptp(np.diff(np.sort(self._sample))) == 0)

    def profile(self, show: Callable[[float], int | float | str]) -> Profile:
        sample = np.sort(self._sample) if len(self._sample) else np.array([self.low])
        size = len(sample)
        starts = np.concatenate(([True], sample[1:] != sample[:-1], [True]))
        seen, once = int(starts.sum()) - 1, int((starts[1:] & starts[:-1]).sum())
        quantiles = sample[(size - 1) * _PERCENTAGES // 100].tolist()
        return Profile(
            # Haas and Stokes' estimate, which is exact when the sample is the whole column.
            distinct=round(size * seen / (size - once + once * size / self.count)),
            min=show(self.low),
            max=show(self.high),
            quantiles=dict(zip(map(str, _PERCENTAGES), map(show, quantiles), strict=True)),
        )


@lru_cache(maxsize=16)
def stratified_rows(stride: int, size: int) -> Indices:
    """A stratified sample: one random row in each `stride`, so periodic data cannot bias it."""
    starts = np.arange(0, size, stride)
    rows = starts + np.random.default_rng(size).integers(stride, size=len(starts))
    return rows[rows < size]


class StringStats:
    """Value counts of a column that is read as categories or texts."""

    def __init__(self, missing: Sequence[str]) -> None:
        self.count = 0
        self.counts: Counter[str] = Counter()
        """Exact while there are few values; after that, the commonest of each part."""
        self.missing: Counter[str] = Counter()
        self.all_codes = True
        """Whether every value is printable ASCII with no space, as an id would be."""
        self._markers = ["", *missing]
        self._is_complete = True
        self._hashes: list[pl.Series] = []

    def add(self, cells: StringCells) -> tuple[pl.Series, Indices]:
        """Count the cells. Returns the values that are not missing, and their counts."""
        values, counts = trimmed(cells.values).fill_null(""), np.bincount(cells.indices)
        is_missing = values.is_in(self._markers).to_numpy()
        if is_missing.any():
            _count(self.missing, values.filter(is_missing), counts[is_missing])
            values, counts = values.filter(~is_missing), counts[~is_missing]
        self.count += int(counts.sum())
        if len(self.counts) + len(values) > _COUNTED_VALUES or not self._is_complete:
            # Only from here on does it matter that a value may be listed more than once.
            values, counts = _merged(values, counts)
        if self._is_complete and len(self.counts) + len(values) <= _COUNTED_VALUES:
            _count(self.counts, values, counts)
        else:
            self._add_many(values, counts)
        self.all_codes = self.all_codes and values.str.contains("^[!-~]+$").all()
        return values, counts

    def _add_many(self, values: pl.Series, counts: Indices) -> None:
        """With too many values to count, keep only their hashes and the commonest."""
        if self._is_complete:
            self._hashes.append(pl.Series(list(self.counts), dtype=pl.String).hash())
            self._is_complete = False
        self._hashes.append(values.hash())
        commonest = np.argsort(-counts, kind="stable")[:_WORD_SAMPLE]
        _count(self.counts, values.gather(commonest), counts[commonest])

    def distinct(self) -> int:
        if self._is_complete:
            return len(self.counts)
        return len(_run_starts(np.sort(pl.concat(self._hashes).to_numpy())))

    def mean_words(self) -> float:
        if self.all_codes or not self.counts:
            return 1
        values = sorted(self.counts)[:: len(self.counts) // _WORD_SAMPLE + 1]
        words = sum(len(_WORD.findall(value[:500])) * self.counts[value] for value in values)
        return words / sum(self.counts[value] for value in values)


def _merged(values: pl.Series, counts: Indices) -> tuple[pl.Series, Indices]:
    """Sum the counts of equal values. Sorting hashes is quicker than grouping strings."""
    hashes = values.hash().to_numpy()
    order = hashes.argsort()
    starts, totals = _run_starts(hashes[order]), np.zeros_like(counts)
    totals[np.minimum.reduceat(order, starts)] = np.add.reduceat(counts[order], starts)
    return values.filter(totals > 0), totals[totals > 0]


def _run_starts(hashes: NDArray[np.uint64]) -> Indices:
    return np.flatnonzero(np.diff(hashes, prepend=~hashes[:1]))


def _count(counter: Counter[str], values: pl.Series, counts: Indices) -> None:
    for value, count in zip(values.to_list(), counts.tolist(), strict=True):
        counter[value] = counter.get(value, 0) + count
