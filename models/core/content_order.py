"""Rows to make choices on: the same ones, in the same order, however they came and in any unit."""

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.compute.threads import map_chunks
from models.core.contract import Training
from models.core.data.sparse import row_of_each_value

_CHUNK_CELLS = 1 << 16


def content_order(training: Training, means: Floats, deviations: Floats, seed: int) -> Indices:
    """The rows class by class, each sorted along a random direction."""
    numbers, categories, words = training.rows
    random = np.random.default_rng(seed)
    along_numbers, along_categories = (
        random.random(part.shape[1]) for part in (numbers, categories)
    )
    along_words = random.random(training.encoding.word_starts[-1])

    def project(start: int, end: int) -> Floats:
        with np.errstate(all="ignore"):
            scores = (numbers[start:end] - means) / deviations
        scores[~np.isfinite(scores)] = np.pi
        return np.asarray(scores @ along_numbers + categories[start:end] @ along_categories)

    chunk_size = 1 + _CHUNK_CELLS // len(training.encoding.features)
    places = np.concatenate(map_chunks(project, len(numbers), chunk_size))
    terms = along_words[words.columns] * words.values
    order = np.argsort(places + np.bincount(row_of_each_value(words), terms, len(places)))
    # NumPy sorts integers of up to 16 bits in linear time.
    labels = training.labels.astype(np.min_scalar_type(len(training.classes)))
    return order[np.argsort(labels[order], kind="stable")]


def evenly_spaced(rows: Indices, count: int) -> Indices:
    count = min(count, len(rows))
    return rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)]
