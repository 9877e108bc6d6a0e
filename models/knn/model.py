"""The fitted model: the training rows, the space they lie in, and the rule they vote by."""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.contract import Json, Model, Predictions
from models.core.encoding import Encoding, Rows
from models.core.labels import Label
from models.core.learnt import Learnt
from models.core.moments import moments
from models.core.problems import damaged_model
from models.knn.explanation import (
    MAX_TIES_SHOWN,
    KnnClassVote,
    KnnExplanation,
    KnnFeature,
    KnnNeighbour,
    KnnStructure,
    nearest_copies,
    shown_values,
)
from models.knn.search import Answers, Search
from models.knn.shortlists import Shortlists
from models.knn.space import Scales, Space, Weights
from models.knn.storage import training_rows
from models.knn.voting import Rule, vote, voters_of

_QUERIES_WORTH_AN_INDEX = 16
"""Building an index costs about as much as measuring every row for this many queries."""


class KnnModel(Model):
    def __init__(self, encoding: Encoding, classes: Sequence[Label], learnt: Learnt) -> None:
        super().__init__(encoding, classes, learnt)
        params = learnt.params
        self._rows, labels = training_rows(learnt, encoding, len(classes))
        chosen = [params.get(name, "auto") for name in ("k", "metric", "weights", "scale")]
        if "auto" in chosen or params["k"] > len(labels):
            raise damaged_model("its parameters are not settled, or k exceeds its rows")
        scales = Scales.read(learnt, len(encoding.number_features))
        self._space = Space(encoding, params["metric"], scales, Weights.read(learnt, encoding))
        class_weights = learnt.array("class_weights", np.float64, (len(classes),), 1e-12, 1e12)
        self._voters = voters_of(labels, class_weights, params["metric"])
        self._rule = Rule(params["k"], params["weights"] == "distance")
        self._queries_seen = 0
        self._searches: dict[bool, Search] = {}
        self._building = threading.Lock()

    @property
    def microseconds_per_row(self) -> float:
        columns = len(self.encoding.features) + 8
        return 15 + self._rows.size * columns / 1000 + self._rule.k**2 / 500

    @cached_property
    def _points(self) -> Rows:
        return self._space.points(self._rows)

    def _search(self, query_count: int) -> Search:
        """Both kinds give the same answers, so an index waits until it has been earned."""
        self._queries_seen += query_count
        indexed = self._queries_seen >= _QUERIES_WORTH_AN_INDEX
        if indexed not in self._searches:
            with self._building:
                if indexed not in self._searches:
                    self._searches[indexed] = Search(
                        self._space,
                        self._points,
                        self._voters.labels,
                        self._rule.k,
                        indexed=indexed,
                    )
        return self._searches[indexed]

    def predict(self, rows: Rows) -> Predictions:
        search = self._search(rows.size)

        def read(lists: Shortlists, positions: Indices) -> Answers:
            return vote(self._voters, search.copies.counts, lists, self._rule)

        return Predictions(*search.answers(self._space.points(rows), read))

    def explain(self, rows: Rows, *, show_training_rows: bool) -> tuple[Predictions, list[Json]]:
        search = self._search(rows.size)

        def read(lists: Shortlists, positions: Indices) -> Answers:
            strengths = np.zeros_like(lists.distances)
            copies = search.copies.counts
            labels, votes = vote(self._voters, copies, lists, self._rule, strengths=strengths)
            reasons = [
                self._reason(
                    search, lists, query, strengths[query], votes[query], show_training_rows
                )
                for query in range(len(positions))
            ]
            return labels, votes, np.array(reasons, object)

        labels, votes, reasons = search.answers(self._space.points(rows), read)
        return Predictions(labels, votes), reasons.tolist()

    def _reason(
        self,
        search: Search,
        lists: Shortlists,
        query: int,
        strengths: Floats,
        votes: Floats,
        show_training_rows: bool,
    ) -> KnnExplanation:
        copies, distances = search.copies, lists.distances[query]
        entries = lists.rows[query, : max(lists.counts[query], 0)]
        seated_before = np.cumsum(copies.counts[entries]) - copies.counts[entries]
        # A row that stands for many fills the k seats early.
        reach = distances[: len(entries)][seated_before < self._rule.k].max(initial=0)
        rows = entries[distances[: len(entries)] <= reach]
        labels = self._voters.labels[rows]
        sizes = np.bincount(labels, copies.counts[rows])
        reason = KnnExplanation(
            k=self._rule.k,
            votes=[
                KnnClassVote(
                    label=self.classes[code], rows=int(sizes[code]), vote=float(votes[code])
                )
                for code in sorted(set(labels.tolist()), key=lambda code: (-votes[code], code))
            ],
        )
        if show_training_rows:
            shares = strengths[: len(rows)] * self._voters.class_weights[labels]
            shares /= shares @ copies.counts[rows]
            distances = distances[: len(rows)]
            shown = np.sqrt(distances) if self._voters.squared else distances
            limit = self._rule.k + MAX_TIES_SHOWN
            reason["neighbours"] = [
                KnnNeighbour(
                    row=row,
                    label=self.classes[labels[entry]],
                    distance=float(shown[entry]),
                    vote=float(shares[entry]),
                    values=shown_values(self.encoding, self._rows, row),
                )
                for row, entry in nearest_copies(rows, distances, copies.followers, limit)
            ]
        return reason

    def _in_feature_order(self, numbers: Floats, categories: Floats, texts: Floats) -> Floats:
        encoding = self.encoding
        blocks = [*encoding.number_features, *encoding.category_features, *encoding.text_features]
        values = dict(zip(blocks, np.concatenate((numbers, categories, texts)), strict=True))
        return np.array([values[feature] for feature in encoding.features])

    def structure(self) -> Json:
        encoding, scales, weights = self.encoding, self._space.scales, self._space.weights
        ordered = self._in_feature_order(
            weights.number_weights, weights.category_weights, weights.text_weights
        )
        features = {
            feature: KnnFeature(name=feature.name, weight=weight)
            for feature, weight in zip(encoding.features, ordered.tolist(), strict=True)
        }
        if not len(scales.medians):
            for column, feature in enumerate(encoding.number_features):
                features[feature]["unit"] = float(scales.spreads[column])
                mean = scales.means[column]
                features[feature]["missing_counts_as"] = encoding.shown_number(column, mean)
        return dict(
            KnnStructure(
                rows=self._rows.size,
                k=self._rule.k,
                metric=self._space.metric,
                scale=self.learnt.params["scale"],
                features=list(features.values()),
            )
        )

    def importance(self) -> Floats:
        """Each feature's share of the typical distance between two training rows."""
        ruler, points = self._space.ruler, self._points
        gaps = np.minimum(moments(points.numbers).deviation[0] * ruler.factors, 1e100) * 2**0.5
        alike = [
            np.square(np.bincount(codes + 1) / points.size).sum() for codes in points.categories.T
        ]
        terms = self._in_feature_order(
            gaps if self._space.metric == "manhattan" else gaps**2,
            ruler.mismatches * (1 - np.array(alike)),
            self._space.weights.text_weights * (np.diff(self.encoding.word_starts) > 0),
        )
        return terms / (terms.sum() or 1)
