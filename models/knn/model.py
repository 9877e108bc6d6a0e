"""The fitted classifier: it finds each row's neighbours, then lets them vote."""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.contract import Classifier, Json, Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.disclosure import Disclosure
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.knn.explanation import KnnExplainer
from models.knn.index.candidates import CandidateLists
from models.knn.params import KnnParams
from models.knn.search import NeighbourSearch
from models.knn.space.feature_space import FeatureSpace
from models.knn.storage import training_rows
from models.knn.structure import importance, structure
from models.knn.voting import VotingRule, blank_predictions, rule_table, vote, voters_of

_QUERIES_WORTH_AN_INDEX = 16
"""Building an index costs about as much as measuring every row for this many queries."""


class KnnModel(Classifier):
    def __init__(self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState) -> None:
        super().__init__(encoding, classes, fitted)
        params = fitted.params
        self._rows, labels = training_rows(fitted, encoding, len(classes))
        if "auto" in KnnParams(**params).model_dump().values() or params["k"] > len(labels):
            raise damaged_model("its parameters are not settled, or k exceeds its rows")
        self._space = FeatureSpace.read(fitted, encoding)
        class_weights = fitted.array("class_weights", np.float64, (len(classes),), 1e-12, 1e12)
        self._voters = voters_of(labels, class_weights, params["metric"])
        self._k: int = params["k"]
        self._rule = rule_table([VotingRule(self._k, params["weights"])])
        self._queries_seen = 0
        self._cached: NeighbourSearch | None = None
        self._lock = threading.Lock()

    @property
    def microseconds_per_row(self) -> float:
        cells = self._rows.size * (len(self.encoding.features) + 8) + len(self._rows.words.values)
        return 15 + cells / 1000 + self._k**2 / 500

    @property
    def memory_bytes(self) -> int:
        # The rows unpacked, a scaled copy of them at most, and an index of half their size.
        unpacked = sum(a.nbytes for a in (*self._rows[:2], *self._rows.words, self._voters.labels))
        return super().memory_bytes // 2 + unpacked * 5 // 2

    @cached_property
    def _points(self) -> Rows:
        return self._space.points(self._rows)

    def _search(self, query_count: int) -> NeighbourSearch:
        """Brute force until enough queries have come to repay an index. Both answer alike."""
        self._queries_seen += query_count
        indexed = self._queries_seen >= _QUERIES_WORTH_AN_INDEX
        with self._lock:
            if self._cached is None or self._cached.indexed < indexed:
                labels = self._voters.labels
                self._cached = NeighbourSearch(self._space, self._points, labels, self._k, indexed)
            return self._cached

    def estimate(self, rows: Rows) -> Predictions:
        search, found = self._search(rows.size), blank_predictions(self._voters, rows.size)

        def read(lists: CandidateLists, positions: Indices) -> None:
            vote(self._voters, search.duplicates.counts, lists, self._rule, positions, found)

        search.find(self._space.points(rows), read)
        return found

    def explanations(self, rows: Rows, answers: Predictions, disclosure: Disclosure) -> list[Json]:
        search, voters = self._search(rows.size), self._voters
        explainer = KnnExplainer(
            self.encoding, self.classes, self._rows, voters, search.duplicates, disclosure
        )
        found, explanations = blank_predictions(voters, rows.size), np.empty(rows.size, object)

        def read(lists: CandidateLists, positions: Indices) -> None:
            counts, shares = search.duplicates.counts, np.full_like(lists.distances, np.nan)
            vote(voters, counts, lists, self._rule, positions, found, shares=shares)
            for query, position in enumerate(positions):
                # Calibration changes a class's vote, and so each of its neighbours' in proportion.
                outcome = answers.labels[position], answers.scores[position], found.scores[position]
                explanations[position] = explainer.explain(lists, query, shares[query], *outcome)

        search.find(self._space.points(rows), read)
        return list(explanations)

    def structure(self) -> Json:
        return dict(structure(self._space, self._rows.size))

    def importance(self) -> Floats:
        return importance(self._space, self._points)
