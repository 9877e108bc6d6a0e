"""One candidate on one fold: its estimates for the held-out rows, also as bytes that can travel."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import orjson

from models.core.arrays import Codes, Floats, Indices
from models.core.contract import HeldOut, Model, Predictions, Training
from models.core.data.encoding import Rows
from models.core.data.labels import MISSING
from models.core.data.sparse import Sparse, take_rows
from models.core.splits import Splits
from models.evaluation.insights.importance import permutation_importance
from models.tasks.contract import SupervisedTask


class Trial(NamedTuple):
    estimates: Predictions | None = None
    """In the classes of all the training rows, of which the fold may have lacked some."""
    importance: Floats = np.empty(0)
    score: float | None = None
    """In place of those two, for a task with no target."""
    failure: str = ""

    def to_bytes(self) -> bytes:
        header = np.frombuffer(orjson.dumps([self.score, self.failure]), np.uint8)
        np.savez(file := io.BytesIO(), header, self.importance, *self.estimates or ())
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        header, importance, *estimates = np.load(io.BytesIO(data)).values()
        predictions = Predictions(*estimates) if estimates else None
        return cls(predictions, importance, *orjson.loads(header.tobytes()))


def test_on_fold(
    task: SupervisedTask,
    fit: Callable[[Training], Model],
    training: Training,
    splits: Splits,
    fold: int,
) -> Trial:
    kept, held = splits.sides(fold)
    fold_training, rows, class_codes = training.fold(kept, held)
    return _test(task, fit(fold_training), training, splits, held, rows, class_codes)


def test_own_folds(
    task: SupervisedTask, fit: Callable[..., Model], training: Training, splits: Splits
) -> tuple[Model, dict[int, Trial]]:
    """Fits all the rows once. Also the trials, by fold, for which that fit made a model anyway.

    `fit` takes the rows, and a function that takes the held-out rows and the model of each.
    """
    trials: dict[int, Trial] = {}
    all_classes = np.arange(len(training.classes), dtype=np.int32)

    def on_fold(own_held: Indices, model: Model) -> None:
        for fold in range(splits.fold_count):
            if np.array_equal(own_held, np.flatnonzero(splits.fold_of_row == fold)):
                kept, held = splits._replace(max_kept=None).sides(fold)
                rows = _without_unseen(training, kept, held)
                trials[fold] = _test(task, model, training, splits, held, rows, all_classes)

    return fit(training, on_fold), trials


def _without_unseen(training: Training, kept: Indices, held: Indices) -> Rows:
    """The `held` rows, less the categories and words that no `kept` row has.

    The fold's model has codes for those, but the stored model has none for a new row's. There an
    unseen category counts as missing, which may give quite another answer.
    """
    encoding, rows = training.encoding, training.rows.take(held)
    for column, count in enumerate(encoding.level_counts):
        is_seen = np.zeros(count + 1, np.bool_)  # The last is for `MISSING`, which is -1.
        is_seen[training.rows.categories[kept, column]] = True
        rows.categories[~is_seen[rows.categories[:, column]], column] = MISSING
    starts, columns, counts = rows.words
    seen_words = take_rows(training.rows.words, kept).columns
    stays = np.bincount(seen_words, minlength=encoding.word_starts[-1])[columns] > 0
    words = Sparse(np.append(0, np.cumsum(stays))[starts], columns[stays], counts[stays])
    return rows._replace(words=words)


def _test(
    task: SupervisedTask,
    model: Model,
    training: Training,
    splits: Splits,
    held: Indices,
    rows: Rows,
    class_codes: Codes,
) -> Trial:
    in_all_classes = partial(in_classes, class_codes=class_codes, class_count=len(training.classes))
    truth, strata = training.truth[held], training.strata[held]
    importance = permutation_importance(
        model,
        rows,
        strata,
        lambda sample, found: task.squared_errors(truth[sample], in_all_classes(found)),
        share=1 / splits.fold_count,
    )
    return Trial(in_all_classes(model.estimate(rows)), importance)


def in_classes(found: Predictions, class_codes: Codes, class_count: int) -> Predictions:
    """A fold's estimates in all of the classes, of which it knew those at `class_codes`."""
    if len(class_codes) == class_count:
        return found
    scores = np.zeros((len(found.scores), class_count))
    scores[:, class_codes] = found.scores
    return Predictions(class_codes[found.labels], scores)


def pooled(trials: Sequence[Trial], splits: Splits) -> HeldOut | None:
    """One candidate's trials end to end; None unless it was tested on every fold."""
    estimates = [trial.estimates for trial in trials if trial.estimates]
    if len(estimates) < splits.fold_count:
        return None
    rows = [splits.sides(fold)[1] for fold in range(splits.fold_count)]
    folds = np.repeat(np.arange(len(rows), dtype=np.int32), [*map(len, rows)])
    predictions = Predictions(*map(np.concatenate, zip(*estimates, strict=True)))
    return HeldOut(np.concatenate(rows), folds, predictions)
