"""Naive Bayes over numbers, categories and texts together."""

from collections.abc import Iterator

from models.core.contract import Algorithm, Training
from models.core.samples import sample_training
from models.naive_bayes.explanation import BayesExplanation
from models.naive_bayes.fitting.learning import learn
from models.naive_bayes.fitting.statistics import SufficientStatistics
from models.naive_bayes.formula import formula
from models.naive_bayes.model import BayesModel
from models.naive_bayes.params import BayesParams
from models.naive_bayes.structure import BayesStructure


def _examples() -> Iterator[tuple[Training, BayesParams]]:
    training = sample_training()
    SufficientStatistics(training).draw_subsample()  # Only a large fit reaches this kernel.
    yield training, BayesParams()


ALGORITHM = Algorithm(
    name="naive-bayes",
    title="Naive Bayes",
    params=BayesParams,
    learn=learn,
    models=[BayesModel],
    explanation=BayesExplanation,
    structure=BayesStructure,
    examples=_examples,
    formula=formula,
)
