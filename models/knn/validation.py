"""Scores every voting rule in a feature space, on rows that are predicted from the others."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.content_order import content_order, evenly_spaced
from models.core.contract import FitContext, Predictions, Training
from models.core.data.encoding import Rows
from models.core.data.moments import moments
from models.core.metrics import CLASS_METRICS, LOG_LOSS, VALUE_METRICS, Metric
from models.knn.averaging import WeightedMeans
from models.knn.estimator import NeighbourEstimator, VotingRule, rule_table
from models.knn.params import KnnParams
from models.knn.search import NeighbourSearch
from models.knn.space.feature_space import FeatureSpace
from models.knn.voting import ClassVotes

_MAX_TRIAL_ROWS = 100_000
_PILOT_ROWS, _MIN_HELD_OUT, _MAX_HELD_OUT = 16, 200, 3000
_MAX_NEIGHBOURS = 10_000_000
_MAX_SCORES = 200_000
_PRIOR_SHARES = (0.003, 0.02, 0.1, 0.3)


class KnnValidation:
    """Leave-one-out on a sample of the rows; or, given a split key, folds that respect it."""

    def __init__(
        self,
        training: Training,
        params: KnnParams,
        rules: Sequence[VotingRule],
        context: FitContext,
    ) -> None:
        whole = moments(training.rows.numbers)
        order = content_order(training, whole.mean[0], whole.deviation[0], context.seed)
        if len(order) > _MAX_TRIAL_ROWS:
            training = training.fold(evenly_spaced(order, _MAX_TRIAL_ROWS), order[:0])[0]
            order = np.arange(_MAX_TRIAL_ROWS)
        self.training, self._order, self._seed = training, order, context.seed
        self._rules, self._max_k = rule_table(rules), rules[-1].k
        self._class_weights = training.class_weights(params)
        self._affordable = int(
            np.clip(_MAX_SCORES / (len(training.classes) or 1), _MIN_HELD_OUT, _MAX_HELD_OUT)
        )
        self._held_out: Indices | None = None
        metrics = CLASS_METRICS if training.classes else VALUE_METRICS
        self.metric: Metric = metrics.get(context.metric) or next(iter(metrics.values()))

    def scores(self, space: FeatureSpace) -> list[float]:
        """The metric's value for each rule."""
        points = space.points(self.training.rows)
        predict = self._by_folds if self.training.split_key else self._leave_one_out
        held_out, found = predict(space, points)
        truth, count = self.training.truth[held_out], len(self._rules)
        if self.metric is LOG_LOSS:
            return self._log_losses(held_out, found.scores.reshape(len(truth), count, -1))
        by_rule = [(found.labels[rule::count], found.scores[rule::count]) for rule in range(count)]
        if self.training.classes:
            return [CLASS_METRICS[self.metric.name].score(truth, *each) for each in by_rule]
        return [VALUE_METRICS[self.metric.name].score(truth, each[:, 0]) for _, each in by_rule]

    def _log_losses(self, held_out: Indices, votes: Floats) -> list[float]:
        """Of `votes` (rows, rules, classes), each rule's blended with the priors as suits it best.

        Calibration will do the like. Unblended, one row with no vote would decide the choice.
        """
        labels = self.training.labels
        truth, priors = labels[held_out], np.bincount(labels) * self._class_weights
        given, prior = votes[np.arange(len(truth)), :, truth], priors[truth, None] / priors.sum()
        weights = self._class_weights[truth] / self._class_weights[truth].sum()
        losses = [-weights @ np.log(given + share * (prior - given)) for share in _PRIOR_SHARES]
        return list(np.min(losses, axis=0).tolist())

    def _estimator(
        self, space: FeatureSpace, points: Rows, rows: Indices | slice, k: int
    ) -> NeighbourEstimator:
        training, k = self.training, min(k, points.size)
        if training.classes:
            return ClassVotes(space, points, training.labels[rows], self._class_weights, k)
        return WeightedMeans(space, points, training.values[rows], k)

    def _leave_one_out(self, space: FeatureSpace, points: Rows) -> tuple[Indices, Predictions]:
        estimator = self._estimator(space, points, slice(None), self._max_k + 1)
        if self._held_out is None:
            count = self._rows_to_test(estimator.search, points)
            self._held_out = evenly_spaced(self._order, count)
        rows = self._held_out
        return rows, estimator.estimate(points.take(rows), self._rules, rows)

    def _rows_to_test(self, search: NeighbourSearch, points: Rows) -> int:
        """Fewer where many rows tie, which makes each costly."""
        pilot = points.take(evenly_spaced(self._order, _PILOT_ROWS))
        neighbours = np.empty(pilot.size, np.int32)
        search.find(pilot, lambda lists, positions: neighbours.put(positions, lists.counts))
        return int(np.clip(_MAX_NEIGHBOURS / neighbours.mean(), _MIN_HELD_OUT, self._affordable))

    @cached_property
    def _folds(self) -> list[tuple[Indices, Indices]]:
        return self.training.validation_folds(self._affordable, self._seed)

    def _by_folds(self, space: FeatureSpace, points: Rows) -> tuple[Indices, Predictions]:
        tested, found = [], []
        for kept, held in self._folds:
            estimator = self._estimator(space, points.take(kept), kept, self._max_k)
            tested.append(held)
            found.append(estimator.estimate(points.take(held), self._rules))
        return np.concatenate(tested), Predictions(*map(np.concatenate, zip(*found, strict=True)))
