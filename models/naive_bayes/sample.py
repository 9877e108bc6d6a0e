"""The rows that choices are made on: the same ones, in the same order, however they came."""

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.kernel import kernel
from models.core.sparse import Sparse
from models.naive_bayes.tallies import Tallies

_USUAL_ROWS = 4096
_LEAST_ROWS = 100
_ROWS_OF_RAREST_CLASS = 100
_MOST_CELLS = 1 << 22
"""Rows × features × classes: 32 MB of evidence."""


@kernel
def _project(
    numbers: Floats,
    centres: Floats,
    widths: Floats,
    categories: Codes,
    words: Sparse,
    direction: Floats,
    places: Floats,
) -> None:
    first_category = numbers.shape[1]
    first_word = first_category + categories.shape[1]
    for row in range(len(places)):
        place = 0.0
        for column in range(first_category):
            value = (numbers[row, column] / 2 - centres[column] / 2) / widths[column]
            place += direction[column] * (value if value == value else np.pi)
        for column in range(categories.shape[1]):
            place += direction[first_category + column] * categories[row, column]
        for entry in range(words.starts[row], words.starts[row + 1]):
            place += direction[first_word + words.columns[entry]] * words.values[entry]
        places[row] = place


def sample_rows(tallies: Tallies, seed: int) -> Indices:
    """Evenly spaced rows of each class, once it is sorted along a random direction.

    A class's only row is left out, since nothing would be left to recognise it by.
    """
    training, whole = tallies.training, tallies.gaussians.whole
    numbers, categories, words = training.rows
    width = numbers.shape[1] + categories.shape[1] + training.encoding.word_starts[-1]
    direction, places = np.random.default_rng(seed).random(width), np.empty(len(numbers))
    centres, widths = whole.means.ravel(), whole.deviations.ravel()
    _project(numbers, centres, widths, categories, words, direction, places)
    order = np.argsort(places)
    labels = training.labels.astype(np.min_scalar_type(len(training.classes)))
    order = order[np.argsort(labels[order], kind="stable")]
    order = order[np.repeat(tallies.class_rows > 1, tallies.class_rows)]
    if not len(order):
        return order

    rarest = tallies.class_rows[tallies.class_rows > 1].min()
    wanted = max(_USUAL_ROWS, _ROWS_OF_RAREST_CLASS * len(order) // rarest)
    affordable = _MOST_CELLS // (len(training.encoding.features) * len(training.classes))
    size = int(min(len(order), wanted, max(affordable, _LEAST_ROWS)))
    return order[(2 * np.arange(size) + 1) * len(order) // (2 * size)]
