"""A random part of a large table: the same rows, however they came and in any unit."""

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import reordering_kernel
from models.core.compute.threads import map_chunks
from models.naive_bayes.gaussian import Bells

POOL_ROWS = 1 << 15
_CHUNK_ROWS = 1 << 15
_TURNS_PER_DEVIATION = 1000
_LEAST_DISTINCT_SHARE = 0.9
_MOST_SHARE_OF_A_TURN = 1 / 256
_MOST_STANDARD_ERRORS = 5


@reordering_kernel
def _draw(numbers: Floats, means: Floats, factors: Floats, share: float, places: Floats) -> None:
    """Winds a direction round a circle, and draws the rows that fall on a `share` of it.

    Their `places` are in turns; those of the others are NaN.
    """
    for row in range(len(numbers)):
        place = 0.5  # Or rows with nothing but gaps would all be drawn.
        for column in range(numbers.shape[1]):
            term = (numbers[row, column] - means[column]) * factors[column]
            place += term if abs(term) < np.inf else 0.0
        places[row] = place if place - np.floor(place) < share else np.nan


def draw_pool(numbers: Floats, labels: Codes, class_rows: Indices, whole: Bells) -> Indices | None:
    """About `POOL_ROWS` rows, unless the draw is not fair."""
    direction = np.random.default_rng(0).uniform(1, 2, numbers.shape[1]) * _TURNS_PER_DEVIATION
    with np.errstate(all="ignore"):
        means, factors = whole.means.ravel(), direction / whole.deviations.ravel()
    places, share = np.empty(len(numbers)), POOL_ROWS / len(numbers)

    def draw(start: int, end: int) -> None:
        _draw(numbers[start:end], means, factors, share, places[start:end])

    map_chunks(draw, len(numbers), _CHUNK_ROWS)
    rows = np.flatnonzero(~np.isnan(places))
    drawn, expected = np.bincount(labels[rows], minlength=len(class_rows)), share * class_rows
    in_proportion = np.all(abs(drawn - expected) <= _MOST_STANDARD_ERRORS * np.sqrt(expected + 1))
    return rows if in_proportion and _are_scattered(places[rows]) else None


def _are_scattered(places: Floats) -> bool:
    """Equal rows are drawn together, and so are close ones where outliers swell the deviations."""
    fullest_turn = np.unique(np.floor(places), return_counts=True)[1].max(initial=0)
    distinct = len(np.unique(places)) > _LEAST_DISTINCT_SHARE * len(places)
    return bool(distinct and fullest_turn <= _MOST_SHARE_OF_A_TURN * len(places))
