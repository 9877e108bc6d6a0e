"""Builds a model's profile from its training rows, and from answers for rows that it held out."""

from collections.abc import Collection, Sequence

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.contract import HeldOut, Model, Predictions, Training
from models.core.data.encoding import Rows
from models.core.data.labels import Label, label_text
from models.core.data.sparse import row_of_each_value
from models.core.data.top import top_positive
from models.core.splits import DEFAULT_TEST_SHARE
from models.monitoring.counting import RowCounter
from models.monitoring.profile import (
    MAX_EDGES,
    MAX_LEVELS,
    MAX_SERIES,
    MIN_LEVEL_ROWS,
    OTHER,
    UNSEEN,
    Series,
    TrainingProfile,
)

_MAX_SAMPLED_CELLS, _MAX_SAMPLED_ROWS = 2_000_000, 20_000
_ROWS_TO_PREDICT = 2000
_MEMORISED_ERROR_RATIO = 0.1
"""Below this share of its held-out error, a model has learnt its rows' classes by heart."""
_QUANTILES = np.arange(1, 20) / 20
_UNKNOWN_WORD_EDGES = [0.0, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9]
_HUGE = 1e150
_EDGE_MARGIN = 0.05
"""In standard deviations. Rounding a value must not move it to another bin."""
_LEAST_HORIZON_SECONDS = 14 * 86_400


