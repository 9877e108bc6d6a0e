"""Chooses each `auto`. Taking a row off the counts leaves it out, so nothing is fitted twice."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar, get_args

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.contract import Run
from models.core.scores import merit, resolve_metric
from models.core.views import Curve
from models.naive_bayes.levels import HeldOutLevels
from models.naive_bayes.params import BayesParams, NumericModel, Settings, TextModel
from models.naive_bayes.sample import sample_rows
from models.naive_bayes.tallies import Tallies
from models.naive_bayes.weights import fit_weights, log_probabilities, rare_class_lifts
from models.naive_bayes.words import held_out_words

Option = TypeVar("Option")

_ALPHAS = (1.0, 0.3, 0.1, 0.03, 3.0)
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
    """What is open; the first of each is the textbook's, and wins a tie."""

    alphas: Sequence[float]
    numerics: Sequence[NumericModel]
    texts: Sequence[TextModel]


def choose(tallies: Tallies, params: BayesParams, run: Run) -> Choice:
    training = tallies.training
    encoding = training.encoding
    # With two classes, the complement model is the multinomial one.
    text_models = get_args(TextModel)[: 3 if len(training.classes) > 2 else 2]
    numerics = _open(params.numeric, get_args(NumericModel), bool(encoding.number_features))
    counts_matter = "binned" in numerics or len(encoding.number_features) < len(encoding.features)
    options = _Options(
        _open(params.alpha, _ALPHAS, counts_matter),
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
            search = _Search(tallies, rows, options, log_priors, params, run)
            return search.best(class_weights if weighted else None)
    return Choice(Settings(options.alphas[0], options.numerics[0], options.texts[0]), log_priors)


def _open(given: Option | str, choices: Sequence[Option], matters: bool) -> Sequence[Option]:
    if given != "auto":
        return [given]  # type: ignore[list-item]
    return choices if matters else choices[:1]


class _Search:
    def __init__(
        self,
        tallies: Tallies,
        chosen_rows: Indices,
        options: _Options,
        log_priors: Floats,
        params: BayesParams,
        run: Run,
    ) -> None:
        self._options, self._log_priors, self._run = options, log_priors, run
        training = tallies.training
        balanced = params.class_weights == "balanced"
        self._metric = resolve_metric(run.metric, training.labels, balanced=balanced)
        rows = training.rows.take(chosen_rows)
        self._labels = labels = training.labels[chosen_rows]
        self._categories = HeldOutLevels(tallies.categories, rows.categories, labels)
        if "gaussian" in options.numerics:
            self._gaussian = tallies.gaussians.held_out(rows.numbers, labels)
        if "binned" in options.numerics:
            self._bins = HeldOutLevels(
                tallies.bins.levels, tallies.bins.codes(rows.numbers), labels
            )
        alphas = np.array([Settings(a, "binned", "bernoulli").smoothing for a in options.alphas])
        self._texts = {
            model: held_out_words(tallies.words(model), rows.words, labels, model, alphas)
            for model in options.texts
        }
        run.progress(0.5)

    def best(self, class_weights: Floats | None) -> Choice:
        """Smoothing and the text model are chosen first, for each way of treating numbers."""
        finalists = [self._finalist(numeric, class_weights) for numeric in self._options.numerics]
        return max(finalists, key=lambda finalist: finalist[0])[1]

    def _finalist(
        self, numeric: NumericModel, class_weights: Floats | None
    ) -> tuple[tuple[float, float], Choice]:
        alphas, _, texts = self._options
        merits = {}
        for alpha in alphas:
            for text in texts:
                settings = Settings(alpha, numeric, text)
                evidence = sum(part.sum(0) for part in self._evidence(settings))
                merits[settings] = self._merit(self._log_priors[:, None] + evidence)
        settings = max(merits, key=merits.__getitem__)
        curve = Curve(
            parameter="alpha",
            metric=self._metric,
            values=sorted(alphas),
            scores=[abs(merits[settings._replace(alpha=alpha)][0]) for alpha in sorted(alphas)],
            chosen=settings.alpha,
        )
        choice = Choice(settings, self._log_priors, curves=[curve] if len(alphas) > 1 else [])
        if class_weights is None:
            return merits[settings], choice

        evidence = np.concatenate(self._evidence(settings))
        row_weights = class_weights[self._labels]
        weights = fit_weights(evidence, self._log_priors, self._labels, row_weights)
        scores = self._log_priors[:, None] + np.tensordot(weights, evidence, 1)
        lifted = self._run.metric not in ("accuracy", "log_loss", "roc_auc")
        lifts = rare_class_lifts(scores, self._labels) if lifted else None
        return self._merit(scores), choice._replace(weights=weights, lifts=lifts)

    def _evidence(self, settings: Settings) -> list[Floats]:
        alpha = settings.smoothing
        return [
            self._gaussian if settings.numeric == "gaussian" else self._bins.evidence(alpha),
            self._categories.evidence(alpha),
            self._texts[settings.text][self._options.alphas.index(settings.alpha)],
        ]

    def _merit(self, scores: Floats) -> tuple[float, float]:
        """The run's metric; then log loss, to settle a tie."""
        probabilities = np.exp(log_probabilities(scores)).T
        found = self._labels, scores.argmax(0).astype(np.int32), probabilities
        return merit(self._metric, *found), round(merit("log_loss", *found), 9)
