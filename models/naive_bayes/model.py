"""A fitted naive Bayes model."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from models.core.arrays import Floats
from models.core.compute.threads import map_chunks
from models.core.contract import Classifier, Json, Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.disclosure import Disclosure
from models.core.fitted_state import FittedState
from models.naive_bayes.explanation import explain_rows
from models.naive_bayes.importance import mutual_information
from models.naive_bayes.scoring import ScoringTables, score_rows
from models.naive_bayes.state import BayesState
from models.naive_bayes.structure import describe

_CHUNK_ROWS = 4096
_NO_DETAIL = np.empty((0, 0, 0))
_WORDS_PER_TEXT = 500


class BayesModel(Classifier):
    adds_log_odds = True

    def __init__(self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState) -> None:
        super().__init__(encoding, classes, fitted)
        self._state = BayesState.checked(encoding, len(classes), fitted)
        self.tables = ScoringTables.of(self._state)

    @property
    def microseconds_per_row(self) -> float:
        terms = len(self.encoding.features) + _WORDS_PER_TEXT * len(self.encoding.text_features)
        return (terms + 20) * (0.01 + 0.001 * len(self.classes))

    def estimate(self, rows: Rows) -> Predictions:
        size = rows.size
        labels, scores = np.empty(size, np.int32), np.empty((size, len(self.classes)))
        if size <= _CHUNK_ROWS:
            arguments = (rows.numbers, rows.categories, *rows.words, *self.tables)
            score_rows(*arguments, labels, scores, _NO_DETAIL)
            return Predictions(labels, scores)

        def score(start: int, end: int) -> None:
            part, chunk = slice(start, end), rows.between(start, end)
            arguments = (chunk.numbers, chunk.categories, *chunk.words, *self.tables)
            score_rows(*arguments, labels[part], scores[part], _NO_DETAIL)

        map_chunks(score, size, _CHUNK_ROWS)
        return Predictions(labels, scores)

    def explanations(self, rows: Rows, answers: Predictions, disclosure: Disclosure) -> list[Json]:
        """They name only the row's own values and words, so there is nothing to withhold."""
        by_feature = self.tables.by_feature(rows)
        explanations = explain_rows(
            self.encoding, self.classes, self.tables, self.calibration, rows, answers, by_feature
        )
        return cast(list[Json], explanations)

    def structure(self) -> Json:
        return cast(Json, describe(self.encoding, self.classes, self._state))

    def how_it_decides(self) -> str:
        clues = "value and word" if self.encoding.text_features else "value"
        return (
            f"It takes each {clues} of a row as a separate clue, which speaks for the classes "
            "in which it was common during training, and against those in which it was rare. "
            "It adds up the clues to find how likely each class is."
        )

    def importance(self) -> Floats:
        amounts = self._state.weights * mutual_information(self._state)
        return self.encoding.in_feature_order(amounts) / float(amounts.sum() or 1)
