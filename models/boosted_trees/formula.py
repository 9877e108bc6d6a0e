"""Boosted trees' estimate as a formula, for export. It follows `Ensemble.outputs`."""

from collections.abc import Iterator

from models.boosted_trees.columns import Lookups
from models.boosted_trees.model import BoostedModel
from models.export.expressions import Estimate, Expression, Row, apply, expression
from models.export.functions import (
    argmax,
    clip,
    element,
    forest_sums,
    if_missing,
    rank,
    softmax,
    standardised,
    total,
    where,
)


def formula(model: BoostedModel, row: Row) -> Estimate:
    ensemble, start = model.ensemble, model.ensemble.start
    columns = [*row.numbers, *_looked_up(ensemble.columns.lookups, row)]
    scaled = [
        if_missing(column, 0, standardised(clip(column, low, high), centre, high - low, 1))
        for column, low, high, centre in zip(columns, *start.ranges, strict=True)
    ]
    sums = forest_sums(ensemble.forest, columns, ensemble.output_count)
    outputs = [
        total([trees, *(x * slope for x, slope in zip(scaled, slopes, strict=True) if slope), bias])
        for trees, slopes, bias in zip(sums, start.slopes.T, start.intercepts, strict=True)
    ]
    if not model.classes:
        return Estimate(expression(0), [outputs[0], apply("square", apply("max", outputs[1], 0))])
    scores = [expression(0)] * (len(model.classes) - len(outputs)) + outputs
    return Estimate(argmax(scores), softmax(scores))


def _looked_up(lookups: Lookups, row: Row) -> Iterator[Expression]:
    sources = [*row.numbers, *row.categories]
    # The lookups of one column mostly have the same keys, and so can share one search.
    positions: dict[tuple[int, bytes], Expression] = {}
    for lookup, source in enumerate(lookups.sources.tolist()):
        entries = slice(*lookups.starts[lookup : lookup + 2])
        keys, values = lookups.keys[entries].tolist(), lookups.values[entries].tolist()
        if (search := (source, lookups.keys[entries].tobytes())) not in positions:
            at = rank(sources[source], keys[:-1])
            positions[search] = where(element(keys, at).equals(sources[source]), at, len(keys))
        yield element([*values, lookups.defaults[lookup]], positions[search])
