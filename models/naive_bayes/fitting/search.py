"""Chooses each `auto` parameter by coordinate search, scored by leave-one-out validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np

from models.core.arrays import Floats
from models.core.contract import FitContext
from models.core.metrics import ClassMetric, resolve_metric
from models.core.views import Curve
from models.naive_bayes.fitting.leave_one_out import LeaveOneOut, validation_rows
from models.naive_bayes.fitting.rare_classes import rare_class_boosts
from models.naive_bayes.fitting.statistics import SufficientStatistics
from models.naive_bayes.fitting.weights import fit_weights, log_probabilities, log_scores
from models.naive_bayes.params import BayesParams, BayesSettings, NumericModel, TextModel

_ALPHAS = (0.3, 1.0, 0.1, 0.03)
_LAPLACE = 1.0
_CLOSE = 0.1
"""Scores within this / √rows are a tie: about the standard error of a difference in accuracy."""
_LEAST_ROWS = 30
"""With fewer validation rows than this there is no search."""


class BayesChoice(NamedTuple):
    settings: BayesSettings
    log_priors: Floats
    weights: Floats | None = None
    """If fitted: for the numbers, then the categories, then the texts."""
    boosts: Floats | None = None
    """What is added to the log priors of rare classes."""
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
    all_auto = params.alpha == params.numeric == params.text == "auto"
    weighted = params.feature_weights == "fitted" or (params.feature_weights == "auto" and all_auto)
    class_weights = training.class_weights(params)
    shares = statistics.class_rows * class_weights
    log_priors = np.log(shares / shares.sum())
    if weighted or max(map(len, grid)) > 1:
        rows = validation_rows(statistics, context.seed)
        if len(rows) >= _LEAST_ROWS:
            balanced = params.class_weights == "balanced"
            metric = resolve_metric(context.metric, training.labels, balanced=balanced)
            held_out = LeaveOneOut(statistics, rows)
            context.progress(0.3)
            # Boosting a prior would work against these metrics, if the user asks for one of them.
            boost_rare = weighted and context.metric not in ("accuracy", "log_loss", "roc_auc")
            weighting = class_weights if weighted else None
            return _BayesSearch(held_out, log_priors, weighting, metric, boost_rare).best(grid)
    alpha = _LAPLACE if params.alpha == "auto" else params.alpha
    return BayesChoice(BayesSettings(alpha, grid.numerics[0], grid.texts[0]), log_priors)


def _values_to_try(given: Any, choices: Sequence[Any], matters: bool = True) -> Sequence[Any]:
    if given != "auto":
        return [given]
    return choices if matters else choices[:1]


class _BayesCandidate(NamedTuple):
    score: float
    """The metric, signed so that higher is better."""
    log_loss: float
    settings: BayesSettings
    weights: Floats
    boosts: Floats


@dataclass(frozen=True)
class _BayesSearch:
    held_out: LeaveOneOut
    log_priors: Floats
    class_weights: Floats | None
    """None if features are not to be weighted."""
    metric: ClassMetric
    boost_rare: bool

    def best(self, grid: _BayesGrid) -> BayesChoice:
        """Settles the text model, the numeric one and alpha in turn."""
        start = BayesSettings(grid.alphas[0], grid.numerics[0], grid.texts[0])
        best = self._best([self._with_weights(start._replace(text=text)) for text in grid.texts])
        rivals = [best.settings._replace(numeric=numeric) for numeric in grid.numerics[1:]]
        best = self._best([best, *map(self._with_weights, rivals)])
        rivals = [best.settings._replace(alpha=alpha) for alpha in grid.alphas[1:]]
        candidates = [best, *(self._scored(settings, best.weights) for settings in rivals)]
        best = self._best(candidates)
        choice = BayesChoice(best.settings, self.log_priors, curves=self._curves(candidates, best))
        if self.class_weights is None:
            return choice
        if best is not candidates[0]:
            best = self._with_weights(best.settings)
        return choice._replace(weights=best.weights, boosts=best.boosts)

    def _with_weights(self, settings: BayesSettings) -> _BayesCandidate:
        logs, labels = self.held_out.log_likelihoods(settings), self.held_out.labels
        if self.class_weights is None:
            return self._scored(settings, np.ones(len(logs)))
        weights = fit_weights(logs, self.log_priors, labels, self.class_weights[labels])
        return self._scored(settings, weights)

    def _scored(self, settings: BayesSettings, weights: Floats) -> _BayesCandidate:
        scores = log_scores(self.held_out.log_likelihoods(settings), self.log_priors, weights)
        labels, logs = self.held_out.labels, log_probabilities(scores)
        # Scored with the boosts: where few bins tie many rows, a boost flips them all at once.
        boosts = rare_class_boosts(scores, labels) if self.boost_rare else np.zeros(len(scores))
        predicted = (scores + boosts[:, None]).argmax(0).astype(np.int32)
        found = self.metric.signed(self.metric.score(labels, predicted, np.exp(logs).T))
        log_loss = round(-float(logs[labels, np.arange(len(labels))].mean()), 9)
        return _BayesCandidate(found, log_loss, settings, weights, boosts)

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
