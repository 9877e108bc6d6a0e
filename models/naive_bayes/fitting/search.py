"""Chooses each `auto` parameter by coordinate search, scored on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np

from models.core.arrays import Floats
from models.core.contract import FitContext
from models.core.metrics import CLASS_METRICS, LOG_LOSS, ClassMetric
from models.core.views import Curve
from models.naive_bayes.fitting.folds import FoldCounts
from models.naive_bayes.fitting.leave_one_out import (
    LeaveOneOutCounts,
    validation_rows,
    validation_sizes,
)
from models.naive_bayes.fitting.statistics import SufficientStatistics
from models.naive_bayes.fitting.weights import (
    fit_weights,
    log_probabilities,
    log_scores,
)
from models.naive_bayes.params import BayesParams, BayesSettings, NumericModel, TextModel
from models.naive_bayes.state import BayesWeighting

_ALPHAS = (0.3, 1.0, 0.1, 0.03)
_LAPLACE = 1.0
_CLOSE = 0.1
"""Scores within this / √rows are a tie: about the standard error of a difference in accuracy."""
_ROWS_PER_WEIGHT = 4
_SHORT_TEXT_WORDS = 8
_LEAST_ROWS = 30
"""With fewer validation rows than this there is no search."""


class BayesChoice(NamedTuple):
    settings: BayesSettings
    weighting: BayesWeighting
    is_fitted: bool = False
    """Whether the weighting is."""
    curves: Sequence[Curve] = ()


class _BayesGrid(NamedTuple):
    """The values to try. The search starts from the first of each, which wins a tie."""

    alphas: Sequence[float]
    numerics: Sequence[NumericModel]
    texts: Sequence[TextModel]


def choose(
    statistics: SufficientStatistics, params: BayesParams, context: FitContext
) -> BayesChoice:
    training = statistics.training
    encoding = training.encoding
    # With two classes, the complement model is the multinomial one.
    text_models = get_args(TextModel)[: 3 if len(training.classes) > 2 else 2]
    number_count = len(encoding.number_features)
    numerics = _values_to_try(params.numeric, get_args(NumericModel), number_count > 0)
    counts_matter = "binned" in numerics or number_count < len(encoding.features)
    grid = _BayesGrid(
        _values_to_try(params.alpha, _ALPHAS if counts_matter else [_LAPLACE]),
        numerics,
        _values_to_try(params.text, text_models, bool(encoding.text_features)),
    )
    weighted = not params.is_textbook
    class_weights = training.class_weights(params)
    plain = statistics.plain_weighting(class_weights)
    searching = weighted or max(map(len, grid)) > 1
    if searching and (held_out := _held_out(statistics, context.seed)):
        context.progress(0.3)
        metric = CLASS_METRICS.get(context.metric, LOG_LOSS)
        row_weights = class_weights[held_out.labels]
        return _BayesSearch(held_out, plain, row_weights, weighted, metric).best(grid)
    alpha = _LAPLACE if params.alpha == "auto" else params.alpha
    return BayesChoice(BayesSettings(alpha, grid.numerics[0], grid.texts[0]), plain)


def _held_out(statistics: SufficientStatistics, seed: int) -> FoldCounts | LeaveOneOutCounts | None:
    """None if there are too few rows."""
    training, (_, count) = statistics.training, validation_sizes(statistics)
    if min(count, training.rows.size) < _LEAST_ROWS:
        return None
    held_out = (
        FoldCounts(training, count, seed)
        if training.split_key
        else LeaveOneOutCounts(statistics, validation_rows(statistics, seed))
    )
    return held_out if len(held_out.labels) >= _LEAST_ROWS else None


def _values_to_try(given: Any, choices: Sequence[Any], matters: bool = True) -> Sequence[Any]:
    if given != "auto":
        return [given]
    return choices if matters else choices[:1]


class _BayesCandidate(NamedTuple):
    score: float
    """The metric, signed so that higher is better."""
    log_loss: float
    settings: BayesSettings
    weighting: BayesWeighting


@dataclass(frozen=True)
class _BayesSearch:
    held_out: FoldCounts | LeaveOneOutCounts
    plain: BayesWeighting
    row_weights: Floats
    weighted: bool
    metric: ClassMetric

    def best(self, grid: _BayesGrid) -> BayesChoice:
        """Settles the text model, the numeric one and alpha in turn."""
        start = BayesSettings(grid.alphas[0], grid.numerics[0], grid.texts[0])
        best = self._best([self._scored(start._replace(text=text)) for text in grid.texts])
        rivals = [best.settings._replace(numeric=numeric) for numeric in grid.numerics[1:]]
        best = self._best([best, *map(self._scored, rivals)])
        rivals = [best.settings._replace(alpha=alpha) for alpha in grid.alphas[1:]]
        # Word offsets make up for alpha's tilt, so with long texts each alpha needs its own.
        lengths = self.held_out.evidence(best.settings).lengths
        reused = None if np.any(lengths.mean(1) > _SHORT_TEXT_WORDS) else best.weighting
        candidates = [best, *(self._scored(settings, reused) for settings in rivals)]
        best = self._best(candidates)
        curves = self._curves(candidates, best)
        weighting = best.weighting
        if self.weighted and (self._is_wide or (reused and best is not candidates[0])):
            evidence = self.held_out.evidence(best.settings)
            weighting = fit_weights(evidence, self.plain, self.row_weights)
        return BayesChoice(best.settings, weighting, self.weighted, curves)

    @property
    def _is_wide(self) -> bool:
        """Whether the weights are so many that they could be fitted to the rows' noise."""
        return self.weighted and len(self.plain.weights) * _ROWS_PER_WEIGHT > len(self.row_weights)

    def _scored(
        self, settings: BayesSettings, weighting: BayesWeighting | None = None
    ) -> _BayesCandidate:
        evidence = learnt = self.held_out.evidence(settings)
        row_weights = learnt_weights = self.row_weights
        if self._is_wide:
            # Half of the rows fit the weights, and the others judge the result.
            learnt, evidence = evidence.every_other(0), evidence.every_other(1)
            learnt_weights, row_weights = row_weights[::2], row_weights[1::2]
        if weighting is None and self.weighted:
            weighting = fit_weights(learnt, self.plain, learnt_weights)
        weighting, labels = weighting or self.plain, evidence.labels
        logs = log_probabilities(log_scores(evidence, weighting))
        loss = -np.average(logs[labels, np.arange(len(labels))], weights=row_weights)
        found = log_loss = round(float(loss), 9)
        if self.metric is not LOG_LOSS:
            found = self.metric.score(labels, logs.argmax(0).astype(np.int32), np.exp(logs).T)
        return _BayesCandidate(self.metric.signed(found), log_loss, settings, weighting)

    def _curves(self, candidates: list[_BayesCandidate], best: _BayesCandidate) -> list[Curve]:
        if len(candidates) == 1:
            return []
        points = sorted((c.settings.alpha, self.metric.signed(c.score)) for c in candidates)
        values, scores = map(list, zip(*points, strict=True))
        name, chosen = self.metric.name, best.settings.alpha
        return [Curve(parameter="alpha", metric=name, values=values, scores=scores, chosen=chosen)]

    def _best(self, candidates: list[_BayesCandidate]) -> _BayesCandidate:
        """The best by the metric. Near ties go to log loss, which is less noisy."""
        enough = max(c.score for c in candidates) - _CLOSE / len(self.held_out.labels) ** 0.5
        return min((c for c in candidates if c.score >= enough), key=lambda c: c.log_loss)
