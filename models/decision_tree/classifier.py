"""A fitted tree that predicts a class."""

from collections.abc import Iterator, Sequence

import numpy as np

from models.core.contract import Classifier, Json, Predictions
from models.core.data.encoding import Encoding
from models.core.data.labels import Label, label_text
from models.core.fitted_state import FittedState
from models.core.views import DrawnNode
from models.decision_tree.classification_tree import ClassificationTree, load_tree
from models.decision_tree.conditions import quoted
from models.decision_tree.model import TreeModel

_MAX_PROBABILITIES_SHOWN = 10


class TreeClassifier(Classifier, TreeModel):
    tree: ClassificationTree

    def __init__(self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState) -> None:
        super().__init__(encoding, classes, fitted, load_tree(fitted, encoding, len(classes)))
        self._class_names = [*map(label_text, classes)]
        self._class_codes = {name: code for code, name in enumerate(self._class_names)}

    def answer_text(self, answer: Json) -> str:
        return quoted(answer["label"])

    def certainty_text(self, answer: Json) -> str:
        share = answer["probabilities"][label_text(answer["label"])]
        return f"probability {min(share, 0.999) if share < 1 else 1:.3g}"

    def rows_text(self, node: int) -> str:
        counts = self._contents(node)["counts"]
        return ", ".join(f"{quoted(name)}: {count}" for name, count in counts.items())

    def _conclusions(self, answers: Predictions) -> list[str]:
        return [quoted(self.classes[label]) for label in answers.labels.tolist()]

    def _answer_fields(self, answers: Predictions) -> Iterator[Json]:
        """With many classes, the probabilities are those of the label and the likeliest others."""
        ranks = -answers.scores
        ranks[np.arange(len(ranks)), answers.labels] = -np.inf
        count = min(len(self.classes), _MAX_PROBABILITIES_SHOWN)
        shown = np.sort(ranks.argpartition(count - 1)[:, :count])
        shares = np.take_along_axis(answers.scores, shown, 1).tolist()
        for label, codes, own in zip(answers.labels.tolist(), shown.tolist(), shares, strict=True):
            names = [self._class_names[code] for code in codes]
            yield {
                "label": self.classes[label],
                "probabilities": dict(zip(names, own, strict=True)),
            }

    def _contents(self, node: int) -> Json:
        starts, classes, counts = self.tree.counts
        places = range(starts[node], starts[node + 1])
        return {"counts": {self._class_names[classes[at]]: int(counts[at]) for at in places}}

    def _branch_estimate(self, scores: list[float]) -> Json:
        return {"probabilities": dict(zip(self._class_names, scores, strict=True))}

    def _with_answer(self, drawn: DrawnNode, answer: Json) -> DrawnNode:
        name = label_text(answer["label"])
        return drawn._replace(label=self._class_codes[name], share=answer["probabilities"][name])
