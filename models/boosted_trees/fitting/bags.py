"""A bag: the rows that one model learns from and holds out, with its own derived columns."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from models.boosted_trees.columns import SplitColumns
from models.boosted_trees.fitting.linear_start import column_ranges, fit_linear_start
from models.boosted_trees.fitting.lookups import LookupLearner, OutOfFold
from models.boosted_trees.fitting.target import BoostTarget
from models.boosted_trees.fitting.texts import TextLearner
from models.boosted_trees.growth.state import BinnedRows
from models.boosted_trees.linear import LinearStart
from models.core.arrays import Floats, Indices
from models.core.compute.threads import map_chunks, parallel_map
from models.core.contract import Training
from models.core.problems import Problem
from models.core.splits import cross_validation, thinned
from models.trees.bins import MAX_EDGES, Bytes, binned, edge_table

_INNER_FOLDS = 5
_SAMPLE_ROWS, _ROWS_FOR_RANGES = 50_000, 4000
_CHUNK_CELLS, _LEAST_CHUNK_ROWS = 1 << 17, 1024
_ROWS_PER_BIN, _MIN_EDGES = 20, 63


@dataclass
class Bag:
    number: int
    kept: Indices
    held: Indices
    columns: SplitColumns
    """As learnt from the kept rows."""
    data: BinnedRows
    linear: tuple[LinearStart, Floats] | None
    """A linear start, and its scores for the kept and then the held-out rows."""

    @property
    def rows(self) -> Indices:
        return np.concatenate((self.kept, self.held))


class BagMaker:
    """All its bags have the same columns and bins, so their trees can be summed as one forest."""

    def __init__(self, training: Training, seed: int) -> None:
        self._training, self._seed = training, seed
        self.target = BoostTarget.of(training)
        self._lookups = LookupLearner(training, self.target)
        self._texts = TextLearner(training, self.target)
        rows = np.arange(training.rows.size)
        self.columns, self._out_of_fold = self._learn_columns(rows, 0)
        """As learnt from all the rows, which is how the stored model has them."""
        sample = thinned(rows, _SAMPLE_ROWS)
        ordered = self._columns_of(self.columns, self._out_of_fold, rows, sample).T.copy()
        parallel_map(np.ndarray.sort, list(ordered))
        most = int(np.clip(len(sample) // _ROWS_PER_BIN, _MIN_EDGES, MAX_EDGES))
        self.edges = edge_table([_edges(column, most) for column in ordered])
        self.ranges = column_ranges(ordered[:, :: 1 + len(sample) // _ROWS_FOR_RANGES])

    def bags(self, sides: Sequence[tuple[Indices, Indices]], *, linear: bool) -> list[Bag]:
        """One for each pair of kept and held-out rows."""
        return parallel_map(lambda n: self._bag(n, *sides[n], linear), range(len(sides)))

    def _bag(self, number: int, kept: Indices, held: Indices, linear: bool) -> Bag:
        columns, out_of_fold = self.columns, self._out_of_fold
        if len(held):
            columns, out_of_fold = self._learn_columns(kept, number)
        rows, start = np.concatenate((kept, held)), None
        if linear:
            sample = thinned(np.arange(len(kept)), _SAMPLE_ROWS)
            values = self._columns_of(columns, out_of_fold, rows, sample)
            start = fit_linear_start(self.ranges, values, self.target, kept[sample])
        bins: Bytes = np.empty((len(self.edges), len(rows)), np.uint8)
        scores = np.zeros((len(rows) * linear, self.target.score_count))

        def fill(first: int, end: int) -> None:
            values = self._columns_of(columns, out_of_fold, rows, np.arange(first, end))
            bins[:, first:end] = binned(values, self.edges)
            if start:
                start.add_slopes(values, scores[first:end])
                scores[first:end] += start.intercepts

        map_chunks(fill, len(rows), max(_CHUNK_CELLS // len(bins), _LEAST_CHUNK_ROWS))
        started = (start, scores.T) if start else None
        return Bag(number, kept, held, columns, BinnedRows.of(bins, len(kept)), started)

    def _learn_columns(self, kept: Indices, number: int) -> tuple[SplitColumns, list[OutOfFold]]:
        """Also the `kept` rows' out-of-fold values of the last columns, which use the target."""
        folds, key = np.zeros(len(kept), np.int64), self._training.split_key
        if self._lookups.has_means or self._training.encoding.text_features:
            groups = key.take(kept) if key and key.kind == "group_by" else None
            # Folds by group replace the plain ones, if there are enough groups.
            for each in (None, groups) if groups else (None,):
                with suppress(Problem):  # There is one row, or one group.
                    strata, seed = self._training.strata[kept], self._seed + number + 1
                    splits = cross_validation(strata, each, seed, _INNER_FOLDS, or_fewer=True)
                    folds = splits.fold_of_row.astype(np.int64)
        lookups, out_of_fold = self._lookups.learn(kept, folds)
        words, scores = self._texts.learn(kept, folds)
        if scores.size:
            out_of_fold.append(OutOfFold(scores, np.arange(len(kept))))
        return SplitColumns(self._training.encoding, lookups, words), out_of_fold

    def _columns_of(
        self,
        columns: SplitColumns,
        out_of_fold: Sequence[OutOfFold],
        rows: Indices,
        places: Indices,
    ) -> Floats:
        """The columns of `rows[places]`, for ascending `places`.

        `rows` begins with the kept, whose last columns come from `out_of_fold`.
        """
        values = columns.of(self._training.rows.take(rows[places]))
        end = values.shape[1]
        for table, cells in reversed(out_of_fold):
            kept, start = places[: places.searchsorted(len(cells))], end - table.shape[1]
            values[: len(kept), start:end], end = table.take(cells[kept], axis=0), start
        return values


def _edges(ordered: Floats, most: int) -> Floats:
    """Midpoints between the sorted values, at even steps of rank if there are over `most`."""
    known = ordered[: ordered.searchsorted(np.nan)]
    ends = np.flatnonzero(known[1:] != known[:-1])
    if len(ends) > most:
        # A value that many rows share needs one bin, not their share of the bins.
        counts = np.diff(ends, prepend=-1, append=len(known) - 1)
        ranks = np.minimum(counts, max(len(known) // most, 1)).cumsum()
        wanted = np.arange(1, most + 1) * ranks[-1] / (most + 1)
        ends = ends[np.unique(ranks.searchsorted(wanted).clip(max=len(ends) - 1))]
    below, above = known[ends], known[ends + 1]
    middles = below / 2 + above / 2
    return np.where((below <= middles) & (middles < above), middles, below)
