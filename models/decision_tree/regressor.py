"""A fitted tree that predicts a number."""

from collections.abc import Iterator, Sequence
from math import floor, log10

from models.core.contract import Json, Predictions, Regressor
from models.core.data.encoding import Encoding
from models.core.data.labels import Label
from models.core.fitted_state import FittedState
from models.core.views import DrawnNode
from models.decision_tree.conditions import quoted
from models.decision_tree.model import TreeModel
from models.decision_tree.regression_tree import RegressionTree, load_tree

_DIGITS = 5


class TreeRegressor(Regressor, TreeModel):
    tree: RegressionTree

    def __init__(self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState) -> None:
        super().__init__(encoding, classes, fitted, load_tree(fitted, encoding))
        # Texts round by the target's spread, so that large and close numbers stay apart.
        self._decimals = _DIGITS - 1 - floor(log10(self.tree.variances[0] or 1) / 2)

    def answer_text(self, answer: Json) -> str:
        return self._text(answer["prediction"])

    def certainty_text(self, answer: Json) -> str:
        return f"interval {self._text(answer['low'])} to {self._text(answer['high'])}"

    def rows_text(self, node: int) -> str:
        return f"rows: {int(self.tree.rows[node])}"

    def _text(self, number: float) -> str:
        return quoted(round(number, self._decimals) + 0.0)

    def _conclusions(self, answers: Predictions) -> list[str]:
        return [*map(self._text, answers.scores[:, 0].tolist())]

    def _answer_fields(self, answers: Predictions) -> Iterator[Json]:
        for value, low, high in answers.scores.tolist():
            yield {"prediction": value, "low": low, "high": high}

    def _contents(self, node: int) -> Json:
        return {"prediction": float(self.tree.values[node])}

    def _node(self, node: int, answer: Json) -> Json:
        return super()._node(node, answer) | {"mean": float(self.tree.means[node])}

    def _branch_estimate(self, scores: list[float]) -> Json:
        return {"prediction": scores[0]}

    def _with_answer(self, drawn: DrawnNode, answer: Json) -> DrawnNode:
        return drawn._replace(number=(answer["prediction"], answer["low"], answer["high"]))
