"""Chooses each `auto` parameter by leave-one-out cross-validation on a sample of the rows.

One search for the largest k scores every k and every kind of vote.
"""

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple, TypeVar, get_args

import numpy as np

from models.core.arrays import Codes, Indices
from models.core.content_order import content_order, evenly_spaced
from models.core.contract import FitContext, Json, Predictions, Training
from models.core.data.encoding import Rows
from models.core.data.moments import moments
from models.core.metrics import ACCURACY, Metric, resolve_metric
from models.core.views import Curve
from models.knn.index.candidates import CandidateLists
from models.knn.params import Distance, KnnParams, Scaling, Voting, Weighting
from models.knn.search import NeighbourSearch
from models.knn.space.decorrelation import Decorrelation
from models.knn.space.feature_space import FeatureSpace, KnnScaling
from models.knn.space.relevance import equal_weights, relevance_weights
from models.knn.voting import VotingRule, blank_predictions, rule_table, vote, voters_of

Value = TypeVar("Value")

_SCALES: tuple[Scaling, ...] = ("standard", "minmax", "log")
_WEIGHTINGS: tuple[Weighting, ...] = ("relevance", "decorrelated", "none")
_KS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 38, 50)
_MAX_TRIAL_ROWS = 100_000
_MAX_DECORRELATED = 100
_PILOT_ROWS, _MIN_HELD_OUT, _MAX_HELD_OUT = 16, 200, 3000
_MAX_NEIGHBOURS = 10_000_000
_MAX_PROBABILITIES = 200_000

_BRIER_WEIGHT = 2
"""Accuracy alone moves in steps, and on a few hundred rows its best k is mostly luck."""

_MIN_CLASS_SHARE = 0.01
_MIN_CLASS_ROWS = 4


class TuningScore(NamedTuple):
    """Higher is better, compared field by field. `penalised_score` includes the Brier term."""

    predicted_classes: int
    penalised_score: float
    score: float


class _SpaceCache:
    """Learns each scale and each weighting of these rows once."""

    def __init__(self, training: Training, metric: Distance) -> None:
        self._training, self._metric = training, metric
        self._scales = cache(lambda scale: KnnScaling.learn(training.rows.numbers, scale))
        self._relevance = cache(lambda: relevance_weights(training))

    def get(self, scale: Scaling, weighting: Weighting) -> FeatureSpace:
        training, scales = self._training, self._scales(scale)
        weights = equal_weights(training) if weighting == "none" else self._relevance()
        decorrelation = Decorrelation()
        if weighting == "decorrelated":
            numbers = scales.asinh_scaled(training.rows.numbers)
            decorrelation = Decorrelation.learn(numbers, training.labels)
        return FeatureSpace(training.encoding, self._metric, scales, weights, decorrelation)


class _LeaveOneOut:
    """Scores a space by predicting each of a sample of rows from all the other rows."""

    def __init__(
        self, training: Training, params: KnnParams, rules: list[VotingRule], context: FitContext
    ) -> None:
        metric = _metric_name(training, params)
        whole = moments(training.rows.numbers)
        order = content_order(training, whole.mean[0], whole.deviation[0], context.seed)
        if len(order) > _MAX_TRIAL_ROWS:
            training = training.fold(evenly_spaced(order, _MAX_TRIAL_ROWS), order[:0])[0]
            order = np.arange(_MAX_TRIAL_ROWS)
        self.training, self.spaces = training, _SpaceCache(training, metric)
        self._rules, self._max_k = rule_table(rules), rules[-1].k
        self._order = order
        self._held_out: Indices | None = None
        self._voters = voters_of(training.labels, training.class_weights(params), metric)
        balanced = params.class_weights == "balanced"
        self.metric = resolve_metric(context.metric, training.labels, balanced=balanced)
        self._by_default = context.metric == "auto"

    def scores(self, scale: Scaling, weighting: Weighting) -> list[TuningScore]:
        space, labels = self.spaces.get(scale, weighting), self.training.labels
        points = space.points(self.training.rows)
        search = NeighbourSearch(space, points, labels, self._max_k + 1, indexed=True)
        if self._held_out is None:
            self._held_out = self._sample(search, points)
        held_out, rule_count = self._held_out, len(self._rules)
        counts, own = search.duplicates.counts, search.duplicates.firsts[held_out]
        found = blank_predictions(self._voters, len(held_out) * rule_count)

        def read(lists: CandidateLists, positions: Indices) -> None:
            vote(self._voters, counts, lists, self._rules, positions, found, own)

        search.find(points.take(held_out), read)
        truth, by_rule = labels[held_out], (np.s_[rule::rule_count] for rule in range(rule_count))
        return [self._score(truth, Predictions(found.labels[r], found.scores[r])) for r in by_rule]

    def _sample(self, search: NeighbourSearch, points: Rows) -> Indices:
        """The rows to hold out: fewer with many classes or many ties, which make each costly."""
        pilot = points.take(evenly_spaced(self._order, _PILOT_ROWS))
        neighbours = np.empty(pilot.size, np.int32)
        search.find(pilot, lambda lists, positions: neighbours.put(positions, lists.counts))
        budget = min(
            _MAX_PROBABILITIES / len(self.training.classes), _MAX_NEIGHBOURS / neighbours.mean()
        )
        return evenly_spaced(self._order, int(np.clip(budget, _MIN_HELD_OUT, _MAX_HELD_OUT)))

    def _score(self, truth: Codes, found: Predictions) -> TuningScore:
        value = self.metric.signed(self.metric.score(truth, *found))
        if not self._by_default:
            return TuningScore(0, value, value)
        predicted = _predicted_classes(truth, found)
        if self.metric is not ACCURACY:
            return TuningScore(predicted, value, value)
        right = found.scores[np.arange(len(truth)), truth].sum()
        brier = 1 + (np.vdot(found.scores, found.scores) - 2 * right) / len(truth)
        # Rounded, so that candidates which differ only by rounding stay equal in any unit.
        return TuningScore(predicted, round(value - _BRIER_WEIGHT * float(brier), 9), value)