def training_profile(
    model: Model,
    training: Training,
    importance: Sequence[float],
    held_out: HeldOut | None,
    ever_changing: Collection[str] = (),
) -> TrainingProfile:
    """Dates, and the ids and times in `ever_changing`, always drift and so are not compared."""
    encoding, key, size = training.encoding, training.split_key, training.rows.size
    most_rows = min(_MAX_SAMPLED_ROWS, max(_MAX_SAMPLED_CELLS // len(encoding.inputs), 2000))
    drawn = np.random.default_rng(0).choice(size, min(size, most_rows), replace=False)
    rows = training.rows.take(drawn)
    columns = {
        feature: column
        for group in (encoding.number_features, encoding.category_features, encoding.text_features)
        for column, feature in enumerate(group)
    }
    lows, highs = (end.reduce(training.rows.numbers, 0) for end in (np.fmin, np.fmax))
    series: list[Series] = []
    singles = {}
    for place in np.argsort(-np.array(importance), kind="stable")[:MAX_SERIES].tolist():
        name, kind = feature = encoding.inputs[place]
        column = columns[feature]
        if kind == "date":
            cells = rows.numbers[:, column]
            usual_range = _usual_times(cells, lows[column], highs[column], _LEAST_HORIZON_SECONDS)
            found = Series(name=name, kind="presence", column=column, usual_range=usual_range)
        elif kind == "number" and key and (key.kind, key.column) == ("time_by", name):
            usual_range = _usual_counts(rows.numbers[:, column], lows[column], highs[column])
            found = Series(name=name, kind="presence", column=column, usual_range=usual_range)
        elif kind == "number" and name in ever_changing:
            found = Series(name=name, kind="presence", column=column)
        elif kind == "number":
            found = _numbers(name, column, rows.numbers[:, column], lows[column], highs[column])
        elif kind == "text":
            found = Series(name=name, kind="text", column=column, edges=_UNKNOWN_WORD_EDGES)
        elif name not in ever_changing:
            codes = training.rows.categories[:, column]
            sizes = np.bincount(codes + 1, minlength=len(encoding.levels[column]) + 1)[1:]
            common = sizes * (sizes >= MIN_LEVEL_ROWS)
            found = _categories(name, column, encoding.levels[column], common)
            singles[len(series)] = np.append(sizes == 1, False)[codes[drawn]].sum()
        else:
            continue
        series.append(found.model_copy(update={"importance": importance[place]}))
    profile = TrainingProfile(series=series, independent_rows=size)
    counts = _counted(profile, training, rows)
    # A new row is as likely to bring an unseen category as a training row is to be the only one
    # with its category (Good and Turing).
    for place, single_count in singles.items():
        counts[place, [OTHER, UNSEEN]] += -single_count, single_count
    answers = _typical_answers(model, training, held_out, drawn[:_ROWS_TO_PREDICT])
    return TrainingProfile(
        series=[
            *(
                each.model_copy(update={"counts": counts[i].tolist()})
                for i, each in enumerate(series)
            ),
            _answers(model, training, *answers),
        ],
        independent_rows=len(np.unique(key.values)) if key and key.kind == "group_by" else size,
    )


def _typical_answers(
    model: Model, training: Training, held_out: HeldOut | None, sample: Indices
) -> list[Predictions]:
    """One or two estimates of what the model answers for new rows that are like its training rows.

    Each can be off. Held-out answers come from other models, which may favour other classes, and
    the latest rows, which a split by time holds out, are not like the rest. The model's answers
    for its own rows lean to their true classes, and say nothing if it has memorised them.
    """
    is_by_time = training.split_key is not None and training.split_key.kind == "time_by"
    if held_out and not training.classes and not is_by_time:
        return [held_out.predictions]
    own = model.predict(training.rows.take(sample))
    if held_out is None or not training.classes:
        return [own]
    own_error = np.mean(own.labels != training.truth[sample])
    error = np.mean(held_out.predictions.labels != training.truth[held_out.rows])
    is_memorised = own_error < _MEMORISED_ERROR_RATIO * error
    return [held_out.predictions] if is_memorised else [own, held_out.predictions]


def _counted(profile: TrainingProfile, training: Training, rows: Rows) -> Floats:
    """A word counts as unknown if no other training row has it."""
    encoding, words = training.encoding, rows.words
    row_counts = np.bincount(training.rows.words.columns, minlength=encoding.word_starts[-1])
    texts = np.searchsorted(encoding.word_starts, words.columns, side="right") - 1
    totals = np.zeros((len(encoding.vocabularies), rows.size), np.int64)
    np.add.at(totals, (texts, row_of_each_value(words)), words.values.astype(np.int64))
    known = words._replace(values=words.values * (row_counts[words.columns] > 1))
    counts, no_answers = profile.empty_counts(), np.zeros((rows.size, 1))
    answers = Predictions(np.zeros(rows.size, np.int32), no_answers)
    RowCounter(profile, encoding).add(counts, rows._replace(words=known), answers, (), totals)
    return counts


def _answers(
    model: Model, training: Training, answers: Predictions, alternative: Predictions | None = None
) -> Series:
    if len(training.values):
        values = answers.scores[:, 0]
        series = _numbers("", None, values, values.min(), values.max())
        series.usual_range = None
    else:
        sizes = np.bincount(answers.labels, minlength=len(model.classes))
        series = _categories("", None, model.classes or range(len(sizes)), sizes + 1)
    profile = TrainingProfile(series=[series])

    def counted(predictions: Predictions) -> list[float]:
        counts = profile.empty_counts()
        # No series reads the rows, so any will do.
        RowCounter(profile, training.encoding).add(counts, training.rows.between(0, 1), predictions)
        return list(counts[0].tolist())

    series.counts = counted(answers)
    series.alternative_counts = counted(alternative) if alternative else None
    return series


def _categories(name: str, column: int | None, levels: Sequence[Label], sizes: Indices) -> Series:
    """The commonest get a bin each; one whose size is 0 never does."""
    codes = top_positive(sizes, MAX_LEVELS)
    names = [label_text(levels[code]) for code in codes]
    return Series(name=name, kind="category", column=column, codes=codes, levels=names)


def _usual_counts(cells: Floats, first: float, last: float) -> tuple[float, float] | None:
    """A count of time has no known unit, so the horizon is at least two of its longest steps."""
    # After 202312 comes 202401, and the training rows may hold no such step.
    starts_with_year = any(1900 * unit <= first <= last < 2200 * unit for unit in (100, 10_000))
    if starts_with_year or max(-first, last) > _HUGE:
        return None
    steps = np.diff(np.unique(cells[~np.isnan(cells)]))
    return _usual_times(cells, first, last, 2 * steps.max()) if len(steps) else None


def _usual_times(
    cells: Floats, first: float, last: float, least_horizon: float
) -> tuple[float, float] | None:
    """The training times, widened at each end by the time that the outermost rows there span.

    That is how far ahead a split by time looks, so nothing is known of answers beyond it.
    """
    if np.isnan(cells).all():
        return None
    early, late = np.nanquantile(cells, [DEFAULT_TEST_SHARE, 1 - DEFAULT_TEST_SHARE])
    horizons = np.maximum([early - first, last - late], least_horizon)
    # Rounded outwards, so that probing for the warning cannot find the first or the last date.
    steps = 2.0 ** np.floor(np.log2(horizons / 4))
    low, high = np.array([first - horizons[0], last + horizons[1]]) // steps
    return float(low * steps[0]), float((high + 1) * steps[1])


def _numbers(name: str, column: int | None, cells: Floats, low: float, high: float) -> Series:
    values = np.sort(cells[~np.isnan(cells)].clip(-_HUGE, _HUGE))
    if not len(values):
        return Series(name=name, kind="presence", column=column)
    low, high = np.clip([low, high], -_HUGE, _HUGE).tolist()
    scale = max(high - low or abs(high) or 1.0, 1 / _HUGE)
    deviation = float(((values - low) / scale).std() * scale)
    margin = _EDGE_MARGIN * (deviation or scale)
    marks, repeats = np.unique(values[(_QUANTILES * len(values)).astype(int)], return_counts=True)
    padded = np.concatenate(([-np.inf], np.unique(values), [np.inf]))
    places = np.searchsorted(padded, marks)
    above = marks + np.minimum((padded[places + 1] - marks) / 2, margin)
    # A common value has an edge on either side, so that a shift in either direction shows.
    below = (marks - np.minimum((marks - padded[places - 1]) / 2, margin))[repeats > 1]
    inner = np.concatenate((above[marks < high], below[marks[repeats > 1] > low]))
    edges = np.unique([low - margin, *inner[: MAX_EDGES - 2], high + margin])
    # Rounded outwards in coarse steps, so that probing for the warning cannot find the range.
    step = 2.0 ** np.ceil(np.log2(scale))
    usual_range = (np.floor(low / step) - 1) * step, (np.ceil(high / step) + 1) * step
    return Series(
        name=name,
        kind="number",
        column=column,
        edges=edges.tolist(),
        origin=low,
        scale=scale,
        deviation=deviation,
        usual_range=usual_range,
    )
