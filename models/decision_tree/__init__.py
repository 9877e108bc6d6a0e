"""Decision trees: multiway ID3 or binary, on numbers, categories and words."""

from models.core.contract import Algorithm, Training
from models.core.samples import sample_training
from models.decision_tree.classifier import TreeClassifier
from models.decision_tree.exports import as_dot, as_rules
from models.decision_tree.formula import formula
from models.decision_tree.learning import learn
from models.decision_tree.params import TreeParams
from models.decision_tree.regressor import TreeRegressor
from models.decision_tree.schemas import TreeExplanation, TreeStructure


def _examples() -> list[tuple[Training, TreeParams]]:
    return [(sample_training(), TreeParams()), (sample_training(task="regression"), TreeParams())]


ALGORITHM = Algorithm(
    name="decision-tree",
    title="Decision tree",
    params=TreeParams,
    learn=learn,
    models=[TreeClassifier, TreeRegressor],
    explanation=TreeExplanation,
    structure=TreeStructure,
    examples=_examples,
    formula=formula,
    exports={"rules": as_rules, "dot": as_dot},
)
