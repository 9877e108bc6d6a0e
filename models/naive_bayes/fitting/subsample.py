"""Samples rows by a random projection modulo 1, so that row order and units do not matter."""

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import reordering_kernel
from models.core.compute.threads import map_chunks
from models.naive_bayes.likelihoods.gaussian import Gaussians

SUBSAMPLE_ROWS = 1 << 15
_CHUNK_ROWS = 1 << 15
_PROJECTION_SCALE = 1000
_LEAST_DISTINCT_SHARE = 0.9
_MOST_SHARE_PER_INTEGER = 1 / 256
_MOST_STANDARD_ERRORS = 5


@reordering_kernel
def _draw(
    numbers: Floats, means: Floats, factors: Floats, share: float, projections: Floats
) -> None:
    """Fills `projections` (rows,), with NaN unless the fractional part is below `share`."""
    for row in range(len(numbers)):
        projection = 0.5  # Or rows with only missing values would all be drawn.
        for column in range(numbers.shape[1]):
            term = (numbers[row, column] - means[column]) * factors[column]
            projection += term if abs(term) < np.inf else 0.0
        projections[row] = projection if projection - np.floor(projection) < share else np.nan


def draw_subsample(
    numbers: Floats, labels: Codes, class_rows: Indices, overall: Gaussians
) -> Indices | None:
    """About `SUBSAMPLE_ROWS` row indices; None if they clump, or distort the classes' shares."""
    direction = np.random.default_rng(0).uniform(1, 2, numbers.shape[1]) * _PROJECTION_SCALE
    with np.errstate(all="ignore"):
        means, factors = overall.means.ravel(), direction / overall.deviations.ravel()
    projections, share = np.empty(len(numbers)), SUBSAMPLE_ROWS / len(numbers)

    def draw(start: int, end: int) -> None:
        _draw(numbers[start:end], means, factors, share, projections[start:end])

    map_chunks(draw, len(numbers), _CHUNK_ROWS)
    rows = np.flatnonzero(~np.isnan(projections))
    drawn, expected = np.bincount(labels[rows], minlength=len(class_rows)), share * class_rows
    in_proportion = np.all(abs(drawn - expected) <= _MOST_STANDARD_ERRORS * np.sqrt(expected + 1))
    return rows if in_proportion and _are_scattered(projections[rows]) else None


def _are_scattered(projections: Floats) -> bool:
    """False if rows were drawn in clumps: equal rows, or close ones beside a huge outlier."""
    most_per_integer = np.unique(np.floor(projections), return_counts=True)[1].max(initial=0)
    distinct = len(np.unique(projections)) > _LEAST_DISTINCT_SHARE * len(projections)
    return bool(distinct and most_per_integer <= _MOST_SHARE_PER_INTEGER * len(projections))
