"""Chooses each `auto` parameter by how well training rows are predicted from the others.

One search for the most neighbours scores every k and both kinds of vote.
"""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from models.core.arrays import Codes, Indices
from models.core.contract import Predictions, Run, Training
from models.core.scores import merit, resolve_metric
from models.core.views import Curve
from models.knn.params import Distance, KnnParams, Scaling
from models.knn.relevance import equal_weights, relevance_weights
from models.knn.search import Answers, Search
from models.knn.shortlists import Shortlists
from models.knn.space import Scales, Space
from models.knn.voting import Rule, vote, voters_of

Weighting = Literal["none", "relevance"]

_KS = (1, 2, 3, 4, 5, 7, 9, 12, 15, 20, 25, 32, 40, 50)
_MAX_TRIAL_ROWS = 100_000
_MAX_PROBES = 3000
_MAX_PROBABILITIES = 200_000

_BRIER_WEIGHT = 2
"""Accuracy alone moves in steps, and on a few hundred rows its best k is mostly luck."""

_NOTICEABLE_SHARE = 0.01
_NOTICEABLE_ROWS = 8
_LEAST_ATTENTION = 0.1
"""A class of noticeable size must be predicted at least this often for each time it occurs."""


class Score(NamedTuple):
    """Higher is better, field by field."""

    heeded_classes: int
    steadied_merit: float
    merit: float


class Choice(NamedTuple):
    params: KnnParams
    space: Space
    curves: list[Curve]


class _Spaces:
    """Learns each scale and each weighting of these rows once."""

    def __init__(self, training: Training, metric: Distance) -> None:
        learners = {"none": equal_weights, "relevance": relevance_weights}
        self._encoding, self._metric = training.encoding, metric
        self._scales = cache(lambda scale: Scales.learn(training.rows.numbers, scale))
        self._weights = cache(lambda weighting: learners[weighting](training))

    def get(self, scale: Scaling, weighting: Weighting) -> Space:
        return Space(self._encoding, self._metric, self._scales(scale), self._weights(weighting))


class _Trial:
    """Leaves out one probe row at a time."""

    def __init__(
        self, training: Training, params: KnnParams, metric: Distance, rules: list[Rule], run: Run
    ) -> None:
        shuffled = np.random.default_rng(run.seed).permutation(training.rows.size)
        if len(shuffled) > _MAX_TRIAL_ROWS:
            training = training.fold(np.sort(shuffled[:_MAX_TRIAL_ROWS]), shuffled[:0])[0]
            shuffled = shuffled[shuffled < _MAX_TRIAL_ROWS]
        self.training, self.spaces, self._rules = training, _Spaces(training, metric), rules
        probe_count = min(_MAX_PROBES, 100 + _MAX_PROBABILITIES // len(training.classes))
        self._probes = np.sort(shuffled[:probe_count])
        self._voters = voters_of(training.labels, training.class_weights(params), metric)
        balanced = params.class_weights == "balanced"
        self.metric = resolve_metric(run.metric, training.labels, balanced=balanced)
        self._by_default = run.metric == "auto"

    def scores(self, scale: Scaling, weighting: Weighting) -> list[Score]:
        space, labels = self.spaces.get(scale, weighting), self.training.labels
        points = space.points(self.training.rows)
        search = Search(space, points, labels, self._rules[-1].k + 1, indexed=True)

        def read(lists: Shortlists, positions: Indices) -> Answers:
            copies, own = search.copies.counts, search.copies.firsts[self._probes[positions]]
            voted = (vote(self._voters, copies, lists, rule, own) for rule in self._rules)
            return [array for predictions in voted for array in predictions]

        answers, truth = search.answers(points.take(self._probes), read), labels[self._probes]
        return [self._score(truth, found) for found in map(Predictions, answers[::2], answers[1::2])]

    def _score(self, truth: Codes, found: Predictions) -> Score:
        value = merit(self.metric, truth, *found)
        if not self._by_default:
            return Score(0, value, value)
        class_count = found.scores.shape[1]
        sizes, predicted = (np.bincount(c, minlength=class_count) for c in (truth, found.labels))
        noticeable = sizes >= max(_NOTICEABLE_SHARE * len(truth), _NOTICEABLE_ROWS)
        heeded = int(np.count_nonzero(noticeable & (predicted >= _LEAST_ATTENTION * sizes)))
        if self.metric != "accuracy":
            return Score(heeded, value, value)
        right = found.scores[np.arange(len(truth)), truth].sum()
        brier = 1 + (np.vdot(found.scores, found.scores) - 2 * right) / len(truth)
        # Rounded, so that candidates which differ only by rounding stay equal in any unit.
        return Score(heeded, round(value - _BRIER_WEIGHT * float(brier), 9), value)


def _metric(training: Training, params: KnnParams) -> Distance:
    if params.metric != "auto":
        return params.metric
    encoding = training.encoding
    return "cosine" if len(encoding.text_features) == len(encoding.features) else "euclidean"


def _scales(training: Training, params: KnnParams) -> list[Scaling]:
    if params.scale != "auto":
        return [params.scale]
    return ["standard", "minmax", "log"] if training.encoding.number_features else ["standard"]


def _rules(params: KnnParams, row_count: int) -> list[Rule]:
    ks = [k for k in _KS if k < max(row_count, 2)] if params.k == "auto" else [params.k]
    by_distance = [True, False] if params.weights == "auto" else [params.weights == "distance"]
    return [Rule(k, kind) for k in ks for kind in by_distance]


def choose(training: Training, params: KnnParams, run: Run) -> Choice:
    """Among equally good candidates the earliest wins."""
    metric, scales = _metric(training, params), _scales(training, params)
    rules = _rules(params, training.rows.size)
    weightings: list[Weighting] = (
        ["relevance", "none"] if params.feature_weights == "auto" else [params.feature_weights]
    )
    scale, weighting, rule = scales[0], weightings[0], rules[0]
    spaces, curves = _Spaces(training, metric), []
    if len(scales) * len(weightings) * len(rules) > 1 and training.rows.size > 1:
        trial = _Trial(training, params, metric, rules, run)
        tried: dict[tuple[Scaling, Weighting], list[Score]] = {}
        # The first weighting settles the scale, at which the second is then tried.
        for weighting in weightings:
            for candidate in [scale] if tried else scales:
                tried[candidate, weighting] = trial.scores(candidate, weighting)
                run.progress(len(tried) / (len(scales) + len(weightings)))
            scale, weighting = max(tried, key=lambda names: max(tried[names]))
        scores = dict(zip(rules, tried[scale, weighting], strict=True))
        rule = max(scores, key=scores.__getitem__)
        curves = [_curve(scores, rule, trial.metric)] if params.k == "auto" else []
        spaces = trial.spaces if trial.training is training else spaces
    chosen = {"k": rule.k, "weights": "distance" if rule.by_distance else "uniform"}
    chosen |= {"metric": metric, "scale": scale, "feature_weights": weighting}
    return Choice(params.model_copy(update=chosen), spaces.get(scale, weighting), curves)


def _curve(scores: dict[Rule, Score], chosen: Rule, metric: str) -> Curve:
    rules = [rule for rule in scores if rule.by_distance == chosen.by_distance]
    sign = -1 if metric == "log_loss" else 1
    return Curve(
        parameter="k",
        metric=metric,
        values=[rule.k for rule in rules],
        scores=[sign * scores[rule].merit for rule in rules],
        chosen=chosen.k,
    )
