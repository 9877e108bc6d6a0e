"""Training: count, choose, and keep what the choice needs."""

from itertools import compress

import numpy as np

from models.core.contract import FitContext, Training
from models.core.data.labels import label_text
from models.core.fitted_state import FittedState
from models.core.problems import Notice
from models.naive_bayes.bins import Bins
from models.naive_bayes.gaussian import Bells
from models.naive_bayes.levels import Levels
from models.naive_bayes.params import BayesParams
from models.naive_bayes.search import choose
from models.naive_bayes.state import State
from models.naive_bayes.tallies import Tallies
from models.naive_bayes.weights import log_probabilities


def learn(training: Training, params: BayesParams, run: FitContext) -> FittedState:
    tallies = Tallies(training)
    settings, log_priors, weights, lifts, curves = choose(tallies, params, run)
    run.progress(0.8)
    warnings = []
    if lifts is not None and lifts.any():
        log_priors = log_probabilities(log_priors + lifts)
        warnings.append(_lifted([*map(label_text, compress(training.classes, lifts))]))

    no_columns = np.empty((0, len(training.classes)))
    bells = Bells(no_columns, no_columns)
    bins = Bins(np.empty(0), Levels(np.zeros(1, np.int64), no_columns.astype(np.int64)))
    if settings.numeric == "gaussian":
        bells = tallies.gaussians.bells()
    else:
        bins = tallies.bins
    state = State(
        settings,
        tallies.class_rows,
        log_priors,
        np.ones(len(training.encoding.features)) if weights is None else weights,
        bells,
        bins,
        tallies.categories,
        tallies.words(settings.text),
    )
    chosen = settings._asdict() | {"feature_weights": "none" if weights is None else "fitted"}
    run.progress(1.0)
    return FittedState(
        params.model_dump() | chosen, state.arrays(), curves=curves, warnings=warnings
    )


def _lifted(classes: list[str]) -> Notice:
    return Notice(
        code="rare_class_lifted",
        message=f"These rare classes would hardly ever be predicted, so their priors were raised "
        f"and their probabilities run high: {', '.join(classes)}. To keep the priors as counted, "
        "choose by accuracy or log loss, or set feature_weights to none.",
    )
