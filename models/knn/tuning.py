"""Chooses each `auto` parameter. One search for the largest k scores every k and kind of vote."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, TypeVar, get_args

import numpy as np

from models.core.contract import FitContext, Json, Training
from models.core.metrics import Metric
from models.core.views import Curve
from models.knn.estimator import VotingRule
from models.knn.params import Distance, KnnParams, Scaling, Voting, Weighting
from models.knn.space.decorrelation import Decorrelation
from models.knn.space.feature_space import FeatureSpace, KnnScaling
from models.knn.space.relevance import equal_weights, relevance_weights
from models.knn.validation import KnnValidation

Value = TypeVar("Value")

_SCALES: tuple[Scaling, ...] = ("standard", "minmax", "log")
_WEIGHTINGS: tuple[Weighting, ...] = ("relevance", "decorrelated", "none")
_KS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 38, 50)
_LARGE_KS = (100, 200, 400)
_OTHERS_TO_REACH = 3
_MAX_DECORRELATED = 100
_SAME_SCORE = 1e-9
"""Scores this close, relative to their size, are a tie: a change of unit rounds them apart."""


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
            decorrelation = Decorrelation.learn(numbers, training.strata)
        return FeatureSpace(training.encoding, self._metric, scales, weights, decorrelation)


def _metric_name(training: Training, params: KnnParams) -> Distance:
    if params.metric != "auto":
        return params.metric
    encoding = training.encoding
    return "cosine" if len(encoding.text_features) == len(encoding.features) else "euclidean"


def _options(value: Value | Literal["auto"], automatic: Sequence[Value]) -> Sequence[Value]:
    return automatic if value == "auto" else [value]


def _ks_to_try(training: Training) -> list[int]:
    """Where nearly all rows are of one class, k must be large enough to reach a few others."""
    ks = list(_KS)
    if training.classes:
        others = 1 - np.bincount(training.labels).max() / training.rows.size
        ks += [
            k for k in _LARGE_KS if k * others <= _OTHERS_TO_REACH and 10 * k <= training.rows.size
        ]
    return [k for k in ks if k < max(training.rows.size, 2)]


def tune(
    training: Training, params: KnnParams, context: FitContext
) -> tuple[KnnParams, FeatureSpace, list[Curve]]:
    """The parameters with no `auto` left, their space, and k's curve. Ties go to the first."""
    metric, number_count = _metric_name(training, params), training.rows.numbers.shape[1]
    scales = _options(params.scale, _SCALES if number_count else _SCALES[:1])
    whiten = 2 <= number_count <= _MAX_DECORRELATED
    usable = [name for name in _WEIGHTINGS if whiten or name != "decorrelated"]
    weightings = _options(params.feature_weights, usable)
    ks = _options(params.k, _ks_to_try(training))
    votings = _options(params.weights, get_args(Voting))
    rules = [VotingRule(k, voting) for k in ks for voting in votings]
    scale, weighting, rule = scales[0], weightings[0], rules[0]
    spaces, curves = _SpaceCache(training, metric), []
    if len(scales) * len(weightings) * len(rules) > 1 and training.rows.size > 1:
        validation = KnnValidation(training, params, rules, context)
        sampled = validation.training is not training
        trial_spaces = _SpaceCache(validation.training, metric) if sampled else spaces
        scores: dict[tuple[Scaling, Weighting, VotingRule], float] = {}
        # The first weighting settles the scale, at which the others are then tried.
        for weighting in weightings:
            for candidate in [scale] if scores else scales:
                found = validation.scores(trial_spaces.get(candidate, weighting))
                scores.update(zip([(candidate, weighting, r) for r in rules], found, strict=True))
                context.progress(len(scores) / len(rules) / (len(scales) + len(weightings)))
            scale, weighting, rule = _best(scores, validation.metric)
        if params.k == "auto":
            by_k = [scores[scale, weighting, VotingRule(k, rule.voting)] for k in ks]
            name = validation.metric.name
            curves = [Curve(parameter="k", metric=name, values=[*ks], scores=by_k, chosen=rule.k)]
    chosen: Json = {"k": rule.k, "weights": rule.voting}
    chosen |= {"metric": metric, "scale": scale, "feature_weights": weighting}
    return params.model_copy(update=chosen), spaces.get(scale, weighting), curves


def _best(scores: dict[Value, float], metric: Metric) -> Value:
    top = max(map(metric.signed, scores.values()))
    enough = top - _SAME_SCORE * abs(top)
    return next(key for key, score in scores.items() if metric.signed(score) >= enough)
