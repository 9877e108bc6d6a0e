"""Chooses each `auto`, by how well rows are classified when left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np

from models.core.arrays import Floats
from models.core.contract import FitContext
from models.core.metrics import ClassMetric, resolve_metric
from models.core.views import Curve
from models.naive_bayes.held_out import HeldOut
from models.naive_bayes.params import BayesParams, NumericModel, Settings, TextModel
from models.naive_bayes.rare import rare_class_lifts
from models.naive_bayes.sample import sample_rows
from models.naive_bayes.tallies import Tallies
from models.naive_bayes.weights import fit_weights, log_probabilities, log_scores

_ALPHAS = (0.3, 1.0, 0.1, 0.03)
_LAPLACE = 1.0
_CLOSE = 0.1
"""Over the root of the number of rows, about the standard error of a difference in accuracy."""
_LEAST_ROWS = 30
"""Fewer rows than this say too little to depart from the textbook."""


class Choice(NamedTuple):
    settings: Settings
    log_priors: Floats
    weights: Floats | None = None
    """If fitted: for the numbers, then the categories, then the texts."""
    lifts: Floats | None = None
    """What is added to the log priors of rare classes."""
    curves: Sequence[Curve] = ()


class _Options(NamedTuple):
    """What is open. The search starts from the first of each, which wins a tie."""

    alphas: Sequence[float]
    numerics: Sequence[NumericModel]
    texts: Sequence[TextModel]


def choose(tallies: Tallies, params: BayesParams, run: FitContext) -> Choice:
    training = tallies.training
    encoding = training.encoding
    # With two classes, the complement model is the multinomial one.
    text_models = get_args(TextModel)[: 3 if len(training.classes) > 2 else 2]
    numerics = _open(params.numeric, get_args(NumericModel), bool(encoding.number_features))
    counts_matter = "binned" in numerics or len(encoding.number_features) < len(encoding.features)
    options = _Options(
        _open(params.alpha, _ALPHAS if counts_matter else [_LAPLACE]),
        numerics,
        _open(params.text, text_models, bool(encoding.text_features)),
    )
    all_auto = params.alpha == params.numeric == params.text == "auto"
    weighted = params.feature_weights == "fitted" or (params.feature_weights == "auto" and all_auto)
    class_weights = training.class_weights(params)
    shares = tallies.class_rows * class_weights
    log_priors = np.log(shares / shares.sum())
    if weighted or max(map(len, options)) > 1:
        rows = sample_rows(tallies, run.seed)
        if len(rows) >= _LEAST_ROWS:
            balanced = params.class_weights == "balanced"
            metric = resolve_metric(run.metric, training.labels, balanced=balanced)
            held_out = HeldOut(tallies, rows)
            run.progress(0.3)
            # Lifting a class would work against these metrics, if the user asks for one of them.
            lifting = weighted and run.metric not in ("accuracy", "log_loss", "roc_auc")
            weighting = class_weights if weighted else None
            return _Search(held_out, log_priors, weighting, metric, lifting).best(options)
    alpha = _LAPLACE if params.alpha == "auto" else params.alpha
    return Choice(Settings(alpha, options.numerics[0], options.texts[0]), log_priors)


def _open(given: Any, choices: Sequence[Any], matters: bool = True) -> Sequence[Any]:
    if given != "auto":
        return [given]
    return choices if matters else choices[:1]


class _Trial(NamedTuple):
    merit: float
    log_loss: float
    settings: Settings
    weights: Floats
    lifts: Floats


@dataclass(frozen=True)
class _Search:
    held_out: HeldOut
    log_priors: Floats
    class_weights: Floats | None
    """None if features are not to be weighted."""
    metric: ClassMetric
    lifting: bool

    def best(self, options: _Options) -> Choice:
        """Settles the text model, the numeric one and alpha in turn."""
        start = Settings(options.alphas[0], options.numerics[0], options.texts[0])
        best = self._best([self._fitted(start._replace(text=text)) for text in options.texts])
        rivals = [best.settings._replace(numeric=numeric) for numeric in options.numerics[1:]]
        best = self._best([best, *map(self._fitted, rivals)])
        rivals = [best.settings._replace(alpha=alpha) for alpha in options.alphas[1:]]
        trials = [best, *(self._judged(settings, best.weights) for settings in rivals)]
        best = self._best(trials)
        choice = Choice(best.settings, self.log_priors, curves=self._curves(trials, best))
        if self.class_weights is None:
            return choice
        if best is not trials[0]:
            best = self._fitted(best.settings)
        return choice._replace(weights=best.weights, lifts=best.lifts)

    def _fitted(self, settings: Settings) -> _Trial:
        evidence, labels = self.held_out.evidence(settings), self.held_out.labels
        if self.class_weights is None:
            return self._judged(settings, np.ones(len(evidence)))
        row_weights = self.class_weights[labels]
        weights = fit_weights(evidence, self.log_priors, labels, row_weights)
        return self._judged(settings, weights)

    def _judged(self, settings: Settings, weights: Floats) -> _Trial:
        scores = log_scores(self.held_out.evidence(settings), self.log_priors, weights)
        labels, logs = self.held_out.labels, log_probabilities(scores)
        # Judged as it would answer: where few bins tie many rows, a lift takes them all at once.
        lifts = rare_class_lifts(scores, labels) if self.lifting else np.zeros(len(scores))
        predicted = (scores + lifts[:, None]).argmax(0).astype(np.int32)
        found = self.metric.signed(self.metric.score(labels, predicted, np.exp(logs).T))
        log_loss = round(-float(logs[labels, np.arange(len(labels))].mean()), 9)
        return _Trial(found, log_loss, settings, weights, lifts)

    def _curves(self, trials: list[_Trial], best: _Trial) -> list[Curve]:
        if len(trials) == 1:
            return []
        points = sorted((trial.settings.alpha, self.metric.signed(trial.merit)) for trial in trials)
        values, scores = map(list, zip(*points, strict=True))
        chosen = best.settings.alpha
        return [
            Curve(
                parameter="alpha",
                metric=self.metric.name,
                values=values,
                scores=scores,
                chosen=chosen,
            )
        ]

    def _best(self, trials: list[_Trial]) -> _Trial:
        """Log loss is steadier than a count of hits, so it settles what the metric leaves close."""
        enough = max(trial.merit for trial in trials) - _CLOSE / len(self.held_out.labels) ** 0.5
        return min((trial for trial in trials if trial.merit >= enough), key=lambda t: t.log_loss)
