"""Gradient-boosted trees, bagged and blended, for classes and for numbers."""

from collections.abc import Iterator

from models.boosted_trees.explanation import BoostExplanation
from models.boosted_trees.fitting.learning import learn
from models.boosted_trees.formula import formula
from models.boosted_trees.model import BoostedClassifier, BoostedRegressor, BoostStructure
from models.boosted_trees.params import BoostParams
from models.core.contract import Algorithm, Training
from models.core.samples import sample_training
from models.core.splits import DEFAULT_FOLDS


def _examples() -> Iterator[tuple[Training, BoostParams]]:
    params = BoostParams(rounds=2, leaves=4, bags=2, start="linear")
    yield sample_training(), params
    yield sample_training(10, task="regression"), params


ALGORITHM = Algorithm(
    name="boosted-trees",
    title="Boosted trees",
    params=BoostParams,
    learn=learn,
    models=[BoostedClassifier, BoostedRegressor],
    explanation=BoostExplanation,
    structure=BoostStructure,
    examples=_examples,
    formula=formula,
    validates_itself=lambda params: params.bags in ("auto", DEFAULT_FOLDS),
)
