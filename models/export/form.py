"""A model's whole answer as expressions: reading a row, the algorithm's formula, calibration."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from models.core.calibration import (
    LEAST_PROBABILITY,
    Calibration,
    ClassCalibration,
    IntervalCalibration,
)
from models.core.contract import Algorithm, Model, Predictions
from models.core.data.date_parts import Unit
from models.core.data.encoding import Encoding
from models.core.data.labels import Label, label_text
from models.core.data.table import Feature
from models.core.messages import listed
from models.core.problems import Problem
from models.export.expressions import Estimate, Expression, Input, Row, apply, expression
from models.export.functions import LARGEST, argmax, softmax, where
from models.tasks import task_named
from models.tasks.contract import Output

_DAY = 86_400


class CellRules(NamedTuple):
    """How one feature's cells are read."""

    words: Mapping[str, float]
    """The code or number that each text stands for; NaN is missing."""
    markers: Collection[float] = ()
    """The numbers, or seconds, that mean missing."""


class NeutralForm(NamedTuple):
    inputs: Sequence[Feature]
    outputs: Sequence[tuple[Output, Sequence[Expression]]]
    """Each part of the answer, with an expression for each of its keys, or just one."""


def cannot_export(message: str) -> Problem:
    return Problem("cannot_export", message)


def neutral_form(
    algorithm: Algorithm[Any], model: Model, rules: Mapping[str, CellRules]
) -> NeutralForm:
    if not algorithm.formula:
        raise cannot_export(
            f"A {algorithm.name} model cannot be exported. Use a scoring job, or train with "
            "another algorithm."
        )
    if texts := [feature.name for feature in model.encoding.text_features]:
        has_others = len(texts) < len(model.encoding.inputs)
        retrain = ", or name the texts in `exclude` and train again" if has_others else ""
        raise cannot_export(
            f"Text features cannot be exported, and this model has {listed(texts)}. Use a scoring "
            f"job{retrain}."
        )
    estimate = algorithm.formula(model, _row(model.encoding, rules))
    label, scores = _calibrated(estimate, model.calibration)
    # An output picks its values from arrays, which may as well hold expressions.
    answer = Predictions(np.array([label]), np.array([scores]))
    outputs = task_named(model.task).outputs(model.classes)
    return NeutralForm(
        model.encoding.inputs, [(output, [*output.read(answer).flat]) for output in outputs]
    )


def of_one_type(labels: Sequence[Label]) -> Sequence[Label]:
    """The labels, or their texts unless one column of booleans, integers or doubles holds them."""
    types = set(map(type, labels))
    is_exact = types <= {int, float} and all(abs(float(label)) < 2**53 for label in labels)
    return labels if is_exact or types == {bool} else [*map(label_text, labels)]


def _row(encoding: Encoding, rules: Mapping[str, CellRules]) -> Row:
    numbers = {f.name: _number(f, rules[f.name]) for f in encoding.inputs if f.is_numeric}
    parts = [_date_part(numbers[date], unit) for date, unit in encoding.date_parts]
    codes = [Input((), f, rules[f.name].words) for f in encoding.category_features]
    return Row([*numbers.values(), *parts], codes)


def _number(feature: Feature, rules: CellRules) -> Expression:
    cell = Input((), feature, rules.words)
    # Postgres and DuckDB take NaN as the largest number, so this test finds it with the infinities.
    number = where(apply("abs", cell) <= LARGEST, cell, math.nan)
    for marker in sorted(rules.markers):
        number = where(cell.equals(marker), math.nan, number)
    return number


def _date_part(seconds: Expression, unit: Unit) -> Expression:
    """As in `date_parts.with_parts`."""

    def quotient(value: Expression, divisor: int) -> Expression:
        return apply("floor", value / divisor)

    def remainder(value: Expression, divisor: int) -> Expression:
        return value - quotient(value, divisor) * divisor

    if unit == "hour":
        return remainder(quotient(seconds, 3600), 24)
    if unit == "weekday":
        return remainder(quotient(seconds, _DAY) + 3, 7) + 1
    day = remainder(quotient(seconds, _DAY) + 719_162, 146_097)
    day = remainder(day - apply("min", quotient(day, 36_524), 3) * 36_524, 1461)
    return day - apply("min", quotient(day, 365), 3) * 365 + 1


def _bounded(logits: Sequence[Expression], limit: float | None) -> Sequence[Expression]:
    """Each is 1 minus the calibration's `_bounded_gap` to the top logit; softmax ignores the 1."""
    if limit is None:
        return logits
    top = apply("max", *logits)
    gaps = [top - logit for logit in logits]
    return [expression(limit) / apply("max", gap, limit) - apply("min", gap, limit) for gap in gaps]


def _calibrated(estimate: Estimate, calibration: Calibration) -> Estimate:
    """As in `Calibration.apply`."""
    label, scores = estimate
    match calibration:
        case ClassCalibration(scale=scale, smoothing=smoothing, offsets=offsets, costs=costs):
            if offsets:
                logs = [
                    apply("ln", apply("max", score + added, LEAST_PROBABILITY))
                    for score, added in zip(scores, smoothing, strict=True)
                ]
                logits = [log * scale + b for log, b in zip(logs, offsets, strict=True)]
                scores = softmax(_bounded(logits, calibration.max_log_odds))
                label = argmax(scores)
            if costs:
                label = argmax([score * cost for score, cost in zip(scores, costs, strict=True)])
        case IntervalCalibration():
            lowest = 0 if calibration.non_negative else -LARGEST
            value = apply("max", scores[0], lowest)
            half_width = scores[1] * calibration.margin_per_spread + calibration.margin
            scores = [value, apply("max", value - half_width, lowest), value + half_width]
    return Estimate(label, scores)