def _predicted_classes(truth: Codes, found: Predictions) -> int:
    """How many classes, tiny ones aside, are predicted more often than a fluke explains."""
    sizes, given = (np.bincount(c, minlength=found.scores.shape[1]) for c in (truth, found.labels))
    large = sizes >= max(_MIN_CLASS_SHARE * len(truth), _MIN_CLASS_ROWS)
    return int(np.count_nonzero(large & (given > 1 + sizes / 6)))


def _metric_name(training: Training, params: KnnParams) -> Distance:
    if params.metric != "auto":
        return params.metric
    encoding = training.encoding
    return "cosine" if len(encoding.text_features) == len(encoding.features) else "euclidean"


def _options(value: Value | Literal["auto"], automatic: Sequence[Value]) -> Sequence[Value]:
    return automatic if value == "auto" else [value]


def tune(
    training: Training, params: KnnParams, context: FitContext
) -> tuple[KnnParams, FeatureSpace, list[Curve]]:
    """The parameters with no `auto` left, their space, and k's curve. Ties go to the first."""
    metric, number_count = _metric_name(training, params), training.rows.numbers.shape[1]
    scales = _options(params.scale, _SCALES if number_count else _SCALES[:1])
    whiten = 2 <= number_count <= _MAX_DECORRELATED
    usable = [name for name in _WEIGHTINGS if whiten or name != "decorrelated"]
    weightings = _options(params.feature_weights, usable)
    ks = _options(params.k, [k for k in _KS if k < max(training.rows.size, 2)])
    votings = _options(params.weights, get_args(Voting))
    rules = [VotingRule(k, voting) for k in ks for voting in votings]
    scale, weighting, rule = scales[0], weightings[0], rules[0]
    spaces, curves = _SpaceCache(training, metric), []
    if len(scales) * len(weightings) * len(rules) > 1 and training.rows.size > 1:
        validation = _LeaveOneOut(training, params, rules, context)
        tried: dict[tuple[Scaling, Weighting], list[TuningScore]] = {}
        # The first weighting settles the scale, at which the others are then tried.
        for weighting in weightings:
            for candidate in [scale] if tried else scales:
                tried[candidate, weighting] = validation.scores(candidate, weighting)
                context.progress(len(tried) / (len(scales) + len(weightings)))
            scale, weighting = max(tried, key=lambda names: max(tried[names]))
        scores = dict(zip(rules, tried[scale, weighting], strict=True))
        rule = max(scores, key=scores.__getitem__)
        curves = [_curve(scores, rule, validation.metric)] if params.k == "auto" else []
        spaces = validation.spaces if validation.training is training else spaces
    chosen: Json = {"k": rule.k, "weights": rule.voting}
    chosen |= {"metric": metric, "scale": scale, "feature_weights": weighting}
    return params.model_copy(update=chosen), spaces.get(scale, weighting), curves


def _curve(scores: dict[VotingRule, TuningScore], chosen: VotingRule, metric: Metric) -> Curve:
    rules = [rule for rule in scores if rule.voting == chosen.voting]
    return Curve(
        parameter="k",
        metric=metric.name,
        values=[rule.k for rule in rules],
        scores=[metric.signed(scores[rule].score) for rule in rules],
        chosen=chosen.k,
    )
