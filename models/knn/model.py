"""The fitted models: they find each row's neighbours, then take their vote or their mean."""

import threading
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.contract import Classifier, Json, Model, Predictions, Regressor
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.disclosure import Disclosure
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.knn.averaging import WeightedMeans
from models.knn.estimator import NONE_LEFT_OUT, NeighbourEstimator, VotingRule, rule_table
from models.knn.explanation import KnnExplainer, Neighbourhood
from models.knn.index.candidates import CandidateLists
from models.knn.origins import StoredOrigins
from models.knn.params import KnnParams
from models.knn.space.feature_space import FeatureSpace
from models.knn.storage import LazyRowArrays, training_rows
from models.knn.structure import importance, structure
from models.knn.voting import ClassVotes

_QUERIES_WORTH_AN_INDEX = 16
"""Building an index costs about as much as measuring every row for this many queries."""


class _KnnModel(Model):
    def __init__(self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState) -> None:
        super().__init__(encoding, classes, fitted)
        params = fitted.params
        self._rows, self._truth = training_rows(fitted, encoding, len(classes))
        if "auto" in KnnParams(**params).model_dump().values() or params["k"] > self._rows.size:
            raise damaged_model("its parameters are not settled, or k exceeds its rows")
        self._space = FeatureSpace.read(fitted, encoding)
        self._class_weights = fitted.array(
            "class_weights", np.float64, (len(classes),), 1e-12, 1e12
        )
        if not isinstance(fitted.arrays, LazyRowArrays):
            self._origins = StoredOrigins.read(fitted, self._rows.size)  # Refuses a damaged file.
        self._k: int = params["k"]
        self._rule = rule_table([VotingRule(self._k, params["weights"])])
        self._queries_seen = 0
        self._cached: NeighbourEstimator | None = None
        self._lock = threading.Lock()

    @abstractmethod
    def _new_estimator(self, indexed: bool) -> NeighbourEstimator: ...

    @abstractmethod
    def _explanation(
        self, explainer: KnnExplainer, near: Neighbourhood, label: int, scores: Floats
    ) -> Mapping[str, Any]: ...

    @property
    def microseconds_per_row(self) -> float:
        cells = self._rows.size * (len(self.encoding.features) + 8) + len(self._rows.words.values)
        return 15 + cells / 1000 + self._k**2 / 500

    @property
    def memory_bytes(self) -> int:
        # The rows unpacked, a scaled copy of them at most, and an index of half their size.
        unpacked = sum(a.nbytes for a in (*self._rows[:2], *self._rows.words, self._truth))
        return super().memory_bytes // 2 + unpacked * 5 // 2

    @cached_property
    def _points(self) -> Rows:
        return self._space.points(self._rows)

    @cached_property
    def _origins(self) -> StoredOrigins:
        return StoredOrigins.read(self.fitted, self._rows.size)

    def _estimator(self, query_count: int) -> NeighbourEstimator:
        """Brute force until enough queries have come to repay an index. Both answer alike."""
        self._queries_seen += query_count
        indexed = self._queries_seen >= _QUERIES_WORTH_AN_INDEX
        with self._lock:
            if self._cached is None or self._cached.search.indexed < indexed:
                self._cached = self._new_estimator(indexed)
            return self._cached

    def estimate(self, rows: Rows) -> Predictions:
        return self._estimator(rows.size).estimate(self._space.points(rows), self._rule)

    def explanations(self, rows: Rows, answers: Predictions, disclosure: Disclosure) -> list[Json]:
        estimator = self._estimator(rows.size)
        origins = self._origins if disclosure.shows_rows else None
        explainer = KnnExplainer(self.encoding, self._rows, estimator.search, self._k, origins)
        found, explanations = estimator.blank(rows.size), np.empty(rows.size, object)

        def read(lists: CandidateLists, positions: Indices) -> None:
            shares = np.full_like(lists.distances, np.nan)
            estimator.combine(lists, positions, self._rule, found, NONE_LEFT_OUT, shares)
            for query, position in enumerate(positions):
                counted = query, ~np.isnan(shares[query])
                entries = lists.rows[counted], lists.distances[counted], shares[counted]
                near = Neighbourhood(*entries, found.scores[position])
                answer = answers.labels[position], answers.scores[position]
                explanations[position] = self._explanation(explainer, near, *answer)

        estimator.search.find(self._space.points(rows), read)
        return list(explanations)

    def structure(self) -> Json:
        return dict(structure(self._space, self._rows.size))

    def how_it_decides(self) -> str:
        kept = f"It keeps the {self._rows.size:,} rows that it learnt from. For a new row it finds"
        if self._k == 1:
            return f"{kept} the most similar one, and gives the answer of that row."
        joins = "lets them vote" if self.has_classes else "averages their values"
        is_even = self.fitted.params["weights"] == "uniform"
        weighs = "Near and far ones count alike" if is_even else "The nearer ones count for more"
        return f"{kept} the {self._k:,} most similar, and {joins}. {weighs}."

    def importance(self) -> Floats:
        return importance(self._space, self._points)


class KnnClassifier(_KnnModel, Classifier):
    def _new_estimator(self, indexed: bool) -> ClassVotes:
        voters = self._points, self._truth, self._class_weights
        return ClassVotes(self._space, *voters, self._k, indexed)

    def _explanation(
        self, explainer: KnnExplainer, near: Neighbourhood, label: int, scores: Floats
    ) -> Mapping[str, Any]:
        return explainer.of_class(near, self.classes, self._truth, label, scores)


class KnnRegressor(_KnnModel, Regressor):
    def _new_estimator(self, indexed: bool) -> WeightedMeans:
        """Always indexed: an index groups equal rows, which changes how their sum is rounded."""
        return WeightedMeans(self._space, self._points, self._truth, self._k)

    def _explanation(
        self, explainer: KnnExplainer, near: Neighbourhood, label: int, scores: Floats
    ) -> Mapping[str, Any]:
        return explainer.of_value(near, self._truth)
