"""Chooses each `auto` parameter by how well training rows are predicted from the others.

One search for the most neighbours scores every k and every kind of vote.
"""

from functools import cache
from typing import NamedTuple, get_args

import numpy as np

from models.core.arrays import Codes, Indices
from models.core.content_order import content_order, evenly_spaced
from models.core.contract import FitContext, Json, Predictions, Training
from models.core.data.encoding import Rows
from models.core.data.moments import moments
from models.core.metrics import ACCURACY, Metric, resolve_metric
from models.core.views import Curve
from models.knn.decorrelation import Decorrelation
from models.knn.params import Distance, KnnParams, Scaling, Voting, Weighting
from models.knn.relevance import equal_weights, relevance_weights
from models.knn.search import Search
from models.knn.shortlists import Shortlists
from models.knn.space import Scales, Space
from models.knn.voting import Rule, blank_predictions, rule_table, vote, voters_of

_KS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 38, 50)
_MAX_TRIAL_ROWS = 100_000
_MAX_DECORRELATED = 100
_PILOT_PROBES, _MIN_PROBES, _MAX_PROBES = 16, 200, 3000
_MAX_NEIGHBOURS = 10_000_000
_MAX_PROBABILITIES = 200_000

_BRIER_WEIGHT = 2
"""Accuracy alone moves in steps, and on a few hundred rows its best k is mostly luck."""

_NOTICEABLE_SHARE = 0.01
_NOTICEABLE_ROWS = 4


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
        self._training, self._metric = training, metric
        self._scales = cache(lambda scale: Scales.learn(training.rows.numbers, scale))
        self._relevance = cache(lambda: relevance_weights(training))

    def get(self, scale: Scaling, weighting: Weighting) -> Space:
        training, scales = self._training, self._scales(scale)
        weights = equal_weights(training) if weighting == "none" else self._relevance()
        decorrelation = Decorrelation()
        if weighting == "decorrelated":
            numbers = scales.drawn_in(training.rows.numbers)
            decorrelation = Decorrelation.learn(numbers, training.labels)
        return Space(training.encoding, self._metric, scales, weights, decorrelation)


class _Trial:
    """Leaves out one probe row at a time."""

    def __init__(
        self,
        training: Training,
        params: KnnParams,
        metric: Distance,
        rules: list[Rule],
        run: FitContext,
    ) -> None:
        whole = moments(training.rows.numbers)
        order = content_order(training, whole.mean[0], whole.deviation[0], run.seed)
        if len(order) > _MAX_TRIAL_ROWS:
            training = training.fold(evenly_spaced(order, _MAX_TRIAL_ROWS), order[:0])[0]
            order = np.arange(_MAX_TRIAL_ROWS)
        self.training, self.spaces = training, _Spaces(training, metric)
        self._rules, self._most_k = rule_table(rules), rules[-1].k
        self._order = order
        self._probes: Indices | None = None
        self._voters = voters_of(training.labels, training.class_weights(params), metric)
        balanced = params.class_weights == "balanced"
        self.metric = resolve_metric(run.metric, training.labels, balanced=balanced)
        self._by_default = run.metric == "auto"

    def scores(self, scale: Scaling, weighting: Weighting) -> list[Score]:
        space, labels = self.spaces.get(scale, weighting), self.training.labels
        points = space.points(self.training.rows)
        search = Search(space, points, labels, self._most_k + 1, indexed=True)
        probes = self._probes = self._pick(search, points) if self._probes is None else self._probes
        rule_count, own = len(self._rules), search.copies.firsts[probes]
        found = blank_predictions(self._voters, len(probes) * rule_count)

        def read(lists: Shortlists, positions: Indices) -> None:
            vote(self._voters, search.copies.counts, lists, self._rules, positions, found, own)

        search.find(points.take(probes), read)
        by_rule = (slice(rule, None, rule_count) for rule in range(rule_count))
        return [
            self._score(labels[probes], Predictions(found.labels[rule], found.scores[rule]))
            for rule in by_rule
        ]

    def _pick(self, search: Search, points: Rows) -> Indices:
        """Fewer probes where each is dear: with many classes, or masses of tied rows."""
        pilot = points.take(evenly_spaced(self._order, _PILOT_PROBES))
        neighbours = np.empty(pilot.size, np.int32)
        search.find(pilot, lambda lists, positions: neighbours.put(positions, lists.counts))
        affordable = min(
            _MAX_PROBABILITIES / len(self.training.classes), _MAX_NEIGHBOURS / neighbours.mean()
        )
        return evenly_spaced(self._order, int(np.clip(affordable, _MIN_PROBES, _MAX_PROBES)))

    def _score(self, truth: Codes, found: Predictions) -> Score:
        value = self.metric.signed(self.metric.score(truth, *found))
        if not self._by_default:
            return Score(0, value, value)
        heeded = _heeded_classes(truth, found)
        if self.metric is not ACCURACY:
            return Score(heeded, value, value)
        right = found.scores[np.arange(len(truth)), truth].sum()
        brier = 1 + (np.vdot(found.scores, found.scores) - 2 * right) / len(truth)
        # Rounded, so that candidates which differ only by rounding stay equal in any unit.
        return Score(heeded, round(value - _BRIER_WEIGHT * float(brier), 9), value)


