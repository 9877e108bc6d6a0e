"""Fits a model: chooses the `auto` parameters, and stores the statistics that they call for."""

from models.core.contract import FitContext, Training
from models.core.fitted_state import FittedState
from models.naive_bayes.fitting.search import choose
from models.naive_bayes.fitting.statistics import SufficientStatistics
from models.naive_bayes.params import BayesParams


def learn(training: Training, params: BayesParams, context: FitContext) -> FittedState:
    statistics = SufficientStatistics(training)
    settings, weighting, is_fitted, curves = choose(statistics, params, context)
    context.progress(0.8)
    arrays = statistics.state(settings, weighting).arrays()
    chosen = settings._asdict() | {"feature_weights": "fitted" if is_fitted else "none"}
    context.progress(1.0)
    return FittedState(params.model_dump() | chosen, arrays, curves=curves)
