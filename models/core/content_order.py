"""Orders rows by their content, so that a sample depends on neither row order nor units."""

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.compute.threads import map_chunks
from models.core.contract import Training
from models.core.data.sparse import row_of_each_value

_CHUNK_CELLS = 1 << 16


def content_order(training: Training, means: Floats, deviations: Floats, seed: int) -> Indices:
    """Row indices sorted by stratum, then by a random projection of the standardised row."""
    numbers, categories, words = training.rows
    random = np.random.default_rng(seed)
    number_weights = random.random(numbers.shape[1])
    category_weights = random.random(categories.shape[1])
    word_weights = random.random(training.encoding.word_starts[-1])

    def project(start: int, end: int) -> Floats:
        with np.errstate(all="ignore"):
            scores = (numbers[start:end] - means) / deviations
        scores[~np.isfinite(scores)] = np.pi  # Any constant that a real value seldom equals.
        return np.asarray(scores @ number_weights + categories[start:end] @ category_weights)

    chunk_size = 1 + _CHUNK_CELLS // len(training.encoding.features)
    projections = np.concatenate(map_chunks(project, len(numbers), chunk_size))
    terms = word_weights[words.columns] * words.values
    order = np.argsort(projections + np.bincount(row_of_each_value(words), terms, len(projections)))
    # NumPy sorts integers of up to 16 bits in linear time.
    strata = training.strata.astype(np.min_scalar_type(training.strata.max()))
    return order[np.argsort(strata[order], kind="stable")]


def evenly_spaced(rows: Indices, count: int) -> Indices:
    """A systematic sample: at most `count` of `rows`, at equal steps."""
    count = min(count, len(rows))
    return rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)]