def _heeded_classes(truth: Codes, found: Predictions) -> int:
    """How many classes of noticeable size are predicted too often for that to be a fluke."""
    sizes, given = (np.bincount(c, minlength=found.scores.shape[1]) for c in (truth, found.labels))
    noticeable = sizes >= max(_NOTICEABLE_SHARE * len(truth), _NOTICEABLE_ROWS)
    return int(np.count_nonzero(noticeable & (given > 1 + sizes / 6)))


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
    votings = get_args(Voting) if params.weights == "auto" else [params.weights]
    return [Rule(k, voting) for k in ks for voting in votings]


def _weightings(training: Training, params: KnnParams) -> list[Weighting]:
    if params.feature_weights != "auto":
        return [params.feature_weights]
    if 2 <= len(training.encoding.number_features) <= _MAX_DECORRELATED:
        return ["relevance", "decorrelated", "none"]
    return ["relevance", "none"]


def choose(training: Training, params: KnnParams, run: FitContext) -> Choice:
    """Among equally good candidates the earliest wins."""
    metric, scales = _metric(training, params), _scales(training, params)
    rules, weightings = _rules(params, training.rows.size), _weightings(training, params)
    scale, weighting, rule = scales[0], weightings[0], rules[0]
    spaces, curves = _Spaces(training, metric), []
    if len(scales) * len(weightings) * len(rules) > 1 and training.rows.size > 1:
        trial = _Trial(training, params, metric, rules, run)
        tried: dict[tuple[Scaling, Weighting], list[Score]] = {}
        # The first weighting settles the scale, at which the others are then tried.
        for weighting in weightings:
            for candidate in [scale] if tried else scales:
                tried[candidate, weighting] = trial.scores(candidate, weighting)
                run.progress(len(tried) / (len(scales) + len(weightings)))
            scale, weighting = max(tried, key=lambda names: max(tried[names]))
        scores = dict(zip(rules, tried[scale, weighting], strict=True))
        rule = max(scores, key=scores.__getitem__)
        curves = [_curve(scores, rule, trial.metric)] if params.k == "auto" else []
        spaces = trial.spaces if trial.training is training else spaces
    chosen: Json = {"k": rule.k, "weights": rule.voting}
    chosen |= {"metric": metric, "scale": scale, "feature_weights": weighting}
    return Choice(params.model_copy(update=chosen), spaces.get(scale, weighting), curves)


def _curve(scores: dict[Rule, Score], chosen: Rule, metric: Metric) -> Curve:
    rules = [rule for rule in scores if rule.voting == chosen.voting]
    return Curve(
        parameter="k",
        metric=metric.name,
        values=[rule.k for rule in rules],
        scores=[metric.signed(scores[rule].merit) for rule in rules],
        chosen=chosen.k,
    )
