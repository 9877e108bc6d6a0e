"""Fitted boosted trees, for classes and for numbers."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from typing_extensions import TypedDict

from models.boosted_trees.ensemble import Ensemble, score_count
from models.boosted_trees.explanation import explain_rows
from models.core.arrays import Codes, Floats
from models.core.calibration import LEAST_PROBABILITY
from models.core.compute.kernel import borrowing_kernel
from models.core.contract import Classifier, Json, Model, Predictions, Regressor
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.disclosure import Disclosure
from models.core.fitted_state import FittedState

_WORDS_PER_TEXT = 500
_DERIVED_BYTES_PER_NODE = 110
"""The trees are also kept as a `Forest`, packed for the walk, and binned for the scan."""


class FeatureUse(TypedDict):
    feature: str
    splits: int


class BoostStructure(TypedDict):
    """The size of the model, over all its boosters, and how often it tests each feature."""

    trees: int
    leaves: int
    features: list[FeatureUse]


class BoostedModel(Model):
    def __init__(self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState) -> None:
        super().__init__(encoding, classes, fitted)
        self.ensemble = Ensemble(encoding, len(classes), fitted)

    @property
    def microseconds_per_row(self) -> float:
        trees = self.ensemble.forest.nodes
        words = _WORDS_PER_TEXT * len(self.encoding.text_features)
        terms = (len(self.ensemble.columns.features) + words) * self.ensemble.output_count
        return 0.5 + 0.02 * len(trees.roots) + 0.0002 * len(trees) + 0.005 * terms

    @property
    def memory_bytes(self) -> int:
        return super().memory_bytes + _DERIVED_BYTES_PER_NODE * len(self.ensemble.forest.nodes)

    def structure(self) -> Json:
        trees, features = self.ensemble.forest.nodes, self.encoding.features
        tested = self.ensemble.columns.features[trees.columns[trees.columns >= 0]]
        counts = np.bincount(tested, minlength=len(features)).tolist()
        uses = [FeatureUse(feature=f.name, splits=n) for f, n in zip(features, counts, strict=True)]
        leaves = len(trees) - len(tested)
        return dict(BoostStructure(trees=len(trees.roots), leaves=leaves, features=uses))

    def how_it_decides(self) -> str:
        answer = "how likely each class is" if self.has_classes else "the predicted number"
        return (
            f"It consults {len(self.ensemble.forest.nodes.roots):,} small decision trees, grown "
            "in turn to correct the mistakes of earlier ones. Each asks a few questions about a "
            f"row and adds or takes away a little. Together they settle {answer}."
        )

    def importance(self) -> Floats:
        by_column = self.ensemble.variation_by_column(score_count(len(self.classes)))
        amounts = np.bincount(
            self.ensemble.columns.features, by_column, len(self.encoding.features)
        )
        return amounts / float(amounts.sum() or 1)


class BoostedClassifier(BoostedModel, Classifier):
    adds_log_odds = True

    def estimate(self, rows: Rows) -> Predictions:
        labels, scores = np.empty(rows.size, np.int32), np.empty((rows.size, len(self.classes)))
        _softmax(self.ensemble.outputs(rows), labels, scores)
        return Predictions(labels, scores)

    def explanations(self, rows: Rows, answers: Predictions, disclosure: Disclosure) -> list[Json]:
        each_row, labels, count = np.arange(rows.size), answers.labels, len(self.classes)
        others = answers.scores.copy()
        others[each_row, labels] = -1
        runners_up, signs = others.argmax(1), np.zeros((rows.size, count))
        signs[each_row, labels] += 1
        signs[each_row, runners_up] -= 1
        score_signs = signs[:, -score_count(count) :]
        mix = self.calibration.scale * score_signs
        bases, contributions = self.ensemble.contributions(rows, mix)
        bases += signs @ (self.calibration.offsets or np.zeros(count))
        compared = answers.scores[each_row, labels], answers.scores[each_row, runners_up]
        bases, factors = self.calibration.within_bound(bases, contributions.sum(1), *compared)
        contributions *= factors[:, None]
        totals = (bases + contributions.sum(1)).tolist()
        parts = explain_rows(self.ensemble.columns, rows, score_signs, bases, contributions)
        return [
            {"against": self.classes[against], "log_odds": total, **part}
            for against, total, part in zip(runners_up.tolist(), totals, parts, strict=True)
        ]


class BoostedRegressor(BoostedModel, Regressor):
    def estimate(self, rows: Rows) -> Predictions:
        scores = self.ensemble.outputs(rows)
        scores[:, 1] = np.maximum(scores[:, 1], 0) ** 2
        return Predictions(np.zeros(rows.size, np.int32), scores)

    def explanations(self, rows: Rows, answers: Predictions, disclosure: Disclosure) -> list[Json]:
        bases, contributions = self.ensemble.contributions(rows, np.tile([1.0, 0], (rows.size, 1)))
        values, totals = answers.scores[:, 0], bases + contributions.sum(1)
        # Where a negative sum was answered as 0, the base takes up the difference.
        bases = np.where((values == 0) & (totals < 0), bases - totals, bases)
        signs = np.ones((rows.size, 1))
        parts = explain_rows(self.ensemble.columns, rows, signs, bases, contributions)
        return cast(
            list[Json],
            [{"value": value, **part} for value, part in zip(values.tolist(), parts, strict=True)],
        )


@borrowing_kernel
def _softmax(outputs: Floats, labels: Codes, probabilities: Floats) -> None:
    """Of two classes, the first has no output, and scores 0."""
    count = probabilities.shape[1]
    first = count - outputs.shape[1]
    for row in range(len(outputs)):
        scores, best, total = probabilities[row], 0, 0.0
        for c in range(count):
            scores[c] = outputs[row, c - first] if c >= first else 0.0
            best = c if scores[c] > scores[best] else best
        labels[row], top = best, scores[best]
        for c in range(count):
            scores[c] = np.exp(scores[c] - top)
            total += scores[c]
        for c in range(count):
            scores[c] = max(scores[c] / total, LEAST_PROBABILITY)
