"""The nearest centre as a formula, for export. It follows `points.row_sq_distances`."""

import math
from itertools import pairwise

from models.core.arrays import Floats
from models.export.expressions import Estimate, Expression, Row, apply, expression
from models.export.functions import (
    LARGEST,
    asinh,
    by_code,
    if_missing,
    position_of,
    standardised,
    total,
    where,
)
from models.kmeans.model import KMeansModel
from models.kmeans.points import SPARSE_ROUNDING
from models.kmeans.space import MAX_SCALED


def formula(model: KMeansModel, row: Row) -> Estimate:
    space, centres = model.space, model.centres
    point = [*map(_scaled, row.numbers, space.terms.T)]
    squares = []
    for dense, sparse, norm in zip(
        centres.dense, centres.sparse.T, centres.norm_terms, strict=True
    ):
        blocks = [-2 * sparse[start:end] for start, end in pairwise(space.block_starts)]
        products = [
            by_code(b[1:], code, b[0]) for b, code in zip(blocks, row.categories, strict=True)
        ]
        of_categories = total([norm, *products])
        terms = [where(of_categories <= SPARSE_ROUNDING, 0, of_categories)] if products else []
        terms += [apply("square", x - c) for x, c in zip(point, dense, strict=True)]
        squares.append(total(terms))
    least = apply("min", *squares)
    return Estimate(position_of(least, squares), [apply("sqrt", least)])


def _scaled(number: Expression, terms: Floats) -> Expression:
    half_offset, half_spread, fill, log_unit = terms.tolist()
    if math.isinf(half_spread):  # The column had no value in training.
        return expression(0)
    value = asinh(standardised(number, 0, log_unit, LARGEST)) if log_unit else number
    return if_missing(
        number, fill, standardised(value, 2 * half_offset, 2 * half_spread, MAX_SCALED)
    )
