"""Fits a model: chooses the `auto` parameters, and stores the statistics that they call for."""

from itertools import compress

import numpy as np

from models.core.contract import FitContext, Training
from models.core.data.labels import label_text
from models.core.fitted_state import FittedState
from models.core.problems import Notice
from models.naive_bayes.fitting.search import choose
from models.naive_bayes.fitting.statistics import SufficientStatistics
from models.naive_bayes.fitting.weights import log_probabilities
from models.naive_bayes.likelihoods.bins import NumberBins
from models.naive_bayes.likelihoods.categorical import CategoryCounts
from models.naive_bayes.likelihoods.gaussian import Gaussians
from models.naive_bayes.params import BayesParams
from models.naive_bayes.state import BayesState


def learn(training: Training, params: BayesParams, context: FitContext) -> FittedState:
    statistics = SufficientStatistics(training)
    settings, log_priors, weights, boosts, curves = choose(statistics, params, context)
    context.progress(0.8)
    warnings = []
    if boosts is not None and boosts.any():
        log_priors = log_probabilities(log_priors + boosts)
        warnings.append(_boost_warning([*map(label_text, compress(training.classes, boosts))]))

    no_columns = np.empty((0, len(training.classes)))
    no_counts = CategoryCounts(np.zeros(1, np.int64), no_columns.astype(np.int64))
    gaussians, bins = Gaussians(no_columns, no_columns), NumberBins(np.empty(0), no_counts)
    if settings.numeric == "gaussian":
        gaussians = statistics.gaussians.smoothed()
    else:
        bins = statistics.bins
    state = BayesState(
        settings,
        statistics.class_rows,
        log_priors,
        np.ones(len(training.encoding.features)) if weights is None else weights,
        gaussians,
        bins,
        statistics.categories,
        statistics.words(settings.text),
    )
    chosen = settings._asdict() | {"feature_weights": "none" if weights is None else "fitted"}
    context.progress(1.0)
    return FittedState(
        params.model_dump() | chosen, state.arrays(), curves=curves, warnings=warnings
    )


def _boost_warning(classes: list[str]) -> Notice:
    return Notice(
        code="rare_class_lifted",
        message=f"These rare classes would hardly ever be predicted, so their priors were raised "
        f"and their probabilities run high: {', '.join(classes)}. To keep the priors as counted, "
        "choose by accuracy or log loss, or set feature_weights to none.",
    )
